//! Computes once for each pixel what is one function of shifted windows, such as the four boxes of
//! Kuwahara's filter. That keeps every bit.
//!
//! No border rule gives what such a function is beyond the frame. So the outer part reads the new images only
//! to its left and above it, and computes as it was written in the first columns and rows, where those end.
//! A CPU has a loop of its own for the rest of the frame.

use rustc_hash::FxHashMap;

use super::classes::{Instance, Offset};
use super::part::Part;
use super::split::{Analysis, Term};
use crate::ir::{
    Axis, Binary, Body, BodyBuilder, Border, Borders, Compare, Node, Op, ScalarType, Value,
};

/// The back end looks for no wider edge.
const MOST_OFFSET: i32 = 16;

/// The inner part, and an outer one that is right only after [`guarded`].
pub(super) fn split(analysis: &Analysis<'_>, id: usize) -> Option<[Part; 2]> {
    let classes = &analysis.classes;
    // For each class, the least and the greatest place of its instances.
    let mut corners = FxHashMap::<usize, [Offset; 2]>::default();
    for Instance { class, at } in classes.instances() {
        let [first, last] = corners.entry(class).or_insert([at; 2]);
        *first = [0, 1].map(|axis| first[axis].min(at[axis]));
        *last = [0, 1].map(|axis| last[axis].max(at[axis]));
    }
    analysis.split((id, "windows"), |value, inner| {
        let Instance { class, at } = classes.of(value)?;
        let ([first, last], own) = (corners[&class], classes[class]);
        let has_window = own.border.is_some() && !(own.shifts_along(0) && own.shifts_along(1));
        let is_near = (0..2).all(|axis| last[axis] - first[axis] <= MOST_OFFSET);
        (has_window && is_near && first != last).then(|| {
            let computed = inner.compute(Instance { class, at: last });
            let shared = inner.share(computed, Borders([Border::Clamp; 3]));
            let offset = [0, 1].map(|axis| at[axis] - last[axis]);
            Term::Shared(shared, offset).alone(analysis.part.body[value])
        })
    })
}

/// The body of an `outer` part, with that of the `whole` wherever it would read beyond a new image.
pub(super) fn guarded(outer: &Body, whole: &Part) -> Body {
    let (mut builder, shared) = BodyBuilder::resuming(outer);
    let mut moved: Vec<Value> = Vec::new();
    for (old, node) in whole.body.nodes() {
        let op = node.op.map_operands(|operand| moved[operand.index()]);
        moved.push(builder.copy(&whole.body, old, op));
    }
    let new = || outer.taps().filter(|tap| tap.input >= whole.windows.len());
    let farthest = [new().map(|tap| -tap.dx).max(), new().map(|tap| -tap.dy).max()];
    let mut is_inside = builder.constant(true);
    for (axis, distance) in [Axis::X, Axis::Y].into_iter().zip(farthest) {
        let Some(distance @ 1..) = distance else { continue };
        let place = builder.add(Node { op: Op::Coordinate(axis), ty: ScalarType::I32 });
        let distance = builder.constant(distance);
        let is_beyond = builder.compare(Compare::Ge, place, distance);
        is_inside = builder.binary(Binary::And, is_inside, is_beyond);
    }
    let choose =
        |(shared, own): (Value, &Value)| builder.select(is_inside, shared, moved[own.index()]);
    let results = shared.into_iter().zip(whole.body.results()).map(choose).collect();
    builder.finish(results)
}
