//! A checked pipeline. Only a [`GraphBuilder`](super::GraphBuilder) makes one.

use std::ops::Index;

use stencl_manifest::{Argument, Buffer, Role};

use super::{Body, Border, Reach, ScalarType, handle};
use crate::schedule::Settings;

handle! {
    /// An input port or a stage's result.
    ImageId
}

handle! {
    /// A stage. Producers have lower handles than their consumers.
    StageId
}

handle! {
    /// A run-time scalar.
    ArgumentId
}

/// What is known of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageInfo {
    /// Unique among images; the port's name for an input or an output.
    pub name: String,
    /// The pixel type.
    pub ty: ScalarType,
    /// The stage that computes it; `None` for an input port.
    pub producer: Option<StageId>,
    /// The stages that read it, in order, each once.
    pub consumers: Vec<StageId>,
    /// Whether it is an output port.
    pub is_output: bool,
}

/// One stage's window on an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// The image read.
    pub image: ImageId,
    /// The stage's rule for it; `Clamp` where only the centre is read.
    pub border: Border,
    /// The extent of the taps.
    pub reach: Reach,
}

impl Input {
    /// The extent of the pixels that a tap can read once the border has moved it. Under `Wrap` it
    /// can also read the far side of the frame.
    pub fn footprint(&self) -> Reach {
        if self.border == Border::Mirror { self.reach.symmetric() } else { self.reach }
    }
}

/// A body applied at every pixel.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    /// Unique among stages.
    pub name: String,
    /// The windows that taps refer to. Each is read, and no two are alike; there may be none.
    pub inputs: Vec<Input>,
    /// The computation.
    pub body: Body,
    /// One image for each result of the body. Each is read by a stage or is an output.
    pub results: Vec<ImageId>,
    /// The schedule keys in the stencil's own attribute.
    pub declared: Settings,
}

/// Stages in dependency order, with no dead or repeated one.
///
/// Every output is a result of a stage, and no image is two outputs. An input may go unread.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub(super) name: String,
    pub(super) images: Vec<ImageInfo>,
    pub(super) stages: Vec<Stage>,
    pub(super) arguments: Vec<Argument>,
    pub(super) inputs: Vec<ImageId>,
    pub(super) outputs: Vec<ImageId>,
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

    /// The input ports, in order.
    pub fn inputs(&self) -> &[ImageId] {
        &self.inputs
    }

    /// The output ports, in order.
    pub fn outputs(&self) -> &[ImageId] {
        &self.outputs
    }

    /// The run-time scalars, in the order of their handles.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// The input ports and then the output ports, as a host sees them.
    pub fn ports(&self) -> Vec<Buffer> {
        let port =
            |role| move |&image: &ImageId| Buffer::new(&self[image].name, self[image].ty, role);
        let inputs = self.inputs.iter().map(port(Role::Input));
        inputs.chain(self.outputs.iter().map(port(Role::Output))).collect()
    }

    /// Whether the type of any image, argument or value passes `test`.
    pub fn has_type(&self, test: impl Fn(ScalarType) -> bool) -> bool {
        self.images.iter().any(|image| test(image.ty))
            || self.arguments.iter().any(|argument| test(argument.ty))
            || self.stages.iter().any(|stage| stage.body.has_type(&test))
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
