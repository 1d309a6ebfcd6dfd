//! Narrows integers, so that a register holds more lanes, and says what a body costs at each number of them.

use super::vectors::uniform_values;
use crate::ir::{
    Binary, Body, BodyBuilder, Compare, Node, Op, Range, Ranges, ScalarType, Tap, Unary, Value,
};
use crate::opencl::MAX_LANES;

/// Those of AVX-512.
const REGISTER_BITS: u32 = 512;
/// It takes so many to pay for narrowing their threshold.
const FEWEST_COMPARISONS: usize = 3;

/// The same with wide integers computed in 16 or 8 bits for as long as they fit. A value that had to be
/// wide is never narrowed again. `pixel` knows the ranges of taps.
pub fn narrowed(body: &Body, pixel: impl Fn(Tap) -> Option<Range>) -> Body {
    // Lanes beyond the frame hold any bits, and an index has to stay in its table for those too.
    let is_indexed = |(_, node): (Value, Node)| matches!(node.op, Op::Entry(_, index) if body.constant(index).is_none());
    let trusts_ranges = !body.nodes().any(is_indexed);
    let pixel = |tap| pixel(tap).filter(|_| trusts_ranges);
    let types = [[ScalarType::I16, ScalarType::U16], [ScalarType::I8, ScalarType::U8]];
    types.into_iter().fold(with_narrow_thresholds(&decided(body)), |body, types| {
        narrowed_to(&body, types, pixel)
    })
}

/// The same without the comparisons that ranges decide. A search for the least value often starts from the
/// greatest of its type, which would keep it wide.
fn decided(body: &Body) -> Body {
    let mut ranges = Ranges::default();
    body.rewritten(|builder, _, node| {
        ranges.extend(builder.body(), |_| None);
        let is_below = |a, b| ranges.get(a).zip(ranges.get(b)).is_some_and(|(a, b)| a.max < b.min);
        match node.op {
            Op::Compare(op, a, b) if is_below(a, b) || is_below(b, a) => {
                let op = if is_below(a, b) { op } else { op.swapped() };
                builder.constant(matches!(op, Compare::Lt | Compare::Le | Compare::Ne))
            }
            Op::Binary(op @ (Binary::Min | Binary::Max), a, b)
                if is_below(a, b) || is_below(b, a) =>
            {
                if is_below(a, b) == (op == Binary::Min) {
                    a
                } else {
                    b
                }
            }
            _ => builder.add(node),
        }
    })
}

/// The same with a threshold cut to the type of the pixels that are compared with it, if there are several
/// and that changes no outcome. No byte is above 255, or above 275.
fn with_narrow_thresholds(body: &Body) -> Body {
    let (ranges, uses) = (Ranges::of(body), body.use_counts());
    body.rewritten(|builder, old, node| {
        let (Op::Compare(op, a, b), Op::Compare(_, new_a, new_b)) = (body[old].op, node.op) else {
            return builder.add(node);
        };
        let cut = |(op, wide, threshold, old): (Compare, Value, Value, Value)| {
            let Op::Cast(pixel) = builder.body()[wide].op else { return None };
            let (ty, range) = (builder.ty(pixel), ranges.get(old)?);
            let whole = Range::of(ty).filter(|&own| {
                ty.is_integer() && Range::of(body[old].ty).is_some_and(|it| it.contains(own))
            })?;
            let (limit, end) = match op {
                _ if uses[old.index()] < FEWEST_COMPARISONS || whole.contains(range) => {
                    return None;
                }
                Compare::Gt | Compare::Le if range.min >= whole.min => (Binary::Min, whole.max),
                Compare::Lt | Compare::Ge if range.max <= whole.max => (Binary::Max, whole.min),
                _ => return None,
            };
            let end = builder.number(body[old].ty, end);
            let limited = builder.binary(limit, threshold, end);
            let narrow = builder.cast(limited, ty);
            Some(builder.compare(op, pixel, narrow))
        };
        let ways = [(op, new_a, new_b, b), (op.swapped(), new_b, new_a, a)];
        ways.into_iter().find_map(cut).unwrap_or_else(|| builder.add(node))
    })
}

fn narrowed_to(
    body: &Body,
    [signed, unsigned]: [ScalarType; 2],
    pixel: impl Fn(Tap) -> Option<Range>,
) -> Body {
    let (ranges, bits) = (Ranges::given(body, pixel), signed.bits());
    // Whether each value is alike in all columns, and whether it costs nothing to have in so few bits.
    let (is_uniform, mut is_narrow) = (uniform_values(body), Vec::new());
    body.rewritten(|builder, old, node| {
        let op = body[old].op;
        let uniform = is_uniform[old.index()];
        let numbers = || op.operands().filter(|&operand| body[operand].ty != ScalarType::Bool);
        let is_ready = numbers().all(|operand| is_narrow[operand.index()]);
        let is_wide = numbers().any(|operand| body[operand].ty.bits() > bits);
        let is_unsigned = node.op.operands().any(|operand| match builder.body()[operand].op {
            Op::Cast(origin) => builder.ty(origin) == unsigned,
            _ => false,
        });
        let order = if is_unsigned { [unsigned, signed] } else { [signed, unsigned] };
        let ty = narrow_type(body, &ranges, old, order).filter(|_| is_ready && is_wide && !uniform);
        let stays_narrow = ty.is_some() || (is_ready && matches!(op, Op::Cast(_)));
        is_narrow.push(uniform || stays_narrow || node.ty.bits() <= bits);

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

/// The first of two `types` of one width in which an operation has the same operands and result.
fn narrow_type(
    body: &Body,
    ranges: &Ranges,
    value: Value,
    types: [ScalarType; 2],
) -> Option<ScalarType> {
    use Binary::*;
    let op = body[value].op;
    let is_exact = match op {
        // x86 has none of these for bytes.
        Op::Binary(Shl | Shr | Mul | Div | Rem, ..) if types[0].bits() == 8 => false,
        Op::Binary(Shl | Shr, _, count) => Range { min: 0, max: 15 }.contains(ranges.get(count)?),
        Op::Binary(Div | Rem, _, divisor) => ranges.get(divisor)?.min > 0,
        Op::Binary(..) | Op::Unary(Unary::Neg | Unary::Abs, _) | Op::Compare(..) => true,
        Op::Select(..) => true,
        _ => false,
    };
    let mut all = op.operands().chain([value]).map(|value| ranges.get(value));
    let range = all.try_fold(Range::point(0), |all, next| Some(all.union(next?)))?;
    let holds = |ty: &ScalarType| Range::of(*ty).is_some_and(|whole| whole.contains(range));
    types.into_iter().find(holds).filter(|_| is_exact)
}

/// The registers that so many `lanes` of a value take.
pub(super) fn registers(body: &Body, value: Value, lanes: u32) -> u32 {
    (body[value].ty.bits() * lanes).div_ceil(REGISTER_BITS)
}

/// How many times an instruction is needed for the operation that gives so many `lanes` of a value.
pub(super) fn repeats(body: &Body, value: Value, lanes: u32) -> u32 {
    match body[value].op {
        Op::Lookup(..) | Op::Entry(..) => lanes.div_ceil(MAX_LANES),
        op => op.operands().chain([value]).map(|it| registers(body, it, lanes)).max().unwrap_or(1),
    }
}
