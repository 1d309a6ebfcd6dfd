//! Lets the lanes of a vector share what their windows have in common.
//!
//! The terms that all lanes of a fold have are joined once. Each half of the lanes then adds what it has
//! in common, and so on down to single lanes. The taps have their borders already, so any rule holds.

use std::collections::{BTreeMap, BTreeSet};

use super::fold::{Fold, Folds};
use crate::ir::{Body, BodyBuilder, Ranges, Value};

/// The terms of one lane, each with the bits of its weight.
type Terms = BTreeSet<(Value, u64)>;

/// The body of [`Sharing::Lanes`](crate::ir::Sharing::Lanes).
pub(super) fn side_by_side(body: &Body, folds: &Folds, lanes: u32) -> Body {
    shifted(body, folds, &Vec::from_iter((0..lanes as i32).map(|lane| [lane, 0])))
}

/// The results of `body` for the pixel at each of `shifts` in turn, which are a lane each.
pub fn sharing_folds(body: &Body, regroups_floats: bool, shifts: &[[i32; 2]]) -> Body {
    shifted(body, &Folds::new(body, &Ranges::of(body), regroups_floats), shifts)
}

fn shifted(body: &Body, folds: &Folds, shifts: &[[i32; 2]]) -> Body {
    let (mut builder, mut copies) = (BodyBuilder::default(), Vec::<Vec<Value>>::new());
    let lanes = 0..shifts.len();
    for (value, node) in body.nodes() {
        let terms = |fold: &Fold<Value>, lane: usize| {
            // Two terms are never one value in the same lane, unless the builder has found them equal.
            let mut weights = BTreeMap::<Value, f64>::new();
            for &(term, weight) in &fold.terms {
                *weights.entry(copies[term.index()][lane]).or_default() += weight;
            }
            (weights.len() == fold.terms.len()).then(|| {
                weights.into_iter().map(|(term, weight)| (term, weight.to_bits())).collect()
            })
        };
        let shared = folds.at(value).and_then(|fold| {
            let each: Vec<Terms> =
                lanes.clone().map(|lane| terms(fold, lane)).collect::<Option<_>>()?;
            let overlap =
                each.windows(2).any(|pair| pair[0].intersection(&pair[1]).nth(1).is_some());
            overlap.then(|| halved(&mut builder, fold, each, None))
        });
        let mut copy = |lane: usize| {
            let op = node.op.map_operands(|operand| copies[operand.index()][lane]);
            builder.copy_shifted(body, value, op, shifts[lane])
        };
        let each = shared.unwrap_or_else(|| lanes.clone().map(&mut copy).collect());
        copies.push(each);
    }
    let results = lanes.flat_map(|lane| body.results().iter().map(move |result| (result, lane)));
    builder.finish(results.map(|(result, lane)| copies[result.index()][lane]).collect())
}

/// The fold of each of these `lanes`, all of which have `core` too.
fn halved(
    builder: &mut BodyBuilder,
    fold: &Fold<Value>,
    mut lanes: Vec<Terms>,
    core: Option<Value>,
) -> Vec<Value> {
    let mut common = lanes[0].clone();
    common.retain(|term| lanes.iter().all(|lane| lane.contains(term)));
    lanes.iter_mut().for_each(|lane| lane.retain(|term| !common.contains(term)));
    let weighted = common.iter().map(|&(term, weight)| (term, f64::from_bits(weight)));
    let terms: Vec<_> = weighted.chain(core.map(|core| (core, 1.0))).collect();
    let core = (!terms.is_empty()).then(|| fold.of(terms).build(builder));
    if lanes.len() == 1 {
        return Vec::from_iter(core);
    }
    let later = lanes.split_off(lanes.len() / 2);
    [lanes, later].into_iter().flat_map(|half| halved(builder, fold, half, core)).collect()
}
