//! Takes the reciprocals of `f32`s out of a body, for a kernel that has a quicker way to them.

use crate::ir::{Binary, Body, Op, Scalar, ScalarType, Value};

/// A body in two parts.
pub struct Reciprocals {
    /// Gives what 1 is divided by.
    pub divisors: Body,
    /// Takes the quotients as further inputs, and gives the body's results.
    pub rest: Body,
}

impl Reciprocals {
    /// None if `body`, which has so many `inputs`, has no reciprocal.
    pub fn of(body: &Body, inputs: usize) -> Option<Self> {
        let found = body.nodes().filter_map(|(value, node)| match node.op {
            Op::Binary(Binary::Div, one, divisor)
                if body.constant(one) == Some(Scalar::from(1f32)) =>
            {
                Some((value, divisor))
            }
            _ => None,
        });
        let (quotients, divisors): (Vec<Value>, Vec<Value>) = found.unzip();
        let rest = body.rewritten(|builder, old, node| match quotients.binary_search(&old) {
            Ok(at) => builder.input(inputs + at, ScalarType::F32),
            Err(_) => builder.add(node),
        });
        (!divisors.is_empty()).then(|| Self { divisors: body.yielding(&divisors), rest })
    }
}
