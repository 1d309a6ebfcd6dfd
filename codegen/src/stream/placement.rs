//! Decides which pass computes each stage.
//!
//! A pass goes over images of one size, and lies inside an iteration or outside it. A stage starts a
//! later pass than its producer if it needs the whole result: a table, another size, or the far side
//! of the frame.
//!
//! Readers provide that far side to a `wrap` window by fetching a halo in which the frame repeats.
//! Pointwise and `wrap` stages keep an image periodic, so they chain within a pass. Any other border
//! does not, and neither do coordinates.

use std::collections::BTreeSet;

use crate::ir::{Border, Extent, Graph, ImageId, Input, Pattern, Stage, StageId};

/// A pointwise stage of no more operations costs less to repeat than a reader and a writer do.
const CHEAP_STAGE: usize = 8;

/// What a pass does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Stream(Extent),
    Tables,
    Resample(StageId),
}

/// The passes in order, and the one of each stage. Some passes may be empty.
#[derive(Clone)]
pub(super) struct Placement {
    /// Each with the position of the first pass of its iteration, or of the stretch between two.
    pub passes: Vec<(Kind, usize)>,
    homes: Vec<usize>,
}

impl Placement {
    /// Of the earliest and the latest placement, the one that sends less through memory.
    pub(super) fn new(graph: &Graph) -> Self {
        let early = Self::earliest(graph);
        let late = early.clone().postponed(graph);
        if late.traffic(graph) < early.traffic(graph) { late } else { early }
    }

    fn earliest(graph: &Graph) -> Self {
        let (mut passes, mut homes) = (Vec::<(Kind, usize)>::new(), Vec::<usize>::new());
        let (mut first, mut iteration, mut periodic) = (0, None, Vec::<bool>::new());
        for (id, stage) in graph.stages() {
            if passes.is_empty() || iteration != graph.iteration_of(id) {
                (first, iteration) = (passes.len(), graph.iteration_of(id));
                // What follows from arguments alone comes first, and so holds no image up.
                passes.push((Kind::Tables, first));
            }
            let kind = Kind::of(id, stage);
            let producer = |image: ImageId| graph[image].producer.map(StageId::index);
            let windows = stage.inputs.iter().map(|i| (i.image, i.border == Border::Wrap));
            let reads = windows.chain(stage.tables.iter().map(|&table| (table, false)));
            let after = |(image, wraps): (ImageId, bool)| {
                let from = producer(image)?;
                let flows = graph[image].extent.fixed().is_none() && (periodic[from] || !wraps);
                let shares = passes[homes[from]].0 == kind && (flows || kind == Kind::Tables);
                Some(homes[from] + usize::from(!shares))
            };
            let least = reads.filter_map(after).fold(first, usize::max);
            let home =
                (least..passes.len()).find(|&at| passes[at].0 == kind).unwrap_or_else(|| {
                    passes.push((kind, first));
                    passes.len() - 1
                });
            let mut sources = stage.inputs.iter().filter_map(|input| producer(input.image));
            let repeats = sources.all(|from| homes[from] != home || periodic[from]);
            periodic.push(repeats && keeps_period(stage));
            homes.push(home);
        }
        Self { passes, homes }
    }

    /// Moves each stage on to the pass that needs it, so that a first pass which only measures the
    /// frame leaves no images behind.
    fn postponed(mut self, graph: &Graph) -> Self {
        let mut wrapping = vec![false; self.passes.len()];
        graph.stages().for_each(|(id, stage)| wrapping[self.homes[id.index()]] |= wraps(stage));
        for (id, stage) in graph.stages().rev() {
            let own = self.homes[id.index()];
            let is_whole = usize::from(stage.pattern != Pattern::Map);
            let consumers = stage.results.iter().flat_map(|&image| &graph[image].consumers);
            let limit = consumers.map(|consumer| self.homes[consumer.index()] + 1 - is_whole).min();
            let suits = |&at: &usize| {
                self.passes[at] == self.passes[own] && (keeps_period(stage) || !wrapping[at])
            };
            if let (Kind::Stream(_), _) = self.passes[own]
                && let Some(later) = (own + 1..limit.unwrap_or(self.passes.len())).rfind(suits)
            {
                self.homes[id.index()] = later;
                wrapping[later] |= wraps(stage);
            }
        }
        self
    }

    /// The stages of each pass, producers first.
    pub(super) fn members(&self, graph: &Graph) -> Vec<Vec<StageId>> {
        let mut members = vec![Vec::new(); self.passes.len()];
        for (id, stage) in graph.stages() {
            let readers = stage.results.iter().flat_map(|&image| self.readers(graph, image));
            let mut passes: BTreeSet<_> =
                readers.filter(|&at| self.repeats(graph, id, at)).collect();
            let is_stored = stage.results.iter().any(|&image| self.leaves(graph, image));
            passes.extend((is_stored || passes.is_empty()).then_some(self.homes[id.index()]));
            passes.into_iter().for_each(|at| members[at].push(id));
        }
        members
    }

    /// Whether pass `at` stores `image`, a result of one of its stages.
    pub(super) fn stores(&self, graph: &Graph, at: usize, image: ImageId) -> bool {
        self.home(graph, image) == Some(at) && self.leaves(graph, image)
    }

    /// Whether `image`, a result of a stage, has to go to memory.
    fn leaves(&self, graph: &Graph, image: ImageId) -> bool {
        graph[image].is_output || graph.is_carried(image) || !self.loaders(graph, image).is_empty()
    }

    /// The passes that read `image` from memory.
    fn loaders(&self, graph: &Graph, image: ImageId) -> Vec<usize> {
        let is_computed = |at: usize| {
            self.home(graph, image) == Some(at)
                || graph[image].producer.is_some_and(|stage| self.repeats(graph, stage, at))
        };
        self.readers(graph, image).into_iter().filter(|&at| !is_computed(at)).collect()
    }

    fn readers(&self, graph: &Graph, image: ImageId) -> BTreeSet<usize> {
        graph[image].consumers.iter().map(|stage| self.homes[stage.index()]).collect()
    }

    fn home(&self, graph: &Graph, image: ImageId) -> Option<usize> {
        graph[image].producer.map(|stage| self.homes[stage.index()])
    }

    /// Whether pass `at` would rather compute a stage for itself than read its results: one that
    /// only converts input ports.
    fn repeats(&self, graph: &Graph, id: StageId, at: usize) -> bool {
        let stage = &graph[id];
        let bytes = |image: ImageId| graph[image].ty.bytes();
        let is_port = |input: &Input| input.is_pixel() && graph.inputs().contains(&input.image);
        let read: usize = stage.inputs.iter().map(|input| bytes(input.image)).sum();
        self.passes[at].0 == Kind::Stream(stage.extent)
            && (stage.pattern == Pattern::Map && stage.body.operation_count() <= CHEAP_STAGE)
            && (stage.inputs.iter().all(is_port) && keeps_period(stage))
            && stage.results.iter().all(|&result| read <= bytes(result))
    }

    /// The bytes that are read and written for each pixel.
    fn traffic(&self, graph: &Graph) -> usize {
        let images = graph.images().filter(|(_, image)| image.extent.fixed().is_none());
        let each = images.map(|(id, image)| {
            let is_stored = image.producer.is_some() && self.leaves(graph, id);
            (self.loaders(graph, id).len() + usize::from(is_stored)) * image.ty.bytes()
        });
        each.sum()
    }
}

impl Kind {
    fn of(id: StageId, stage: &Stage) -> Self {
        match stage.pattern {
            _ if stage.is_on_table() => Self::Tables,
            Pattern::Downsample(_) | Pattern::Upsample(_) => Self::Resample(id),
            _ => Self::Stream(stage.extent),
        }
    }
}

pub(super) fn wraps(stage: &Stage) -> bool {
    stage.inputs.iter().any(|input| input.border == Border::Wrap)
}

fn keeps_period(stage: &Stage) -> bool {
    stage.inputs.iter().all(|input| input.border == Border::Wrap || input.is_pixel())
        && stage.body.coordinates().next().is_none()
}
