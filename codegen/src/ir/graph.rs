//! A checked pipeline. Only a [`GraphBuilder`](super::GraphBuilder) makes one.

use std::ops::Index;
use std::panic::Location;

use super::{
    Argument, Body, Border, Engine, Extent, HostSide, Iteration, Op, Pattern, Port, Reach,
    ScalarType, handle,
};
use crate::schedule::Settings;

handle! {
    /// A channel of an input port, a stage's result, or an iteration's state. A table is an image of
    /// a fixed size.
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
    /// Unique among images; the port's name for an input or an output of one channel.
    pub name: String,
    /// The pixel type.
    pub ty: ScalarType,
    /// Its size.
    pub extent: Extent,
    /// The stage that computes it; `None` for an input port, and for the state that a round reads.
    pub producer: Option<StageId>,
    /// The stages that read it, as a window or a table, in order, each once.
    pub consumers: Vec<StageId>,
    /// Whether it belongs to an output port.
    pub is_output: bool,
}

/// One stage's window on one layer of an image. A 3D window is several of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// The image read.
    pub image: ImageId,
    /// The stage's rule for it; `Clamp` for a bare pixel.
    pub border: Border,
    /// The extent of the taps.
    pub reach: Reach,
    /// The layer that is read, relative to the pixel's. The border holds for layers too.
    pub layer: i32,
}

impl Input {
    /// Whether only the pixel being computed is read, so that no border applies.
    pub fn is_pixel(&self) -> bool {
        self.reach.is_point() && self.layer == 0
    }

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
    /// The name in `STAGE.KEY`, which the copies of a time step share.
    pub family: String,
    /// What becomes of the body's values.
    pub pattern: Pattern,
    /// The pixels that it goes over: the size of its inputs or, if it resamples, of its result.
    /// A stage on a table has no window, and does not resample or compact.
    pub extent: Extent,
    /// The windows that taps refer to. Each is read, and no two are alike; there may be none.
    pub inputs: Vec<Input>,
    /// The run-time tables that entries refer to. Each is read, and is here once.
    pub tables: Vec<ImageId>,
    /// The computation.
    pub body: Body,
    /// For [`Pattern::Engine`], what it computes.
    pub engine: Option<Box<Engine>>,
    /// One image for each result of the body. Each is read, carried or an output.
    pub results: Vec<ImageId>,
    /// The schedule keys in the stencil's own attribute.
    pub declared: Settings,
    /// In a graph that watches for overflow, the places that may have one.
    pub overflows: Places,
}

/// Places in the user's code. If a stage has any, its last result numbers the first that overflows
/// at each pixel, from 1.
pub type Places = Vec<&'static Location<'static>>;

/// The overflows that a graph watches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watched {
    /// Those of the plain `+`, `-` and `*` on integers, where Rust's own checks would panic.
    Integers,
    /// Those, and each fixed-point number that passes an end of its format.
    All,
}

impl Stage {
    /// Its body, and those of its engine.
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        let others = self.engine.iter().flat_map(|engine| engine.bodies());
        [&self.body].into_iter().chain(others.map(|(_, body)| body))
    }

    /// Whether it computes with floats.
    pub fn has_floats(&self) -> bool {
        self.bodies().any(|body| body.has_type(ScalarType::is_float))
    }

    /// For a pattern other than `Map`, the image behind each result of the body.
    pub fn sources(&self) -> impl Iterator<Item = ImageId> {
        self.body.results().iter().map(|&result| match self.body[result].op {
            Op::Tap(tap) => self.inputs[tap.input].image,
            _ => unreachable!("only a map computes"),
        })
    }

    /// Whether it goes over a table's entries, and not over an image's pixels.
    pub fn is_on_table(&self) -> bool {
        self.extent.fixed().is_some()
    }
}

/// Stages in dependency order, with no dead or repeated one.
///
/// Every output is a result of a stage, and no image is two outputs. An input may go unread.
/// The channels of an output are results of one stage, which no stage reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub(super) name: String,
    pub(super) images: Vec<ImageInfo>,
    pub(super) stages: Vec<Stage>,
    pub(super) arguments: Vec<Argument>,
    pub(super) inputs: Vec<ImageId>,
    pub(super) outputs: Vec<ImageId>,
    /// The inputs, and then the outputs.
    pub(super) ports: Vec<Port>,
    pub(super) iterations: Vec<Iteration>,
    pub(super) host_side: HostSide,
    /// Whether the host is not to read the reports on sums.
    pub(super) ignores_overflows: bool,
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

    /// The runs of stages that repeat, in order.
    pub fn iterations(&self) -> &[Iteration] {
        &self.iterations
    }

    /// The input ports and then the output ports, with their images.
    pub fn port_images(&self) -> &[Port] {
        &self.ports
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
