//! The Pareto front, and the order of merit of a sweep's points.

use stencl_codegen::fpga::plan::DEFAULT_BURST;

use super::goal::Goal;
use super::point::{Figure, Point, Status};

/// The model is only this close to the simulator, so a smaller gain is no reason for a larger design.
const NEAR_EQUAL: f64 = 1.02;
/// Times this close differ only by the latency of a frame's last burst.
const EQUAL: f64 = 1.002;

/// What is better when it is less. A figure that a point lacks counts as the worst.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Costs {
    footprint: f64,
    /// The one that was asked for. A lower clock is easier to reach.
    clock: Option<u32>,
    seconds: f64,
    error: f64,
}

impl Costs {
    fn of(point: &Point) -> Self {
        let cost = |figure| point.value(figure).unwrap_or(f64::MAX);
        Self {
            footprint: point.value(Figure::Footprint).unwrap_or(cost(Figure::Area)),
            clock: number(point, "clock"),
            seconds: cost(Figure::Seconds),
            error: cost(Figure::RmsError),
        }
    }

    fn gains_on(self, other: Self) -> bool {
        self.seconds * NEAR_EQUAL < other.seconds || self.error * NEAR_EQUAL < other.error
    }
}

fn number(point: &Point, key: &str) -> Option<u32> {
    point.settings.get(key)?.parse().ok()
}

/// The sound points that have a time: the smallest first, and of equals the fastest. An unusual
/// `burst` has to earn its place, since a real memory takes short ones worse than the model does.
fn by_size<'a>(points: impl Iterator<Item = &'a Point>) -> Vec<(Costs, &'a Point)> {
    let sound = points.filter(|p| p.status == Status::Ok && p.value(Figure::Seconds).is_some());
    let mut sorted: Vec<_> = sound.map(|point| (Costs::of(point), point)).collect();
    sorted.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("figures are finite"));
    let is_as_large = |a: Costs, b: Costs| (a.footprint, a.clock) == (b.footprint, b.clock);
    for equals in sorted.chunk_by_mut(|a, b| is_as_large(a.0, b.0)) {
        let first = equals[0].0;
        let ties = |(own, _): &&(Costs, &Point)| {
            own.seconds <= first.seconds * EQUAL && own.error == first.error
        };
        let count = equals.iter().take_while(ties).count();
        let oddness = |point| {
            number(point, "burst").map(|own| (own < DEFAULT_BURST, own.abs_diff(DEFAULT_BURST)))
        };
        equals[..count].sort_by_key(|&(_, point)| oddness(point));
    }
    sorted
}

fn fastest_first(mut points: Vec<(Costs, &Point)>) -> Vec<&Point> {
    points.sort_by(|a, b| a.0.seconds.total_cmp(&b.0.seconds));
    points.into_iter().map(|(_, point)| point).collect()
}

/// The points that are clearly faster or more exact than each smaller one on the front, the fastest
/// first. To meet the `goal` is a gain, however narrowly the smaller one misses it.
pub(super) fn of<'a>(points: impl Iterator<Item = &'a Point>, goal: &Goal) -> Vec<&'a Point> {
    let mut front: Vec<(Costs, &Point)> = Vec::new();
    for (costs, point) in by_size(points) {
        let gains_on = |&(its, smaller): &(Costs, &Point)| {
            costs.gains_on(its) || (goal.is_met_by(point) && !goal.is_met_by(smaller))
        };
        if front.iter().all(gains_on) {
            front.push((costs, point));
        }
    }
    fastest_first(front)
}

/// The points that meet the `goal`, the best first: the smallest, or without a goal the fastest.
/// Those of the front come before the others.
pub(super) fn ranked<'a>(points: &[&'a Point], goal: &Goal) -> Vec<&'a Point> {
    let meeting = || points.iter().copied().filter(|point| goal.is_met_by(point));
    let (front, sorted) = (of(meeting(), goal), by_size(meeting()));
    let mut ranked = match goal.is_set() {
        true => sorted.into_iter().map(|(_, point)| point).collect(),
        false => fastest_first(sorted),
    };
    ranked.sort_by_cached_key(|point| front.iter().all(|leader| leader.id != point.id));
    ranked
}
