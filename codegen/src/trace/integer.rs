//! The integer methods, in terms of the IR's few operations.

use super::{Integer, Primitive, Sym, lit};
use crate::ir::{Binary, Compare, Range, Unary};

/// Each is the Rust method of its name.
#[expect(missing_docs)]
impl<T: Primitive> Sym<T> {
    pub fn wrapping_add(self, other: Self) -> Self {
        self + other
    }

    pub fn wrapping_sub(self, other: Self) -> Self {
        self - other
    }

    pub fn wrapping_mul(self, other: Self) -> Self {
        self * other
    }

    pub fn wrapping_div(self, divisor: Self) -> Self {
        if T::SCALAR_TYPE.is_signed() {
            divisor.is(-1).select(-self, self / divisor)
        } else {
            self / divisor
        }
    }

    pub fn wrapping_rem(self, divisor: Self) -> Self {
        self % divisor
    }

    pub fn wrapping_neg(self) -> Self {
        -self
    }

    pub fn wrapping_abs(self) -> Self {
        self.abs()
    }

    pub fn wrapping_shl(self, count: Sym<u32>) -> Self {
        self.shift(Binary::Shl, count)
    }

    pub fn wrapping_shr(self, count: Sym<u32>) -> Self {
        self.shift(Binary::Shr, count)
    }

    pub fn wrapping_pow(self, exponent: Sym<u32>) -> Self {
        self.pow(exponent)
    }

    /// Square and multiply. A constant exponent costs only the products that it needs.
    pub fn pow(self, exponent: Sym<u32>) -> Self {
        let (mut power, mut square) = (Self::number(1), self);
        let possible = exponent.constant().map_or(u32::MAX, |constant| constant.raw() as u32);
        for bit in 0..u32::BITS - possible.leading_zeros() {
            if bit > 0 {
                square = square * square;
            }
            if possible >> bit & 1 == 1 {
                power = (exponent & lit(1 << bit)).is(0).select(power, power * square);
            }
        }
        power
    }

    pub fn saturating_add(self, other: Self) -> Self {
        let sum = self + other;
        if !T::SCALAR_TYPE.is_signed() {
            return sum.lt(self).select(Self::most(), sum);
        }
        ((self ^ sum) & (other ^ sum)).is_negative().select(self.limit_of_sign(), sum)
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        if !T::SCALAR_TYPE.is_signed() {
            return self.max(other) - other;
        }
        let difference = self - other;
        let overflows = ((self ^ other) & (self ^ difference)).is_negative();
        overflows.select(self.limit_of_sign(), difference)
    }

    pub fn saturating_mul(self, other: Self) -> Self {
        match (Self::bits(), T::SCALAR_TYPE.is_signed()) {
            (..=16, true) => self.clamped_product::<i32>(other),
            (..=16, false) => self.clamped_product::<u32>(other),
            (32, true) => self.clamped_product::<i64>(other),
            (32, false) => self.clamped_product::<u64>(other),
            _ => {
                let product = self * other;
                let fits = self.is(0) | (product / self).compare(Compare::Eq, other);
                fits.select(product, (self ^ other).limit_of_sign())
            }
        }
    }

    pub fn saturating_neg(self) -> Self {
        -self.max(-Self::most())
    }

    pub fn saturating_abs(self) -> Self {
        self.max(-Self::most()).abs()
    }

    pub fn div_ceil(self, divisor: Self) -> Self {
        self / divisor + (self % divisor).is_positive().cast()
    }

    pub fn is_multiple_of(self, divisor: Self) -> Sym<bool> {
        divisor.is(0).select(self, self % divisor).is(0)
    }

    pub fn is_power_of_two(self) -> Sym<bool> {
        self.count_ones().is(1)
    }

    pub fn count_ones(self) -> Sym<u32> {
        self.unary(Unary::CountOnes).cast()
    }

    pub fn count_zeros(self) -> Sym<u32> {
        (!self).count_ones()
    }

    pub fn leading_zeros(self) -> Sym<u32> {
        self.unary(Unary::LeadingZeros).cast()
    }

    pub fn leading_ones(self) -> Sym<u32> {
        (!self).leading_zeros()
    }

    pub fn trailing_zeros(self) -> Sym<u32> {
        (!self & (self - Self::number(1))).count_ones()
    }

    pub fn trailing_ones(self) -> Sym<u32> {
        (!self).trailing_zeros()
    }

    pub fn ilog2(self) -> Sym<u32> {
        lit(Self::bits() - 1) - self.leading_zeros()
    }

    /// One bit of the root at a time, from the top.
    pub fn isqrt(self) -> Self {
        let (mut root, mut rest) = (Self::number(0), self);
        for step in (0..Self::bits() / 2).rev() {
            let bit = Self::number(1 << (2 * step));
            let (trial, halved) = (root + bit, root >> Self::number(1));
            let too_large = rest.lt(trial);
            rest = too_large.select(rest, rest - trial);
            root = too_large.select(halved, halved + bit);
        }
        root
    }

    pub(super) fn integer_midpoint(self, other: Self) -> Self {
        let (one, differing) = (Self::number(1), self ^ other);
        let floor = (self & other) + (differing >> one);
        floor.is_negative().select(floor + (differing & one), floor)
    }

    fn bits() -> u32 {
        T::SCALAR_TYPE.bits()
    }

    fn limits() -> Range {
        Range::of(T::SCALAR_TYPE).expect("rustc allows these methods on integers only")
    }

    fn most() -> Self {
        Self::number(Self::limits().max)
    }

    fn limit_of_sign(self) -> Self {
        self.is_negative().select(Self::number(Self::limits().min), Self::most())
    }

    fn clamped_product<Wide: Primitive>(self, other: Self) -> Self {
        let Range { min, max } = Self::limits();
        (self.cast::<Wide>() * other.cast()).clamp(Sym::number(min), Sym::number(max)).cast()
    }
}

/// Each is the Rust method of its name.
#[expect(missing_docs)]
impl<T: Integer> Sym<T> {
    pub fn cast_signed(self) -> Sym<T::Signed> {
        self.cast()
    }

    pub fn cast_unsigned(self) -> Sym<T::Unsigned> {
        self.cast()
    }

    pub fn unsigned_abs(self) -> Sym<T::Unsigned> {
        self.abs().cast()
    }

    pub fn abs_diff(self, other: Self) -> Sym<T::Unsigned> {
        (self.max(other) - self.min(other)).cast()
    }

    pub fn rotate_left(self, count: Sym<u32>) -> Self {
        let bits = self.cast_unsigned();
        (bits.wrapping_shl(count % lit(Self::bits()))
            | bits.wrapping_shr(-count % lit(Self::bits())))
        .cast()
    }

    pub fn rotate_right(self, count: Sym<u32>) -> Self {
        self.rotate_left(-count)
    }

    pub fn swap_bytes(self) -> Self {
        self.reverse_groups_of(8)
    }

    pub fn reverse_bits(self) -> Self {
        self.reverse_groups_of(1)
    }

    /// Swaps neighbouring groups of `size` bits, then neighbouring pairs of them, and so on.
    fn reverse_groups_of(self, mut size: u32) -> Self {
        let mut bits = self.cast_unsigned();
        while size < Self::bits() {
            let even_groups = Sym::number(i128::from(u64::MAX) / ((1 << size) + 1));
            let distance = Sym::number(size.into());
            bits = ((bits & even_groups) << distance) | ((bits >> distance) & even_groups);
            size *= 2;
        }
        bits.cast()
    }
}
