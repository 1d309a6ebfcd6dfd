//! Unroll and jam: one body for several rows, which shares what their windows have in common.

use super::sums::cheaper;
use super::vectors::{copied, uniform_values};
use crate::ir::{Binary, Body, BodyBuilder, Op, Tap, Unary, Value};
use crate::passes::sharing_folds;

/// The vector registers of AVX-512 and of NEON.
const REGISTERS: usize = 32;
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
    let best = ways.into_iter().min_by(|a, b| work(a).total_cmp(&work(b))).expect("there are some");
    let orders = [|tap: Tap| [tap.dy, tap.dx], |tap: Tap| [tap.dx, tap.dy]];
    let ordered = orders.map(|order| in_order_of_taps(&best, order));
    ordered.into_iter().chain([best]).min_by_key(most_alive).expect("there are some")
}

/// The time of one turn of a loop, in the simplest vector operations.
pub fn turn_cost(body: &Body) -> f64 {
    work(body) + SPILL * most_alive(body).saturating_sub(REGISTERS) as f64
}

fn work(body: &Body) -> f64 {
    let is_uniform = uniform_values(body);
    let varying = body.nodes().filter(|(value, _)| !is_uniform[value.index()]);
    let each = varying.map(|(_, node)| match node.op {
        // A row of a window has mostly left the first cache, and a shifted vector straddles two lines.
        Op::Tap(_) | Op::Entry(..) | Op::Lookup(..) => 4.0,
        Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Unary(Unary::Sqrt, _) => 6.0,
        op if op.is_transcendental() => 20.0,
        _ => 1.0,
    });
    each.sum::<f64>() + 4.0 * body.results().len() as f64
}

/// The same with each operation as soon as its last pixel is loaded, so that all rows use a pixel at once.
fn in_order_of_taps(body: &Body, order: fn(Tap) -> [i32; 2]) -> Body {
    let mut times: Vec<Option<[i32; 2]>> = Vec::new();
    for (_, node) in body.nodes() {
        times.push(match node.op {
            Op::Tap(tap) => Some(order(tap)),
            op => op.operands().filter_map(|operand| times[operand.index()]).max(),
        });
    }
    let mut values: Vec<Value> = body.nodes().map(|(value, _)| value).collect();
    let (mut builder, mut moved) = (BodyBuilder::default(), values.clone());
    values.sort_by_key(|value| times[value.index()]);
    for old in values {
        let op = body[old].op.map_operands(|operand| moved[operand.index()]);
        moved[old.index()] = builder.copy(body, old, op);
    }
    builder.finish(body.results().iter().map(|old| moved[old.index()]).collect())
}

/// The most vectors that are held at once.
fn most_alive(body: &Body) -> usize {
    let (is_uniform, mut uses) = (uniform_values(body), body.use_counts());
    let (mut alive, mut most) = (0, 0);
    for (_, node) in body.nodes().filter(|(value, _)| !is_uniform[value.index()]) {
        for operand in node.op.operands().filter(|operand| !is_uniform[operand.index()]) {
            uses[operand.index()] -= 1;
            alive -= usize::from(uses[operand.index()] == 0);
        }
        alive += 1;
        most = most.max(alive);
    }
    most
}
