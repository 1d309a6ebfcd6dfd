//! The small maps that a scan's or a `sum_into`'s kernel on a GPU computes on its way, so that the images
//! between them stay out of memory.

use stencl_manifest::Target;

use super::shape::Shape;
use crate::ir::{Gives, Graph, ImageId, StageId};
use crate::ndrange::context::Context;
use crate::schedule::Settings;

/// Such a kernel shares nothing between neighbours, so larger stages are faster in a kernel of their own.
const MOST_TAPS: usize = 16;
const MOST_OPERATIONS: usize = 64;

/// A stage, and the maps in its kernel.
#[derive(Debug)]
pub struct Attached {
    pub stage: StageId,
    /// In the order in which they run.
    pub maps: Vec<StageId>,
    /// Whether the kernel reads the stage's results back from memory, and so takes no map.
    keeps_all: bool,
}

impl Attached {
    pub(super) fn new(stage: StageId, keeps_all: bool) -> Self {
        Self { stage, maps: Vec::new(), keeps_all }
    }

    /// Each `sum_into` of a run of stages, with the maps that serve only it.
    pub(super) fn to_bins(context: &Context<'_>, run: &[StageId]) -> Vec<Self> {
        let graph = context.graph;
        let bins = run.iter().filter(|&&id| matches!(graph[id].kind().gives, Gives::Binned(_)));
        let attach = |&stage: &StageId| {
            let mut all = Self::new(stage, false);
            for &id in run.iter().rev().filter(|&&id| id < stage) {
                let is_inner = |&image: &ImageId| {
                    !all.is_needed_elsewhere(graph, image)
                        && all.stages().all(|reader| reads_bare(graph, reader, image))
                };
                if all.has_room(context, id) && graph[id].results.iter().all(is_inner) {
                    all.maps.insert(0, id);
                }
            }
            all
        };
        bins.map(attach).collect()
    }

    /// Takes in the map `id` of the results so far, unless the kernel would then store more.
    pub(super) fn follow_with(&mut self, context: &Context<'_>, id: StageId) -> bool {
        let graph = context.graph;
        if !self.has_room(context, id) || !self.results(graph).all(|own| reads_bare(graph, id, own))
        {
            return false;
        }
        let scratch_bytes = |all: &Self| -> usize {
            let scratch = all.writes(graph).filter(|&image| !graph[image].is_output);
            scratch.map(|image| graph[image].ty.bytes()).sum()
        };
        let before = scratch_bytes(self);
        self.maps.push(id);
        let pays = scratch_bytes(self) <= before;
        self.maps.truncate(self.maps.len() - usize::from(!pays));
        pays
    }

    fn has_room(&self, context: &Context<'_>, id: StageId) -> bool {
        let (graph, stage) = (context.graph, &context.graph[id]);
        let bodies = || self.maps.iter().chain([&id]).map(|&map| &graph[map].body);
        let has_own_keys = context.schedule.stages.contains_key(&stage.family)
            || Shape::keys_of(&stage.declared) != Settings::default();
        context.target == Target::Gpu
            && !self.keeps_all
            && stage.is_map()
            && stage.extent == graph[self.stage].extent
            && !has_own_keys
            && stage.tables.iter().all(|&table| graph[table].extent.fixed().is_some())
            && bodies().map(|body| body.taps().count()).sum::<usize>() <= MOST_TAPS
            && bodies().map(|body| body.operation_count()).sum::<usize>() <= MOST_OPERATIONS
    }

    /// The stage, and then the maps.
    pub fn stages(&self) -> impl Iterator<Item = StageId> {
        [self.stage].into_iter().chain(self.maps.iter().copied())
    }

    fn results(&self, graph: &Graph) -> impl Iterator<Item = ImageId> {
        self.stages().flat_map(|id| graph[id].results.iter().copied())
    }

    /// Whether the kernel computes `image`.
    pub fn gives(&self, graph: &Graph, image: ImageId) -> bool {
        self.results(graph).any(|own| own == image)
    }

    fn is_needed_elsewhere(&self, graph: &Graph, image: ImageId) -> bool {
        let is_outside = |reader: &StageId| self.stages().all(|own| own != *reader);
        graph[image].is_output
            || graph.is_carried(image)
            || graph[image].consumers.iter().any(is_outside)
    }

    /// The images that the kernel loads.
    pub fn reads(&self, graph: &Graph) -> impl Iterator<Item = ImageId> {
        let inputs = self.stages().flat_map(|id| &graph[id].inputs).map(|input| input.image);
        let writes: Vec<_> = self.writes(graph).collect();
        inputs.filter(move |image| !self.gives(graph, *image) || writes.contains(image))
    }

    /// Those that it stores.
    pub fn writes(&self, graph: &Graph) -> impl Iterator<Item = ImageId> {
        let is_stored = |&image: &ImageId| self.keeps_all || self.is_needed_elsewhere(graph, image);
        self.results(graph).filter(is_stored)
    }
}

/// Whether a stage reads no more of `image` than the pixel that it computes.
fn reads_bare(graph: &Graph, reader: StageId, image: ImageId) -> bool {
    let stage = &graph[reader];
    stage.inputs.iter().all(|input| input.image != image || input.is_pixel())
        && !stage.tables.contains(&image)
}
