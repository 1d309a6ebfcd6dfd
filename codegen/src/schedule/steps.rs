//! How many time steps to lay side by side.

use stencl_manifest::Target;

use super::Schedule;
use crate::ir::{Border, Graph, Iteration, Pattern, Stage, Steps};

/// Enough to take memory off the critical path of a small stencil, and few enough that halos, or
/// an FPGA's area, stay modest.
const FUSED_STEPS: u32 = 4;
/// A step of more operations than this is bound by them, and gains nothing.
const CHEAP_STEP: usize = 200;

impl Schedule {
    /// The steps in one round of `iteration`: the design's `unroll`, or a default for `target`.
    pub fn steps_per_round(&self, graph: &Graph, iteration: &Iteration, target: Target) -> u32 {
        let stages = || {
            graph.stages().filter(|(id, _)| iteration.stages.contains(id)).map(|(_, stage)| stage)
        };
        let fuses = |stage: &Stage| {
            let streams = |layer| layer == 0 || target.is_fpga();
            stage.pattern == Pattern::Map
                && stage
                    .inputs
                    .iter()
                    .all(|input| input.border != Border::Wrap && streams(input.layer))
        };
        let operations: usize = stages().map(|stage| stage.body.operation_count()).sum();
        let default = if stages().all(fuses) && operations <= CHEAP_STEP { FUSED_STEPS } else { 1 };
        let wanted = self.for_design().unroll.unwrap_or(default);
        match iteration.steps {
            Steps::Fixed(steps) => wanted.min(steps.max(1)),
            Steps::Argument(_) => wanted,
        }
    }
}
