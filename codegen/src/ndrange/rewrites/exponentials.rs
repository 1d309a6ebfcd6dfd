//! The exponentials that `math=fast` gets on a GPU.

use crate::ir::{Binary, Body, Op, ScalarType, Unary};

/// The same with the hardware's own power of two. Rounding the exponent costs `exp(x)` a relative
/// error of about |x| × 10⁻⁷, as any other reordering of its operand would.
pub fn with_fast_exponentials(body: &Body) -> Body {
    body.rewritten(|builder, _, node| match (node.op, node.ty) {
        (Op::Unary(Unary::Exp, x), ScalarType::F32) => {
            let scale = builder.constant(std::f32::consts::LOG2_E);
            let exponent = builder.binary(Binary::Mul, x, scale);
            builder.unary(Unary::FlushedExp2, exponent)
        }
        (Op::Unary(Unary::Exp2, x), ScalarType::F32) => builder.unary(Unary::FlushedExp2, x),
        _ => builder.add(node),
    })
}
