//! Ports, and the buffers that hold them on a device.

use serde::{Deserialize, Serialize};

use crate::{BindingError, Extent, Frame, Scalar, ScalarType, Size};

/// An image, a table or a list in device memory, or the port that one or more of those make up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Buffer {
    /// The port's name, for an input or an output.
    pub name: String,
    /// The type of a pixel, or of each of its channels.
    pub element: ScalarType,
    /// Who fills it and who reads it.
    pub role: Role,
    /// The memory bank, from 0; left out, the runtime chooses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bank: Option<u32>,
    /// Its size; left out, the frame's.
    #[serde(default, skip_serializing_if = "Extent::is_frame")]
    #[doc(hidden)]
    pub extent: Extent,
    /// The elements of a pixel, which lie side by side.
    #[serde(default = "crate::one", skip_serializing_if = "crate::is_one")]
    pub channels: u32,
    /// For scratch whose size is a sum: the further terms.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub spare: Vec<Spare>,
    /// The port of which it holds one channel. A port's planes follow each other in order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plane_of: Option<String>,
    /// For a list, whose width is its capacity: the `u32` buffer that counts the entries found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<String>,
    /// For the `i64` scratch by which the kernels report a failure: what that is of. Each entry is 0,
    /// or says what went wrong. A total that did not fit is cut to the range of `i64`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub overflow_of: Option<Total>,
    /// For an input: the smallest frame that the design's crops fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub least: Option<Size>,
    /// The names of its channels, if they have any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    /// What is declared of its numbers.
    #[serde(flatten)]
    #[doc(hidden)]
    pub values: Values,
}

/// Room in a scratch buffer beyond its own pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spare {
    /// What the room grows with.
    pub extent: Extent,
    /// The elements for each pixel of that.
    pub channels: u32,
}

/// Something that the kernels report on, and that can fail the run, such as a sum that does not fit its type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Total {
    /// The file, line and column of the call in the pipeline.
    pub place: String,
    /// For a sum, the type that it must fit.
    #[serde(rename = "type")]
    pub ty: ScalarType,
    /// What is reported on.
    #[serde(default, skip_serializing_if = "TotalKind::is_sum")]
    pub kind: TotalKind,
}

/// What a report is on. Any entry but 0 fails the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TotalKind {
    /// A sum. The entry is a total that did not fit.
    #[default]
    Sum,
    /// An `iterate_until`. The entry is one more than the limit at which it had not ended.
    Rounds,
    /// A `remap_within`. The entry is how many pixels beyond its reach a place lay.
    Reach,
}

impl TotalKind {
    fn is_sum(&self) -> bool {
        *self == Self::Sum
    }
}

impl Total {
    /// Refuses a run that has reported any of these `overflows`.
    pub fn check(&self, overflows: &[i64]) -> Result<(), BindingError> {
        let Some(&found) = overflows.iter().find(|&&found| found != 0) else { return Ok(()) };
        let (place, most) = (self.place.clone(), overflows.iter().copied().fold(found, i64::max));
        Err(match self.kind {
            TotalKind::Sum => {
                let found = (![i64::MIN, i64::MAX].contains(&found)).then_some(found);
                BindingError::SumOverflow { place, ty: self.ty, found }
            }
            TotalKind::Rounds => {
                BindingError::LimitReached { place, limit: most.saturating_sub(1) }
            }
            TotalKind::Reach => BindingError::BeyondReach { place, beyond: most },
        })
    }
}

/// What a buffer is to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The host fills it before the first pass.
    Input,
    /// The host reads it after the last pass.
    Output,
    /// It carries something from one pass to a later one.
    Scratch,
}

/// What is declared of the numbers of a port or an argument, beside their type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Values {
    /// The least and the greatest that may be given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[i64; 2]>,
    /// For fixed point: each integer counts steps of 2 to the minus this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point: Option<i32>,
    /// Whether NaNs and infinities are refused.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub finite: bool,
    /// Whether two channels are a real and an imaginary part.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub complex: bool,
}

impl Values {
    /// These declarations.
    pub fn new(range: Option<[i64; 2]>, point: Option<i32>) -> Self {
        Self { range, point, ..Self::default() }
    }

    /// Whether `value` may be given.
    pub(crate) fn admits(self, value: Scalar) -> bool {
        if self.finite { value.to_f64().is_finite() } else { self.allows(value) }
    }

    /// Whether `value` is within the range.
    pub fn allows(self, value: Scalar) -> bool {
        self.range.is_none_or(|[min, max]| (min.into()..=max.into()).contains(&value.to_i128()))
    }
}

impl Buffer {
    /// One element for each pixel of the frame, on whichever bank the runtime chooses.
    #[doc(hidden)]
    pub fn new(name: &str, element: ScalarType, role: Role) -> Self {
        Self {
            name: name.to_owned(),
            element,
            role,
            bank: None,
            extent: Extent::FRAME,
            channels: 1,
            spare: Vec::new(),
            plane_of: None,
            count: None,
            overflow_of: None,
            least: None,
            fields: Vec::new(),
            values: Values::default(),
        }
    }

    /// The same with another size.
    #[must_use]
    #[doc(hidden)]
    pub fn with_extent(self, extent: Extent) -> Self {
        Self { extent, ..self }
    }

    /// The name of the port that it holds, or holds a plane of.
    pub fn port(&self) -> &str {
        self.plane_of.as_ref().unwrap_or(&self.name)
    }

    /// Its size for frames of `frame`, given a value for each of the design's arguments. Only an
    /// array's depends on those.
    pub fn size(&self, frame: Size, arguments: &[Scalar]) -> Size {
        self.extent.given(frame, arguments)
    }

    /// The bytes that it holds, padding aside, for frames of `frame` and these arguments.
    #[doc(hidden)]
    pub fn bytes(&self, frame: Size, arguments: &[Scalar]) -> usize {
        let pixel = self.channels as usize * self.element.bytes();
        self.size(frame, arguments).pixels().saturating_mul(pixel)
    }

    pub(crate) fn is_laid_out_as(&self, other: &Self) -> bool {
        (self.element, self.extent, self.channels) == (other.element, other.extent, other.channels)
    }

    /// The ports that `buffers` make up, in order: planes are joined, and scratch is left out.
    #[doc(hidden)]
    pub fn ports(buffers: &[Self]) -> Vec<Self> {
        let join = |planes: &[Self]| Self {
            name: planes[0].port().to_owned(),
            channels: planes.iter().map(|plane| plane.channels).sum(),
            plane_of: None,
            bank: None,
            ..planes[0].clone()
        };
        let ports = buffers.chunk_by(|a, b| a.port() == b.port()).map(join);
        ports.filter(|port| port.role != Role::Scratch).collect()
    }

    /// The output ports with their names, from what `read` finds in the buffer at a position.
    /// A list is cut to the entries found, and is an error if they did not fit.
    #[doc(hidden)]
    pub fn outputs<E: From<BindingError>>(
        buffers: &[Self],
        mut read: impl FnMut(usize) -> Result<Frame, E>,
    ) -> Result<Vec<(String, Frame)>, E> {
        let mut outputs = Vec::new();
        for port in Self::ports(buffers).into_iter().filter(|port| port.role == Role::Output) {
            let planes = (0..buffers.len()).filter(|&at| buffers[at].port() == port.name);
            let mut frame = Frame::interleaved(planes.map(&mut read).collect::<Result<_, E>>()?);
            if let Some(count) = buffers.iter().position(|b| port.count.as_ref() == Some(&b.name)) {
                frame = frame.first_columns(port.check_count(read(count)?.get(0, 0).raw() as u32)?);
            }
            outputs.push((port.name, frame));
        }
        Ok(outputs)
    }

    /// Refuses a number of entries that this list has no room for.
    #[doc(hidden)]
    pub fn check_count(&self, found: u32) -> Result<u32, BindingError> {
        match self.extent.columns.at(1) {
            capacity if found <= capacity => Ok(found),
            capacity => {
                Err(BindingError::ListOverflow { name: self.name.clone(), found, capacity })
            }
        }
    }
}
