//! How many time steps to lay side by side.

use std::collections::BTreeSet;

use stencl_manifest::Target;

use super::Schedule;
use crate::Error;
use crate::ir::{Axis, Graph, Input, Iteration, Reach, Stage, Steps};
use crate::keys::Strategy;

/// Enough to take memory off the critical path of a small stencil, and few enough that halos, or
/// an FPGA's area, stay modest.
const FUSED_STEPS: u32 = 4;
/// A step of more operations than this is bound by them, and gains nothing.
const CHEAP_STEP: usize = 200;
/// A CPU, or a slide on a GPU, still waits for memory after four steps of at most this many operations.
const LIGHT_STEP: usize = 20;
const LIGHT_STEPS: u32 = 6;
/// The halo that a march's tile of a volume can afford, and the registers for each pixel of a patch.
const VOLUME_HALO: u32 = 4;
const VOLUME_WORDS: u32 = 12;
const FLAT_WORDS: u32 = 40;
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
        let repeats =
            Axis::ALL.map(|axis| target == Target::Cpu && self.repeat_in_blocks(stages(), axis));
        let fuses = |stage: &Stage| {
            let is_cut = |input: &Input, axis: Axis| input.wraps(axis) && !repeats[axis as usize];
            let streams = |layer| layer == 0 || target.is_fpga();
            stage.is_map()
                && stage.inputs.iter().all(|input| {
                    !Axis::ALL.into_iter().any(|axis| is_cut(input, axis)) && streams(input.layer)
                })
        };
        let slides =
            |stage: &Stage| matches!(self.for_stage(stage).strategy, None | Some(Strategy::Slide));
        let operations: usize = stages().map(|stage| stage.body.operation_count()).sum();
        let default = match operations {
            ..=CHEAP_STEP if !stages().all(fuses) && target == Target::Gpu => {
                self.marching_steps(graph, iteration, &stages().collect::<Vec<_>>())
            }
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

    /// Whether a CPU's blocks can compute all these stages beyond the frame along `axis`.
    fn repeat_in_blocks<'a>(&self, stages: impl Iterator<Item = &'a Stage>, axis: Axis) -> bool {
        let suits = |stage: &&Stage| {
            matches!(self.for_stage(stage).strategy, None | Some(Strategy::Block))
                && !stage.body.reads_coordinate(axis)
        };
        let stages: Vec<_> = stages.collect();
        Stage::all_wrap(&stages, axis) && stages.iter().all(suits)
    }

    /// The steps that a GPU's march takes at once: as many as leave most of a tile to its own pixels, and
    /// as its registers hold planes for.
    fn marching_steps(&self, graph: &Graph, iteration: &Iteration, stages: &[&Stage]) -> u32 {
        let inputs = || stages.iter().flat_map(|stage| &stage.inputs);
        let marches = |stage: &&Stage| {
            let is_free = matches!(self.for_stage(stage).strategy, None | Some(Strategy::March));
            is_free && graph.is_plain_map(stage) && stage.extent == stages[0].extent
        };
        let agrees = |axis| !inputs().any(|it| it.wraps(axis)) || Stage::all_wrap(stages, axis);
        if !stages.iter().all(marches) || !Axis::ALL.into_iter().all(agrees) {
            return 1;
        }
        let farthest = |input: &Input| {
            let Reach { left, up, .. } = input.reach.symmetric();
            left.max(up).max(input.layer.unsigned_abs())
        };
        let reach = |stage: &&Stage| stage.inputs.iter().map(farthest).max().unwrap_or(0);
        let reach = stages.iter().map(reach).sum::<u32>().max(1);
        // A step keeps the planes of a window but for its last, and a bare pixel while it passes.
        let is_state = |image| iteration.carried.iter().any(|carried| carried.before == image);
        let images: BTreeSet<_> = inputs().map(|input| input.image).collect();
        let words = images.into_iter().map(|image| {
            let layers = || inputs().filter(|input| input.image == image).map(|input| input.layer);
            let planes = layers().max().zip(layers().min()).map_or(0, |(a, b)| a.abs_diff(b));
            planes.max(if is_state(image) { 1 } else { reach })
                * graph[image].ty.bytes().div_ceil(4) as u32
        });
        let words = words.sum::<u32>().max(1);
        let most = match stages[0].extent.is_volume() {
            true => (VOLUME_HALO / reach).min(VOLUME_WORDS / words),
            false => FLAT_WORDS / (words * reach),
        };
        most.clamp(1, FUSED_STEPS)
    }
}
