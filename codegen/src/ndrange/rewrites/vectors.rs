//! Rewrites a body for explicit vectors whose first column is a multiple of their lanes.

use super::interior::linear_values;
use crate::ir::{
    Axis, Binary, Body, BodyBuilder, Graph, Node, Op, Range, Ranges, ScalarType, Stage, Tap, Unary,
    Value,
};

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

/// The same with wide integers computed in 16 bits for as long as they fit, which doubles the lanes
/// in a register. A value that had to be wide is never narrowed again. `pixel` knows the ranges of taps.
pub fn narrowed(body: &Body, pixel: impl Fn(Tap) -> Option<Range>) -> Body {
    let ranges = Ranges::given(body, pixel);
    // Whether each value is alike in all columns, and whether it costs nothing to have in 16 bits.
    let (is_uniform, mut is_narrow) = (uniform_values(body), Vec::new());
    body.rewritten(|builder, old, node| {
        let op = body[old].op;
        let uniform = is_uniform[old.index()];
        let numbers = || op.operands().filter(|&operand| body[operand].ty != ScalarType::Bool);
        let is_ready = numbers().all(|operand| is_narrow[operand.index()]);
        let is_wide = numbers().any(|operand| body[operand].ty.bits() > 16);
        let is_unsigned = node.op.operands().any(|operand| match builder.body()[operand].op {
            Op::Cast(origin) => builder.ty(origin) == ScalarType::U16,
            _ => false,
        });
        let ty = narrow_type(body, &ranges, old, is_unsigned)
            .filter(|_| is_ready && is_wide && !uniform);
        let stays_narrow = ty.is_some() || (is_ready && matches!(op, Op::Cast(_)));
        is_narrow.push(uniform || stays_narrow || node.ty.bits() <= 16);

        let Some(ty) = ty else { return builder.add(node) };
        let narrow = |builder: &mut BodyBuilder, value| match builder.ty(value) {
            ScalarType::Bool => value,
            _ => builder.cast(value, ty),
        };
        let op = node.op.map_operands(|operand| narrow(builder, operand));
        let value = builder.add(Node { op, ty: if node.ty.is_integer() { ty } else { node.ty } });
        body.label(old).into_iter().for_each(|label| builder.label(value, label));
        builder.cast(value, node.ty)
    })
}

/// The lanes, from 16 to 64, at which the widest of what differs from column to column fills 64 bytes.
/// None if the body needs one of OpenCL's functions other than `min` and `max`, which end at 16 lanes.
pub fn widest_lanes(body: &Body) -> Option<u32> {
    let (is_uniform, bits) = (uniform_values(body), |value: Value| body[value].ty.bits());
    let widest = |(value, Node { op, ty }): (Value, Node)| match op {
        _ if ty.is_float() || ty.bits() > 32 => None,
        Op::Lookup(..) | Op::Unary(Unary::CountOnes | Unary::LeadingZeros, _) => None,
        Op::Entry(_, index) => body.constant(index).map(|_| 0),
        // A cast that only leads to a narrower type is never made.
        _ if is_uniform[value.index()] || matches!(op, Op::Cast(_)) => Some(0),
        _ => op.operands().chain([value]).map(bits).max(),
    };
    let results = body.results().iter().map(|&result| Some(bits(result)));
    let most =
        body.nodes().map(widest).chain(results).try_fold(8, |most, it| Some(it?.max(most)))?;
    Some(512 / most)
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

/// A 16-bit type in which an operation has the same operands and result. It stays unsigned if an
/// operand `is_unsigned`.
fn narrow_type(
    body: &Body,
    ranges: &Ranges,
    value: Value,
    is_unsigned: bool,
) -> Option<ScalarType> {
    use Binary::*;
    let op = body[value].op;
    let is_exact = match op {
        Op::Binary(Shl | Shr, _, count) => Range { min: 0, max: 15 }.contains(ranges.get(count)?),
        Op::Binary(Div | Rem, _, divisor) => ranges.get(divisor)?.min > 0,
        Op::Binary(..) | Op::Unary(Unary::Neg | Unary::Abs, _) | Op::Compare(..) => true,
        Op::Select(..) => true,
        _ => false,
    };
    let mut all = op.operands().chain([value]).map(|value| ranges.get(value));
    let range = all.try_fold(Range::point(0), |all, next| Some(all.union(next?)))?;
    let holds = |ty: &ScalarType| Range::of(*ty).is_some_and(|whole| whole.contains(range));
    let order = if is_unsigned {
        [ScalarType::U16, ScalarType::I16]
    } else {
        [ScalarType::I16, ScalarType::U16]
    };
    order.into_iter().find(holds).filter(|_| is_exact)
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
