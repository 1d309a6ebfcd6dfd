//! Computes `abs_diff` of narrow integers in a whole register.

use crate::ir::{Binary, Body, Op, ScalarType, Unary};

/// The same with the magnitude of a difference for each maximum less the minimum of the same two values.
pub fn with_distances(body: &Body) -> Body {
    body.rewritten(|builder, _, node| {
        let Op::Binary(Binary::Sub, high, low) = node.op else { return builder.add(node) };
        match [high, low].map(|value| builder.body()[value].op) {
            [Op::Binary(Binary::Max, a, b), Op::Binary(Binary::Min, c, d)]
                if node.ty.bits() < 32 && ([a, b] == [c, d] || [a, b] == [d, c]) =>
            {
                let [a, b] = [a, b].map(|value| builder.cast(value, ScalarType::I32));
                let difference = builder.binary(Binary::Sub, a, b);
                let distance = builder.unary(Unary::Abs, difference);
                builder.cast(distance, node.ty)
            }
            _ => builder.add(node),
        }
    })
}
