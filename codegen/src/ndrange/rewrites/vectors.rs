//! Rewrites a body for explicit vectors whose first column is a multiple of their lanes.

use super::interior::linear_values;
use crate::ir::{Axis, Binary, Body, BodyBuilder, Graph, Node, Op, ScalarType, Stage, Tap, Value};

/// The input, which no stage has, whose one tap stands for the numbers of the lanes, as `u8`s.
const LANE_NUMBERS: usize = usize::MAX;

/// The same with a constant pattern for each column's remainder by a divisor of `lanes`. If a row's
/// remainder by a power of two is known, those two are `row`, and the same goes for that.
pub fn with_fixed_phases(
    graph: &Graph,
    stage: &Stage,
    body: &Body,
    (lanes, row): (u32, Option<(u32, u32)>),
) -> Body {
    let sums = linear_values(graph, stage, body);
    let phase = |old: Value, position: [i64; 2], period: u32| {
        let Op::Binary(op, a, b) = body[old].op else { return None };
        let (sum, constant) = (sums[a.index()]?, body.constant(b)?.to_i128());
        let is_divisor = constant > 0 && i128::from(period) % constant == 0;
        let mask = match op {
            Binary::And if (0..period.into()).contains(&constant) => constant,
            Binary::Rem if is_divisor && sum.is_never_negative() => constant - 1,
            _ => return None,
        };
        (sum.position == position && sum.side == [0, 0]).then_some((sum.constant, mask))
    };
    body.rewritten(|builder, old, node| {
        if let Some((first, period)) = row
            && let Some((shift, mask)) = phase(old, [0, 1], period)
        {
            return builder.number(node.ty, i128::from(shift + i64::from(first)) & mask);
        }
        let Some((shift, mask)) = phase(old, [1, 0], lanes) else { return builder.add(node) };
        let tap = Tap { input: LANE_NUMBERS, dx: 0, dy: 0 };
        let lane = builder.add(Node { op: Op::Tap(tap), ty: ScalarType::U8 });
        let [shift, mask] = [shift.into(), mask].map(|n| builder.number(ScalarType::U8, n));
        let column = builder.binary(Binary::Add, lane, shift);
        let phase = builder.binary(Binary::And, column, mask);
        builder.cast(phase, node.ty)
    })
}

/// For each value, whether it is alike in all columns.
pub(super) fn uniform_values(body: &Body) -> Vec<bool> {
    let mut known: Vec<bool> = Vec::new();
    for (_, Node { op, .. }) in body.nodes() {
        let varies = matches!(op, Op::Tap(_) | Op::Coordinate(Axis::X));
        known.push(!varies && op.operands().all(|operand| known[operand.index()]));
    }
    known
}

/// `copies` of the body for vectors side by side, so that a processor has independent work at hand.
pub fn side_by_side(body: &Body, copies: u32, lanes: u32) -> Body {
    copied(body, &Vec::from_iter((0..copies).map(|copy| [(copy * lanes) as i32, 0])))
}

/// A copy of the body for each of `shifts`, operation by operation. The results of each copy follow
/// those of the one before.
pub(super) fn copied(body: &Body, shifts: &[[i32; 2]]) -> Body {
    let mut builder = BodyBuilder::default();
    let mut moved = vec![Vec::<Value>::new(); shifts.len()];
    for (old, node) in body.nodes() {
        for (copy, &shift) in moved.iter_mut().zip(shifts) {
            let new = match node.op.map_operands(|operand| copy[operand.index()]) {
                Op::Tap(Tap { input: LANE_NUMBERS, .. }) => builder.add(node),
                op => builder.copy_shifted(body, old, op, shift),
            };
            copy.push(new);
        }
    }
    let results = moved.iter().flat_map(|copy| body.results().iter().map(|old| copy[old.index()]));
    builder.finish(results.collect())
}
