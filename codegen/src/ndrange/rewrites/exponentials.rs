//! Exponentials of `f32` from a GPU's own power of two.

use std::f32::consts::{LN_2, LOG2_E};

use crate::ir::{Binary, Body, BodyBuilder, Node, Op, ScalarType, Unary, Value};
use crate::keys::Math;

/// The same within the accuracy of transcendentals. Under `math=fast` the exponent is also rounded, which
/// costs `exp(x)` a relative error of about |x| × 10⁻⁷, as any other reordering of its operand would.
pub fn with_hardware_exponentials(body: &Body, math: Math) -> Body {
    body.rewritten(|b, _, node| match (node.op, node.ty, math) {
        (Op::Unary(Unary::Exp, x), ScalarType::F32, Math::Exact) => exp(b, x),
        (Op::Unary(Unary::Exp, x), ScalarType::F32, Math::Fast) => {
            let exponent = with(b, Binary::Mul, x, LOG2_E);
            b.unary(Unary::FlushedExp2, exponent)
        }
        (Op::Unary(Unary::Exp2, x), ScalarType::F32, Math::Fast) => b.unary(Unary::FlushedExp2, x),
        _ => b.add(node),
    })
}

/// The square of the power of half the exponent, so that it can be subnormal, times a factor for what the
/// exponent has lost in rounding. That factor stays positive for a huge or an infinite `x`.
fn exp(b: &mut BodyBuilder, x: Value) -> Value {
    let (half, back) = (with(b, Binary::Mul, x, LOG2_E / 2.0), b.constant(-2.0 * LN_2));
    let lost = b.add(Node { op: Op::MulAdd(half, back, x), ty: ScalarType::F32 });
    let factor = with(b, Binary::Add, lost, 1.0);
    let (factor, root) = (with(b, Binary::Max, factor, 0.5), b.unary(Unary::FlushedExp2, half));
    let corrected = b.binary(Binary::Mul, root, factor);
    b.binary(Binary::Mul, corrected, root)
}

pub(super) fn with(b: &mut BodyBuilder, op: Binary, value: Value, number: f32) -> Value {
    let number = b.constant(number);
    b.binary(op, value, number)
}
