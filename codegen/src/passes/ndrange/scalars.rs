//! Computes the numbers that follow from a design's arguments in each kernel of a GPU that reads them.
//! A kernel of their own would take as long to start as a small frame takes.

use rustc_hash::{FxHashMap, FxHashSet};
use stencl_manifest::Target;

use crate::Error;
use crate::ir::{BodyBuilder, Extent, Graph, ImageId, Op, Stage, Unrolling, Value};
use crate::keys::Math;
use crate::passes::Goal;

/// Every work-item repeats them, so a number may take only so many operations.
const MOST_OPERATIONS: usize = 128;

/// For each such number, the operations that it takes, and how they round if any is on floats.
type Numbers = FxHashMap<ImageId, (usize, Option<Math>)>;

pub(in crate::passes) fn run(graph: Graph, goal: &Goal<'_>) -> Result<Graph, Error> {
    let numbers = numbers(&graph, goal);
    let in_iterations = graph.stages().filter(|&(id, _)| graph.iteration_of(id).is_some());
    // Time steps share the launch among many, and would each repeat the arithmetic.
    let repeated: FxHashSet<_> = in_iterations.flat_map(|(_, stage)| &stage.tables).collect();
    let takes = |stage: &Stage, table: &ImageId| {
        let rounds_alike = |math: Math| math == goal.schedule.math(stage);
        let is_known = numbers.get(table).is_some_and(|(_, math)| math.is_none_or(rounds_alike));
        is_known && !repeated.contains(table) && stage.is_map() && !stage.is_on_table()
    };
    let has_work = |(_, stage): (_, &Stage)| stage.tables.iter().any(|table| takes(stage, table));
    if goal.target != Target::Gpu || !graph.stages().any(has_work) {
        return Ok(graph);
    }
    graph.rebuilt(
        |_| Unrolling::None,
        |_, stage, _, call| {
            if stage.tables.iter().any(|table| takes(stage, table)) {
                let mut known = FxHashMap::default();
                call.body = stage.body.rewritten(|builder, _, node| match node.op {
                    Op::Entry(table, _) if takes(stage, &stage.tables[table]) => {
                        computed(&graph, stage.tables[table], builder, &mut known)
                    }
                    _ => builder.add(node),
                });
            }
        },
    )
}

fn numbers(graph: &Graph, goal: &Goal<'_>) -> Numbers {
    let mut numbers = Numbers::default();
    for (_, stage) in graph.stages() {
        let read = stage.inputs.iter().map(|input| &input.image).chain(&stage.tables);
        let Some(read) = read.map(|image| numbers.get(image).copied()).collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        let operations = stage.body.operation_count() + read.iter().map(|it| it.0).sum::<usize>();
        let own = stage.has_floats().then(|| goal.schedule.math(stage));
        let mut maths = read.iter().filter_map(|it| it.1).chain(own);
        let math = maths.next();
        // One with keys of its own stays, so that the planner can refuse those that change nothing.
        if stage.is_map()
            && !goal.schedule.stages.contains_key(&stage.family)
            && stage.extent == Extent::table(1, 1)
            && operations <= MOST_OPERATIONS
            && maths.all(|other| Some(other) == math)
        {
            let results = stage.results.iter().filter(|&&image| !graph.is_carried(image));
            numbers.extend(results.map(|&image| (image, (operations, math))));
        }
    }
    numbers
}

/// Adds the computation of `number` to a body, unless that is `known`.
fn computed(
    graph: &Graph,
    number: ImageId,
    builder: &mut BodyBuilder,
    known: &mut FxHashMap<ImageId, Value>,
) -> Value {
    if !known.contains_key(&number) {
        let stage = &graph[graph[number].producer.expect("a stage gives it")];
        let mut moved: Vec<Value> = Vec::new();
        for (old, node) in stage.body.nodes() {
            moved.push(match node.op.map_operands(|operand| moved[operand.index()]) {
                Op::Tap(tap) => computed(graph, stage.inputs[tap.input].image, builder, known),
                Op::Entry(table, _) => computed(graph, stage.tables[table], builder, known),
                Op::Coordinate(_) => builder.constant(0i32),
                op => builder.copy(&stage.body, old, op),
            });
        }
        let values = stage.body.results().iter().map(|result| moved[result.index()]);
        known.extend(stage.results.iter().copied().zip(values));
    }
    known[&number]
}
