//! Splits a graph where a stage needs a whole image before it can start.
//!
//! A `wrap` window reads the far side of the frame. Readers provide that by fetching a halo around
//! the frame, in which the image repeats. Pointwise and `wrap` stages keep an image periodic, so they
//! chain within a pass. Any other border does not, and its result has to go through memory first.

use crate::ir::{Border, Graph, ImageId, Input, Reach, StageId};

/// The share of a graph that one pass computes.
#[derive(Debug, Default)]
pub(super) struct Phase {
    pub stages: Vec<StageId>,
    /// The images that come from memory.
    pub loads: Vec<ImageId>,
    /// The images that go to memory.
    pub stores: Vec<ImageId>,
    /// Whether any window wraps.
    pub periodic: bool,
    /// How far from a stored pixel the loaded pixels lie that it depends on.
    pub halo: Reach,
}

/// What is known of an image in the pass that computes it.
#[derive(Clone, Copy)]
struct Origin {
    pass: usize,
    periodic: bool,
    halo: Reach,
}

pub(super) fn split(graph: &Graph) -> Vec<Phase> {
    let mut origins: Vec<Option<Origin>> = vec![None; graph.images().len()];
    let mut phases: Vec<Phase> = Vec::new();
    for (id, stage) in graph.stages() {
        let earliest = |input: &Input| {
            let origin = origins[input.image.index()]?;
            Some(origin.pass + usize::from(input.border == Border::Wrap && !origin.periodic))
        };
        let pass = stage.inputs.iter().filter_map(earliest).max().unwrap_or(0);
        if pass == phases.len() {
            phases.push(Phase::default());
        }
        let phase = &mut phases[pass];
        let mut origin = Origin { pass, periodic: true, halo: Reach::default() };
        for input in &stage.inputs {
            let streamed = origins[input.image.index()].filter(|source| source.pass == pass);
            if streamed.is_none() && !phase.loads.contains(&input.image) {
                phase.loads.push(input.image);
            }
            let wraps = input.border == Border::Wrap;
            phase.periodic |= wraps;
            origin.periodic &= wraps || input.reach.is_point();
            origin.periodic &= streamed.is_none_or(|source| source.periodic);
            let before = streamed.map_or(Reach::default(), |source| source.halo);
            origin.halo = origin.halo.union(before.then(input.footprint()));
        }
        phase.stages.push(id);
        phase.halo = phase.halo.union(origin.halo);
        stage.results.iter().for_each(|result| origins[result.index()] = Some(origin));
    }

    let pass_of = |image: ImageId| origins[image.index()].map(|origin| origin.pass);
    for (id, image) in graph.images() {
        let Some(pass) = pass_of(id) else { continue };
        let is_later = |&stage: &StageId| pass_of(graph[stage].results[0]) != Some(pass);
        if image.is_output || image.consumers.iter().any(is_later) {
            phases[pass].stores.push(id);
        }
    }
    phases
}
