//! `strategy=slide`: a work-item slides down a vector of columns with each view's last rows in
//! registers. Every index is a constant once the loops over lanes are unrolled.
//!
//! At step `t` the tile's row `t` is finished, and each view runs ahead by its halo below. In a
//! volume the work-item does that for layer after layer, and keeps its patch of the last ones.

mod load;
mod step;
mod store;
mod window;

use std::collections::BTreeSet;

use serde::Serialize;

use self::load::Ahead;
use self::step::Step;
use self::window::{Planes, Window};
use super::kernel::{FusedKernel, Site, before};
use super::place::column_of_i;
use super::signature::{Signature, rows_plus};
use crate::ir::{Reach, Tap};
use crate::ndrange::plan::{Fused, Member, Stagger, Unrolling, fixed_entries};
use crate::opencl::{Code, Names, offset, storage_type};

/// Those of a run-time table that fit the registers beside partial results.
const MOST_KEPT_ENTRIES: u64 = 64;
/// What it costs to skip a phase.
const TEST_OPERATIONS: u32 = 2;

#[derive(Serialize)]
pub(super) struct Plan<'a> {
    signature: &'a Signature,
    /// The function that computes a work-item's strip, with or without border code.
    function: String,
    spans: Vec<Span>,
    views: Vec<Timed<Window>>,
    prefetches: Vec<Timed<Ahead>>,
    stages: Vec<Timed<Step>>,
    /// The arrays that phases hand to each other, each as its type and its name.
    carried: Vec<(String, String)>,
    phases: Vec<Timed<Phase>>,
    stacks: Vec<Planes>,
    /// The first layer, at which the stacks start to fill.
    first_layer: String,
}

/// A loop over steps.
#[derive(Serialize)]
struct Span {
    start: i64,
    end: i64,
    /// None to unroll it all.
    unroll: Option<u32>,
}

/// Something with the steps at which it is at work.
#[derive(Serialize)]
struct Timed<T> {
    #[serde(flatten)]
    work: T,
    start: i64,
    /// Its row of the frame at step `t`.
    row: String,
}

/// A phase of a staggered stage, other than the last.
#[derive(Serialize)]
struct Phase {
    /// The step from which it is idle, unless it works in all.
    end: Option<String>,
    contracts: bool,
    code: Code,
    arrays: Vec<String>,
}

pub(super) fn plan<'a>(kernel: &'a FusedKernel<'_>, file: &mut Names<'_>) -> Plan<'a> {
    let (group, shape, signature) = (&kernel.fused.group, kernel.fused.shape, kernel.signature);
    let function = signature.function_name(&format!("{}_strip", signature.name), file);
    let mut names = signature.scope(file);

    let stacks = group.stacks().into_iter().filter(|_| shape.layers > 1).map(|stack| {
        let planes = Planes::new(kernel, &stack, &mut names);
        (stack, planes)
    });
    let stacks: Vec<_> = stacks.collect();
    let windows = (0..group.views.len()).map(|at| Window::new(kernel, at, &stacks, &mut names));
    let windows: Vec<_> = windows.collect();
    let mut plan = Plan {
        signature,
        function,
        spans: spans(kernel),
        views: Vec::new(),
        prefetches: prefetches(kernel),
        stages: Vec::new(),
        carried: Vec::new(),
        phases: Vec::new(),
        first_layer: before(
            "z0",
            stacks.iter().map(|stack| stack.0.planes() - 1).max().unwrap_or(0),
        ),
        stacks: stacks.into_iter().map(|(_, planes)| planes).collect(),
    };
    // The arrays of phases are named first, so that no stage's variable hides one.
    let carried = group.stages.iter().map(|member| Carried::of(kernel, member, &mut names));
    for (member, carried) in group.stages.iter().zip(carried.collect::<Vec<_>>()) {
        let step = match carried {
            Some(carried) => plan.add_phases(kernel, member, (&windows, carried), &names),
            None => Step::new(kernel, member, &windows, &names),
        };
        plan.stages.push(timed(member.halo, step));
    }
    plan.views = group.views.iter().zip(windows).map(|(view, it)| timed(view.halo, it)).collect();
    plan
}

/// A staggered stage, and the arrays that each of its phases is handed.
struct Carried {
    stagger: Stagger,
    arrays: Vec<Vec<(String, String)>>,
}

impl Carried {
    fn of(kernel: &FusedKernel<'_>, member: &Member, names: &mut Names<'_>) -> Option<Self> {
        let stagger = member
            .is_staggered
            .then(|| Stagger::of(kernel.context, &kernel.fused.group, member))?;
        let hint = format!("{}_partial", kernel.context.graph[member.id].name);
        let received = |phase| {
            stagger.received(phase).map(|ty| (storage_type(ty, 1), names.fresh(&hint))).collect()
        };
        Some(Self { arrays: (0..=stagger.lead()).map(received).collect(), stagger })
    }
}

impl Plan<'_> {
    /// Gives the last phase, which comes first, so that each array is read before it is written again.
    fn add_phases(
        &mut self,
        kernel: &FusedKernel<'_>,
        member: &Member,
        (windows, Carried { stagger, arrays }): (&[Window], Carried),
        names: &Names<'_>,
    ) -> Step {
        let tap = |phase: usize, tap: Tap| match member.views.get(tap.input) {
            Some(&position) => windows[position].register(0, tap.dx.into()),
            None => format!("{}[i]", arrays[phase][tap.input - member.views.len()].1),
        };
        let (x, shape) = (&column_of_i(0), kernel.fused.shape);
        let last = Step::around(kernel, member, windows, names, |names| {
            let site = Site { lanes: 1, x, tap: &|at| tap(0, at) };
            kernel.compute_as(member, &stagger.body(0), None, site, names)
        });
        let has_tests = has_tests(kernel, member, &stagger);
        for phase in (1..arrays.len()).filter(|&phase| !arrays[phase - 1].is_empty()) {
            let (site, ahead) = (Site { lanes: 1, x, tap: &|at| tap(phase, at) }, phase as i64);
            let work = Phase {
                end: has_tests.then(|| rows_plus(shape, 1, -ahead)),
                contracts: last.computation.contracts,
                code: kernel.print(member, &stagger.body(phase), site, names),
                arrays: arrays[phase - 1].iter().map(|(_, name)| name.clone()).collect(),
            };
            self.phases.push(Timed { work, start: -ahead, row: offset("y0 + t", ahead) });
        }
        self.carried.extend(arrays.into_iter().flatten());
        last
    }
}

/// Whether the phases of a stage skip the rows beyond the strip. A test may cost more than it saves, and
/// without any a compiler keeps a small table in registers.
fn has_tests(kernel: &FusedKernel<'_>, member: &Member, stagger: &Stagger) -> bool {
    let (Fused { group, shape, .. }, lead) = (kernel.fused, stagger.lead() as u32);
    let of_a_row = kernel.context.usual_body(member.id).varying().count() as u32 * shape.vector;
    let is_kept = (1..=MOST_KEPT_ENTRIES).contains(&fixed_entries(kernel.context, group));
    of_a_row > TEST_OPERATIONS * (shape.rows + lead) && !(is_kept && 4 * lead <= shape.rows)
}

/// One for each layer of a buffer, whose channels lie together. They follow all loads, since a compiler
/// merges no two loads across one.
fn prefetches(kernel: &FusedKernel<'_>) -> Vec<Timed<Ahead>> {
    let (views, mut seen) = (kernel.fused.group.views.iter(), BTreeSet::new());
    let loaded = views.zip(&kernel.signature.sources).filter_map(|(view, source)| {
        let source =
            source.as_ref().filter(|source| seen.insert((source.plane(), view.halo.down)))?;
        Some(timed(view.halo, Ahead::new(kernel, source)?))
    });
    loaded.collect()
}

fn timed<T>(halo: Reach, work: T) -> Timed<T> {
    Timed { work, start: -i64::from(halo.along()), row: offset("y0 + t", halo.down) }
}

/// Unrolled, a loop's shifts become renamings and its loads are issued together, which is what hides
/// the latency of memory. A long one is cut where the last stage starts, so that the rest has no tests.
fn spans(kernel: &FusedKernel<'_>) -> Vec<Span> {
    let (group, shape) = (&kernel.fused.group, kernel.fused.shape);
    let (start, end) = (-i64::from(group.lead()), i64::from(shape.rows));
    let Unrolling { lead, steady } = Unrolling::of(kernel.context, group, shape);
    match steady {
        _ if shape.is_staggered => vec![Span { start, end, unroll: Some(1) }],
        None => vec![Span { start, end, unroll: None }],
        Some(_) => {
            let spans =
                [Span { start, end: 0, unroll: lead }, Span { start: 0, end, unroll: steady }];
            spans.into_iter().filter(|span| span.start < span.end).collect()
        }
    }
}
