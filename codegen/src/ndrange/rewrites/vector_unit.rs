//! Replaces the operations that a CPU's vector unit is slow at, or that its runtime does a lane at a time.

use crate::ir::{Binary, Body, BodyBuilder, Compare, Node, Op, Range, ScalarType, Unary, Value};
use crate::keys::Math;

/// The same with arithmetic for counts of bits, and nothing before a cast that it does anyway.
/// Under `math=fast`, a division by a constant is a product.
pub fn for_a_vector_unit(body: &Body, math: Math) -> Body {
    body.rewritten(|builder, _, node| match node.op {
        Op::Unary(Unary::CountOnes, a) => count_ones(builder, a),
        Op::Unary(Unary::LeadingZeros, a) if node.ty.bits() <= 32 => leading_zeros(builder, a),
        Op::Binary(Binary::Div, a, b)
            if math == Math::Fast
                && node.ty.is_float()
                && let Some(divisor) = builder.body().constant(b).map(|it| it.to_f64())
                && (1e-30..1e30).contains(&divisor.abs()) =>
        {
            let reciprocal = builder.real(node.ty, divisor.recip());
            builder.binary(Binary::Mul, a, reciprocal)
        }
        Op::Cast(a) if node.ty.is_integer() && builder.ty(a) == ScalarType::F32 => {
            let plain = before_cast(builder, a, node.ty);
            builder.cast(plain, node.ty)
        }
        _ => builder.add(node),
    })
}

/// A simpler float that has the same cast to the integer type `ty`, which itself clamps and truncates.
fn before_cast(builder: &mut BodyBuilder, real: Value, ty: ScalarType) -> Value {
    let (body, range) = (builder.body(), Range::of(ty).expect("it is an integer"));
    match body[real].op {
        Op::Select(test, limit, x)
            if let (Op::Compare(op, a, b), Some(end)) = (body[test].op, body.constant(limit))
                && ([a, b] == [x, limit] || [a, b] == [limit, x])
                && let op = if a == x { op } else { op.swapped() }
                && ((op == Compare::Lt && end.to_f64() <= range.min as f64)
                    || (op == Compare::Gt && end.to_f64() >= range.max as f64)) =>
        {
            before_cast(builder, x, ty)
        }
        Op::Unary(Unary::Floor, x) if range.min == 0 => before_cast(builder, x, ty),
        Op::Unary(Unary::Round, x) if range.min == 0 => {
            let almost_half = builder.constant(0.5f32.next_down());
            builder.binary(Binary::Add, x, almost_half)
        }
        _ => real,
    }
}

/// Adds the counts of neighbouring fields of 1, 2 and 4 bits, and then those of all bytes.
fn count_ones(builder: &mut BodyBuilder, a: Value) -> Value {
    let ty = builder.ty(a);
    let in_each_byte = |byte: i128| byte * 0x0101_0101_0101_0101;
    let bits = unsigned(builder, a);
    let odd = builder.binary_with(Binary::Shr, bits, 1);
    let odd = builder.binary_with(Binary::And, odd, in_each_byte(0x55));
    let pairs = builder.binary(Binary::Sub, bits, odd);
    let upper = builder.binary_with(Binary::Shr, pairs, 2);
    let [lower, upper] =
        [pairs, upper].map(|it| builder.binary_with(Binary::And, it, in_each_byte(0x33)));
    let nibbles = builder.binary(Binary::Add, lower, upper);
    let upper = builder.binary_with(Binary::Shr, nibbles, 4);
    let bytes = builder.binary(Binary::Add, nibbles, upper);
    let bytes = builder.binary_with(Binary::And, bytes, in_each_byte(0x0f));
    let sums = builder.binary_with(Binary::Mul, bytes, in_each_byte(1));
    let count = builder.binary_with(Binary::Shr, sums, (ty.bits() - 8).into());
    builder.cast(count, ty)
}

/// From the exponent of the number as a float. With no two ones side by side, it is not rounded up to the next.
fn leading_zeros(builder: &mut BodyBuilder, a: Value) -> Value {
    let (ty, bits) = (builder.ty(a), unsigned(builder, a));
    let word = builder.cast(bits, ScalarType::U32);
    let below = builder.binary_with(Binary::Shr, word, 1);
    let allowed = builder.unary(Unary::Not, below);
    let sparse = builder.binary(Binary::And, word, allowed);
    let real = builder.cast(sparse, ScalarType::F32);
    let raw = builder.add(Node { op: Op::Bitcast(real), ty: ScalarType::U32 });
    let exponent = builder.binary_with(Binary::Shr, raw, 23);
    let highest = builder.constant(126 + ty.bits());
    let count = builder.binary(Binary::Sub, highest, exponent);
    let count = builder.binary_with(Binary::Min, count, ty.bits().into());
    builder.cast(count, ty)
}

fn unsigned(builder: &mut BodyBuilder, a: Value) -> Value {
    builder.cast(a, crate::opencl::unsigned_type(builder.ty(a)))
}
