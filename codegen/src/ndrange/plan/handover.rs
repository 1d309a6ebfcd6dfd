//! Spares time steps on several channels the copies between their ports and their planar state: the
//! first round of a march reads the input port itself, and the last writes the output port.

use super::launch::{Launch, span};
use super::march::Handover;
use crate::ir::{Graph, ImageId, Iteration, Op, Stage, StageId};

/// The same launches, without the copies that marches make unnecessary.
pub fn handed_over(graph: &Graph, mut launches: Vec<Launch>) -> Vec<Launch> {
    let is_outermost = |it: &&Iteration| !graph.iterations().iter().any(|other| other.holds(it));
    for iteration in
        graph.iterations().iter().filter(is_outermost).filter(|it| graph.can_unroll(it))
    {
        let positions = span(&launches, iteration);
        let [Launch::March(march)] = &launches[positions.clone()] else { continue };
        if !march.chain.is_shared {
            continue;
        }
        let unroll = iteration.unroll.expect("time steps have been laid in rounds");
        let (first, last, unwritten) = Default::default();
        let mut handover = Handover { steps: iteration.steps, unroll, first, last, unwritten };
        let mut copies = Vec::new();
        for (position, launch) in launches.iter().enumerate().filter(|(_, it)| it.fused().is_some())
        {
            let Some(pairs) = copied(graph, &launch.stages()) else { continue };
            if let Some(first) =
                pairs.iter().map(|&pair| into_state(graph, iteration, pair)).collect()
            {
                handover.first.extend::<Vec<_>>(first);
                handover.unwritten.extend(pairs.iter().map(|&[_, initial]| initial));
                copies.push(position);
            } else if leaves_state(graph, iteration, &pairs) {
                handover.last.extend(pairs);
                copies.push(position);
            }
        }
        if let Launch::March(march) = &mut launches[positions.start] {
            march.handover = (!copies.is_empty()).then_some(handover);
        }
        copies.into_iter().rev().for_each(|position| drop(launches.remove(position)));
    }
    launches
}

/// Each source of these stages with its copy, if they do nothing else.
fn copied(graph: &Graph, ids: &[StageId]) -> Option<Vec<[ImageId; 2]>> {
    let is_copy = |stage: &Stage| {
        stage.is_map()
            && stage.inputs.iter().all(|input| input.is_pixel())
            && stage.body.nodes().all(|(_, node)| matches!(node.op, Op::Tap(_)))
    };
    let stages = || ids.iter().map(|&id| &graph[id]);
    let pairs = stages().flat_map(|stage| stage.sources().zip(stage.results.iter().copied()));
    stages().all(is_copy).then(|| pairs.map(Into::into).collect())
}

/// The state and the channel of an input port, if `copy` is of that and only starts the state.
fn into_state(
    graph: &Graph,
    iteration: &Iteration,
    [port, copy]: [ImageId; 2],
) -> Option<[ImageId; 2]> {
    let carried = iteration.carried.iter().find(|carried| carried.initial == copy)?;
    let is_private =
        graph[copy].consumers.is_empty() && !graph[copy].is_output && starts(graph, copy) == 1;
    (graph.inputs().contains(&port) && is_private).then_some([carried.before, port])
}

/// Whether these copies take the last state to output ports, and nothing else reads it.
fn leaves_state(graph: &Graph, iteration: &Iteration, pairs: &[[ImageId; 2]]) -> bool {
    let leaves = |&[state, port]: &[ImageId; 2]| {
        let is_copier = |id: &StageId| Some(*id) == graph[port].producer;
        iteration.carried.iter().any(|carried| carried.after == state)
            && graph[state].producer == graph[pairs[0][0]].producer
            && graph[state]
                .consumers
                .iter()
                .all(|id| is_copier(id) || iteration.stages.contains(id))
            && !graph[state].is_output
            && starts(graph, state) == 0
            && pairs.iter().filter(|pair| pair[0] == state).count() == 1
            && graph[port].is_output
            && graph[port].consumers.is_empty()
            && !graph.is_carried(port)
    };
    pairs.iter().all(leaves)
}

/// How many states start as `image`.
fn starts(graph: &Graph, image: ImageId) -> usize {
    let carried = graph.iterations().iter().flat_map(|iteration| &iteration.carried);
    carried.filter(|carried| carried.initial == image).count()
}
