//! How many bits a fixed-point number keeps, and what becomes of the rest.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::ir::Range;

/// A sign, a width and a binary point, with rules for rounding and overflow.
///
/// As text it is `s16p8`: `s` or `u`, the width, and the bits after the point. Rules other than the
/// defaults follow, as in `u8p0:half_even:wrap`. So a format can be a design parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub(crate) signed: bool,
    pub(crate) width: u32,
    pub(crate) point: i32,
    pub(crate) rounding: Rounding,
    pub(crate) overflow: Overflow,
}

/// Which neighbour a number between two steps of a [`Format`] becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The lower. It costs no logic.
    Floor,
    /// The higher.
    Ceil,
    /// The one nearer to zero.
    Trunc,
    /// The nearer; of two as near, the higher. This is the default.
    HalfUp,
    /// The nearer; of two as near, the one farther from zero.
    HalfAway,
    /// The nearer; of two as near, the even one.
    HalfEven,
}

/// What a number beyond the ends of a [`Format`] becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overflow {
    /// The nearer end. This is the default.
    Saturate,
    /// Its low bits. It costs no logic.
    Wrap,
}

const ROUNDINGS: [(&str, Rounding); 6] = [
    ("floor", Rounding::Floor),
    ("ceil", Rounding::Ceil),
    ("trunc", Rounding::Trunc),
    ("half_up", Rounding::HalfUp),
    ("half_away", Rounding::HalfAway),
    ("half_even", Rounding::HalfEven),
];

impl Format {
    /// The farthest that a binary point may be from the lowest bit. Within it, scaling by the point
    /// is one exact multiplication in `f32`.
    pub(crate) const MAX_POINT: i32 = 126;

    /// The whole numbers of an `i64`, reached as `as i64` reaches them.
    pub(crate) const I64: Self = Self::signed(64, 0).rounding(Rounding::Trunc);

    /// The same for an `i32`.
    pub(crate) const I32: Self = Self::signed(32, 0).rounding(Rounding::Trunc);

    /// Two's complement in `width` bits, of which `point` lie after the binary point.
    ///
    /// # Panics
    /// Unless `width` is 1 to 64 and `point` is −126 to 126.
    pub const fn signed(width: u32, point: i32) -> Self {
        Self { signed: true, ..Self::unsigned(width, point) }
    }

    /// Numbers from zero up in `width` bits, of which `point` lie after the binary point.
    ///
    /// # Panics
    /// As [`Self::signed`].
    pub const fn unsigned(width: u32, point: i32) -> Self {
        assert!(
            Self::exists(width, point),
            "a format has 1 to 64 bits, and a point of -126 to 126"
        );
        Self {
            signed: false,
            width,
            point,
            rounding: Rounding::HalfUp,
            overflow: Overflow::Saturate,
        }
    }

    /// This format with another rule for rounding.
    #[must_use]
    pub const fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// This format with another rule for overflow.
    #[must_use]
    pub const fn overflow(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// The number of bits.
    pub const fn width(self) -> u32 {
        self.width
    }

    /// The number of bits after the binary point.
    pub const fn point(self) -> i32 {
        self.point
    }

    /// The steps that it holds.
    pub(crate) fn steps(self) -> Range {
        let min = if self.signed { -1 << (self.width - 1) } else { 0 };
        Range { min, max: min + (1 << self.width) - 1 }
    }

    const fn exists(width: u32, point: i32) -> bool {
        width >= 1 && width <= 64 && point.unsigned_abs() <= Self::MAX_POINT as u32
    }

    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let (sign, size) = parts.next()?.split_at_checked(1)?;
        let (width, point) = size.split_once('p')?;
        let (width, point) = (width.parse().ok()?, point.parse().ok()?);
        let plain = match sign {
            "s" if Self::exists(width, point) => Self::signed(width, point),
            "u" if Self::exists(width, point) => Self::unsigned(width, point),
            _ => return None,
        };
        parts.try_fold(plain, |format, rule| match rule {
            "saturate" => Some(format.overflow(Overflow::Saturate)),
            "wrap" => Some(format.overflow(Overflow::Wrap)),
            _ => ROUNDINGS
                .iter()
                .find(|(name, _)| *name == rule)
                .map(|(_, how)| format.rounding(*how)),
        })
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| {
            let roundings = ROUNDINGS.map(|(name, _)| name).join(", ");
            Error::setting(format!(
                "write s16p8 or u8p0:floor:wrap, with a width of 1 to 64, a point of -126 to 126, \
                 and any of {roundings}, saturate, wrap"
            ))
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}p{}", if self.signed { 's' } else { 'u' }, self.width, self.point)?;
        let is_named =
            |(_, how): &&(_, Rounding)| *how == self.rounding && *how != Rounding::HalfUp;
        if let Some((name, _)) = ROUNDINGS.iter().find(is_named) {
            write!(f, ":{name}")?;
        }
        if self.overflow == Overflow::Wrap {
            f.write_str(":wrap")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_is_read_as_it_is_written() {
        let coarse = Format::unsigned(8, -2).rounding(Rounding::HalfEven).overflow(Overflow::Wrap);
        for (text, format) in [("s16p8", Format::signed(16, 8)), ("u8p-2:half_even:wrap", coarse)] {
            assert_eq!((text.parse(), format.to_string()), (Ok(format), text.to_owned()));
        }
        for text in ["", "16p8", "s16", "s0p0", "u65p0", "s8p127", "s8p0:nearest", "é8p0"] {
            assert!(text.parse::<Format>().is_err(), "{text}");
        }
    }
}
