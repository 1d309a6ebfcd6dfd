//! What is launched, and with which parameters.

use serde::{Deserialize, Serialize};

use crate::{Extent, Side, Size};

/// Kernels that run at the same time, because they feed each other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pass {
    /// The kernels, producers first.
    pub kernels: Vec<Kernel>,
    /// The image that they go over, which gives their grids and their size parameters; left out,
    /// the frame.
    #[serde(default, skip_serializing_if = "Extent::is_frame")]
    pub extent: Extent,
    /// The layers that it takes a few at a time, if it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<Batch>,
    /// The waves in which it crosses its image, if it takes several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waves: Option<Waves>,
}

/// A pass runs once for each wave, in order. Their number is 1, and for each axis its `weight` times
/// the position of the last `tile` of the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waves {
    /// The image that they cross.
    pub extent: Extent,
    /// The columns, rows and layers of a tile.
    pub tile: [u32; 3],
    /// The waves from one tile to the next along each axis.
    pub weight: [u32; 3],
}

/// A pass runs once for each batch of a buffer's layers, so it can start before all are uploaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    /// The buffer's name.
    pub buffer: String,
    /// The layers in each batch but the last.
    pub layers: u32,
}

/// One kernel of the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The function's name in the source.
    pub name: String,
    /// How it is launched.
    pub shape: Shape,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// A value of the macro [`Self::PART`] with which the source still has this kernel, and few others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<u32>,
}

/// How a kernel is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// One work-item.
    Task,
    /// It starts by itself and is never enqueued.
    Autorun,
    /// A number of work-groups in a row, which share the image among themselves.
    Groups {
        /// How many.
        count: u32,
        /// Work-items in each.
        items: u32,
    },
    /// Enough work-groups to cover a layer, for each layer along the third dimension.
    Grid {
        /// Columns and rows of pixels that one work-group computes.
        tile: [u32; 2],
        /// Work-items across and down a work-group.
        work_group: [u32; 2],
    },
}

/// What the host passes for one kernel parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Parameter {
    /// One of the manifest's buffers.
    Buffer {
        /// The buffer's name.
        name: String,
        /// What the kernel does with it.
        access: Access,
    },
    /// One of the manifest's stream ports. It is wired, so a host passes nothing for it.
    Stream {
        /// The port's name.
        name: String,
    },
    /// The pass's batch of a buffer of `f32`, copied to an `image2d_array_t`.
    Texture,
    /// The first layer of the pass's batch, as an `int`.
    #[serde(rename = "batch_start")]
    BatchStart,
    /// The pass's wave, from 0, as an `int`.
    Wave,
    /// One of the manifest's arguments. A `bool` is passed as one byte.
    Argument {
        /// The argument's name.
        name: String,
    },
    /// The columns of the pass's image, as an `int`.
    Width,
    /// Its rows, as an `int`.
    Height,
    /// Its layers, as an `int`.
    Layers,
    /// Pixels from one of its rows to the next, as an `int`.
    Pitch,
    /// A side of any other image or of an array, as an `int`.
    Side {
        /// The frame's side that it follows.
        axis: Axis,
        /// How it follows that.
        side: Side,
    },
    /// The steps that the pass's iteration has yet to take as the round starts, as a `uint`.
    #[serde(rename = "steps_left")]
    StepsLeft,
    /// The same `int` in every run.
    Constant {
        /// Its value.
        value: i32,
    },
}

/// A direction in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// To the right.
    X,
    /// Down.
    Y,
    /// From layer to layer.
    Z,
}

impl Axis {
    /// Every direction.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    /// What is counted in this direction, for messages.
    #[doc(hidden)]
    pub fn unit(self) -> &'static str {
        ["columns", "rows", "layers"][self as usize]
    }

    /// The length of `size` in this direction.
    pub fn length(self, size: Size) -> u32 {
        [size.width, size.height, size.layers][self as usize]
    }

    /// The side of `extent` in this direction.
    pub fn side(self, extent: Extent) -> Side {
        [extent.columns, extent.rows, extent.layers][self as usize]
    }
}

/// What a kernel does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Access {
    /// Only reads it.
    Read,
    /// Only writes it.
    Write,
    /// Reads and writes it.
    Update,
}

impl Pass {
    /// A pass of these kernels over the frame.
    pub fn new(kernels: Vec<Kernel>) -> Self {
        Self { kernels, extent: Extent::FRAME, batch: None, waves: None }
    }

    /// The same over another image.
    #[must_use]
    pub fn over(self, extent: Extent) -> Self {
        Self { extent, ..self }
    }

    /// Whether one of its kernels has the buffer called `buffer` as a parameter.
    pub fn takes(&self, buffer: &str) -> bool {
        let mut parameters = self.kernels.iter().flat_map(|kernel| &kernel.parameters);
        parameters
            .any(|parameter| matches!(parameter, Parameter::Buffer { name, .. } if name == buffer))
    }
}

impl Kernel {
    /// The macro that chooses one part of a source.
    pub const PART: &str = "PART";

    /// Whether the host starts it. An autorun kernel starts by itself.
    pub fn is_enqueued(&self) -> bool {
        self.shape != Shape::Autorun
    }

    /// A kernel with these parameters, in order.
    pub fn new(name: &str, shape: Shape, parameters: Vec<Parameter>) -> Self {
        Self { name: name.to_owned(), shape, parameters, part: None }
    }
}
