//! Cuts a graph into launches. A stage joins an earlier kernel while that saves more memory traffic
//! than the wider halo costs in repeated arithmetic.

use super::batches::batched;
use super::bins::Bins;
use super::fused::{Fused, MAX_BUFFERS, MAX_STAGES};
use super::handover::handed_over;
use super::launch::Launch;
use super::marching::marched;
use super::recut::recut;
use super::scan::Scan;
use super::search::SearchKernel;
use super::shape::Shape;
use crate::Error;
use crate::ir::{Gives, Stage, StageId};
use crate::ndrange::context::Context;
use crate::ndrange::engines::Planned;
use crate::planning::TableKernel;
use crate::schedule::Strategy;

/// The launches of a run of stages that no iteration starts or ends in.
struct Sequence<'a> {
    context: &'a Context<'a>,
    launches: Vec<Launch>,
}

pub fn fuse(context: &Context<'_>) -> Result<Vec<Launch>, Error> {
    let graph = context.graph;
    let ids: Vec<_> = graph.stages().map(|(id, _)| id).collect();
    let searches = context.schedule.searches(graph, context.target).into_iter();
    let searches: Vec<_> = searches.filter_map(|it| SearchKernel::new(context, it)).collect();
    let mut launches = Vec::new();
    for run in ids.chunk_by(|&a, &b| graph.iteration_of(a) == graph.iteration_of(b)) {
        let mut sequence = Sequence { context, launches: Vec::new() };
        let is_free = |id: &StageId| searches.iter().all(|it| !it.search.stages.contains(id));
        let mut bins = Bins::all(context, &run.iter().copied().filter(is_free).collect::<Vec<_>>());
        for &id in run {
            if let Some(engine) = &graph[id].engine {
                sequence.launches.push(Launch::Engine(Planned::new(context, id, engine)?));
                continue;
            }
            if let Some(kernel) = searches.iter().find(|it| it.search.stages.contains(&id)) {
                let launch = || Launch::Search(Box::new(kernel.clone()));
                sequence.launches.extend((id == kernel.search.last()).then(launch));
                continue;
            }
            check_keys(context, &graph[id])?;
            match graph[id].kind().gives {
                _ if graph[id].is_on_table() => sequence.add_table_stage(id),
                _ if bins.iter().any(|bins| bins.stages.before.contains(&id)) => {}
                Gives::List => sequence.add_list(id),
                Gives::Scanned(_) => sequence.add_scan(id)?,
                Gives::Binned(_) => sequence.launches.push(Launch::Bins(bins.remove(0))),
                _ if sequence.attach(id) => {}
                _ => sequence.add_image_stage(id)?,
            }
        }
        launches.extend(batched(context, marched(context, recut(context, sequence.launches))?));
    }
    Ok(handed_over(graph, launches))
}

fn check_keys(context: &Context<'_>, stage: &Stage) -> Result<(), Error> {
    let schedule = context.schedule;
    match stage.kind().gives {
        _ if stage.is_on_table() => return refuse_shapes(context, stage, false),
        Gives::List | Gives::Binned(_) => return refuse_shapes(context, stage, false),
        Gives::Scanned(_) => return Ok(()),
        _ => {}
    }
    let is_direct = schedule.for_stage(stage).strategy == Some(Strategy::Direct);
    if is_direct && schedule.requested_for(stage).rows > Some(1) {
        let why = "which computes one row; try `slide`";
        return Err(Error::setting(format!(
            "`rows` changes nothing with `strategy=direct`, {why}"
        )));
    }
    Ok(())
}

/// Refuses the keys of a shape that are set for this one stage, but for `rows` if it `takes_rows`.
fn refuse_shapes(context: &Context<'_>, stage: &Stage, takes_rows: bool) -> Result<(), Error> {
    let keys = context.schedule.stages.get(&stage.family).map(Shape::keys_of).unwrap_or_default();
    let idle = keys.entries().find(|(key, _)| !(takes_rows && key.name == "rows"));
    idle.map_or(Ok(()), |(key, _)| {
        let (key, stage) = (key.name, &stage.family);
        let why = "whose kernels have one shape; set it for a stage on images";
        Err(Error::setting(format!("`{key}` changes nothing in `{stage}`, {why}")))
    })
}

impl Sequence<'_> {
    fn add_scan(&mut self, id: StageId) -> Result<(), Error> {
        let scan = Scan::new(self.context, id)?;
        // Of a scan that a pass has split, another part may be the wavefront.
        let (graph, stage) = (self.context.graph, &self.context.graph[id]);
        let is_part = graph.stages().any(|(other, its)| other != id && its.family == stage.family);
        refuse_shapes(self.context, stage, scan.rows().is_some() || is_part)?;
        self.launches.push(Launch::Scan(scan));
        Ok(())
    }

    /// Whether the scan or the `sum_into` that gives a stage its last input can compute that stage too, and now does.
    fn attach(&mut self, id: StageId) -> bool {
        match self.latest_source(id).map(|source| &mut self.launches[source]) {
            Some(Launch::Scan(Scan { stages, .. }) | Launch::Bins(Bins { stages, .. })) => {
                stages.follow_with(self.context, id)
            }
            _ => false,
        }
    }

    /// The last launch that computes something that a stage reads.
    fn latest_source(&self, id: StageId) -> Option<usize> {
        let graph = self.context.graph;
        let stage = &graph[id];
        let read = stage.inputs.iter().map(|input| &input.image).chain(&stage.tables);
        let producers: Vec<_> = read.filter_map(|&image| graph[image].producer).collect();
        let produces = |launch: &Launch| launch.stages().iter().any(|id| producers.contains(id));
        self.launches.iter().rposition(produces)
    }

    /// It runs as early as it can, so that it parts no stages on images.
    fn add_table_stage(&mut self, id: StageId) {
        let (Context { graph, target, layout, .. }, source) =
            (self.context, self.latest_source(id));
        let kernel = |ids: &[StageId]| TableKernel::new(graph, ids).on(graph, *target, *layout);
        for launch in &mut self.launches[source.unwrap_or(0)..] {
            if let Launch::Tables(earlier) = launch {
                let both = kernel(&[&earlier.stages[..], &[id]].concat());
                if both.stages.len() <= MAX_STAGES && both.tables.len() <= MAX_BUFFERS {
                    return *earlier = both;
                }
            }
        }
        self.launches.insert(source.map_or(0, |source| source + 1), Launch::Tables(kernel(&[id])));
    }

    /// The kernel that computes its fields stores only those of the pixels that are kept.
    fn add_list(&mut self, id: StageId) {
        if let Some(source) = self.latest_source(id)
            && let Launch::Images(fused) = &mut self.launches[source]
            && let Some(both) = fused.with(self.context, id)
            && both.shape.strategy == fused.shape.strategy
            && both.group.sparse.len() > fused.group.sparse.len()
        {
            **fused = both;
        }
        self.launches.push(Launch::Lists(vec![id]));
    }

    fn add_image_stage(&mut self, id: StageId) -> Result<(), Error> {
        let Context { graph, schedule, .. } = self.context;
        let settings = Shape::keys_of(&self.context.settings(&graph[id]));
        let alone = Fused::new(self.context, &[id], settings)
            .map_err(|why| Error::setting(format!("stage `{}` {why}", graph[id].name)))?;
        // A pattern has no attribute, so it follows its source's unless it has keys of its own.
        let follows = !graph[id].is_map() && !schedule.stages.contains_key(&graph[id].family);

        let source = self.latest_source(id);
        let last = self.launches.iter().rposition(|launch| launch.fused().is_some());
        // The tests around a list's stores would hold up the loads of an unrelated stage.
        let last = last.filter(|&last| {
            self.launches[last].fused().is_some_and(|it| it.group.sparse.is_empty())
        });
        for position in source.into_iter().chain(last.filter(|&last| Some(last) > source)) {
            if let Launch::Images(fused) = &mut self.launches[position]
                && (follows || fused.settings == alone.settings)
                && let Some(both) = fused.with(self.context, id)
                // A downsampling only spares stores.
                && (both.group.thinned.len() > fused.group.thinned.len()
                    || both.beats(self.context, [fused, &alone]))
            {
                **fused = both;
                return Ok(());
            }
        }
        self.launches.push(Launch::Images(Box::new(alone)));
        Ok(())
    }
}
