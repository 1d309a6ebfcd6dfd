//! The size of an image, as a function of the frame's.

use serde::{Deserialize, Serialize};

use crate::Size;

/// The length of an image along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Side {
    /// The same for every frame.
    Fixed(u32),
    /// `max(1, (frame + offset) / divisor) * factor`, which any chain of halvings comes down to.
    #[expect(missing_docs)]
    Scaled { offset: u32, divisor: u32, factor: u32 },
}

impl Side {
    /// The frame's own.
    pub const FRAME: Self = Self::Scaled { offset: 0, divisor: 1, factor: 1 };

    /// The length where the frame's is `frame`.
    pub fn at(self, frame: u32) -> u32 {
        match self {
            Self::Fixed(length) => length,
            Self::Scaled { offset, divisor, factor } => {
                (frame.saturating_add(offset) / divisor.max(1)).max(1).saturating_mul(factor)
            }
        }
    }
}

/// Columns, rows and layers of an image or a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Extent {
    pub columns: Side,
    pub rows: Side,
    pub layers: Side,
}

impl Extent {
    /// The frame of a design in two dimensions.
    pub const FRAME: Self = Self { layers: Side::Fixed(1), ..Self::VOLUME };
    /// The frame of a design in three.
    pub const VOLUME: Self = Self { columns: Side::FRAME, rows: Side::FRAME, layers: Side::FRAME };

    /// A table, whose size does not depend on the frame's.
    pub const fn table(columns: u32, rows: u32) -> Self {
        Self { columns: Side::Fixed(columns), rows: Side::Fixed(rows), layers: Side::Fixed(1) }
    }

    /// The size for frames of `frame`.
    pub fn at(self, frame: Size) -> Size {
        let plane = Size::new(self.columns.at(frame.width), self.rows.at(frame.height));
        plane.with_layers(self.layers.at(frame.layers))
    }

    /// The size, if it is that of a table.
    pub fn fixed(self) -> Option<Size> {
        let sides = [self.columns, self.rows, self.layers];
        sides.iter().all(|side| matches!(side, Side::Fixed(_))).then(|| self.at(Size::new(1, 1)))
    }

    /// Whether it has the frame's layers.
    pub fn is_volume(self) -> bool {
        self.layers != Side::Fixed(1)
    }

    pub(crate) fn is_frame(&self) -> bool {
        *self == Self::FRAME
    }
}

impl Default for Extent {
    fn default() -> Self {
        Self::FRAME
    }
}
