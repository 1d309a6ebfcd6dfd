//! Logarithms, powers and cube roots of `f32` from a GPU's own logarithm, for `math=fast`.

use std::f32::consts::{LN_2, LOG10_2};

use super::exponentials::{with, with_hardware_exponentials};
use crate::ir::{Binary, Body, BodyBuilder, Compare, Op, ScalarType, Unary, Value};
use crate::keys::Math;

/// The same with each function that a GPU has an instruction for, as far as `math` allows.
pub fn with_hardware_functions(body: &Body, math: Math) -> Body {
    let body = with_hardware_exponentials(body, math);
    if math == Math::Fast { with_hardware_logarithms(&body) } else { body }
}

/// The same, but for an error of 2⁻²² in each logarithm to base 2, or of two ulp if that is more.
fn with_hardware_logarithms(body: &Body) -> Body {
    body.rewritten(|b, _, node| match node.op {
        _ if node.ty != ScalarType::F32 => b.add(node),
        Op::Unary(Unary::Log2, x) => b.unary(Unary::RoughLog2, x),
        Op::Unary(op @ (Unary::Ln | Unary::Log10), x) => {
            let logarithm = b.unary(Unary::RoughLog2, x);
            with(b, Binary::Mul, logarithm, if op == Unary::Ln { LN_2 } else { LOG10_2 })
        }
        Op::Unary(Unary::Cbrt, x) => {
            let third = b.constant(1.0f32 / 3.0);
            let root = power_of_magnitude(b, x, third);
            b.binary(Binary::Copysign, root, x)
        }
        Op::Binary(Binary::Powf, x, y) => power(b, x, y),
        _ => b.add(node),
    })
}

/// With Rust's special cases, most of which fold where `y` is a constant.
fn power(b: &mut BodyBuilder, x: Value, y: Value) -> Value {
    let [zero, one, nan, lowest] =
        [0.0, 1.0, f32::NAN, f32::NEG_INFINITY].map(|number| b.constant(number));
    let (magnitude, half) = (power_of_magnitude(b, x, y), with(b, Binary::Mul, y, 0.5));
    let [has_fraction, is_uneven] = [y, half].map(|number| {
        let whole = b.unary(Unary::Trunc, number);
        b.compare(Compare::Ne, whole, number)
    });
    let signed = b.binary(Binary::Copysign, magnitude, x);
    let of_whole = b.select(is_uneven, signed, magnitude);
    let (is_negative, is_finite) =
        (b.compare(Compare::Lt, x, zero), b.compare(Compare::Gt, x, lowest));
    let has_none = b.binary(Binary::And, is_negative, is_finite);
    let of_fraction = b.select(has_none, nan, magnitude);
    let usual = b.select(has_fraction, of_fraction, of_whole);

    // In these, the exponent of two would be a product of zero and infinity.
    let mut is_one = b.compare(Compare::Eq, y, zero);
    if !b.body().constant(y).is_some_and(|y| y.to_f64().is_finite()) {
        let [size, far] = [x, y].map(|number| b.unary(Unary::Abs, number));
        let infinity = b.constant(f32::INFINITY);
        let is_infinite = b.compare(Compare::Eq, far, infinity);
        let base = b.select(is_infinite, size, x);
        let is_unit = b.compare(Compare::Eq, base, one);
        is_one = b.binary(Binary::Or, is_one, is_unit);
    }
    b.select(is_one, one, usual)
}

fn power_of_magnitude(b: &mut BodyBuilder, x: Value, y: Value) -> Value {
    let size = b.unary(Unary::Abs, x);
    let logarithm = b.unary(Unary::RoughLog2, size);
    let exponent = b.binary(Binary::Mul, y, logarithm);
    b.unary(Unary::FlushedExp2, exponent)
}
