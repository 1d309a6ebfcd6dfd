//! The float methods, in terms of the IR's few operations and with Rust's own roundings.

use super::tracer::with;
use super::{Float, Primitive, Sym};
use crate::ir::{Binary, Compare, Node, Op, ScalarType, Unary};

macro_rules! direct_methods {
    ($($unary:ident $unary_op:ident)*; $($binary:ident $binary_op:ident)*) => {
        $(pub fn $unary(self) -> Self {
            self.unary(Unary::$unary_op)
        })*
        $(pub fn $binary(self, other: Self) -> Self {
            self.binary(Binary::$binary_op, other)
        })*
    };
}

/// Each is the Rust method of its name.
#[expect(missing_docs)]
impl<T: Primitive> Sym<T> {
    direct_methods! {
        sqrt Sqrt  floor Floor  ceil Ceil  trunc Trunc  round Round  round_ties_even RoundTiesEven
        exp Exp  exp2 Exp2  ln Ln  log2 Log2  log10 Log10  cbrt Cbrt
        sin Sin  cos Cos  tan Tan  asin Asin  acos Acos  atan Atan  sinh Sinh  cosh Cosh  tanh Tanh;
        copysign Copysign  powf Powf  atan2 Atan2  hypot Hypot
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        let (factor, addend) = (factor.read(), addend.read());
        let ty = T::SCALAR_TYPE;
        self.derive(|builder, a| builder.add(Node { op: Op::MulAdd(a, factor, addend), ty }))
    }

    pub fn fract(self) -> Self {
        self - self.trunc()
    }

    pub fn recip(self) -> Self {
        Self::number(1) / self
    }

    pub fn powi(self, exponent: Sym<i32>) -> Self {
        let power = self.pow(exponent.unsigned_abs());
        exponent.is_negative().select(power.recip(), power)
    }

    pub fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    pub fn to_degrees(self) -> Self {
        self * Self::either(1f32.to_degrees(), 1f64.to_degrees())
    }

    pub fn to_radians(self) -> Self {
        self * Self::either(1f32.to_radians(), 1f64.to_radians())
    }

    pub fn is_nan(self) -> Sym<bool> {
        self.compare(Compare::Ne, self)
    }

    pub fn is_finite(self) -> Sym<bool> {
        self.abs().lt(Self::either(f32::INFINITY, f64::INFINITY))
    }

    pub fn is_infinite(self) -> Sym<bool> {
        self.abs().compare(Compare::Eq, Self::either(f32::INFINITY, f64::INFINITY))
    }

    pub fn is_sign_negative(self) -> Sym<bool> {
        Self::number(1).copysign(self).is_negative()
    }

    pub fn is_sign_positive(self) -> Sym<bool> {
        !self.is_sign_negative()
    }

    pub(super) fn float_midpoint(self, other: Self) -> Self {
        let (two, limit) = (Self::number(2), Self::either(f32::MAX / 2.0, f64::MAX / 2.0));
        let may_overflow = limit.lt(self.abs()) | limit.lt(other.abs());
        may_overflow.select(self / two + other / two, (self + other) / two)
    }

    /// The one of the two constants that has this type.
    fn either(single: f32, double: f64) -> Self {
        let number = if T::SCALAR_TYPE == ScalarType::F32 { single.into() } else { double };
        Self::new(with(|tracer| tracer.builder.real(T::SCALAR_TYPE, number)))
    }

    fn bitcast<U: Primitive>(self) -> Sym<U> {
        self.derive(|builder, a| builder.add(Node { op: Op::Bitcast(a), ty: U::SCALAR_TYPE }))
    }
}

/// Each is the Rust method of its name.
#[expect(missing_docs)]
impl<T: Float> Sym<T> {
    pub fn to_bits(self) -> Sym<T::Bits> {
        self.bitcast()
    }

    pub fn from_bits(bits: Sym<T::Bits>) -> Self {
        bits.bitcast()
    }
}
