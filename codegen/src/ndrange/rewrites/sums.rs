//! Regroups weighted sums of integers so that each weight costs one multiplication. Wrapping
//! arithmetic gives the same bits in any order.

use std::collections::BTreeMap;

use super::shifts::with_shifts;
use crate::ir::{Binary, Body, BodyBuilder, Op, Scalar, ScalarType, Unary, Value};

/// An equal body with less integer arithmetic.
pub fn cheaper(body: &Body) -> Body {
    regrouped(&with_shifts(body))
}

/// The same results with fewer operations, or else the same body.
pub fn regrouped(body: &Body) -> Body {
    let uses = body.use_counts();
    let mut is_root = vec![false; uses.len()];
    body.results().iter().for_each(|result| is_root[result.index()] = true);
    for (value, node) in body.nodes() {
        match parts(body, value) {
            // A product is as cheap to repeat as to share, but a sum is not.
            Some(parts) => is_root[value.index()] |= parts.len() > 1 && uses[value.index()] > 1,
            None => node.op.operands().for_each(|operand| is_root[operand.index()] = true),
        }
    }
    let mut moved: Vec<Value> = Vec::new();
    let new = body.rewritten(|builder, old, node| {
        let value = match is_root[old.index()] && parts(body, old).is_some() {
            true => sum(builder, node.ty, weighted_terms(body, &is_root, old), &moved, body),
            false => builder.add(node),
        };
        moved.push(value);
        value
    });
    if new.operation_count() < body.operation_count() { new } else { body.clone() }
}

/// The values that `value` is a weighted sum of, if it is one.
fn parts(body: &Body, value: Value) -> Option<Vec<(Value, i64)>> {
    let factor = |operand| Some(body.constant(operand)?.raw() as i64);
    Some(match body[value].op {
        _ if !body[value].ty.is_integer() => return None,
        Op::Binary(Binary::Add, a, b) => vec![(a, 1), (b, 1)],
        Op::Binary(Binary::Sub, a, b) => vec![(a, 1), (b, -1)],
        Op::Binary(Binary::Mul, a, b) => {
            vec![factor(a).map(|a| (b, a)).or(Some(a).zip(factor(b)))?]
        }
        Op::Unary(Unary::Neg, a) => vec![(a, -1)],
        _ => return None,
    })
}

/// The weight of each term of `root`, which holds in its type's bits.
fn weighted_terms(body: &Body, is_root: &[bool], root: Value) -> BTreeMap<Value, i64> {
    let (mut open, mut terms) = (vec![(root, 1i64)], BTreeMap::new());
    while let Some((value, weight)) = open.pop() {
        let is_inner =
            |inner: &Vec<_>| value == root || inner.len() == 1 || !is_root[value.index()];
        match parts(body, value).filter(is_inner) {
            Some(inner) => {
                open.extend(inner.iter().map(|&(part, by)| (part, weight.wrapping_mul(by))))
            }
            None => {
                let total: &mut i64 = terms.entry(value).or_default();
                *total = total.wrapping_add(weight);
            }
        }
    }
    terms
}

/// Adds what is positive first, so that an unsigned sum keeps its range.
fn sum(
    builder: &mut BodyBuilder,
    ty: ScalarType,
    terms: BTreeMap<Value, i64>,
    moved: &[Value],
    body: &Body,
) -> Value {
    let spare_bits = 64 - ty.bits();
    let mut groups: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
    for (term, weight) in terms {
        let weight = weight << spare_bits >> spare_bits;
        let group = groups.entry((weight < 0, weight.unsigned_abs())).or_default();
        group.entry(column(body, term)).or_default().push(moved[term.index()]);
    }
    let zero = builder.number(ty, 0);
    let add_all = |builder: &mut BodyBuilder, values: Vec<Value>| {
        values.into_iter().fold(zero, |sum, value| builder.binary(Binary::Add, sum, value))
    };
    groups.into_iter().fold(zero, |total, ((is_negative, size), columns)| {
        let columns = columns.into_values().map(|values| add_all(builder, values)).collect();
        let (group, size) =
            (add_all(builder, columns), builder.constant(Scalar::from_raw(ty, size)));
        let product = builder.binary(Binary::Mul, size, group);
        builder.binary(if is_negative { Binary::Sub } else { Binary::Add }, total, product)
    })
}

/// The input and the column that a pixel is from. Neighbours can share a column's sum.
fn column(body: &Body, value: Value) -> Option<(usize, i32)> {
    match body[value].op {
        Op::Tap(tap) => Some((tap.input, tap.dx)),
        Op::Cast(pixel) => column(body, pixel),
        _ => None,
    }
}
