//! The source and the manifest, as they grow.

use serde::Serialize;
use stencl_manifest::{Kernel, Manifest, Pass};

use super::helpers::{Definitions, Helpers};
use super::parts::{self, Part};
use crate::ir::{Extent, Graph};
use crate::opencl::{Language, Names, Preamble, ROUTINES, render};

/// The variables that the templates of fused kernels use.
const TEMPLATE_WORDS: &str = "width height layers pitch edge x y z x0 y0 z0 t0 j0 j1 x1 y1 i j d t row line \
                              first last pixels item exchange words owns_columns inner_end is_large \
                              all_rows strip_height staging";

pub struct SourceFile<'a> {
    pub manifest: &'a mut Manifest,
    /// The names at file scope.
    pub names: Names<'static>,
    pub helpers: Helpers,
    /// The sources of the part that is being written.
    kernels: Vec<String>,
    parts: Vec<Part>,
}

/// What comes before the kernels.
#[derive(Serialize)]
struct Head<'a> {
    preamble: &'a Preamble,
    #[serde(flatten)]
    definitions: Definitions,
    row_alignment: u32,
}

impl<'a> SourceFile<'a> {
    /// A file without kernels, for a manifest whose settings are complete, and its preamble.
    pub fn new(graph: &Graph, manifest: &'a mut Manifest) -> (Self, Preamble) {
        let routines = Vec::from_iter(ROUTINES.iter().map(|(name, _)| *name)).join(" ");
        let mut names =
            Names::reserving(&format!("{TEMPLATE_WORDS} {} {routines}", Helpers::NAMES));
        let preamble = Preamble::new(graph, (manifest, Language::OpenCl), &mut names);
        (
            Self {
                manifest,
                names,
                helpers: Helpers::default(),
                kernels: Vec::new(),
                parts: Vec::new(),
            },
            preamble,
        )
    }

    /// Adds the source of `kernels`, which run one after another over `extent`.
    pub fn add(
        &mut self,
        source: String,
        kernels: impl IntoIterator<Item = Kernel>,
        extent: Extent,
    ) {
        self.kernels.push(source);
        let passes = kernels.into_iter().map(|kernel| Pass::new(vec![kernel]).over(extent));
        self.manifest.passes.extend(passes);
    }

    /// Ends a part of the source: nothing that is added later uses what has been added so far.
    pub fn end_part(&mut self) {
        let passes =
            self.parts.last().map_or(0, |part| part.passes.end)..self.manifest.passes.len();
        self.parts.push(Part { source: std::mem::take(&mut self.kernels).join("\n"), passes });
    }

    pub fn finish(self, preamble: &Preamble) -> String {
        let (definitions, row_alignment) =
            (self.helpers.definitions(), self.manifest.row_alignment);
        let head = render("ndrange/file.cl.tera", &Head { preamble, definitions, row_alignment });
        head + "\n" + &parts::join(&self.parts, self.manifest)
    }
}
