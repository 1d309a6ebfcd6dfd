//! What a window sees beyond the frame, and how far it looks.

use super::Scalar;

/// The rule for pixels outside the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Border {
    /// The nearest pixel inside.
    Clamp,
    /// The reflection about the edge pixel, which is not repeated.
    Mirror,
    /// The frame repeats.
    Wrap,
    /// One value.
    Constant(Scalar),
}

impl Border {
    /// The position in `0..length` that `position` reads, or `None` where it reads the constant.
    pub fn resolve(self, position: i64, length: u32) -> Option<u32> {
        let length = i64::from(length);
        let inside = match self {
            _ if (0..length).contains(&position) => position,
            Self::Clamp => position.clamp(0, length - 1),
            Self::Mirror => {
                let period = (2 * length - 2).max(1);
                let phase = position.rem_euclid(period);
                phase.min(period - phase)
            }
            Self::Wrap => position.rem_euclid(length),
            Self::Constant(_) => return None,
        };
        Some(inside as u32)
    }

    /// The rule's name, without a constant's value.
    pub fn name(self) -> &'static str {
        match self {
            Self::Clamp => "clamp",
            Self::Mirror => "mirror",
            Self::Wrap => "wrap",
            Self::Constant(_) => "constant",
        }
    }

    /// The value of a constant border.
    pub fn constant(self) -> Option<Scalar> {
        match self {
            Self::Constant(value) => Some(value),
            _ => None,
        }
    }
}

/// How many pixels a window extends from its centre on each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub struct Reach {
    pub left: u32,
    pub right: u32,
    pub up: u32,
    pub down: u32,
}

impl Reach {
    /// The least reach that holds the offset.
    pub fn to(dx: i32, dy: i32) -> Self {
        let beyond = |offset: i32| offset.max(0).unsigned_abs();
        Self { left: beyond(-dx), right: beyond(dx), up: beyond(-dy), down: beyond(dy) }
    }

    /// Whether only the centre is read.
    pub fn is_point(self) -> bool {
        self == Self::default()
    }

    /// The least reach that holds both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        self.combine(other, u32::max)
    }

    /// The reach of a window whose every pixel has a window of `other`.
    #[must_use]
    pub fn then(self, other: Self) -> Self {
        self.combine(other, |a, b| a + b)
    }

    /// The least reach that holds this one and its reflections.
    #[must_use]
    pub fn symmetric(self) -> Self {
        self.union(Self { left: self.right, right: self.left, up: self.down, down: self.up })
    }

    /// Columns beside the centre.
    pub fn across(self) -> u32 {
        self.left + self.right
    }

    /// Rows beside the centre.
    pub fn along(self) -> u32 {
        self.up + self.down
    }

    fn combine(self, other: Self, side: impl Fn(u32, u32) -> u32) -> Self {
        Self {
            left: side(self.left, other.left),
            right: side(self.right, other.right),
            up: side(self.up, other.up),
            down: side(self.down, other.down),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn padded(border: Border, length: u32) -> Vec<u32> {
        (-5..i64::from(length) + 5).filter_map(|at| border.resolve(at, length)).collect()
    }

    // The expected rows are those of `numpy.pad(numpy.arange(n), 5, mode)`.
    #[test]
    fn borders_pad_as_numpy_does() {
        assert_eq!(padded(Border::Clamp, 3), [0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2, 2]);
        assert_eq!(padded(Border::Mirror, 3), [1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1]);
        assert_eq!(padded(Border::Mirror, 1), [0; 11]);
        assert_eq!(padded(Border::Wrap, 3), [1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1]);
        assert_eq!(padded(Border::Constant(7u8.into()), 3), [0, 1, 2]);
    }
}
