//! Unroll and jam: one body for several rows, which shares what their windows have in common.

use super::lanes::{registers, repeats};
use super::sums::cheaper;
use super::vectors::{copied, uniform_values};
use crate::ir::{Binary, Body, BodyBuilder, Op, Tap, Unary, Value};
use crate::passes::sharing_folds;

/// The vector registers of AVX-512 and of NEON.
const REGISTERS: u32 = 32;
/// What it costs to keep a value on the stack, in operations.
const SPILL: f64 = 6.0;

/// The results of `body` for `rows` rows, each after those of the row above.
pub fn jammed(body: &Body, rows: u32, regroups_floats: bool) -> Body {
    if rows == 1 {
        return cheaper(body);
    }
    let shifts: Vec<_> = (0..rows as i32).map(|row| [0, row]).collect();
    let ways = [
        copied(&cheaper(body), &shifts),
        cheaper(&copied(body, &shifts)),
        cheaper(&sharing_folds(body, regroups_floats, &shifts)),
    ];
    let best =
        ways.into_iter().min_by(|a, b| work(a, 1).total_cmp(&work(b, 1))).expect("there are some");
    let orders = [|tap: Tap| [tap.dy, tap.dx], |tap: Tap| [tap.dx, tap.dy]];
    let ordered = orders.map(|order| in_order_of_taps(&best, order, body.results().len()));
    let ordered = ordered.into_iter().flatten().chain([best]);
    ordered.min_by_key(|body| most_alive(body, 1)).expect("there are some")
}

/// The time of one turn of a loop, in the simplest vector operations.
pub fn turn_cost(body: &Body, lanes: u32) -> f64 {
    work(body, lanes) + spills(body, lanes)
}

/// The instructions for each column on vectors of so many `lanes`. A load is part of the one that uses it.
pub fn column_cost(body: &Body, lanes: u32) -> f64 {
    let is_uniform = uniform_values(body);
    let varying = body.nodes().filter(|(value, _)| !is_uniform[value.index()]);
    let each = varying.map(|(value, node)| match node.op {
        Op::Tap(_) => 0.0,
        // The parts of a longer vector have to be taken out, or put together.
        Op::Cast(_) => f64::from(2 * repeats(body, value, lanes) - 1),
        op => weight(op) * f64::from(repeats(body, value, lanes)),
    });
    let stores: u32 = body.results().iter().map(|&result| registers(body, result, lanes)).sum();
    (each.sum::<f64>() + f64::from(stores) + spills(body, lanes) / SPILL) / f64::from(lanes)
}

fn spills(body: &Body, lanes: u32) -> f64 {
    SPILL * f64::from(most_alive(body, lanes).saturating_sub(REGISTERS))
}

fn work(body: &Body, lanes: u32) -> f64 {
    let is_uniform = uniform_values(body);
    let varying = body.nodes().filter(|(value, _)| !is_uniform[value.index()]);
    let each =
        varying.map(|(value, node)| weight(node.op) * f64::from(repeats(body, value, lanes)));
    let stores: u32 = body.results().iter().map(|&result| registers(body, result, lanes)).sum();
    each.sum::<f64>() + 4.0 * f64::from(stores)
}

fn weight(op: Op) -> f64 {
    match op {
        // A row of a window has mostly left the first cache, and a shifted vector straddles two lines.
        Op::Tap(_) | Op::Entry(..) | Op::Lookup(..) => 4.0,
        Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Unary(Unary::Sqrt, _) => 6.0,
        op if op.is_transcendental() => 20.0,
        _ => 1.0,
    }
}

/// The same with each operation as soon as its last pixel is loaded, so that all rows use a pixel at once.
/// If a row has several `results`, a second body finishes each of them before it starts the next.
fn in_order_of_taps(body: &Body, order: fn(Tap) -> [i32; 2], results: usize) -> Vec<Body> {
    let mut times: Vec<Option<[i32; 2]>> = Vec::new();
    for (_, node) in body.nodes() {
        times.push(match node.op {
            Op::Tap(tap) => Some(order(tap)),
            op => op.operands().filter_map(|operand| times[operand.index()]).max(),
        });
    }
    let mut first_result = vec![usize::MAX; times.len()];
    for (at, result) in body.results().iter().enumerate() {
        first_result[result.index()] = first_result[result.index()].min(at % results);
    }
    for (value, node) in Vec::from_iter(body.nodes()).into_iter().rev() {
        for operand in node.op.operands() {
            first_result[operand.index()] =
                first_result[operand.index()].min(first_result[value.index()]);
        }
    }
    let apart = (results > 1).then(|| sorted(body, |at| (first_result[at], times[at])));
    [sorted(body, |at| times[at])].into_iter().chain(apart).collect()
}

/// The same in the order of `key`, which takes a value's index and is never greater for its operands.
fn sorted<K: Ord>(body: &Body, key: impl Fn(usize) -> K) -> Body {
    let mut values: Vec<Value> = body.nodes().map(|(value, _)| value).collect();
    let (mut builder, mut moved) = (BodyBuilder::default(), values.clone());
    values.sort_by_key(|value| key(value.index()));
    for old in values {
        let op = body[old].op.map_operands(|operand| moved[operand.index()]);
        moved[old.index()] = builder.copy(body, old, op);
    }
    builder.finish(body.results().iter().map(|old| moved[old.index()]).collect())
}

/// The most registers that are held at once.
fn most_alive(body: &Body, lanes: u32) -> u32 {
    let (is_uniform, mut uses) = (uniform_values(body), body.use_counts());
    let (mut alive, mut most) = (0, 0);
    for (value, node) in body.nodes().filter(|(value, _)| !is_uniform[value.index()]) {
        for operand in node.op.operands().filter(|operand| !is_uniform[operand.index()]) {
            uses[operand.index()] -= 1;
            alive -= u32::from(uses[operand.index()] == 0) * registers(body, operand, lanes);
        }
        alive += registers(body, value, lanes);
        most = most.max(alive);
    }
    most
}
