//! What a fused kernel is whatever its strategy: its name, parameters and tile.

use serde::Serialize;
use stencl_manifest::{self as manifest, Parameter};

use super::accumulator::Accumulator;
use super::binder::{Binder, Table};
use super::place::Place;
use super::vectors::abreast;
use crate::ir::{Axis, ImageId, Reach};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Buffers, Fused, Shape, WARP, copied};
use crate::ndrange::source::SourceFile;
use crate::opencl::parameters::Parameters;
use crate::opencl::{Names, Preamble, comment, offset};
use crate::schedule::Strategy;

#[derive(Debug, Serialize)]
pub(super) struct Signature {
    pub(super) name: String,
    /// The stages' names, for a comment.
    stages: Vec<String>,
    #[serde(flatten)]
    parameters: Parameters,
    /// The definitions of the sizes, if they are baked in.
    baked: Vec<String>,
    is_volume: bool,
    work_group: [u32; 2],
    items: u32,
    /// What one work-item computes.
    columns: u32,
    rows: String,
    /// If those are chosen as it runs, the expression for them.
    chosen_rows: Option<String>,
    /// The rows of a work-group.
    band: String,
    layers: u32,
    tile: [u32; 2],
    /// The work-items at each end of a row of them that only serve the others.
    apron: u32,
    /// The vectors of 16 bytes that a warp needs to store its rows abreast.
    staging: Option<u32>,
    /// The tests, any of which says that the work-group's tile needs the general code.
    edge_tests: Vec<String>,
    /// The reductions and histograms.
    pub(super) accumulators: Vec<Accumulator>,
    /// For each view, where it is loaded from.
    #[serde(skip)]
    pub(super) sources: Vec<Option<Place>>,
    #[serde(skip)]
    stored: Vec<(ImageId, Place)>,
    tables: Vec<Table>,
    pub(super) copies: Vec<TableCopy>,
    #[serde(skip)]
    pub(super) row_alignment: u32,
    /// For each of the graph's arguments, its variable if this kernel takes it.
    #[serde(skip)]
    pub(super) arguments: Vec<String>,
}

/// A constant table in local memory.
#[derive(Debug, Serialize)]
pub(super) struct TableCopy {
    pub(super) name: String,
    pub(super) original: String,
    ty: String,
    length: usize,
    /// The type in which it is copied, and how many of those it has.
    unit: (String, usize),
}

impl Signature {
    pub(super) fn new(
        context: &Context<'_>,
        fused: &Fused,
        hint: &str,
        (buffers, preamble): (&Buffers<'_>, &Preamble),
        file: &mut SourceFile<'_>,
    ) -> Self {
        let (graph, Fused { group, shape, .. }) = (context.graph, fused);
        let name = file.names.fresh_as(hint, "stages");
        let mut accumulators = Accumulator::all(graph, fused, file);

        let mut binder = Binder::new(context, group.extent, buffers, file);
        let sources = group.views.iter().map(|view| binder.source(view)).collect();
        let table = if shape.is_staggered { Binder::aligned_table } else { Binder::table };
        let tables = group.tables.iter().map(|&image| table(&mut binder, image)).collect();
        let stored = group.outputs.iter().chain(&group.sparse);
        let stored: Vec<_> = stored.map(|&image| (image, binder.destination(image))).collect();
        let staged =
            stored.iter().filter_map(|(image, place)| abreast(context, fused, *image, place));
        let staging = staged.max().map(|words| words * WARP / 4);
        for accumulator in &mut accumulators {
            accumulator.bind(graph, &mut binder.parameters, &mut binder.scope);
        }
        let arguments = binder.arguments(group.arguments.iter().copied());
        let baked = binder.sizes();
        let copies = copied(context, fused).into_iter().map(|table| {
            let definition = preamble.definition(table);
            let (original, ty) = (definition.name.clone(), definition.ty.clone());
            let name = binder.scope.fresh(&format!("local_{original}"));
            let (length, bytes) = (table.entries.len(), table.entries.len() * table.ty().bytes());
            let unit =
                if bytes % 8 == 0 { ("uint2".to_owned(), bytes / 8) } else { (ty.clone(), length) };
            TableCopy { name, original, ty, length, unit }
        });
        let copies = copies.collect();

        Self {
            name,
            stages: group.ids().into_iter().map(|id| comment(&graph[id].name)).collect(),
            parameters: binder.parameters,
            baked,
            is_volume: group.extent.is_volume(),
            work_group: shape.work_group,
            items: shape.items(),
            columns: shape.columns,
            rows: rows_plus(*shape, 1, 0),
            chosen_rows: chosen_rows(fused),
            band: rows_plus(*shape, shape.work_group[1], 0),
            layers: shape.layers,
            tile: shape.tile(),
            apron: shape.apron,
            staging,
            edge_tests: edge_tests(context, fused, &arguments),
            accumulators,
            sources,
            stored,
            tables,
            copies,
            row_alignment: file.manifest.row_alignment,
            arguments,
        }
    }

    /// The kernel as the manifest describes it.
    pub(super) fn launch(&self) -> manifest::Kernel {
        let shape = manifest::Shape::Grid { tile: self.tile, work_group: self.work_group };
        self.parameters.launch(&self.name, shape)
    }

    /// Where `image` is stored, if it leaves the kernel.
    pub(super) fn destination(&self, image: ImageId) -> Option<&Place> {
        self.stored.iter().find(|(stored, _)| *stored == image).map(|(_, place)| place)
    }

    pub(super) fn table(&self, table: ImageId) -> &Table {
        self.tables.iter().find(|known| known.image == table).expect("each is a parameter")
    }

    /// A new name at file scope, which no parameter hides.
    pub(super) fn function_name(&self, hint: &str, file: &mut Names<'_>) -> String {
        std::iter::repeat_with(|| file.fresh(hint))
            .find(|name| self.variables().all(|variable| variable != name))
            .expect("endless")
    }

    /// The scope of the kernel's variables.
    pub(super) fn scope<'a>(&self, file: &'a Names<'_>) -> Names<'a> {
        let mut scope = file.scope();
        self.variables().for_each(|name| scope.reserve(name));
        scope
    }

    fn variables(&self) -> impl Iterator<Item = &String> {
        let tables = self.tables.iter().flat_map(Table::variables);
        self.parameters.names.iter().chain(tables).chain(self.copies.iter().map(|copy| &copy.name))
    }
}

/// The test that fewer than `steps` are left, in a kernel with these variables for the arguments.
pub(super) fn lacks_steps(
    context: &Context<'_>,
    arguments: &[String],
    steps: u32,
) -> Option<String> {
    let mut all = context.graph.arguments().iter().zip(arguments);
    let (_, left) = all.find(|(argument, _)| argument.parameter == Parameter::StepsLeft)?;
    (steps > 0).then(|| format!("{left} < {steps}"))
}

/// So many `times` a work-item's rows, and some `more`.
pub(super) fn rows_plus(shape: Shape, times: u32, more: i64) -> String {
    match (shape.fewest_rows, times) {
        (None, _) => (i64::from(times * shape.rows) + more).to_string(),
        (_, 1) => offset("strip_height", more),
        _ => offset(&format!("{times} * strip_height"), more),
    }
}

fn chosen_rows(Fused { group, shape, .. }: &Fused) -> Option<String> {
    let all = std::iter::successors(Some(shape.fewest_rows?), |rows| Some(2 * rows));
    let shorter = all.take_while(|&rows| rows < shape.rows);
    let choices =
        shorter.map(|rows| format!("all_rows < {} ? {rows} : ", shape.outgrowing(group, rows)));
    Some(choices.collect::<String>() + &shape.rows.to_string())
}

fn edge_tests(context: &Context<'_>, fused: &Fused, arguments: &[String]) -> Vec<String> {
    let Fused { group, shape, .. } = fused;
    let (mut margin, mut steps) = (group.halo(), 0);
    for member in &group.stages {
        if let Some(interior) = context.interior(member.id) {
            margin = margin.union(member.halo.then(interior.margin));
            steps = steps.max(interior.steps);
        }
    }
    let apron = Reach::to((shape.apron * shape.vector) as i32, 0).symmetric();
    let (Reach { left, right, up, down }, [columns, _]) = (margin.then(apron), shape.tile());
    let constant =
        group.views.iter().filter(|view| view.border.along(Axis::Z).constant().is_some());
    let (below, above) =
        constant.fold((0, 0), |(a, b), view| (view.layer.min(a), view.layer.max(b)));
    let z = if shape.layers == 1 { "z" } else { "z0" };
    let [x, y] = if shape.strategy == Strategy::Local { ["x0", "y0"] } else { ["x", "y"] };
    let tests = [
        (left > 0).then(|| format!("{x} < {left}")),
        (up > 0).then(|| format!("{y} < {up}")),
        Some(format!("{x} + {} > width", columns + right)),
        Some(format!("{y} + {} > height", rows_plus(*shape, shape.work_group[1], down.into()))),
        (below < 0).then(|| format!("{z} < {}", -below)),
        (above > 0).then(|| format!("{} > layers", offset(z, shape.layers as i32 + above))),
        lacks_steps(context, arguments, steps),
    ];
    tests.into_iter().flatten().collect()
}
