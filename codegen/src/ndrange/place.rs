//! How a kernel addresses an image in global memory.

use serde::Serialize;

use crate::ir::{Border, Pattern};
use crate::opencl::offset;

/// One layer of one channel of a buffer.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Place {
    pub(super) pointer: String,
    /// Its position among the elements of a pixel, and their number.
    pub(super) channel: u32,
    pub(super) channels: u32,
    /// For a layer that a constant border stands in for, the test that it is in the volume.
    pub(super) presence: Option<String>,
    /// The layer's index; none in a flat image.
    #[serde(skip)]
    pub(super) layer: Option<String>,
    /// For an image of another size, the pattern that maps it, and its width and height.
    #[serde(skip)]
    pub(super) resampling: Option<(Pattern, [String; 2])>,
}

impl Place {
    /// The same image, `distance` layers from `z` under `border`.
    pub(super) fn at_layer(self, distance: i32, border: Border) -> Self {
        let z = offset("z", distance);
        let (rule, presence) = match border {
            Border::Constant(_) => (Border::Clamp, Some(format!("{z} >= 0 && {z} < layers"))),
            rule => (rule, None),
        };
        Self { layer: Some(format!("{}_index({z}, layers)", rule.name())), presence, ..self }
    }

    /// Whether neighbouring pixels are neighbours in memory, and always there.
    pub(super) fn is_plain(&self) -> bool {
        self.channels == 1 && self.resampling.is_none() && self.presence.is_none()
    }

    /// The address of the layer.
    pub(super) fn plane(&self) -> String {
        match &self.layer {
            Some(layer) => self.address(&format!("{layer} * height * pitch")),
            None => self.pointer.clone(),
        }
    }

    /// The address of row `y`, which is in the frame.
    pub(super) fn line(&self, y: &str) -> String {
        self.address(&self.row_start(y))
    }

    /// The position in its line of pixel `x`, which is in the frame.
    pub(super) fn column(&self, x: &str) -> String {
        self.among_channels(&self.resampled(x, 0))
    }

    /// The pixel at a position in the frame.
    pub(super) fn element(&self, x: &str, y: &str) -> String {
        let pixel = format!("{} + {}", self.row_start(y), self.resampled(x, 0));
        format!("{}[{}]", self.pointer, self.among_channels(&pixel))
    }

    fn address(&self, pixel: &str) -> String {
        match self.channels {
            1 => format!("{} + {pixel}", self.pointer),
            channels => format!("{} + {pixel} * {channels}", self.pointer),
        }
    }

    fn row_start(&self, y: &str) -> String {
        let y = self.resampled(y, 1);
        let (height, pitch) = match &self.resampling {
            Some((_, [width, height])) => (height.as_str(), format!("padded({width})")),
            None => ("height", "pitch".to_owned()),
        };
        match &self.layer {
            Some(layer) => format!("({layer} * {height} + {}) * {pitch}", factor(&y)),
            None => format!("{} * {pitch}", factor(&y)),
        }
    }

    fn resampled(&self, position: &str, axis: usize) -> String {
        match &self.resampling {
            Some((Pattern::Downsample(by), _)) => format!("{} * {}", factor(position), by[axis]),
            Some((Pattern::Upsample(by), sides)) => {
                format!("min({} / {}, {} - 1)", factor(position), by[axis], sides[axis])
            }
            _ => position.to_owned(),
        }
    }

    fn among_channels(&self, pixel: &str) -> String {
        offset(&Self::elements(pixel, self.channels), self.channel)
    }

    /// The elements before a pixel.
    pub(super) fn elements(pixel: &str, channels: u32) -> String {
        match channels {
            1 => pixel.to_owned(),
            _ => format!("{} * {channels}", factor(pixel)),
        }
    }
}

/// An index as the first operand of a product.
fn factor(index: &str) -> String {
    let mut depth = 0;
    let is_sum = index.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && "+-?".contains(c)
    });
    if is_sum { format!("({index})") } else { index.to_owned() }
}
