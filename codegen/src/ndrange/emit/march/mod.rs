//! `strategy=march`: each work-item keeps a patch of every image's last planes in registers. At step `t`
//! the work-group finishes its plane `t`, and each earlier stage runs ahead by what later ones read.

mod exchange;
mod kernel;
mod planes;
mod stores;
mod tiles;

use serde::Serialize;
use stencl_manifest::{self as manifest, Access, Parameter};

use self::exchange::Exchange;
use self::kernel::MarchKernel;
use self::planes::{End, Planes};
use self::stores::Stores;
use self::tiles::Tiles;
use super::binder::{Binder, Table};
use super::pixel::{PixelPrinter, Spelling};
use super::place::term;
use crate::ir::{Body, Border, ImageId, ScalarType, Steps, Tap};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Buffers, Handover, Link, March};
use crate::ndrange::source::{Helper, SourceFile};
use crate::opencl::parameters::Parameters;
use crate::opencl::{Code, Names, Preamble, comment, offset, render, storage_type};
use crate::schedule::Math;

/// The variables of the templates, beside those of all.
const TEMPLATE_WORDS: &str = "is_general first_x first_y end_x end_y owns_patch is_ragged is_first_round \
                              is_last_round plane cells stand_in finished";

#[derive(Serialize)]
struct Plan {
    name: String,
    /// The function that does a work-item's share, with or without the general code.
    function: String,
    #[serde(flatten)]
    parameters: Parameters,
    baked: Vec<String>,
    tables: Vec<Table>,
    /// The definitions of the tests of the round.
    rounds: Vec<String>,
    is_volume: bool,
    is_shared: bool,
    /// Whether it needs nearly all the registers that a work-item can have.
    is_crowded: bool,
    /// The variable along which it marches, and the frame's side there.
    axis: &'static str,
    side: &'static str,
    patch: [u32; 2],
    work_group: [u32; 2],
    tile: [u32; 3],
    planes: u32,
    first_step: i32,
    /// The size of local memory, in 64-bit words.
    local_words: u32,
    #[serde(flatten)]
    tiles: Tiles,
    /// Each with the names of its functions that write and read local memory.
    exchanges: Vec<(Exchange, [String; 2])>,
    rings: Vec<Planes>,
    stages: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    name: String,
    /// Its plane at step `t`, and the first step at which that is needed.
    position: String,
    first_step: i32,
    /// Whether others may still read the local memory that it is about to write.
    waits: bool,
    margins: Vec<Completion>,
    ends: Vec<End>,
    contracts: bool,
    code: Code,
    interior: Option<Code>,
    results: Vec<Outcome>,
    /// The test that the plane is the work-group's own.
    owns: String,
    stores: Stores,
}

/// A plane that gets its margins.
#[derive(Serialize)]
struct Completion {
    ring: usize,
    slot: i32,
    /// The functions of its exchange, if it has one, and where that lies in local memory, in 64-bit words.
    functions: Option<[String; 2]>,
    start: u32,
}

/// The array for a row of a result, and the rings that the row goes to.
#[derive(Serialize)]
struct Outcome {
    array: String,
    ty: String,
    rings: Vec<usize>,
}

pub(super) fn write(
    context: &Context<'_>,
    march: &March,
    buffers: &Buffers<'_>,
    preamble: &Preamble,
    file: &mut SourceFile<'_>,
) {
    let (graph, March { group, chain, handover, .. }) = (context.graph, march);
    let name =
        file.names.fresh_as(&format!("{}_{}", graph.name(), graph[group.last()].name), "stages");
    let function = file.names.fresh(&format!("{name}_march"));
    let mut binder = Binder::new(context, group.extent, buffers, file);
    TEMPLATE_WORDS.split(' ').for_each(|word| binder.scope.reserve(word));
    let read = group.inputs.iter().map(|&image| (image, Access::Read));
    let all = read.chain(group.outputs.iter().map(|&image| (image, Access::Write)));
    let places = all.map(|(image, access)| (image, binder.place(image, access))).collect();
    let read = handover.iter().flat_map(|it| &it.first).map(|pair| (pair, Access::Read));
    let all = read.chain(handover.iter().flat_map(|it| &it.last).map(|pair| (pair, Access::Write)));
    let ports = all.map(|(&[state, port], access)| (state, binder.place(port, access))).collect();
    let bodies = chain.links.iter().map(|link| &graph[link.id].body);
    let printer = PixelPrinter::new(&mut binder, (&file.helpers, preamble), &group.tables, bodies);
    let rounds = handover.as_ref().map_or(Vec::new(), |it| round_tests(it, &mut binder));
    let baked = binder.sizes();

    let kernel = &MarchKernel { context, march, helpers: &file.helpers, places, ports };
    let (mut names, (axis, side)) = (binder.scope, kernel.variables(2));
    let mut plan = Plan {
        name,
        function,
        parameters: binder.parameters,
        baked,
        tables: Vec::new(),
        rounds,
        is_volume: march.is_volume(),
        is_shared: chain.is_shared,
        is_crowded: march.is_crowded(graph),
        axis,
        side,
        patch: march.patch,
        work_group: march.work_group,
        tile: march.tile(),
        planes: march.planes,
        first_step: chain.first_step(),
        local_words: (1 + u32::from(march.alternates(graph))) * march.exchange_bytes(graph) / 8,
        tiles: Tiles::new(kernel, &printer.arguments),
        exchanges: Vec::new(),
        rings: chain.rings.iter().map(|ring| Planes::new(kernel, ring, &mut names)).collect(),
        stages: Vec::new(),
    };
    chain.links.iter().for_each(|link| plan.add_step(kernel, &printer, link, &mut names));
    file.helpers.need_if(plan.is_crowded, Helper::Unpaired);
    plan.tables = printer.tables;

    drop(names);
    plan.exchanges.iter().flat_map(|(_, names)| names).for_each(|name| file.names.reserve(name));
    let [columns, rows, _] = plan.tile;
    let shape = manifest::Shape::Grid { tile: [columns, rows], work_group: plan.work_group };
    let launch = plan.parameters.launch(&plan.name, shape);
    file.add(render("ndrange/march/kernel.cl.tera", &plan), [launch], march.grid());
}

fn round_tests(handover: &Handover, binder: &mut Binder<'_>) -> Vec<String> {
    let Binder { parameters, scope, .. } = binder;
    let left = parameters.scalar(Parameter::StepsLeft, "steps_left", ScalarType::U32, scope);
    let is_first = (!handover.first.is_empty()).then(|| match handover.steps {
        Steps::Fixed(steps) => steps.to_string(),
        Steps::Argument(id) => binder.arguments([id].into_iter()).swap_remove(id.index()),
    });
    let is_last = format!("is_last_round = {left} <= {}", handover.unroll);
    let is_first = is_first.map(|steps| format!("is_first_round = {left} == {steps}"));
    is_first.into_iter().chain((!handover.last.is_empty()).then_some(is_last)).collect()
}

impl Plan {
    fn add_step(
        &mut self,
        kernel: &MarchKernel<'_>,
        printer: &PixelPrinter<'_>,
        link: &Link,
        names: &mut Names<'_>,
    ) {
        let (Context { graph, schedule, .. }, march) = (kernel.context, kernel.march);
        let (stage, ahead) = (&graph[link.id], link.span.ahead as i32);
        let earlier = self.stages.iter().filter(|step| !step.margins.is_empty()).count() as u32;
        let alternates = march.alternates(graph);
        let mut start = if alternates { earlier % 2 * march.exchange_bytes(graph) / 8 } else { 0 };
        let mut margins = Vec::new();
        for &at in &link.exchanges {
            let ring = &march.chain.rings[at];
            let functions =
                self.is_shared.then(|| self.functions(Exchange::new(kernel, ring), names));
            let slot = ring.exchanged.expect("it has margins") - ring.oldest;
            margins.push(Completion { ring: at, slot, functions, start });
            start += march.plane_bytes(graph, at) / 8;
        }

        let mut scope = names.scope();
        let outcome = |&image: &ImageId| {
            let rings =
                march.chain.rings.iter().enumerate().filter(|(_, ring)| ring.image == image);
            Outcome {
                array: scope.fresh(&format!("{}_row", graph[image].name)),
                ty: storage_type(graph[image].ty, 1),
                rings: rings.map(|(at, _)| at).collect(),
            }
        };
        let results: Vec<_> = stage.results.iter().map(outcome).collect();
        let arrays = stage.results.iter().zip(&results).map(|(&image, it)| (image, &*it.array));
        let stores = Stores::new(kernel, &arrays.collect::<Vec<_>>(), &mut self.local_words);
        let print = |body| self.print(kernel, printer, (link, body), &scope);
        self.stages.push(Step {
            name: comment(&stage.name),
            position: kernel.position(2, ahead).to_string(),
            first_step: -(link.span.lead() as i32),
            waits: !alternates || earlier == 0 && march.chain.exchange_count() % 2 == 1,
            margins,
            ends: link.open_ends.iter().map(|&end| End::new(kernel, link, end)).collect(),
            contracts: schedule.math(stage) == Math::Fast,
            code: print(&stage.body),
            interior: kernel.context.interior(link.id).map(|interior| print(&interior.body)),
            results,
            owns: format!("t >= {} && t < {}", -ahead, offset("finished", -ahead)),
            stores,
        });
    }

    /// The names of the functions of `exchange`, which is added if it is new.
    fn functions(&mut self, exchange: Exchange, names: &mut Names<'_>) -> [String; 2] {
        if let Some((_, known)) = self.exchanges.iter().find(|(known, _)| *known == exchange) {
            return known.clone();
        }
        let functions = ["share", "complete"].map(|verb| names.fresh(&format!("{verb}_plane")));
        self.exchanges.push((exchange, functions.clone()));
        functions
    }

    fn print(
        &self,
        kernel: &MarchKernel<'_>,
        printer: &PixelPrinter<'_>,
        (link, body): (&Link, &Body),
        names: &Names<'_>,
    ) -> Code {
        let (chain, stage) = (&kernel.march.chain, &kernel.context.graph[link.id]);
        let tap = |tap: Tap| {
            let (at, [across, down, ahead]) = (link.rings[tap.input], chain.offset(stage, tap));
            let Planes { name, first, .. } = &self.rings[at];
            let slot = link.span.ahead as i32 + ahead - chain.rings[at].oldest;
            let (column, row) = (first[0] as i32 + across, first[1] as i32 + down);
            format!("{name}[{slot}][{}][{}]", offset("j", row), offset("i", column))
        };
        let mut coordinates = ["0"; 3].map(str::to_owned);
        for (at, axis) in chain.axes.into_iter().enumerate() {
            let Some(axis) = axis.filter(|&axis| body.reads_coordinate(axis)) else {
                continue;
            };
            let plain = if at == 0 { kernel.position(0, 0) } else { term(kernel.variables(at).0) };
            coordinates[axis as usize] = match chain.is_periodic[at] {
                true => kernel.inside(Border::Wrap, plain, at).into_atom(),
                false => plain.to_string(),
            };
        }
        let spelling = Spelling {
            tap: &tap,
            coordinates: coordinates.each_ref().map(String::as_str),
            tables: &stage.tables,
            math: kernel.context.schedule.math(stage),
        };
        printer.print(body, &spelling, names)
    }
}
