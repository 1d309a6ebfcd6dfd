//! A checked pipeline. Only a [`GraphBuilder`](crate::ir::GraphBuilder) makes one.

use std::ops::{Index, Range};

use stencl_manifest::{self as manifest, Feedback, Size};

use super::{Argument, Content, Iteration, Port, Samples, Stage, Steps};
use crate::ir::{ArgumentId, Engine, Extent, ImageId, ScalarType, StageId};

/// What is known of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageInfo {
    /// Unique among images; the port's name for an input or an output of one channel.
    pub name: String,
    /// The pixel type.
    pub ty: ScalarType,
    /// Its size.
    pub extent: Extent,
    /// The stage that computes it; `None` for an input port, and for the state that a round reads.
    pub producer: Option<StageId>,
    /// The stages that read it, as a window or a table, in order, each once. Its own scan is none of them.
    pub consumers: Vec<StageId>,
    /// Whether it belongs to an output port.
    pub is_output: bool,
}

/// Stages in dependency order, with no dead or repeated one.
///
/// Every output is a result of a stage, and no image is two outputs. An input may go unread.
/// The channels of an output are results of one stage, which no stage reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub(in crate::ir) name: String,
    pub(in crate::ir) images: Vec<ImageInfo>,
    pub(in crate::ir) stages: Vec<Stage>,
    pub(in crate::ir) arguments: Vec<Argument>,
    pub(in crate::ir) inputs: Vec<ImageId>,
    pub(in crate::ir) outputs: Vec<ImageId>,
    /// The inputs, and then the outputs.
    pub(in crate::ir) ports: Vec<Port>,
    pub(in crate::ir) iterations: Vec<Iteration>,
    /// The longest run of time steps that has been laid out as plain stages.
    pub(in crate::ir) chained_steps: Option<u32>,
    /// The smallest frame that its crops fit.
    pub(in crate::ir) least: Option<Size>,
    /// The values that the host hands from each frame to the next.
    pub(in crate::ir) feedback: Vec<Feedback>,
    pub(in crate::ir) samples: Samples,
}

impl Graph {
    /// The pipeline's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every stage, producers first.
    pub fn stages(&self) -> impl DoubleEndedIterator<Item = (StageId, &Stage)> + ExactSizeIterator {
        self.stages.iter().enumerate().map(|(index, stage)| (StageId::new(index), stage))
    }

    /// Every image, inputs first.
    pub fn images(&self) -> impl ExactSizeIterator<Item = (ImageId, &ImageInfo)> {
        self.images.iter().enumerate().map(|(index, image)| (ImageId::new(index), image))
    }

    /// The images of the input ports, in order.
    pub fn inputs(&self) -> &[ImageId] {
        &self.inputs
    }

    /// The images of the output ports, in order.
    pub fn outputs(&self) -> &[ImageId] {
        &self.outputs
    }

    /// The run-time scalars, in the order of their handles.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// The runs of stages that repeat, in the order of their starts, and outer ones first.
    pub fn iterations(&self) -> &[Iteration] {
        &self.iterations
    }

    /// Whether it takes time steps, in iterations or as a chain of plain stages.
    pub fn has_time_steps(&self) -> bool {
        !self.iterations.is_empty() || self.chained_steps.is_some()
    }

    /// The most time steps that lie side by side, once the passes have run.
    pub fn unrolled_steps(&self) -> Option<u32> {
        self.iterations.iter().filter_map(|iteration| iteration.unroll).max().or(self.chained_steps)
    }

    /// The input ports and then the output ports, with their images.
    pub fn port_images(&self) -> &[Port] {
        &self.ports
    }

    /// The innermost iteration that `stage` is in.
    pub fn iteration_of(&self, stage: StageId) -> Option<&Iteration> {
        self.iterations_of(stage).last()
    }

    /// All that it is in, from the outermost.
    pub fn iterations_of(&self, stage: StageId) -> impl Iterator<Item = &Iteration> {
        self.iterations.iter().filter(move |iteration| iteration.stages.contains(&stage))
    }

    /// The stages and the iterations directly `within` an iteration, or within none, in order.
    pub fn contents<'a>(
        &'a self,
        within: Option<&'a Iteration>,
    ) -> impl Iterator<Item = Content<'a>> {
        let positions = within.map_or(0..self.stages.len(), Iteration::positions);
        positions.map(StageId::new).filter_map(move |id| {
            match self.iterations_of(id).find(|it| within.is_none_or(|outer| outer.holds(it))) {
                None => Some(Content::Stage(id)),
                Some(inner) => (inner.stages.start == id).then_some(Content::Iteration(inner)),
            }
        })
    }

    /// Whether several steps of `iteration` can share a round: it holds no other, and has no end to test for.
    pub fn can_unroll(&self, iteration: &Iteration) -> bool {
        iteration.until.is_none() && !self.iterations.iter().any(|other| iteration.holds(other))
    }

    /// The smallest frame that its crops fit, if it has any.
    pub fn least_frame(&self) -> Option<Size> {
        self.least
    }

    /// Whether `image` is one of the three of something carried, and so has a buffer of its own.
    pub fn is_carried(&self, image: ImageId) -> bool {
        let mut all = self.iterations.iter().flat_map(|iteration| &iteration.carried);
        all.any(|carried| [carried.initial, carried.before, carried.after].contains(&image))
    }

    /// Whether `stage` is a map on images that reads none at computed places.
    pub fn is_plain_map(&self, stage: &Stage) -> bool {
        let gathers = stage.tables.iter().any(|&table| self[table].extent.follows_frame());
        stage.is_map() && !stage.is_on_table() && !gathers
    }

    /// Whether `image` is needed by anything but these `stages`.
    pub fn is_read_beyond(&self, image: ImageId, stages: &[StageId]) -> bool {
        self[image].is_output
            || self.is_carried(image)
            || !self[image].consumers.iter().all(|stage| stages.contains(stage))
    }

    /// An unrolled `iteration` as a manifest has it, where `passes` run its stages.
    pub fn launch(&self, iteration: &Iteration, passes: Range<usize>) -> manifest::Iteration {
        let name = |image: ImageId| self[image].name.clone();
        let carried = iteration.carried.iter().map(|carried| manifest::Carried {
            initial: name(carried.initial),
            before: name(carried.before),
            after: name(carried.after),
        });
        let steps = match iteration.steps {
            Steps::Fixed(steps) => manifest::Steps::Fixed(steps),
            Steps::Argument(argument) => manifest::Steps::Argument(self[argument].name.clone()),
        };
        let unroll = iteration.unroll.expect("back ends get a graph after all passes");
        let mut launch = manifest::Iteration::new(passes, steps, unroll, carried.collect());
        launch.until = iteration.until.map(name);
        launch
    }

    /// The stages that are engines.
    pub fn engines(&self) -> impl Iterator<Item = (StageId, &Engine)> {
        self.stages().filter_map(|(id, stage)| Some((id, stage.engine.as_deref()?)))
    }

    /// Whether any of those is a scatter.
    pub fn has_scatter(&self) -> bool {
        self.engines().any(|(_, engine)| matches!(engine, Engine::Scatter(_)))
    }

    /// A name for a scratch buffer of `stage`, which no image has.
    pub fn scratch_name(&self, stage: StageId, hint: &str) -> String {
        let mut name = format!("{}_{hint}", self[stage].name);
        let ports = self.ports.iter().map(|port| &port.name);
        let taken: Vec<_> = self.images.iter().map(|image| &image.name).chain(ports).collect();
        while taken.contains(&&name) {
            name += "_";
        }
        name
    }

    /// Whether the type of any image, argument or value passes `test`.
    pub fn has_type(&self, test: impl Fn(ScalarType) -> bool) -> bool {
        self.images.iter().any(|image| test(image.ty))
            || self.arguments.iter().any(|argument| test(argument.ty))
            || self.stages.iter().flat_map(Stage::bodies).any(|body| body.has_type(&test))
    }
}

impl Index<ImageId> for Graph {
    type Output = ImageInfo;

    fn index(&self, image: ImageId) -> &ImageInfo {
        &self.images[image.index()]
    }
}

impl Index<StageId> for Graph {
    type Output = Stage;

    fn index(&self, stage: StageId) -> &Stage {
        &self.stages[stage.index()]
    }
}

impl Index<ArgumentId> for Graph {
    type Output = Argument;

    fn index(&self, argument: ArgumentId) -> &Argument {
        &self.arguments[argument.index()]
    }
}
