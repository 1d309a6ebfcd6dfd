//! The shape of a `sum_into`'s kernel.

use stencl_manifest::Target;

use super::attached::Attached;
use super::shape::LOCAL_BYTES;
use crate::ir::{Gives, StageId};
use crate::ndrange::context::Context;

/// The work-groups that are tried for sums in local memory, and the one for sums in global memory.
const LOCAL_GROUPS: [[u32; 2]; 3] = [[32, 2], [32, 1], [16, 1]];
const GLOBAL_GROUP: [u32; 2] = [16, 4];

/// A work-item adds up one cell.
#[derive(Debug)]
pub struct Bins {
    pub stages: Attached,
    pub work_group: [u32; 2],
    /// Whether its sums are in local memory, with one more layer for the pixels that are left out.
    pub is_local: bool,
}

impl Bins {
    /// Those among a run of stages that no iteration starts or ends in.
    pub(super) fn all(context: &Context<'_>, run: &[StageId]) -> Vec<Self> {
        let graph = context.graph;
        let plan = |&id: &StageId| {
            let results = &graph[id].results;
            let bytes: u32 = results.iter().map(|&image| graph[image].ty.bytes() as u32).sum();
            let cell = (graph[results[0]].extent.layers.at(1) + 1) * bytes;
            let local =
                LOCAL_GROUPS.into_iter().find(|[across, down]| across * down * cell <= LOCAL_BYTES);
            let local = local.filter(|_| context.target == Target::Gpu);
            Self {
                stages: Attached::new(id, local.is_none()).with_inputs(context, run),
                work_group: local.unwrap_or(GLOBAL_GROUP),
                is_local: local.is_some(),
            }
        };
        run.iter()
            .filter(|&&id| matches!(graph[id].kind().gives, Gives::Binned(_)))
            .map(plan)
            .collect()
    }
}
