//! A scan and a `sum_into` keep few work-items busy, and no stage fuses across one. So those
//! that are alike and independent, as on the channels of an image, become one stage. The other stages
//! are sorted around them, and a scan computes its cheapest inputs itself.

use rustc_hash::FxHashMap;
use stencl_manifest::Target;

use crate::Error;
use crate::ir::{
    Call, Gives, Graph, ImageId, Input, Joined, Node, Op, Order, Rebuild, Stage, StageId, Tap,
};
use crate::passes::Goal;

/// More results would not fit a work-group's local memory.
const MOST_RESULTS: usize = 4;
/// A scan's operations run one pixel after another, so it takes in only small stages.
const MOST_OPERATIONS: usize = 16;

pub(in crate::passes) fn run(graph: Graph, goal: &Goal<'_>) -> Result<Graph, Error> {
    if !matches!(goal.target, Target::Gpu | Target::Cpu)
        || !graph.stages().any(|(_, stage)| is_serial(stage))
    {
        return Ok(graph);
    }
    let scope = Scope { graph: &graph, goal };
    let ids: Vec<_> = graph.stages().map(|(id, _)| id).collect();
    let runs = ids.chunk_by(|&a, &b| graph.iteration_of(a) == graph.iteration_of(b));
    let sorted: FxHashMap<_, _> = runs.map(|run| (run[0], scope.sorted(run))).collect();
    graph.replaced(|copy, id| {
        let mut groups = sorted.get(&id).into_iter().flatten();
        groups.try_for_each(|group| match graph[group[0]].kind().gives {
            Gives::Scanned(order) => scope.join_scans(copy, order, group),
            Gives::Binned(_) => scope.join_bins(copy, group),
            _ => copy.keep(&graph[group[0]]),
        })
    })
}

fn is_serial(stage: &Stage) -> bool {
    matches!(stage.kind().gives, Gives::Scanned(_) | Gives::Binned(_))
}

fn is_bins(stage: &Stage) -> bool {
    matches!(stage.kind().gives, Gives::Binned(_))
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    graph: &'a Graph,
    goal: &'a Goal<'a>,
}

impl Scope<'_> {
    /// The stages of a run that no iteration starts or ends in, in groups that become one stage.
    fn sorted(self, run: &[StageId]) -> Vec<Vec<StageId>> {
        let (graph, levels) = (self.graph, self.levels(run));
        let mut groups: Vec<Vec<StageId>> = Vec::new();
        for &id in run {
            let has_room = |group: &[StageId]| {
                let results = group.iter().chain([&id]).map(|&id| graph[id].results.len());
                results.sum::<usize>() <= MOST_RESULTS
            };
            let takes = |group: &&mut Vec<StageId>| {
                levels[&group[0]] == levels[&id]
                    && self.are_alike([group[0], id])
                    && has_room(group)
            };
            match groups.iter_mut().filter(|_| is_serial(&graph[id])).find(takes) {
                Some(group) => group.push(id),
                None => groups.push(vec![id]),
            }
        }
        if groups.len() == run.len() && !run.iter().any(|&id| is_bins(&graph[id])) {
            return groups;
        }
        // A stage that gives more bytes than it reads waits for its first reader, and so can fuse with that.
        let mut ranks = FxHashMap::default();
        for group in groups.iter().filter(|group| is_serial(&graph[group[0]])) {
            ranks.extend(group.iter().map(|&id| (id, (levels[&id], false, group[0]))));
        }
        for &id in run.iter().rev().filter(|&&id| !is_serial(&graph[id])) {
            let readers = graph[id].results.iter().flat_map(|&image| &graph[image].consumers);
            let first = readers.filter_map(|reader| ranks.get(reader).copied()).min();
            let late = first.filter(|_| self.widens(&graph[id]));
            ranks.insert(id, late.unwrap_or((levels[&id], true, id)));
        }
        groups.sort_by_key(|group| (ranks[&group[0]], is_serial(&graph[group[0]]), group[0]));
        groups
    }

    /// For each stage, the most times that a way to it needs a whole image.
    fn levels(self, run: &[StageId]) -> FxHashMap<StageId, u32> {
        let mut levels = FxHashMap::default();
        for &id in run {
            let stage = &self.graph[id];
            let level_of = |image: ImageId| {
                let producer = self.graph[image].producer;
                producer.and_then(|producer| levels.get(&producer).copied()).unwrap_or(0)
            };
            let windows = stage.inputs.iter().map(|input| level_of(input.image));
            let windows = windows.map(|level| level + u32::from(is_serial(stage)));
            let level = windows.chain(stage.tables.iter().map(|&table| level_of(table) + 1)).max();
            levels.insert(id, level.unwrap_or(0));
        }
        levels
    }

    fn are_alike(self, ids: [StageId; 2]) -> bool {
        let [a, b] = ids.map(|id| &self.graph[id]);
        // Integers may be a fold, which a GPU shares among many work-items only if it is alone.
        let is_float =
            |stage: &Stage| stage.results.iter().any(|&image| self.graph[image].ty.is_float());
        let stays_in = |line: usize| {
            a.recurrence().chain(b.recurrence()).all(|back| back[line] == 0 && back[2] == 0)
        };
        let suit = || match is_bins(a) {
            true => a.sources().last() == b.sources().last(),
            false => is_float(a) && is_float(b) && (stays_in(0) || stays_in(1)),
        };
        let shape =
            |stage: &Stage| (stage.pattern, stage.extent, self.graph[stage.results[0]].extent);
        shape(a) == shape(b) && suit() && self.share_keys([a, b])
    }

    fn share_keys(self, stages: [&Stage; 2]) -> bool {
        let schedule = self.goal.schedule;
        let [a, b] = stages.map(|stage| schedule.for_stage(stage));
        a == b && stages.iter().all(|stage| !schedule.stages.contains_key(&stage.family))
    }

    fn is_pointwise(self, stage: &Stage) -> bool {
        let is_inner =
            |&image: &ImageId| !self.graph[image].is_output && !self.graph.is_carried(image);
        stage.is_map()
            && !stage.is_on_table()
            && stage.inputs.iter().all(Input::is_pixel)
            && stage.tables.is_empty()
            && stage.results.iter().all(is_inner)
    }

    fn widens(self, stage: &Stage) -> bool {
        let bytes = |image: ImageId| self.graph[image].ty.bytes();
        let read: usize = stage.inputs.iter().map(|input| bytes(input.image)).sum();
        self.is_pointwise(stage)
            && stage.results.iter().map(|&image| bytes(image)).sum::<usize>() > read
    }

    /// Whether a stage follows from the pixel's position alone.
    fn reads_nothing(self, stage: &Stage) -> bool {
        let producers = stage.inputs.iter().map(|input| self.graph[input.image].producer);
        self.is_pointwise(stage)
            && producers
                .into_iter()
                .all(|id| id.is_some_and(|id| self.reads_nothing(&self.graph[id])))
    }

    /// The scans of `group`, behind the stages that they compute themselves.
    fn with_inputs(self, group: &[StageId]) -> Vec<StageId> {
        let (graph, mut members) = (self.graph, group.to_vec());
        let mut room = MOST_OPERATIONS * group.len();
        let mut next = 0;
        while let Some(&reader) = members.get(next) {
            next += 1;
            let pixels = graph[reader].inputs.iter().filter(|input| input.is_pixel());
            for id in pixels.filter_map(|input| graph[input.image].producer) {
                let (stage, cost) = (&graph[id], graph[id].body.operation_count().max(1));
                let mut readers = stage.results.iter().flat_map(|&image| &graph[image].consumers);
                let is_own = stage.inputs.len() <= stage.results.len()
                    && readers.all(|reader| members.contains(reader));
                if !members.contains(&id)
                    && cost <= room
                    && self.is_pointwise(stage)
                    && graph.iteration_of(id) == graph.iteration_of(reader)
                    && self.share_keys([stage, &graph[group[0]]])
                    && (is_own || self.reads_nothing(stage))
                {
                    room -= cost;
                    members.push(id);
                }
            }
        }
        members.sort();
        members
    }

    fn join_scans(
        self,
        copy: &mut Rebuild<'_>,
        order: Order,
        group: &[StageId],
    ) -> Result<(), Error> {
        let (graph, members) = (self.graph, self.with_inputs(group));
        if let [alone] = members[..] {
            return copy.keep(&graph[alone]);
        }
        let (mut joined, mut windows) = (Joined::default(), Vec::new());
        let (mut first, mut done) = (None, Vec::new());
        for id in members {
            let call = copy.call(&graph[id]);
            let results: Vec<_> = graph[id].results.iter().map(|&old| copy.image(old)).collect();
            if group.contains(&id) {
                first.get_or_insert_with(|| call.clone());
                done.extend(&results);
            }
            joined.append(&(call, results), |body, window, tap| {
                windows.push(window);
                let op = Op::Tap(Tap { input: windows.len() - 1, ..tap });
                Some(body.add(Node { op, ty: copy.builder().ty(window.0) }))
            });
        }
        let body = joined.body.finish(done.iter().map(|image| joined.values[image]).collect());
        let call =
            Call { windows, body, tables: joined.tables, ..first.expect("a group has a scan") };
        copy.builder().scan(order, call, &done).map(drop)
    }

    fn join_bins(self, copy: &mut Rebuild<'_>, group: &[StageId]) -> Result<(), Error> {
        let (graph, first) = (self.graph, &self.graph[group[0]]);
        let terms = group.iter().flat_map(|&id| graph[id].sources().take(graph[id].results.len()));
        let sources: Vec<_> =
            terms.chain(first.sources().last()).map(|old| copy.image(old)).collect();
        let sums =
            copy.builder().pattern(first.pattern, &sources, graph[first.results[0]].extent)?;
        let old: Vec<_> = group.iter().flat_map(|&id| graph[id].results.clone()).collect();
        copy.stand_for(&old, &sums);
        Ok(())
    }
}
