//! Recognises *searches*: stages that sum one term over a box for each of many offsets, and fold each sum
//! into a few values, as block matching and non-local means do.
//!
//! The loop over the offsets was traced in full, in one stage or over many. Here it is rolled up again.
//! Each of its turns is a *trial*.

mod boxes;
mod flat;
mod outline;
mod trials;

use std::collections::BTreeMap;
use std::ops::Range;

use self::boxes::BoxSum;
pub use self::flat::SumWindow;
use self::flat::{Flat, SUM};
use self::outline::Outline;
pub use self::trials::{Read, Trials};
use super::{Borders, Graph, ImageId, Node, Op, Stage, StageId, Value};

/// With fewer sums, the stages are small enough as they are.
const FEWEST_TRIALS: usize = 8;
/// Each loop has a copy of the code of the sums. The first trials and the last often differ from the others.
const MAX_LOOPS: usize = 6;
/// The most stages that join it before its first sum, and after its last.
const NEIGHBOURS: usize = 4;

/// Consecutive stages, as loops over trials.
#[derive(Clone, Debug)]
pub struct Search {
    /// The stages.
    pub stages: Vec<StageId>,
    /// The images that it reads.
    pub sources: Vec<(ImageId, Borders)>,
    /// The run-time tables that its entries refer to.
    pub tables: Vec<ImageId>,
    /// The images that the last trial yields.
    pub results: Vec<ImageId>,
    /// The pixels of each sum.
    pub window: SumWindow,
    /// What is summed, for all trials.
    pub term: Trials,
    /// What becomes of the sums.
    pub loops: Vec<Trials>,
}

/// A stage that can be a part of a search, with its sums.
type Candidate = (StageId, BTreeMap<Value, BoxSum>);

impl Search {
    /// Those among the stages that are `allowed`, which says whether one's floats may be regrouped.
    pub fn all(graph: &Graph, allowed: impl Fn(&Stage) -> Option<bool>) -> Vec<Self> {
        let candidate = |(id, stage): (StageId, &Stage)| {
            let is_flat = graph.is_plain_map(stage) && !stage.extent.is_volume();
            Some((id, boxes::find(&stage.body, allowed(stage).filter(|_| is_flat)?)))
        };
        let candidates: Vec<Candidate> = graph.stages().filter_map(candidate).collect();
        let follows = |&(a, _): &Candidate, &(b, _): &Candidate| {
            a.index() + 1 == b.index()
                && graph[a].extent == graph[b].extent
                && graph.iteration_of(a) == graph.iteration_of(b)
        };
        let mut searches = Vec::new();
        for mut run in candidates.chunk_by(follows) {
            while let Some(core) = next_core(run) {
                let search = Self::around(graph, run, core.clone());
                let end = search.as_ref().map_or(run[core.end - 1].0, Self::last);
                run = &run[run.partition_point(|&(id, _)| id <= end)..];
                searches.extend(search);
            }
        }
        searches
    }

    /// Its last stage.
    pub fn last(&self) -> StageId {
        *self.stages.last().expect("a search has a stage")
    }

    /// The search with the sums of `core`, and with as many of the stages beside those as can join it.
    fn around(graph: &Graph, run: &[Candidate], core: Range<usize>) -> Option<Self> {
        let is_linked = |earlier: &[Candidate], later: &[Candidate]| {
            let mut results = earlier.iter().flat_map(|&(id, _)| &graph[id].results);
            let is_later = |id: &StageId| later.iter().any(|(other, _)| other == id);
            results.any(|&image| graph[image].consumers.iter().any(is_later))
        };
        let before = (0..core.start).rev().take(NEIGHBOURS);
        let before = before.take_while(|&at| is_linked(&run[at..=at], &run[at + 1..core.end]));
        let after = (core.end..run.len()).take(NEIGHBOURS);
        let after = after.take_while(|&at| is_linked(&run[core.start..at], &run[at..=at]));
        let (first, last) = (core.start - before.count(), core.end + after.count());
        let sums: usize = run[core.clone()].iter().map(|(_, sums)| sums.len()).sum();
        let ends = || (core.end..=last).rev();
        let spans = (first..=core.start).flat_map(|start| ends().map(move |end| start..end));
        spans.filter(|_| sums >= FEWEST_TRIALS).find_map(|span| Self::new(graph, &run[span]))
    }

    fn new(graph: &Graph, members: &[Candidate]) -> Option<Self> {
        let mut flat = Flat::default();
        members.iter().try_for_each(|(id, sums)| flat.add(&graph[*id], sums))?;
        let stages: Vec<_> = members.iter().map(|&(id, _)| id).collect();
        let results = stages.iter().flat_map(|&id| graph[id].results.iter().copied());
        let results: Vec<_> =
            results.filter(|&image| graph.is_read_beyond(image, &stages)).collect();

        let (body, window) = (flat.body(), flat.sums[0].0);
        let term = |&(its, term): &(SumWindow, Value)| {
            Outline::new(body, &[term], &|_| None).filter(|_| its == window)
        };
        let terms: Vec<_> = flat.sums.iter().map(term).collect::<Option<_>>()?;
        let moves_along = |node: &Node| match node.op {
            Op::Tap(tap) => tap.input != SUM,
            op => !matches!(op, Op::Coordinate(_)),
        };
        if !terms[0].nodes.iter().all(moves_along) || !terms.iter().all(|it| it.is_like(&terms[0]))
        {
            return None;
        }
        let pixels: Vec<_> = results.iter().map(|image| flat.images[image]).collect();
        let mut loops: Vec<Trials> = Vec::new();
        for alike in trials::phases(&flat, &pixels)?.chunk_by(Outline::is_like) {
            loops.push(Trials::new(body, loops.last().map_or(0, |last| last.range.end), alike));
        }
        let (term, Flat { sources, tables, .. }) = (Trials::new(body, 0, &terms), flat);
        let search = Self { stages, sources, tables, results, window, term, loops };
        (search.loops.len() <= MAX_LOOPS).then_some(search)
    }
}

/// The stages from the first that has sums, to the last before one with sums over another box.
fn next_core(run: &[Candidate]) -> Option<Range<usize>> {
    let mut sizes = run
        .iter()
        .enumerate()
        .filter_map(|(at, (_, sums))| sums.values().next().map(|sum| (at, sum.size)));
    let (first, size) = sizes.next()?;
    let last = sizes.take_while(|&(_, other)| other == size).last().map_or(first, |(at, _)| at);
    Some(first..last + 1)
}
