//! Finds the sums of one term over a rectangle of pixels.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::Outline;
use crate::ir::{Binary, Body, Op, Value};

/// The pixels in a box for which sharing its sum pays, and the longest side that registers hold.
const FEWEST_PIXELS: usize = 9;
const LONGEST_SIDE: i32 = 21;

/// A sum over a box.
#[derive(Clone, Debug)]
pub(super) struct BoxSum {
    /// Its columns and rows.
    pub(super) size: [u32; 2],
    /// The parts of the term at its top left pixel.
    pub(super) corner: Vec<Value>,
    /// What else is added, and reads no pixel.
    pub(super) rest: Vec<Value>,
}

/// Terms that are the same but for their place.
struct Class {
    outline: Outline,
    /// Its constants, and its taps relative to the first.
    leaves: Vec<Op>,
    /// Each term, by the row and the column of its first tap.
    places: BTreeMap<[i32; 2], Value>,
}

/// Those in `body`, by their values. A sum of floats counts only if it may be regrouped.
pub(super) fn find(body: &Body, regroups_floats: bool) -> BTreeMap<Value, BoxSum> {
    let (uses, mut inner, mut found) = (body.use_counts(), BTreeSet::new(), BTreeMap::new());
    for root in (0..uses.len()).rev().map(Value::new) {
        let ty = body[root].ty;
        if inner.contains(&root) || ty.bits() > 32 || ty.is_float() && !regroups_floats {
            continue;
        }
        let (mut open, mut terms) = (vec![root], Vec::new());
        while let Some(value) = open.pop() {
            match body[value].op {
                Op::Binary(Binary::Add, a, b) if value == root || uses[value.index()] == 1 => {
                    inner.insert(value);
                    open.extend([b, a]);
                }
                _ => terms.push(value),
            }
        }
        if terms.len() >= FEWEST_PIXELS {
            found.extend(BoxSum::of(body, &terms).map(|sum| (root, sum)));
        }
    }
    found
}

impl BoxSum {
    fn of(body: &Body, terms: &[Value]) -> Option<Self> {
        let (mut classes, mut rest) = (Vec::<Class>::new(), Vec::new());
        for &term in terms {
            let outline = Outline::new(body, &[term], &|_| None)?;
            let ops = || outline.values.iter().map(|&value| body[value].op);
            let Some(Op::Tap(first)) = ops().find(|op| matches!(op, Op::Tap(_))) else {
                rest.push(term);
                continue;
            };
            let leaves = ops().filter(|op| op.is_leaf()).map(|mut op| {
                if let Op::Tap(tap) = &mut op {
                    (tap.dx, tap.dy) = (tap.dx - first.dx, tap.dy - first.dy);
                }
                op
            });
            let leaves: Vec<_> = leaves.collect();
            let is_own = |class: &Class| class.leaves == leaves && class.outline.is_like(&outline);
            let at = classes.iter().position(is_own).unwrap_or_else(|| {
                classes.push(Class { outline, leaves, places: BTreeMap::new() });
                classes.len() - 1
            });
            let is_twice = classes[at].places.insert([first.dy, first.dx], term).is_some();
            if is_twice || classes.len() * FEWEST_PIXELS > terms.len() {
                return None;
            }
        }
        let size = classes.first()?.size()?;
        let corner = classes.iter().map(|class| class.places.values().next().copied());
        let is_box = classes.iter().all(|class| class.size() == Some(size));
        is_box.then_some(Self { size, corner: corner.collect::<Option<_>>()?, rest })
    }
}

impl Class {
    /// The columns and rows that its places fill, if they are a rectangle.
    fn size(&self) -> Option<[u32; 2]> {
        let ([top, left], [bottom, right]) =
            (*self.places.keys().next()?, *self.places.keys().last()?);
        let size = [right - left + 1, bottom - top + 1];
        let is_full = self.places.keys().all(|[_, x]| (left..=right).contains(x))
            && self.places.len() == (size[0] * size[1]) as usize;
        let fits = self.places.len() >= FEWEST_PIXELS && size.iter().all(|&n| n <= LONGEST_SIDE);
        (is_full && fits).then(|| size.map(i32::unsigned_abs))
    }
}
