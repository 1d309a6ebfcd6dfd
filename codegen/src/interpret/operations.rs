//! Counts the operations of a run.

use rustc_hash::FxHashMap;
use stencl_manifest::{Bound, Frame};

use super::engines::{Inputs, Words};
use super::reference::input_plane;
use crate::ir::{Engine, Field, Graph, ImageId, Scatter, Stage};

/// The operations of a graph that is not specialised, over all its time steps.
pub fn operations(graph: &Graph, bound: &Bound<'_>) -> u64 {
    let arguments = graph.argument_values(&bound.arguments, bound.size, 0);
    let size = |image: ImageId| graph[image].extent.given(bound.size, &arguments);
    // A table that a stage computes counts as zeros.
    let footprints = |Scatter { prelude, .. }: &Scatter| {
        let frame = |&image: &ImageId| match graph[image].producer {
            None => (image, input_plane(graph, bound, image).into_owned()),
            Some(_) => (image, Frame::zeroed(graph[image].ty, size(image))),
        };
        let frames: FxHashMap<_, _> =
            prelude.records.iter().chain(&prelude.tables).map(frame).collect();
        let inputs =
            Inputs { size: bound.size, arguments: &arguments, frame_of: &|image| &frames[&image] };
        let items = Words::new(prelude, size(prelude.records[0]).pixels(), &inputs);
        items.iter().map(|item| (2 * Field::Radius.of(item) + 1).max(0).pow(2) as usize).sum()
    };
    let of_stage = |(id, stage): (_, &Stage)| {
        let (pixels, engine) = (size(stage.results[0]).pixels(), stage.engine.as_deref());
        let updates = match engine {
            None => pixels,
            Some(Engine::Gather(own)) => pixels * size(own.source[0]).layers as usize,
            Some(Engine::Contraction(own)) => pixels * size(own.factors[0]).width as usize,
            Some(Engine::Scatter(own)) => footprints(own),
        };
        let steps = graph.iteration_of(id).map_or(1, |iteration| iteration.steps.count(&arguments));
        (engine.map_or(stage.body.operation_count(), Engine::operations) * updates) as u64
            * u64::from(steps)
    };
    graph.stages().map(of_stage).sum()
}
