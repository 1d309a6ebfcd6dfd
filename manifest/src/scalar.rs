//! Pixel types and single values of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ParseError;

/// The type of a pixel or of a run-time argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the Rust type of its name")]
pub enum ScalarType {
    /// Stored as one byte, 0 or 1.
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

/// Evaluates `$body` with `$T` naming the Rust type of a [`ScalarType`].
#[doc(hidden)]
#[macro_export]
macro_rules! with_element {
    ($ty:expr, $T:ident => $body:expr) => {
        $crate::with_element!(@each $ty, $T, $body, Bool bool U8 u8 U16 u16 U32 u32 U64 u64
            I8 i8 I16 i16 I32 i32 I64 i64 F32 f32 F64 f64)
    };
    (@each $ty:expr, $T:ident, $body:expr, $($variant:ident $rust:ident)*) => {
        match $ty {
            $($crate::ScalarType::$variant => { type $T = $rust; $body })*
            #[allow(unreachable_patterns)]
            _ => unreachable!(),
        }
    };
}

impl ScalarType {
    #[doc(hidden)]
    pub const ALL: [Self; 11] = {
        use ScalarType::*;
        [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F32, F64]
    };

    /// Bytes per value in memory.
    pub const fn bytes(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    /// Bits per value in memory.
    #[doc(hidden)]
    pub const fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    /// Whether this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed or an unsigned integer.
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The name in Rust.
    pub fn name(self) -> &'static str {
        with_element!(self, T => T::NAME)
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that pixels and run-time arguments can have.
pub trait Element:
    sealed::Sealed
    + bytemuck::NoUninit
    + bytemuck::CheckedBitPattern
    + Default
    + PartialOrd
    + fmt::Debug
    + Send
    + Sync
{
    /// This type as a value.
    const TYPE: ScalarType;
    #[doc(hidden)]
    const NAME: &'static str;

    /// The value's bits, zero-extended.
    #[doc(hidden)]
    fn to_raw(self) -> u64;

    /// The value held in the low bits of `raw`.
    #[doc(hidden)]
    fn from_raw(raw: u64) -> Self;
}

macro_rules! elements {
    ($($rust:ident $variant:ident: $to_raw:expr, $from_raw:expr;)*) => {$(
        impl sealed::Sealed for $rust {}

        impl Element for $rust {
            const TYPE: ScalarType = ScalarType::$variant;
            const NAME: &'static str = stringify!($rust);

            #[inline(always)]
            fn to_raw(self) -> u64 {
                $to_raw(self)
            }

            #[inline(always)]
            fn from_raw(raw: u64) -> Self {
                $from_raw(raw)
            }
        }
    )*};
}

elements! {
    bool Bool: u64::from, |raw| raw as u8 != 0;
    u8 U8: u64::from, |raw| raw as u8;
    u16 U16: u64::from, |raw| raw as u16;
    u32 U32: u64::from, |raw| raw as u32;
    u64 U64: u64::from, |raw| raw;
    i8 I8: |value| value as u8 as u64, |raw| raw as i8;
    i16 I16: |value| value as u16 as u64, |raw| raw as i16;
    i32 I32: |value| value as u32 as u64, |raw| raw as i32;
    i64 I64: |value| value as u64, |raw| raw as i64;
    f32 F32: |value| f32::to_bits(value) as u64, |raw| f32::from_bits(raw as u32);
    f64 F64: f64::to_bits, f64::from_bits;
}

/// One typed value. Two are equal when their types and their bits are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scalar {
    ty: ScalarType,
    raw: u64,
}

impl Scalar {
    /// The value of type `ty` held in the low bits of `raw`.
    #[doc(hidden)]
    pub fn from_raw(ty: ScalarType, raw: u64) -> Self {
        with_element!(ty, T => T::from_raw(raw).into())
    }

    /// The value's bits, zero-extended.
    #[doc(hidden)]
    pub fn raw(self) -> u64 {
        self.raw
    }

    /// Reads `text` as a value of type `ty`.
    pub fn parse(ty: ScalarType, text: &str) -> Result<Self, ParseError> {
        with_element!(ty, T => text.trim().parse::<T>().ok().map(Self::from))
            .ok_or_else(|| ParseError::new(text, format!("a value of type {ty}")))
    }

    /// The value's type.
    pub fn ty(self) -> ScalarType {
        self.ty
    }

    /// The value, if it is a `T`.
    pub fn get<T: Element>(self) -> Option<T> {
        (self.ty == T::TYPE).then(|| T::from_raw(self.raw))
    }

    /// The value of an integer or a `bool`; a float is truncated.
    #[inline]
    pub fn to_i128(self) -> i128 {
        with_element!(self.ty, T => T::from_raw(self.raw) as i128)
    }

    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.ty {
            ScalarType::F32 => f32::from_raw(self.raw).into(),
            ScalarType::F64 => f64::from_raw(self.raw),
            ScalarType::U64 => self.raw as f64,
            // From 128 bits it would take a call.
            _ => self.to_i128() as i64 as f64,
        }
    }

    /// The value as it lies in memory.
    #[doc(hidden)]
    pub fn to_bytes(self) -> Vec<u8> {
        with_element!(self.ty, T => bytemuck::bytes_of(&T::from_raw(self.raw)).to_vec())
    }
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Self {
        Self { ty: T::TYPE, raw: value.to_raw() }
    }
}

/// The shortest text that [`Scalar::parse`] reads back as the same value.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_element!(self.ty, T => fmt::Debug::fmt(&T::from_raw(self.raw), f))
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}_{}", self.ty)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_keeps_every_bit() {
        let values: [Scalar; 6] = [
            true.into(),
            i8::MIN.into(),
            u64::MAX.into(),
            0.1f32.into(),
            (-0.0f64).into(),
            f32::INFINITY.into(),
        ];
        for value in values {
            assert_eq!(Scalar::parse(value.ty(), &value.to_string()), Ok(value));
        }
    }

    #[test]
    fn a_value_outside_its_type_is_refused() {
        let error = Scalar::parse(ScalarType::U8, "256").unwrap_err();
        assert_eq!(error.to_string(), "\"256\" is not a value of type u8");
    }
}
