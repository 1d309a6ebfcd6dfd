//! How many time steps to lay side by side.

use stencl_manifest::Target;

use super::Schedule;
use crate::Error;
use crate::ir::{Axis, Graph, Iteration, Stage, Steps};
use crate::keys::Strategy;

/// Enough to take memory off the critical path of a small stencil, and few enough that halos, or
/// an FPGA's area, stay modest.
const FUSED_STEPS: u32 = 4;
/// A step of more operations than this is bound by them, and gains nothing.
const CHEAP_STEP: usize = 200;
/// A CPU, or a slide on a GPU, still waits for memory after four steps of at most this many operations.
const LIGHT_STEP: usize = 20;
const LIGHT_STEPS: u32 = 6;
/// A longer chain between stream ports is so large that it is built only if `unroll` asks for it.
const UNASKED_CHAIN: u32 = 32;

impl Schedule {
    /// The steps that a design with stream ports lays in a chain, which is the most that it can take:
    /// all of them, or else `unroll`, or else as many as it takes by default.
    pub fn chained_steps(&self, graph: &Graph, iteration: &Iteration) -> Result<u32, Error> {
        let (name, unroll) = (graph.name(), self.for_design().unroll);
        if iteration.until.is_some() {
            return Err(Error::setting(format!(
                "`{name}` has an `iterate_until`, whose rounds each need the whole frame, and stream \
                 ports keep none; use `iterate` with a fixed count, or `interface=memory`"
            )));
        }
        let steps = match iteration.steps {
            Steps::Fixed(steps) => steps,
            Steps::Argument(id) => {
                let default = graph[id].default.map(|steps| steps.raw() as u32);
                unroll.or(default).unwrap_or(FUSED_STEPS).max(1)
            }
        };
        let way_out = match iteration.steps {
            _ if steps <= unroll.unwrap_or(UNASKED_CHAIN) => return Ok(steps),
            Steps::Fixed(_) => format!("set `unroll={steps}`"),
            Steps::Argument(id) => {
                format!("set `unroll` to the most that `{}` will be", graph[id].name)
            }
        };
        Err(Error::setting(format!(
            "`{name}` takes {steps} time steps, and with stream ports each needs hardware of its \
             own; {way_out}, or use `interface=memory`"
        )))
    }

    /// The steps in one round of `iteration`: the design's `unroll`, or a default for `target`.
    pub fn steps_per_round(&self, graph: &Graph, iteration: &Iteration, target: Target) -> u32 {
        if !graph.can_unroll(iteration) {
            return 1;
        }
        let stages = || {
            graph.stages().filter(|(id, _)| iteration.stages.contains(id)).map(|(_, stage)| stage)
        };
        let fuses = |stage: &Stage| {
            let streams = |layer| layer == 0 || target.is_fpga();
            stage.is_map()
                && stage.inputs.iter().all(|input| {
                    !Axis::ALL.into_iter().any(|axis| input.wraps(axis)) && streams(input.layer)
                })
        };
        let slides =
            |stage: &Stage| matches!(self.for_stage(stage).strategy, None | Some(Strategy::Slide));
        let operations: usize = stages().map(|stage| stage.body.operation_count()).sum();
        let default = match operations {
            _ if !stages().all(fuses) => 1,
            ..=LIGHT_STEP if target == Target::Gpu && stages().all(slides) => LIGHT_STEPS,
            ..=LIGHT_STEP if target == Target::Cpu => LIGHT_STEPS,
            ..=CHEAP_STEP => FUSED_STEPS,
            _ => 1,
        };
        let wanted = self.for_design().unroll.unwrap_or(default);
        match iteration.steps {
            Steps::Fixed(steps) => wanted.min(steps.max(1)),
            Steps::Argument(_) => wanted,
        }
    }
}
