//! The `gpu` and `cpu` back end: stages fused into NDRange kernels.
//!
//! [`fusion`] cuts the graph into launches, [`group`] works out what each must compute beyond its
//! tile, [`defaults`] chooses the tile, and one module for each strategy plans its template.

mod block;
mod buffers;
mod defaults;
mod direct;
mod engines;
mod fusion;
mod group;
mod interior;
mod kernel;
mod list;
mod local;
mod place;
mod recut;
mod settings;
mod shape;
mod shifts;
mod signature;
mod sink;
mod slide;
mod sums;
mod widen;

use serde::Serialize;
use stencl_manifest::{self as manifest, Manifest, Pass, Target};

use crate::Error;
use crate::ir::{Body, Extent, Graph, StageId};
use crate::opencl::{Names, Preamble, parameters, render};
use crate::schedule::{Layout, Schedule, Strategy};
use buffers::Buffers;
use fusion::{Fused, Launch};
use interior::Interior;
use kernel::Kernel;
use signature::Signature;

/// The variables that the templates use.
const TEMPLATE_WORDS: &str = "width height layers pitch edge x y z x0 y0 z0 x1 y1 i j d t row line \
                              first last pixels item board words owns_columns offer inner_end \
                              is_large END_STREAMS FOUR_FROM MIN MAX";
/// What `file.cl.tera` defines if a kernel calls it.
const HELPERS: [&str; 14] = [
    "LOAD",
    "SHIFTED",
    "STREAM",
    "PREFETCH",
    "add_atomically",
    "unfolded_position",
    "CONVERT",
    "has_pair",
    "confine",
    "padded",
    "borrow",
    "clamp_index",
    "mirror_index",
    "wrap_index",
];

/// What every decision starts from.
struct Context<'a> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    target: Target,
    layout: Layout,
    /// For each stage, its simpler form away from the edges, if it has one.
    interiors: Vec<Option<Interior>>,
}

/// The source and the manifest, as they grow.
struct Output<'a> {
    manifest: &'a mut Manifest,
    names: Names<'static>,
    kernels: Vec<String>,
}

#[derive(Serialize)]
struct File<'a> {
    preamble: &'a Preamble,
    helpers: Vec<&'static str>,
    row_alignment: u32,
}

/// Writes the kernels of `graph`, and completes `manifest` to launch them.
pub fn generate(
    graph: &Graph,
    schedule: &Schedule,
    manifest: &mut Manifest,
) -> Result<String, Error> {
    let context = Context::new(graph, schedule, manifest.target);
    let launches = fusion::fuse(&context)?;
    settings::describe(&context, &launches, manifest)?;
    let buffers = Buffers::allocate(&context, &launches, manifest);

    let mut names = Names::reserving(TEMPLATE_WORDS);
    HELPERS.iter().for_each(|helper| names.reserve(helper));
    let preamble = Preamble::new(graph, manifest, &mut names);
    let mut output = Output { manifest, names, kernels: Vec::new() };
    let is_alone = launches.iter().filter_map(Launch::fused).count() == 1;
    let mut first_passes = Vec::new();
    for launch in &launches {
        first_passes.push(output.manifest.passes.len());
        match launch {
            Launch::Images(fused) => {
                let hint = match is_alone {
                    true => graph.name().to_owned(),
                    false => format!("{}_{}", graph.name(), graph[fused.group.last()].name),
                };
                write_fused(&context, fused, &hint, &buffers, &preamble, &mut output);
            }
            Launch::Tables(kernel) => {
                let (source, launch) = kernel.print(graph, &preamble, &mut output.names);
                output.add(source, [launch], Extent::FRAME);
            }
            Launch::Engine(engine) => engine.write(&context, &buffers, &preamble, &mut output),
            Launch::Lists(stages) => list::write(&context, stages, &buffers, &mut output),
        }
    }
    first_passes.push(output.manifest.passes.len());
    for iteration in graph.iterations() {
        let own = fusion::span(&launches, iteration);
        let passes = first_passes[own.start]..first_passes[own.end];
        output.manifest.iterations.push(graph.launch(iteration, passes));
    }
    Ok(output.finish(&preamble))
}

/// Writes a kernel on images, between those that start and finish what it gathers.
fn write_fused(
    context: &Context<'_>,
    fused: &Fused,
    hint: &str,
    buffers: &Buffers<'_>,
    preamble: &Preamble,
    output: &mut Output<'_>,
) {
    let signature = Signature::new(context, fused, hint, buffers, output);
    sink::write_start(context, fused, &signature, output);
    let (kernel, file) = (Kernel { context, fused, preamble, signature }, &mut output.names);
    let source = match fused.shape.strategy {
        Strategy::Direct => render("ndrange/direct.cl.tera", &direct::plan(&kernel, file)),
        Strategy::Block => render("ndrange/block.cl.tera", &block::plan(&kernel, file)),
        Strategy::Local => render("ndrange/local.cl.tera", &local::plan(&kernel, file)),
        Strategy::Slide => render("ndrange/slide.cl.tera", &slide::plan(&kernel, file)),
    };
    output.add(source, [kernel.signature.launch()], fused.grid());
    sink::write_finish(context, fused, &kernel.signature, output);
}

impl<'a> Context<'a> {
    fn new(graph: &'a Graph, schedule: &'a Schedule, target: Target) -> Self {
        let interiors = graph.stages().map(|(_, stage)| Interior::of(graph, stage, schedule.size));
        let (layout, interiors) = (schedule.layout(target), interiors.collect());
        Self { graph, schedule, target, layout, interiors }
    }

    fn interior(&self, stage: StageId) -> Option<&Interior> {
        self.interiors[stage.index()].as_ref()
    }

    /// What a stage computes for most pixels.
    fn usual_body(&self, stage: StageId) -> &Body {
        self.interior(stage).map_or(&self.graph[stage].body, |interior| &interior.body)
    }
}

impl Output<'_> {
    /// Adds the source of `kernels`, which run one after another over `extent`.
    fn add(
        &mut self,
        source: String,
        kernels: impl IntoIterator<Item = manifest::Kernel>,
        extent: Extent,
    ) {
        self.kernels.push(source);
        let passes = kernels.into_iter().map(|kernel| Pass::new(vec![kernel]).over(extent));
        self.manifest.passes.extend(passes);
    }

    fn finish(self, preamble: &Preamble) -> String {
        let kernels = self.kernels.join("\n");
        let is_called = |helper: &&str| kernels.contains(&format!("{helper}("));
        let helpers = HELPERS.into_iter().filter(is_called).collect();
        let file = File { preamble, helpers, row_alignment: self.manifest.row_alignment };
        render("ndrange/file.cl.tera", &file) + "\n" + &kernels
    }
}
