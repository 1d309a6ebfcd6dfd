//! The source of a kernel for stages on tables.

use serde::Serialize;
use stencl_manifest::{Access, Kernel, Parameter, Shape};

use crate::ir::{Graph, ImageId, Pattern, Placement, Reduction, Stage, StageId, Tap};
use crate::opencl::{
    Code, Leaves, Names, Preamble, combination, comment, compensated_addition, literal, offset,
    print_body, render, storage_type,
};
use crate::planning::{TableKernel, entries};

#[derive(Serialize)]
struct Context {
    name: String,
    items: usize,
    declarations: Vec<String>,
    #[serde(flatten)]
    statements: Statements,
}

/// What a table kernel does.
#[derive(Serialize)]
struct Statements {
    arrays: Vec<Array>,
    stages: Vec<Step>,
}

/// A copy of a table in private or local memory.
#[derive(Serialize)]
struct Array {
    name: String,
    ty: String,
    entries: usize,
    source: Option<String>,
    destination: Option<String>,
}

#[derive(Serialize)]
struct Step {
    name: String,
    entries: usize,
    results: Vec<String>,
    /// Where entry `i` of each lies.
    indices: Vec<String>,
    #[serde(flatten)]
    work: Work,
}

#[derive(Serialize)]
#[serde(tag = "pattern", rename_all = "lowercase")]
enum Work {
    Map {
        code: Code,
    },
    /// The declarations of `total` and the like, and the statements that take entry `i` into them.
    Fold {
        start: Vec<String>,
        step: Vec<String>,
        keeps_each: bool,
    },
    Histogram {
        source: String,
        bins: usize,
    },
}

/// The source of `kernel`, and its launch.
pub(super) fn print(
    kernel: &TableKernel,
    graph: &Graph,
    preamble: &Preamble,
    file: &mut Names<'_>,
) -> (String, Kernel) {
    let last = &graph[*kernel.stages.last().expect("a kernel has a stage")];
    let name = file.fresh(&format!("{}_{}", graph.name(), last.name));
    let mut names = file.scope();
    names.reserve("i");
    names.reserve("total");

    let (mut declarations, mut parameters, mut pointers) = (Vec::new(), Vec::new(), Vec::new());
    for &(table, access) in &kernel.tables {
        let (info, qualifier) = (&graph[table], if access == Access::Read { "const " } else { "" });
        let buffer = graph.placement(table, kernel.layout).buffer;
        let shares =
            |&(other, _): &(ImageId, _)| graph.placement(other, kernel.layout).buffer == buffer;
        if let Some(earlier) = kernel.tables[..pointers.len()].iter().position(shares) {
            pointers.push(String::clone(&pointers[earlier]));
            continue;
        }
        let pointer = names.fresh_as(buffer, "data");
        // A compiler may move the accesses through a `restrict` pointer across a barrier.
        let alone = if kernel.items == 1 || access == Access::Read { "restrict " } else { "" };
        let ty = storage_type(info.ty, 1);
        declarations.push(format!("__global {qualifier}{ty} *{alone}{pointer}"));
        parameters.push(Parameter::Buffer { name: buffer.to_owned(), access });
        pointers.push(pointer);
    }
    let mut arguments = vec![String::new(); graph.arguments().len()];
    for &id in &kernel.arguments {
        arguments[id.index()] = names.fresh(&graph[id].name);
        declarations.push(format!(
            "const {} {}",
            storage_type(graph[id].ty, 1),
            arguments[id.index()]
        ));
        parameters.push(graph[id].parameter.clone());
    }

    let statements = statements(kernel, graph, preamble, [&pointers, &arguments], &mut names);
    let items = kernel.items;
    let group = Shape::Groups { count: 1, items: items as u32 };
    let launch = Kernel::new(&name, if items == 1 { Shape::Task } else { group }, parameters);
    let context = Context { name, items, declarations, statements };
    (render("ndrange/tables.cl.tera", &context), launch)
}

/// Its work, given the names of its pointers and of the graph's arguments.
fn statements(
    kernel: &TableKernel,
    graph: &Graph,
    preamble: &Preamble,
    [pointers, arguments]: [&[String]; 2],
    names: &mut Names<'_>,
) -> Statements {
    let (arrays, homes) = homes(kernel, graph, pointers, names);
    let home = |table: ImageId| {
        homes.iter().find(|(known, _)| *known == table).expect("each has one").1.clone()
    };
    let index = |&table: &ImageId| match graph.placement(table, kernel.layout) {
        Placement { channels: 1, .. } => "i".to_owned(),
        Placement { channel, channels, .. } => offset(&format!("i * {channels}"), channel),
    };
    let step = |&id: &StageId| {
        let stage = &graph[id];
        Step {
            name: comment(&stage.name),
            entries: stage.extent.fixed().expect("it is on a table").pixels(),
            results: stage.results.iter().map(|&table| home(table)).collect(),
            indices: stage.results.iter().map(index).collect(),
            work: work(graph, stage, &home, arguments, preamble.tables(id), names),
        }
    };
    Statements { arrays, stages: kernel.stages.iter().map(step).collect() }
}

/// The arrays, and the name by which the stages reach each table.
fn homes(
    kernel: &TableKernel,
    graph: &Graph,
    pointers: &[String],
    names: &mut Names<'_>,
) -> (Vec<Array>, Vec<(ImageId, String)>) {
    let (mut arrays, mut homes) = (Vec::new(), Vec::new());
    for table in kernel.all(graph) {
        let pointer = |access| {
            kernel
                .tables
                .iter()
                .position(|&known| known == (table, access))
                .map(|at| pointers[at].clone())
        };
        let (source, destination) = (pointer(Access::Read), pointer(Access::Write));
        let (info, entries) = (&graph[table], entries(graph, table));
        if !kernel.is_copied(graph, table) {
            homes.push((table, source.or(destination).expect("it is in memory")));
            continue;
        }
        let name = names.fresh(&format!("{}_entries", info.name));
        homes.push((table, name.clone()));
        arrays.push(Array { name, ty: storage_type(info.ty, 1), entries, source, destination });
    }
    (arrays, homes)
}

fn work(
    graph: &Graph,
    stage: &Stage,
    home: &dyn Fn(ImageId) -> String,
    arguments: &[String],
    constants: &[String],
    names: &Names<'_>,
) -> Work {
    let tap = |tap: Tap| format!("{}[i]", home(stage.inputs[tap.input].image));
    let first = || tap(Tap { input: 0, dx: 0, dy: 0 });
    let fold = |reduction: Reduction, keeps_each| {
        let ty = graph[stage.results[0]].ty;
        let (mut names, mut state) = (names.scope(), vec!["total".to_owned()]);
        let Code { statements: mut step, results, .. } = if reduction.rounds(ty) {
            state.push(names.fresh("lost"));
            compensated_addition(ty, [&state[0], &state[1], &first()], &names)
        } else {
            let next = combination(reduction.operation(ty), ty, [&state[0], &first()]);
            Code { results: vec![next], ..Code::default() }
        };
        step.extend(state.iter().zip(results).map(|(name, next)| format!("{name} = {next};")));
        let (c_type, identity) = (storage_type(ty, 1), literal(reduction.identity(ty)));
        let start = state.iter().map(|name| format!("{c_type} {name} = {identity};")).collect();
        Work::Fold { start, step, keeps_each }
    };
    match stage.pattern {
        Pattern::Map => {
            let size = stage.extent.fixed().expect("it is on a table");
            let [x, y] = match size.height {
                1 => ["i".to_owned(), "0".to_owned()],
                _ => ["%", "/"].map(|operator| format!("i {operator} {}", size.width)),
            };
            let entries: Vec<_> = stage.tables.iter().map(|&table| home(table)).collect();
            let leaves = Leaves {
                tap: &tap,
                arguments,
                tables: constants,
                entries: &entries,
                coordinates: [&x, &y, "0"],
            };
            Work::Map { code: print_body(&stage.body, 1, &leaves, names) }
        }
        Pattern::Reduce(reduction) => fold(reduction, false),
        Pattern::Cumulative => fold(Reduction::Sum, true),
        Pattern::Histogram => {
            Work::Histogram { source: first(), bins: entries(graph, stage.results[0]) }
        }
        pattern => unreachable!("a table has no {pattern:?}"),
    }
}
