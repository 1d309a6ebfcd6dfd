//! The size of a frame.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ParseError;

/// Columns, rows and layers of a frame, written `1920x1080` or `512x512x8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// Columns.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Layers: 1 for a picture.
    #[serde(default = "crate::one", skip_serializing_if = "crate::is_one")]
    pub layers: u32,
}

impl Size {
    /// The longest side of a frame.
    pub const MAX_SIDE: u32 = 1 << 20;
    /// The most pixels in a frame. Kernels index with 32-bit integers, padding included.
    pub const MAX_PIXELS: usize = 1 << 30;

    /// A size of `width` columns and `height` rows.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height, layers: 1 }
    }

    /// A volume of `layers` layers of this size.
    #[must_use]
    pub const fn with_layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// The same with each side raised to that of `least`.
    #[must_use]
    #[doc(hidden)]
    pub fn at_least(self, least: Self) -> Self {
        Self {
            width: self.width.max(least.width),
            height: self.height.max(least.height),
            layers: self.layers.max(least.layers),
        }
    }

    /// The number of pixels.
    pub const fn pixels(self) -> usize {
        (self.width as usize * self.height as usize).saturating_mul(self.layers as usize)
    }

    /// Whether a design can run at this size: at least 1×1, and within [`Self::MAX_SIDE`] and
    /// [`Self::MAX_PIXELS`].
    pub fn is_supported(self) -> bool {
        [self.width, self.height, self.layers]
            .iter()
            .all(|side| (1..=Self::MAX_SIDE).contains(side))
            && self.pixels() <= Self::MAX_PIXELS
    }

    /// The rule of [`Self::is_supported`], for messages.
    #[doc(hidden)]
    pub fn limits() -> String {
        format!("sides of 1 to {} and at most {} pixels", Self::MAX_SIDE, Self::MAX_PIXELS)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)?;
        if self.layers == 1 { Ok(()) } else { write!(f, "x{}", self.layers) }
    }
}

/// The sizes of video that have a name.
const NAMED: [(&str, Size); 3] = [
    ("720p", Size::new(1280, 720)),
    ("1080p", Size::new(1920, 1080)),
    ("2160p", Size::new(3840, 2160)),
];

impl FromStr for Size {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if let Some((_, size)) =
            NAMED.iter().find(|(name, _)| text.trim().eq_ignore_ascii_case(name))
        {
            return Ok(*size);
        }
        let sides: Option<Vec<u32>> =
            text.split(['x', 'X', '×']).map(|side| side.trim().parse().ok()).collect();
        let size = match sides.as_deref() {
            Some(&[width, height]) => Self::new(width, height),
            Some(&[width, height, layers]) => Self { width, height, layers },
            _ => return Err(ParseError::new(text, "a size such as 1920x1080")),
        };
        if size.is_supported() {
            Ok(size)
        } else {
            Err(ParseError::new(text, format!("a size with {}", Self::limits())))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_parse_as_people_type_them() {
        for text in ["640x480", "640X480", "640×480", " 640 x 480 "] {
            assert_eq!(text.parse(), Ok(Size::new(640, 480)), "{text}");
        }
        assert_eq!("1080P".parse(), Ok(Size::new(1920, 1080)));
        assert_eq!("64x48x3".parse(), Ok(Size::new(64, 48).with_layers(3)));
    }

    #[test]
    fn empty_and_oversized_frames_are_refused() {
        for text in ["0x4", "4x0", "640", "-1x2", "1048577x1", "32769x32768", "4x4x0", "1x1x1x1"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
        assert!("32768x32768".parse::<Size>().is_ok());
    }
}
