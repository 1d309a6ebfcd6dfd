//! The cycles of one frame.
//!
//! The [fluid](super::fluid) model has them in closed form. Where movers share a bank or stop
//! after each row, the order of their bursts matters too, and [queueing](super::queueing) corrects it.

use std::collections::BTreeMap;

use stencl_manifest::Size;

use super::fluid::{Flow, Limit};
use super::queueing;
use super::timeline::{self, Run};
use super::traffic::{self, Seam, Traffic};
use crate::sim::BankTiming;
use crate::stream::{Pass, Plan};

/// A sample of fewer rows than this for each compute unit says nothing.
const LEAST_ROWS: u32 = 2;

/// The card that a plan is timed on, and how closely.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub memory: BankTiming,
    /// The cycles between two steps of a kernel that nothing stalls.
    pub interval: f64,
    /// About how many bursts of a pass to queue one by one. This sets the cost of an estimate.
    pub sample: f64,
}

#[derive(Default)]
pub(super) struct Timing {
    pub cycles: f64,
    /// All that goes to and from the banks.
    pub bytes: f64,
    /// The cycles for which each limit set the pace.
    paced: BTreeMap<Limit, f64>,
}

/// The cycles if memory never stalled.
pub(super) fn own_cycles(plan: &Plan<'_>, size: Size) -> f64 {
    let steps = |runs: Vec<Run>| runs.iter().map(|run| run.steps).sum::<i64>();
    let of_pass = |pass| {
        let longest = timeline::units(plan, pass, size).into_iter().map(steps).max();
        longest.unwrap_or(0) as f64 * timeline::pace(pass)
    };
    plan.passes.iter().map(of_pass).sum()
}

impl Timing {
    pub(super) fn new(plan: &Plan<'_>, size: Size, setting: Setting) -> Self {
        let Setting { memory, interval, sample } = setting;
        let mut timing = Self::default();
        for pass in &plan.passes {
            let (units, pace) =
                (timeline::units(plan, pass, size), timeline::pace(pass).max(interval));
            let flow = Flow::new(&units, memory, pace);
            let spans = || units.iter().flatten().flat_map(|run| &run.spans);
            let total = |each: fn(&Traffic) -> f64| {
                spans().map(|span| f64::from(span.rows) * each(&span.traffic)).sum::<f64>()
            };
            timing.bytes += total(|row| f64::from(row.words) * row.word_bytes);
            let has_strips = spans().any(|span| span.traffic.between_rows == Seam::Waits);
            timing.cycles += match total(Traffic::bursts) {
                _ if !shares_a_bank(plan, pass) && !has_strips => flow.cycles,
                bursts if bursts <= sample => queueing::cycles(&units, memory, pace),
                bursts => flow.cycles + correction(plan, pass, size, sample / bursts, memory, pace),
            };
            flow.paced
                .into_iter()
                .for_each(|(limit, cycles)| *timing.paced.entry(limit).or_default() += cycles);
        }
        timing
    }

    /// What set the pace for longest.
    pub(super) fn limit(&self) -> Limit {
        let longest = self.paced.iter().max_by(|a, b| a.1.total_cmp(b.1));
        longest.map_or(Limit::Steps, |(&limit, _)| limit)
    }
}

fn shares_a_bank(plan: &Plan<'_>, pass: &Pass) -> bool {
    let movers = pass.readers.iter().chain(&pass.writers);
    let banks: Vec<_> = movers.map(|mover| traffic::bank(plan, mover)).collect();
    pass.tiling.bands > 1 || (1..banks.len()).any(|at| banks[..at].contains(&banks[at]))
}

/// What queueing adds to the fluid model, from two frames with a `share` of the rows between them.
fn correction(
    plan: &Plan<'_>,
    pass: &Pass,
    size: Size,
    share: f64,
    memory: BankTiming,
    pace: f64,
) -> f64 {
    let bands = pass.tiling.bands;
    let rows = (f64::from(size.height / bands) * share / 3.0) as u32;
    if rows < LEAST_ROWS {
        return 0.0;
    }
    let added = |rows: u32| {
        let units = timeline::units(plan, pass, Size { height: rows * bands, ..size });
        queueing::cycles(&units, memory, pace) - Flow::new(&units, memory, pace).cycles
    };
    let (short, tall) = (added(rows), added(2 * rows));
    short + (tall - short) * (f64::from(size.height) / f64::from(rows * bands) - 1.0)
}
