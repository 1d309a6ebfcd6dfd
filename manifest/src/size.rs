//! The size of a frame.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ParseError;

/// Columns and rows of a frame, written `1920x1080`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// Columns.
    pub width: u32,
    /// Rows.
    pub height: u32,
}

impl Size {
    /// The longest side of a frame.
    pub const MAX_SIDE: u32 = 1 << 20;
    /// The most pixels in a frame. Kernels index with 32-bit integers, padding included.
    pub const MAX_PIXELS: usize = 1 << 30;

    /// A size of `width` columns and `height` rows.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// The number of pixels.
    pub const fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// Whether a design can run at this size: at least 1×1, and within the two limits.
    pub fn is_supported(self) -> bool {
        let sides = 1..=Self::MAX_SIDE;
        sides.contains(&self.width)
            && sides.contains(&self.height)
            && self.pixels() <= Self::MAX_PIXELS
    }

    /// The rule of [`Self::is_supported`], for messages.
    pub fn limits() -> String {
        format!("sides of 1 to {} and at most {} pixels", Self::MAX_SIDE, Self::MAX_PIXELS)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl FromStr for Size {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let side = |side: &str| side.trim().parse().ok();
        let size = text
            .split_once(['x', 'X', '×'])
            .and_then(|(width, height)| Some(Self::new(side(width)?, side(height)?)))
            .ok_or_else(|| ParseError::new(text, "a size such as 1920x1080"))?;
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
    }

    #[test]
    fn empty_and_oversized_frames_are_refused() {
        for text in ["0x4", "4x0", "640", "-1x2", "1048577x1", "32769x32768"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
        assert!("32768x32768".parse::<Size>().is_ok());
    }
}
