//! Groups stages into kernels, within the budget of `max_kernels`.

use std::collections::BTreeSet;

use stencl_manifest::Target;

use super::Options;
use super::passes::Phase;
use crate::Error;
use crate::ir::{Graph, ImageId, StageId};

/// SDAccel links at most ten compute units.
const SDACCEL_KERNELS: u32 = 10;
/// Intel's emulator has 32 threads, and needs one for each kernel.
const INTEL_KERNELS: u32 = 24;

/// How many kernels each pass has for its stages. Fills in the default of `max_kernels`.
pub(super) fn kernels_per_pass(
    graph: &Graph,
    phases: &[Phase],
    options: &mut Options,
) -> Result<Vec<usize>, Error> {
    let mut counts = vec![1; phases.len()];
    if options.target == Target::Vitis {
        return Ok(counts);
    }
    let units = |phase: &Phase| if phase.gathers(graph) { 1 } else { options.compute_units };
    let buffers = |images: &[ImageId]| {
        let names = images.iter().map(|&image| graph.placement(image, options.layout).buffer);
        names.collect::<BTreeSet<_>>().len()
    };
    let need = |phase: &Phase| {
        let movers = buffers(&phase.loads) + buffers(&phase.stores) + phase.lists(graph).count();
        phase
            .extent()
            .map_or(1, |_| (movers as u32 + 1) * units(phase) + u32::from(options.autorun))
    };
    let (least, units): (u32, Vec<_>) =
        (phases.iter().map(need).sum(), phases.iter().map(units).collect());
    let default = match options.target {
        Target::Sdaccel => SDACCEL_KERNELS,
        _ => INTEL_KERNELS.max(least),
    };
    let budget = *options.max_kernels.get_or_insert(default);
    if budget < least {
        return Err(Error::setting(format!(
            "`max_kernels` is {budget}, and `{}` needs {least}: each compute unit has one for each \
             image read or written, and one for the stages of each pass",
            graph.name()
        )));
    }
    let mut spare = budget - least;
    loop {
        let stages = |pass: usize| phases[pass].extent().map_or(0, |_| phases[pass].stages.len());
        let crowded = (0..phases.len()).filter(|&at| counts[at] < stages(at) && units[at] <= spare);
        let Some(pass) = crowded.max_by_key(|&pass| stages(pass).div_ceil(counts[pass])) else {
            return Ok(counts);
        };
        (counts[pass], spare) = (counts[pass] + 1, spare - units[pass]);
    }
}

/// Cuts `stages` into `count` runs of about equal work. Runs in dependency order form no cycle.
pub(super) fn group<'a>(
    graph: &Graph,
    mut stages: &'a [StageId],
    count: usize,
) -> Vec<&'a [StageId]> {
    let work = |&stage: &StageId| graph[stage].body.nodes().len();
    let mut remaining: usize = stages.iter().map(work).sum();
    let mut groups = Vec::new();
    for others in (0..count).rev() {
        let share = remaining / (others + 1);
        let (mut length, mut taken) = (1, work(&stages[0]));
        while length + others < stages.len() && taken + work(&stages[length]) / 2 <= share {
            taken += work(&stages[length]);
            length += 1;
        }
        groups.push(stages.split_off(..length).expect("no more groups than stages"));
        remaining -= taken;
    }
    groups
}
