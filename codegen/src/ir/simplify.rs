//! Algebraic identities. Each keeps every bit of the result, the sign of a float zero included.

use super::{Binary, BodyBuilder, Compare, Node, Op, Range, Scalar, ScalarType, Unary, Value};

/// A simpler value equal to `node`, if a rule gives one.
pub(super) fn simplify(builder: &mut BodyBuilder, node: Node) -> Option<Value> {
    match node.op {
        Op::Unary(op, a) => unary(builder, op, a),
        Op::Binary(op, a, b) if node.ty.is_float() => float_binary(builder, op, a, b),
        Op::Binary(op, a, b) => integer_binary(builder, op, a, b),
        Op::Compare(op, a, b) if builder.ty(a) == ScalarType::Bool => {
            Some(compare_bools(builder, op, a, b))
        }
        Op::Select(condition, then, otherwise) => select(builder, condition, then, otherwise),
        Op::Cast(a) => cast(builder, a, node.ty),
        _ => None,
    }
}

fn unary(builder: &BodyBuilder, op: Unary, a: Value) -> Option<Value> {
    match (op, builder.body()[a].op) {
        (Unary::Neg, Op::Unary(Unary::Neg, inner)) | (Unary::Not, Op::Unary(Unary::Not, inner)) => {
            Some(inner)
        }
        _ => None,
    }
}

/// For a commutative operation with a constant first, the operands swapped.
fn constant_last(builder: &BodyBuilder, op: Binary, a: Value, b: Value) -> (Value, Value) {
    if op.is_commutative() && builder.body().constant(a).is_some() { (b, a) } else { (a, b) }
}

fn integer_binary(builder: &mut BodyBuilder, op: Binary, a: Value, b: Value) -> Option<Value> {
    use Binary::*;
    let ty = builder.ty(a);
    let (a, b) = constant_last(builder, op, a, b);
    let constant = builder.body().constant(b);
    let is = |number: i128| constant.map(Scalar::to_i128) == Some(number);
    let all_ones = constant == Some(Scalar::from_raw(ty, u64::MAX));
    let is_not = |x: Value, y: Value| builder.body()[x].op == Op::Unary(Unary::Not, y);
    let opposite = is_not(a, b) || is_not(b, a);
    match op {
        Add | Sub | Or | Xor | Shl | Shr if is(0) => Some(a),
        Mul | And | Div | Rem if is(0) => Some(b),
        Mul | Div if is(1) => Some(a),
        Mul if all_ones => Some(builder.unary(Unary::Neg, a)),
        Sub if builder.body().constant(a).is_some_and(|first| first.raw() == 0) => {
            Some(builder.unary(Unary::Neg, b))
        }
        And if all_ones => Some(a),
        Or if all_ones => Some(b),
        Xor if all_ones => Some(builder.unary(Unary::Not, a)),
        And | Or | Min | Max if a == b => Some(a),
        Sub | Xor if a == b => Some(builder.number(ty, 0)),
        And if opposite => Some(builder.number(ty, 0)),
        Or if opposite => Some(builder.number(ty, -1)),
        Min if ty == ScalarType::Bool => Some(builder.binary(And, a, b)),
        Max if ty == ScalarType::Bool => Some(builder.binary(Or, a, b)),
        Add => match (builder.body()[a].op, builder.body()[b].op) {
            (_, Op::Unary(Unary::Neg, subtrahend)) => Some(builder.binary(Sub, a, subtrahend)),
            (Op::Unary(Unary::Not, inner), _) if is(1) => Some(builder.unary(Unary::Neg, inner)),
            _ => None,
        },
        _ => None,
    }
}

fn float_binary(builder: &mut BodyBuilder, op: Binary, a: Value, b: Value) -> Option<Value> {
    let ty = builder.ty(a);
    let (a, b) = constant_last(builder, op, a, b);
    let constant = builder.body().constant(b)?.to_f64();
    let is = |number: f64| constant.to_bits() == number.to_bits();
    match op {
        Binary::Add if is(-0.0) => Some(a),
        Binary::Sub if is(0.0) => Some(a),
        Binary::Mul if is(1.0) => Some(a),
        Binary::Mul if is(-1.0) => Some(builder.unary(Unary::Neg, a)),
        Binary::Div if has_exact_reciprocal(constant) => {
            let reciprocal = builder.real(ty, constant.recip());
            Some(builder.binary(Binary::Mul, a, reciprocal))
        }
        _ => None,
    }
}

/// A power of two whose reciprocal is a normal number in either float type.
fn has_exact_reciprocal(number: f64) -> bool {
    let fraction = number.to_bits() << 12;
    fraction == 0 && (1e-30..1e30).contains(&number.abs())
}

/// Vector masks are all ones for true, so `bool`s are compared by logic, never by order.
fn compare_bools(builder: &mut BodyBuilder, op: Compare, a: Value, b: Value) -> Value {
    let not_a = builder.unary(Unary::Not, a);
    match op {
        Compare::Eq => builder.binary(Binary::Xor, not_a, b),
        Compare::Ne => builder.binary(Binary::Xor, a, b),
        Compare::Lt => builder.binary(Binary::And, not_a, b),
        Compare::Le => builder.binary(Binary::Or, not_a, b),
        Compare::Gt | Compare::Ge => compare_bools(builder, op.swapped(), b, a),
    }
}

fn select(
    builder: &mut BodyBuilder,
    condition: Value,
    then: Value,
    otherwise: Value,
) -> Option<Value> {
    let body = builder.body();
    let truth = |value| body.constant(value).and_then(Scalar::get::<bool>);
    if let Some(holds) = truth(condition) {
        return Some(if holds { then } else { otherwise });
    }
    if then == otherwise {
        return Some(then);
    }
    match (body[condition].op, body[then].op, body[otherwise].op) {
        (Op::Unary(Unary::Not, opposite), ..) => Some(builder.select(opposite, otherwise, then)),
        (_, Op::Select(inner, then, _), _) if inner == condition => {
            Some(builder.select(condition, then, otherwise))
        }
        (.., Op::Select(inner, _, otherwise)) if inner == condition => {
            Some(builder.select(condition, then, otherwise))
        }
        _ => match (truth(then), truth(otherwise)) {
            (Some(true), _) => Some(builder.binary(Binary::Or, condition, otherwise)),
            (_, Some(false)) => Some(builder.binary(Binary::And, condition, then)),
            (Some(false), _) | (_, Some(true)) => {
                let (op, rest) = match truth(then) {
                    Some(_) => (Binary::And, otherwise),
                    None => (Binary::Or, then),
                };
                let opposite = builder.unary(Unary::Not, condition);
                Some(builder.binary(op, opposite, rest))
            }
            (None, None) => None,
        },
    }
}

fn cast(builder: &mut BodyBuilder, a: Value, ty: ScalarType) -> Option<Value> {
    let node = builder.body()[a];
    if node.ty == ty {
        return Some(a);
    }
    // A cast that keeps every value need not be made on the way to another type.
    let Op::Cast(origin) = node.op else { return None };
    let keeps_value = Range::of(node.ty)?.contains(Range::of(builder.ty(origin))?);
    keeps_value.then(|| builder.cast(origin, ty))
}
