//! Decides when each image of a pass flows, so that as little as possible has to wait.

use std::ops::{Add, Sub};

use rustc_hash::FxHashMap;

use super::Plan;
use super::passes::Phase;
use crate::ir::{ImageId, Input, Stage};

/// A number of steps that depends on the frame's width: whole rows, and then vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub struct Lag {
    pub rows: i32,
    pub vectors: i32,
}

impl Lag {
    /// How far a window's last pixel is ahead of its centre.
    pub fn of(input: &Input, vector: u32) -> Self {
        let reach = input.footprint();
        Self { rows: reach.down as i32, vectors: reach.right.div_ceil(vector) as i32 }
    }

    /// The steps, when a row has `columns` vectors.
    pub fn steps(self, columns: u32) -> i64 {
        i64::from(self.rows) * i64::from(columns) + i64::from(self.vectors)
    }

    /// A lag that is no shorter than either, at any width.
    #[must_use]
    pub fn latest(self, other: Self) -> Self {
        Self { rows: self.rows.max(other.rows), vectors: self.vectors.max(other.vectors) }
    }

    /// A lag that is no longer than either, at any width.
    #[must_use]
    pub fn earliest(self, other: Self) -> Self {
        Self { rows: self.rows.min(other.rows), vectors: self.vectors.min(other.vectors) }
    }
}

impl Add for Lag {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { rows: self.rows + other.rows, vectors: self.vectors + other.vectors }
    }
}

impl Sub for Lag {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { rows: self.rows - other.rows, vectors: self.vectors - other.vectors }
    }
}

/// The lag of each image of a pass, from an arbitrary origin. A stage has the lag of its results.
pub(super) type Lags = FxHashMap<ImageId, Lag>;

pub(super) fn lags(plan: &Plan<'_>, phase: &Phase) -> Lags {
    let mut lags = as_soon_as_possible(plan, phase);
    wait_on_the_narrow_side(plan, phase, &mut lags);
    lags
}

/// Where a stage is the first to join two parts of the graph, one part is shifted as a whole to
/// meet the other. So only paths that reconverge ever wait.
fn as_soon_as_possible(plan: &Plan<'_>, phase: &Phase) -> Lags {
    let mut lags: Lags = phase.loads.iter().map(|&image| (image, Lag::default())).collect();
    let mut parts: Vec<_> = phase.loads.iter().map(|&image| vec![image]).collect();
    let mut part_of: FxHashMap<_, _> = phase.loads.iter().copied().zip(0..).collect();
    for stage in phase.stages.iter().map(|&stage| &plan.graph[stage]) {
        let mut ready: Vec<(usize, Lag)> = Vec::new();
        for input in &stage.inputs {
            let part = part_of[&input.image];
            let lag = lags[&input.image] + Lag::of(input, plan.options.vector);
            match ready.iter_mut().find(|(known, _)| *known == part) {
                Some((_, latest)) => *latest = latest.latest(lag),
                None => ready.push((part, lag)),
            }
        }
        ready.sort_by_key(|&(part, _)| parts[part].len());
        let (home, lag) = ready.pop().unwrap_or_else(|| {
            parts.push(Vec::new());
            (parts.len() - 1, Lag::default())
        });
        let mut joined: Vec<_> = stage.results.iter().map(|&result| (result, lag)).collect();
        for (part, own) in ready {
            joined.extend(parts[part].drain(..).map(|image| (image, lags[&image] + lag - own)));
        }
        for (image, lag) in joined {
            lags.insert(image, lag);
            part_of.insert(image, home);
            parts[home].push(image);
        }
    }
    lags
}

/// Delays a stage whose results all wait, if its inputs have fewer bits to hold in the meantime.
fn wait_on_the_narrow_side(plan: &Plan<'_>, phase: &Phase, lags: &mut Lags) {
    let bits = |image: ImageId| plan.carried(image).bits();
    let mut needed: Lags = Lags::default();
    for stage in phase.stages.iter().rev().map(|&stage| &plan.graph[stage]) {
        let waiting = || stage.results.iter().filter(|result| needed.contains_key(result));
        let before: u32 = stage.inputs.iter().map(|input| bits(input.image)).sum();
        if before < waiting().map(|&result| bits(result)).sum() {
            let latest = waiting().map(|result| needed[result]).reduce(Lag::earliest);
            lags.extend(stage.results.iter().filter_map(|&result| Some((result, latest?))));
        }
        note_needs(plan, stage, lags, &mut needed);
    }
}

/// Notes in `needed` the lag by which `stage` must have each of its inputs.
pub(super) fn note_needs(plan: &Plan<'_>, stage: &Stage, lags: &Lags, needed: &mut Lags) {
    for input in &stage.inputs {
        let lag = lags[&stage.results[0]] - Lag::of(input, plan.options.vector);
        needed.entry(input.image).and_modify(|known| *known = known.earliest(lag)).or_insert(lag);
    }
}
