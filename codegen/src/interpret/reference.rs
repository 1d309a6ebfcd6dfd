//! The `reference` device: one stage after another over whole frames.

use std::borrow::Cow;

use serde::Serialize;
use stencl_manifest::{Bound, Frame, Parameter, Size};

use super::maps::map;
use super::scans::scan;
use super::{Evaluator, apply_pattern, engines, fetch};
use crate::Error;
use crate::ir::{Content, Graph, ImageId, Iteration, Scalar, Stage, StageId};
use crate::keys::Layout;

/// Where a number first passes an end of its type or its format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FirstOverflow {
    /// The stage's name.
    pub stage: String,
    /// The file, line and column of the operation.
    pub place: String,
    /// The column, row and layer.
    pub pixel: [u32; 3],
    /// The time step, from 1, if the stage is in an iteration.
    pub step: Option<u32>,
}

/// The output ports of a graph, in order.
pub fn run(
    graph: &Graph,
    bound: &Bound<'_>,
    watch: &mut dyn FnMut(&Frame),
) -> Result<Vec<(String, Frame)>, Error> {
    let (buffers, mut run) = (graph.buffers(Layout::Planar), run_stages(graph, bound, watch));
    bound.outputs(&buffers, |position| {
        let is_held = |&&image: &&ImageId| {
            graph.placement(image, Layout::Planar).buffer == buffers[position].name
        };
        let planes =
            graph.outputs().iter().filter(is_held).map(|&image| run.take(image).into_owned());
        Ok(Frame::interleaved(planes.collect()))
    })
}

/// The first overflow in a graph that watches for it: by stage, and then in row order.
pub fn first_overflow(graph: &Graph, bound: &Bound<'_>) -> Option<FirstOverflow> {
    let is_possible = graph.stages().any(|(_, stage)| !stage.overflows.is_empty());
    is_possible.then(|| run_stages(graph, bound, &mut |_| ()).overflow)?
}

fn run_stages<'a>(graph: &'a Graph, bound: &Bound<'a>, watch: &mut dyn FnMut(&Frame)) -> Run<'a> {
    let arguments = graph.argument_values(&bound.arguments, bound.size, 0);
    let mut run = Run {
        graph,
        size: bound.size,
        arguments,
        frames: vec![None; graph.images().len()],
        overflow: None,
    };
    for &input in graph.inputs() {
        run.frames[input.index()] = Some(input_plane(graph, bound, input));
    }
    for content in graph.contents(None) {
        match content {
            Content::Stage(id) => {
                run.stage(id, None);
                run.release(id, &graph[id]);
            }
            Content::Iteration(iteration) => run.iterate(iteration, watch),
        }
    }
    run
}

/// One channel of an input port.
pub(super) fn input_plane<'a>(graph: &Graph, bound: &Bound<'a>, input: ImageId) -> Cow<'a, Frame> {
    let (at, port) = graph
        .port_images()
        .iter()
        .enumerate()
        .find(|(_, port)| port.images.contains(&input))
        .expect("it is a port's");
    match port.images.iter().position(|&channel| channel == input).filter(|_| port.images.len() > 1)
    {
        Some(channel) => Cow::Owned(bound.frames[at].plane(channel as u32)),
        None => bound.frames[at].to_frame(),
    }
}

struct Run<'a> {
    graph: &'a Graph,
    size: Size,
    arguments: Vec<Scalar>,
    frames: Vec<Option<Cow<'a, Frame>>>,
    overflow: Option<FirstOverflow>,
}

impl<'a> Run<'a> {
    fn take(&mut self, image: ImageId) -> Cow<'a, Frame> {
        self.frames[image.index()].take().expect("producers come first")
    }

    fn iterate(&mut self, iteration: &Iteration, watch: &mut dyn FnMut(&Frame)) {
        for carried in &iteration.carried {
            self.frames[carried.after.index()] = self.frames[carried.initial.index()].clone();
        }
        let (graph, state) = (self.graph, || iteration.carried.iter().map(|carried| carried.after));
        let shown = state().find(|&image| graph[image].extent.fixed().is_none());
        let mut show = |run: &Self| shown.into_iter().for_each(|image| watch(run.frame(image)));
        show(self);
        let steps = iteration.steps.count(&self.arguments);
        for step in (1..=steps).step_by(iteration.unroll.unwrap_or(1) as usize) {
            for carried in &iteration.carried {
                self.frames[carried.before.index()] = Some(self.take(carried.after));
            }
            for content in graph.contents(Some(iteration)) {
                self.set_steps_left(steps + 1 - step);
                match content {
                    Content::Stage(id) => self.stage(id, Some(step)),
                    Content::Iteration(inner) => self.iterate(inner, &mut |_| ()),
                }
            }
            show(self);
            if iteration.until.is_some_and(|until| self.frame(until).element_at(0).raw() != 0) {
                break;
            }
        }
    }

    fn set_steps_left(&mut self, steps: u32) {
        let arguments = self.graph.arguments().iter().zip(&mut self.arguments);
        let left = arguments.filter(|(argument, _)| argument.parameter == Parameter::StepsLeft);
        left.for_each(|(_, left)| *left = steps.into());
    }

    fn frame(&self, image: ImageId) -> &Frame {
        self.frames[image.index()].as_deref().expect("producers come first")
    }

    fn stage(&mut self, id: StageId, step: Option<u32>) {
        let frame_of = |image: ImageId| self.frame(image);
        let results = run_stage(self.graph, id, self.size, &self.arguments, frame_of);
        if self.overflow.is_none() {
            self.overflow =
                results.last().and_then(|last| overflow_in(&self.graph[id], last, step));
        }
        for (image, frame) in self.graph[id].results.iter().zip(results) {
            self.frames[image.index()] = Some(Cow::Owned(frame));
        }
    }

    /// Frees the images that no later stage reads.
    fn release(&mut self, id: StageId, stage: &Stage) {
        for image in stage.inputs.iter().map(|input| input.image) {
            let info = &self.graph[image];
            if info.consumers.last() == Some(&id)
                && !info.is_output
                && !self.graph.is_carried(image)
            {
                self.frames[image.index()] = None;
            }
        }
    }
}

fn overflow_in(stage: &Stage, places: &Frame, step: Option<u32>) -> Option<FirstOverflow> {
    let Size { width, height, .. } = places.size();
    let numbers = places.pixels::<u32>().filter(|_| !stage.overflows.is_empty())?;
    let (at, &number) = (0u32..).zip(numbers).find(|(_, number)| **number != 0)?;
    let (place, pixel) = (
        stage.overflows[number as usize - 1].to_string(),
        [at % width, at / width % height, at / width / height],
    );
    Some(FirstOverflow { stage: stage.name.clone(), place, pixel, step })
}

/// The results of one stage for frames of `size`, from the graph's `arguments` and whole images.
pub fn run_stage<'a>(
    graph: &Graph,
    id: StageId,
    size: Size,
    arguments: &[Scalar],
    frame_of: impl Fn(ImageId) -> &'a Frame,
) -> Vec<Frame> {
    let (stage, size) = (&graph[id], graph[graph[id].results[0]].extent.at(size));
    if let Some(engine) = &stage.engine {
        return engines::run(
            engine,
            &engines::Inputs { size, arguments, frame_of: &|image| frame_of(image) },
        );
    }
    if let Some(how) = stage.fetch() {
        let places: Vec<_> = stage.sources().take(how.axes()).map(&frame_of).collect();
        let sources = stage.fetched().into_iter();
        return sources.flat_map(|source| fetch(how, &places, frame_of(source))).collect();
    }
    if !stage.computes() {
        let sources: Vec<_> = stage.sources().map(frame_of).collect();
        return apply_pattern(stage.pattern, &sources, size);
    }
    let tables: Vec<_> = stage.tables.iter().map(|&table| frame_of(table)).collect();
    let evaluator = Evaluator::new(&stage.body, arguments, &tables);
    if let Some(order) = stage.scan() {
        return scan(stage, order, evaluator, frame_of, size);
    }
    let sources: Vec<_> = stage.inputs.iter().map(|input| frame_of(input.image)).collect();
    map(stage, &evaluator, &sources, size)
}
