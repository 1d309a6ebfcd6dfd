//! Rolls what is done with each sum of a search into loops.

use super::flat::{Flat, SUM};
use super::outline::Outline;
use crate::ir::{Body, BodyBuilder, Node, Op, Scalar, ScalarType, Value, position_or_push};

/// The inputs of an outline that stand for what the trial before has left, from this one down.
const CARRIED: usize = SUM - 1;
/// Each costs a register for every pixel of a work-item.
const MAX_CARRIED: usize = 12;

/// One body for several consecutive trials.
#[derive(Clone, Debug)]
pub struct Trials {
    /// Their numbers.
    pub range: std::ops::Range<usize>,
    /// What it yields is carried to the next trial, or is the result of the last.
    pub body: Body,
    /// What each input of the body stands for.
    pub reads: Vec<Read>,
}

/// Something that a trial reads. A list has an entry for each trial.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    /// Its own sum.
    Sum,
    /// The result at this position of the trial before.
    Carried(usize),
    /// The pixel of the source at this position, so many columns and rows away.
    Pixel(usize, Vec<[i32; 2]>),
    /// A constant that changes.
    Constant(Vec<Scalar>),
}

/// For each sum, the outline of all that can be done once it is known, on the way to `results`.
pub(super) fn phases(flat: &Flat, results: &[Value]) -> Option<Vec<Outline>> {
    let (body, last) = (flat.body(), flat.sums.len() - 1);
    // What needs no sum has no phase: each that reads it computes it.
    let mut phases: Vec<Option<usize>> = Vec::new();
    for (_, Node { op, .. }) in body.nodes() {
        phases.push(match op {
            Op::Tap(tap) if tap.input == SUM => Some(tap.dx as usize),
            _ => op.operands().filter_map(|operand| phases[operand.index()]).max(),
        });
    }
    let mut last_reader = vec![None; phases.len()];
    results.iter().for_each(|result| last_reader[result.index()] = Some(last));
    for at in (0..phases.len()).rev() {
        let reader = last_reader[at].and(phases[at]);
        for operand in body[Value::new(at)].op.operands().map(Value::index) {
            last_reader[operand] = last_reader[operand].max(reader);
        }
    }
    let mut carried = vec![Vec::new(); last];
    for (at, lives) in phases.iter().zip(last_reader).enumerate() {
        let (&Some(first), Some(end)) = lives else { continue };
        for values in &mut carried[first..end] {
            values.push(Value::new(at));
            if values.len() > MAX_CARRIED {
                return None;
            }
        }
    }
    let outline = |phase: usize| {
        let received = phase.checked_sub(1).map_or(&[][..], |before| &carried[before]);
        let cut = |value| received.iter().position(|&known| known == value).map(|at| CARRIED - at);
        Outline::new(body, carried.get(phase).map_or(results, Vec::as_slice), &cut)
    };
    (0..=last).map(outline).collect()
}

impl Trials {
    /// The body of trials from `start` on, whose outlines in `old` are alike.
    pub(super) fn new(old: &Body, start: usize, outlines: &[Outline]) -> Self {
        let (mut builder, mut reads, mut moved) = (BodyBuilder::default(), Vec::new(), Vec::new());
        let Outline { nodes, results, values } = &outlines[0];
        for (at, (&Node { op, ty }, &value)) in nodes.iter().zip(values).enumerate() {
            let each = || outlines.iter().map(|outline| outline.values[at]);
            let offset = |value: Value| match old[value].op {
                Op::Tap(tap) => [tap.dx, tap.dy],
                _ => unreachable!("the outlines are alike"),
            };
            let read = match op {
                Op::Tap(tap) if tap.input == SUM => Read::Sum,
                Op::Tap(tap) if CARRIED - tap.input < MAX_CARRIED => {
                    Read::Carried(CARRIED - tap.input)
                }
                Op::Tap(tap) => Read::Pixel(tap.input, each().map(offset).collect()),
                Op::Const(_) if each().any(|other| other != value) => {
                    Read::Constant(each().filter_map(|value| old.constant(value)).collect())
                }
                _ => {
                    let op = if op.is_leaf() { old[value].op } else { op };
                    let op = op.map_operands(|operand| moved[operand.index()]);
                    moved.push(builder.copy(old, value, op));
                    continue;
                }
            };
            moved.push(builder.input(position_or_push(&mut reads, read), ty));
        }
        let body = builder.finish(results.iter().map(|result| moved[result.index()]).collect());
        Self { range: start..start + outlines.len(), body, reads }
    }

    /// The types of what it yields.
    pub fn types(&self) -> impl Iterator<Item = ScalarType> {
        self.body.results().iter().map(|&result| self.body[result].ty)
    }
}
