//! What the four strategies share: a kernel's signature, its views' types, and its printed stages.

use serde::Serialize;
use stencl_manifest::{self as manifest, Access, Manifest, Parameter};

use super::buffers::Buffers;
use super::fusion::Fused;
use super::group::{Member, View};
use crate::ir::{Graph, ImageId, Reach, Tap};
use crate::opencl::{Leaves, Names, Preamble, comment, literal, offset, print_body, storage_type};
use crate::schedule::{Math, Schedule};

/// A kernel being planned.
pub(super) struct Kernel<'a> {
    pub(super) graph: &'a Graph,
    pub(super) schedule: &'a Schedule,
    pub(super) fused: &'a Fused,
    pub(super) preamble: &'a Preamble,
    pub(super) signature: Signature,
}

/// A kernel's name, parameters and tile.
#[derive(Debug, Serialize)]
pub(super) struct Signature {
    pub(super) name: String,
    /// The stages' names, for a comment.
    stages: Vec<String>,
    /// The declarations of the buffers and the run-time arguments, and their names alone.
    declarations: Vec<String>,
    names: Vec<String>,
    /// The width, height and pitch, if they are baked in.
    size: Option<[u32; 3]>,
    work_group: [u32; 2],
    columns: u32,
    rows: u32,
    tile: [u32; 2],
    /// How far a tile must be from the frame's left, top, right and bottom to need no border code.
    margins: [u32; 4],
    #[serde(skip)]
    images: Vec<(ImageId, Access)>,
    /// For each of the graph's arguments, its variable if this kernel takes it.
    #[serde(skip)]
    arguments: Vec<String>,
}

impl Signature {
    pub(super) fn new(
        graph: &Graph,
        fused: &Fused,
        hint: &str,
        manifest: &Manifest,
        file: &mut Names<'_>,
    ) -> Self {
        let Fused { group, shape } = fused;
        let name = file.fresh(hint);
        let reads = group.inputs.iter().map(|&image| (image, Access::Read));
        let images: Vec<_> =
            reads.chain(group.outputs.iter().map(|&image| (image, Access::Write))).collect();

        let (mut declarations, mut names) = (Vec::new(), Vec::new());
        let mut scope = file.scope();
        for &(image, access) in &images {
            let (name, ty) = (scope.fresh(&graph[image].name), storage_type(graph[image].ty, 1));
            let qualifier = if access == Access::Read { "const " } else { "" };
            declarations.push(format!("__global {qualifier}{ty} *restrict {name}"));
            names.push(name);
        }
        let mut arguments = vec![String::new(); graph.arguments().len()];
        for &argument in &group.arguments {
            let name = scope.fresh(&graph[argument].name);
            declarations.push(format!("const {} {name}", storage_type(graph[argument].ty, 1)));
            arguments[argument.index()].clone_from(&name);
            names.push(name);
        }

        let Reach { left, right, up, down } = group.halo();
        let [columns, rows] = shape.tile();
        Self {
            name,
            stages: group.stages.iter().map(|member| comment(&graph[member.id].name)).collect(),
            declarations,
            names,
            size: manifest.size.map(|size| [size.width, size.height, manifest.pitch(size.width)]),
            work_group: shape.work_group,
            columns: shape.columns,
            rows: shape.rows,
            tile: [columns, rows],
            margins: [left, up, columns + right, rows + down],
            images,
            arguments,
        }
    }

    /// The kernel as the manifest describes it.
    pub(super) fn launch(&self, graph: &Graph, buffers: &Buffers<'_>) -> manifest::Kernel {
        let images = self.images.iter().map(|&(image, access)| Parameter::Buffer {
            name: buffers.name(image).to_owned(),
            access,
        });
        let taken = graph
            .arguments()
            .iter()
            .zip(&self.arguments)
            .filter(|(_, variable)| !variable.is_empty());
        let arguments = taken.map(|(argument, _)| argument.parameter.clone());
        let size = [Parameter::Width, Parameter::Height, Parameter::Pitch]
            .into_iter()
            .filter(|_| self.size.is_none());
        let shape = manifest::Shape::Grid { tile: self.tile, work_group: self.work_group };
        manifest::Kernel::new(&self.name, shape, images.chain(arguments).chain(size).collect())
    }

    /// The parameter that points to `image`, if it is in global memory.
    pub(super) fn pointer(&self, image: ImageId) -> Option<&str> {
        self.images.iter().position(|&(own, _)| own == image).map(|position| &*self.names[position])
    }

    /// A new name at file scope, which no parameter hides.
    pub(super) fn function_name(&self, hint: &str, file: &mut Names<'_>) -> String {
        std::iter::repeat_with(|| file.fresh(hint))
            .find(|name| !self.names.contains(name))
            .expect("endless")
    }

    /// The scope of the kernel's variables.
    pub(super) fn scope<'a>(&self, file: &'a Names<'_>) -> Names<'a> {
        let mut scope = file.scope();
        self.names.iter().for_each(|name| scope.reserve(name));
        scope
    }
}

/// What every template knows of a view.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ViewInfo {
    /// The array, or the function, that holds it.
    pub(super) name: String,
    ty: String,
    /// The parameter that it is loaded from, if it is.
    pub(super) source: Option<String>,
    /// The rule's name, or `none` where nothing outside the frame is read.
    border: &'static str,
    constant: Option<String>,
    /// How far it is read beyond the frame's left, top, right and bottom.
    left: u32,
    up: u32,
    right: u32,
    down: u32,
}

/// A stage as statements, with a place for each of its results.
#[derive(Debug, Serialize)]
pub(super) struct Computation {
    name: String,
    contracts: bool,
    statements: Vec<String>,
    results: Vec<Outcome>,
}

#[derive(Debug, Serialize)]
struct Outcome {
    expression: String,
    /// The variable that holds it on its way to several places.
    variable: Option<String>,
    ty: String,
    /// What to write to each place: the variable, or else the expression.
    value: String,
    /// The positions of its views.
    views: Vec<usize>,
    /// The parameter that it is stored through, if it leaves the kernel.
    pointer: Option<String>,
}

impl Kernel<'_> {
    pub(super) fn view_info(&self, view: &View, name: String) -> ViewInfo {
        let Reach { left, right, up, down } = view.reach;
        ViewInfo {
            name,
            ty: storage_type(self.graph[view.image].ty, 1),
            source: self
                .signature
                .pointer(view.image)
                .filter(|_| view.is_loaded)
                .map(str::to_owned),
            border: if view.reach.is_point() { "none" } else { view.border.name() },
            constant: view.border.constant().map(literal),
            left,
            up,
            right,
            down,
        }
    }

    /// A hint for the name of what holds a view.
    pub(super) fn view_hint(&self, view: &View, suffix: &str) -> String {
        let image = &self.graph[view.image].name;
        let is_only = self.fused.group.views_of(view.image).count() == 1;
        if is_only {
            format!("{image}_{suffix}")
        } else {
            format!("{image}_{}_{suffix}", view.border.name())
        }
    }

    /// Prints a member for `lanes` pixels. `tap` spells a read of the view at a position.
    pub(super) fn compute(
        &self,
        member: &Member,
        lanes: u32,
        names: &Names<'_>,
        tap: &dyn Fn(usize, Tap) -> String,
    ) -> Computation {
        let stage = &self.graph[member.id];
        let mut scope = names.scope();
        let places = stage.results.iter().map(|&image| {
            let views: Vec<_> =
                self.fused.group.views_of(image).map(|(position, _)| position).collect();
            let pointer = self.signature.pointer(image).map(str::to_owned);
            let is_shared = views.len() + usize::from(pointer.is_some()) > 1;
            let variable =
                is_shared.then(|| scope.fresh(&format!("{}_pixel", self.graph[image].name)));
            (storage_type(self.graph[image].ty, lanes), views, pointer, variable)
        });
        let places: Vec<_> = places.collect();

        let tap = |read: Tap| tap(member.views[read.input], read);
        let leaves = Leaves {
            tap: &tap,
            arguments: &self.signature.arguments,
            tables: self.preamble.tables(member.id),
            entries: &[],
            coordinates: ["x", "y", "z"],
        };
        let code = print_body(&stage.body, lanes, &leaves, &scope);
        let results = places.into_iter().zip(code.results).map(
            |((ty, views, pointer, variable), expression)| {
                let value = variable.clone().unwrap_or_else(|| expression.clone());
                Outcome { expression, variable, ty, value, views, pointer }
            },
        );
        Computation {
            name: comment(&stage.name),
            contracts: self.schedule.math(stage) == Math::Fast,
            statements: code.statements,
            results: results.collect(),
        }
    }
}

/// `variable` less `distance`.
pub(super) fn before(variable: &str, distance: u32) -> String {
    offset(variable, -i64::from(distance))
}
