//! Lets lists share their kernels where a launch costs much.

use super::launch::Launch;
use crate::ir::StageId;
use crate::ndrange::context::Context;

/// The cost of a launch for each pixel, in operations, from which it pays to spare launches and their buffers.
pub(super) const COSTLY_LAUNCH: f64 = 24.0;
/// The fields of a batch's lists are all in memory at once, and each is a parameter.
const BATCH_FIELDS: usize = 40;

/// On a small frame, lists that no stage reads wait until the end, and share their kernels.
pub(super) fn batched(context: &Context<'_>, launches: Vec<Launch>) -> Vec<Launch> {
    let graph = context.graph;
    let can_wait = |launch: &Launch| match launch {
        Launch::Lists(ids) => {
            context.launch_cost(graph[ids[0]].extent) >= COSTLY_LAUNCH
                && launch.writes(graph).iter().all(|&image| graph[image].consumers.is_empty())
        }
        _ => false,
    };
    let (waiting, mut launches): (Vec<_>, Vec<_>) = launches.into_iter().partition(can_wait);
    let mut batches: Vec<Vec<StageId>> = Vec::new();
    for id in waiting.iter().flat_map(Launch::stages) {
        let has_room = |batch: &&mut Vec<StageId>| {
            let fields = batch.iter().chain([&id]).map(|&list| graph[list].results.len());
            graph[batch[0]].extent == graph[id].extent && fields.sum::<usize>() <= BATCH_FIELDS
        };
        match batches.last_mut().filter(has_room) {
            Some(batch) => batch.push(id),
            None => batches.push(vec![id]),
        }
    }
    launches.extend(batches.into_iter().map(Launch::Lists));
    launches
}
