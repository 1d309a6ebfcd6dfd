//! Computes once what neighbouring pixels would each compute for themselves.
//!
//! A stage is split in two: an inner part makes new images, and the outer part reads those through
//! windows. Each way to split is one file here. They are tried in turn, on the parts too, and the
//! target's cost chooses.
//!
//! A new image ends where the frame does, and beyond that it has only a border rule. So a split is
//! right only where that rule gives what the inner part would have computed there. That holds for
//! any rule along an axis on which the inner part has no window; `cascade` knows the other cases.
//! `overlap` does without the rule.

mod cascade;
mod classes;
mod cost;
mod factoring;
mod fold;
mod hoist;
mod idioms;
mod lanes;
mod overlap;
mod part;
mod ranks;
mod running;
mod separate;
mod split;

use std::cell::Cell;

use rustc_hash::FxHashMap;
use stencl_manifest::Target;

use self::cost::Costs;
pub use self::lanes::sharing_folds;
use self::part::{Part, Source, Window};
use self::split::Analysis;
use super::Goal;
use crate::Error;
use crate::ir::{Call, Graph, ImageId, Input, MAX_STAGES, Range, Rebuild, Stage, Unrolling};
use crate::keys::{Math, Reuse};

/// A stage that reads fewer pixels has nothing to share.
const FEWEST_TAPS: usize = 3;
/// The share of a frame that the vectors at its edges cover, and the cost of a loop that has to tell them apart.
const SHARE_OF_EDGES: f64 = 1.0 / 40.0;
const WITH_EDGES: f64 = 1.15;

/// The parts of a stage, with the one that gives its results last.
struct Plan {
    parts: Vec<Part>,
    cost: f64,
}

/// What holds for all stages of a graph.
#[derive(Clone, Copy)]
struct Whole<'a> {
    goal: Goal<'a>,
    lanes: u32,
    is_busy: bool,
}

/// Finds the cheapest plan for one stage.
struct Search<'a> {
    costs: Costs<'a>,
    /// The inner parts that have been made.
    count: Cell<usize>,
}

pub(super) fn run(graph: Graph, goal: &Goal<'_>) -> Result<Graph, Error> {
    let graph = split_stages(graph, goal)?;
    if goal.chip.is_none() {
        return Ok(graph);
    }
    let (ranges, whole) = (graph.ranges(), Whole::of(&graph, goal));
    Ok(graph.with_stages(|graph, stage| {
        let (search, part) = Search::new(graph, stage, &ranges, whole)?;
        Some((stage.body.clone(), search.costs.shared(&part).1))
    }))
}

fn split_stages(graph: Graph, goal: &Goal<'_>) -> Result<Graph, Error> {
    let (ranges, whole) = (graph.ranges(), Whole::of(&graph, goal));
    let mut room = MAX_STAGES.saturating_sub(graph.stages().len());
    let searches = goal.schedule.searches(&graph, goal.target);
    let is_free = |(id, _): &(_, &Stage)| searches.iter().all(|it| !it.stages.contains(id));
    let plan = |(_, stage): (_, &Stage)| {
        let (search, written) = Search::new(&graph, stage, &ranges, whole)?;
        let parts = search.best(written)?;
        room = room.checked_sub(parts.len() - 1)?;
        Some((stage.name.clone(), parts))
    };
    let mut plans: FxHashMap<_, _> = graph.stages().filter(is_free).filter_map(plan).collect();
    if plans.is_empty() {
        return Ok(graph);
    }
    graph.rebuilt(
        |_| Unrolling::None,
        |copy, stage, _, call| {
            plans.remove(&stage.name).into_iter().for_each(|parts| add(copy, parts, call))
        },
    )
}

impl<'a> Whole<'a> {
    fn of(graph: &Graph, goal: &Goal<'a>) -> Self {
        let lanes = goal.chip.map_or(1, |chip| chip.vector(graph, goal.schedule, goal.target));
        Self { goal: *goal, lanes, is_busy: cost::is_busy(graph) }
    }
}

/// Adds the inner `parts` as stages, and makes `call` the last.
fn add(copy: &mut Rebuild<'_>, mut parts: Vec<Part>, call: &mut Call) {
    let (mut made, mut roles) = (FxHashMap::<usize, Vec<ImageId>>::default(), Vec::new());
    let windows = |copy: &Rebuild<'_>, made: &FxHashMap<_, Vec<_>>, part: &Part| {
        let image = |source| match source {
            Source::Image(image) => copy.image(image),
            Source::Part { id, result } => made[&id][result],
        };
        part.windows
            .iter()
            .map(|window| (image(window.source), window.border, window.layer))
            .collect()
    };
    let last = parts.pop().expect("a plan has a part");
    for part in parts {
        roles.push(part.role);
        let name = match roles.iter().filter(|&&role| role == part.role).count() {
            1 => format!("{}_{}", call.name, part.role),
            count => format!("{}_{}{count}", call.name, part.role),
        };
        let windows = windows(copy, &made, &part);
        let inner = Call { name, windows, body: part.body, is_inner: true, ..call.clone() };
        made.insert(
            part.id,
            copy.stage(inner).expect("there is room, and its sources are the call's"),
        );
    }
    (call.windows, call.body) = (windows(copy, &made, &last), last.body);
}

impl<'a> Search<'a> {
    /// The search for `stage`, and that as it was written, unless it is to stay so. `ranges` has those of the images.
    fn new(
        graph: &Graph,
        stage: &Stage,
        ranges: &[Option<Range>],
        Whole { goal, lanes, is_busy }: Whole<'a>,
    ) -> Option<(Self, Part)> {
        let reuse = goal.schedule.for_stage(stage).reuse.unwrap_or(Reuse::Auto);
        let is_wanted = reuse != Reuse::Off && goal.schedule.loop_unroll(graph, stage).is_none();
        if !is_wanted
            || !stage.is_map()
            || stage.is_on_table()
            || stage.body.taps().count() < FEWEST_TAPS
        {
            return None;
        }
        let window = |input: &Input| Window {
            source: Source::Image(input.image),
            ty: graph[input.image].ty,
            border: input.border,
            layer: input.layer,
            range: ranges[input.image.index()],
        };
        let regroups_floats = goal.schedule.math(stage) == Math::Fast;
        let costs = Costs {
            target: goal.target,
            chip: goal.chip,
            lanes,
            regroups_floats,
            spends_memory: reuse == Reuse::Most,
            is_busy,
            is_flat: !stage.extent.is_volume(),
        };
        let written = Part::whole(stage.inputs.iter().map(window).collect(), stage.body.clone());
        Some((Self { costs, count: Cell::new(0) }, written))
    }

    /// The parts of a stage, if they are better than it is.
    fn best(&self, written: Part) -> Option<Vec<Part>> {
        let body = ranks::recognised(&idioms::as_folds(&written.body, self.costs.regroups_floats));
        let whole = Part { body, ..written.clone() };
        let overlapping = self.overlapping(&whole);
        let best = cheapest(self.separated(whole, [true; 2]), overlapping);
        self.costs.is_worth(best.cost, self.as_it_is(written)).then_some(best.parts)
    }

    /// What a stage costs without this pass. The back end for GPUs and CPUs groups weights by itself.
    fn as_it_is(&self, written: Part) -> f64 {
        match self.costs.chip.is_some() {
            true => self.costs.of(&written),
            false => self.regrouped(written).cost,
        }
    }

    /// The best plan whose first step may separate folds along these `axes`.
    fn separated(&self, part: Part, axes: [bool; 2]) -> Plan {
        let analysis = Analysis::new(&part, self.costs.regroups_floats);
        let plans = (0..2).filter(|&axis| axes[axis]).filter_map(|axis| {
            let [inner, outer] = separate::split(&analysis, axis, self.next_id())?;
            let others = [0, 1].map(|other| axes[other] && other != axis);
            Some(join(self.separated(inner, others), self.hoisted(outer)))
        });
        let plans: Vec<_> = plans.collect();
        cheapest(self.hoisted(part), plans)
    }

    /// The plan that shares whole windows, on a CPU.
    fn overlapping(&self, whole: &Part) -> Option<Plan> {
        let analysis = (self.costs.target == Target::Cpu)
            .then(|| Analysis::new(whole, self.costs.regroups_floats))?;
        let [inner, outer] = overlap::split(&analysis, self.next_id())?;
        let mut plan = join(self.separated(inner, [true; 2]), self.regrouped(outer));
        let last = plan.parts.last_mut().expect("a plan has a part");
        last.body = overlap::guarded(&last.body, whole);
        plan.cost = WITH_EDGES * plan.cost + SHARE_OF_EDGES * self.costs.of(whole);
        Some(plan)
    }

    fn hoisted(&self, part: Part) -> Plan {
        let analysis = Analysis::new(&part, self.costs.regroups_floats);
        let plans = [[true, true], [true, false], [false, true]].into_iter().filter_map(|axes| {
            let [inner, outer] = hoist::split(&analysis, axes, self.next_id())?;
            Some(join(self.cascaded(inner), self.cascaded(outer)))
        });
        let plans: Vec<_> = plans.collect();
        cheapest(self.cascaded(part), plans)
    }

    fn cascaded(&self, part: Part) -> Plan {
        let analysis = Analysis::new(&part, self.costs.regroups_floats);
        let axes = (0..2).filter(|_| self.costs.holds_windows(&part));
        let ways = axes.flat_map(|axis| cascade::WAYS.map(|way| (axis, way)));
        let plans = ways.filter_map(|(axis, way)| {
            let [inner, outer] = cascade::split(&analysis, axis, way, self.next_id())?;
            Some(join(self.cascaded(inner), self.regrouped(outer)))
        });
        let plans: Vec<_> = plans.collect();
        cheapest(self.regrouped(part), plans)
    }

    /// The part alone, with each fold as a tree in which equal weights share a product.
    fn regrouped(&self, part: Part) -> Plan {
        let regrouped = Analysis::new(&part, self.costs.regroups_floats).regrouped();
        let [regrouped, plain] =
            [regrouped, part].map(|part| Plan { cost: self.costs.of(&part), parts: vec![part] });
        cheapest(regrouped, [plain])
    }

    fn next_id(&self) -> usize {
        self.count.replace(self.count.get() + 1) + 1
    }
}

fn join(mut inner: Plan, outer: Plan) -> Plan {
    inner.parts.extend(outer.parts);
    Plan { parts: inner.parts, cost: inner.cost + outer.cost }
}

/// Of two that cost the same, the earlier.
fn cheapest(first: Plan, others: impl IntoIterator<Item = Plan>) -> Plan {
    others.into_iter().fold(first, |best, other| if other.cost < best.cost { other } else { best })
}
