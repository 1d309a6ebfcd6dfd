//! What a stage does with the values of its body.

use super::{Binary, Extent, Range, Scalar, ScalarType};

/// How a stage's results follow from its pixels.
///
/// Every pattern but `Map` and `Engine` reads bare pixels of images that are no channel of a port, and its body
/// only yields them, one for each result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// Each result is an image of the body's values.
    Map,
    /// One value from all pixels, as a table of one entry. A sum of integers wraps.
    Reduce(Reduction),
    /// A `u32` table of how often each of its indices occurs. Other values are left out.
    Histogram,
    /// A table in which each entry is the sum of a table's entries up to it. Integers wrap, and floats
    /// are added by Kahan's method.
    Cumulative,
    /// The pixels at which the last value, a `bool`, holds, in row order. Each other value goes to a
    /// table of the list's capacity, while there is room. The last result counts all, as a `u32`.
    Compact,
    /// The pixel at (`x` × the first factor, `y` × the second).
    Downsample([u32; 2]),
    /// The pixel at (`x` / the first factor, `y` / the second), or the nearest inside the source.
    Upsample([u32; 2]),
    /// A gather, a contraction or a scatter. It has no body of its own, and reads its sources whole, as tables.
    Engine,
}

/// A way to combine values in which their order does not matter, a float sum's rounding aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Reduction {
    Sum,
    Min,
    Max,
}

impl Pattern {
    /// What its stages are called.
    pub fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Reduce(Reduction::Sum) => "sum",
            Self::Reduce(Reduction::Min) => "min",
            Self::Reduce(Reduction::Max) => "max",
            Self::Histogram => "histogram",
            Self::Cumulative => "cumulative",
            Self::Compact => "compact",
            Self::Downsample(_) => "downsample",
            Self::Upsample(_) => "upsample",
            Self::Engine => "engine",
        }
    }

    /// The size of the result of a sum, or of running sums, of terms of this size.
    pub fn extent_of_sums(self, terms: Extent) -> Extent {
        if self == Self::Cumulative { terms } else { Extent::table(1, 1) }
    }
}

impl Reduction {
    /// The operation on values of type `ty`. There is no sum of `bool`s.
    pub fn operation(self, ty: ScalarType) -> Binary {
        match (self, ty) {
            (Self::Sum, _) => Binary::Add,
            (Self::Min, ScalarType::Bool) => Binary::And,
            (Self::Max, ScalarType::Bool) => Binary::Or,
            (Self::Min, _) if ty.is_float() => Binary::Minimum,
            (Self::Max, _) if ty.is_float() => Binary::Maximum,
            (Self::Min, _) => Binary::Min,
            (Self::Max, _) => Binary::Max,
        }
    }

    /// The value that changes no other.
    pub fn identity(self, ty: ScalarType) -> Scalar {
        match (self, Range::of(ty)) {
            (Self::Sum, _) => Scalar::from_raw(ty, 0),
            (Self::Min, Some(range)) => Scalar::from_raw(ty, range.max as u64),
            (Self::Max, Some(range)) => Scalar::from_raw(ty, range.min as u64),
            (_, None) => {
                let end = if self == Self::Min { f64::INFINITY } else { f64::NEG_INFINITY };
                if ty == ScalarType::F32 { (end as f32).into() } else { end.into() }
            }
        }
    }

    /// Whether its operation rounds on values of type `ty`, so that a long run of them would drift.
    pub fn rounds(self, ty: ScalarType) -> bool {
        self == Self::Sum && ty.is_float()
    }
}
