//! The small maps that a scan's or a `sum_into`'s kernel on a GPU computes on its way, so that the images
//! between them stay out of memory.

use stencl_manifest::Target;

use super::shape::Shape;
use crate::ir::{Graph, ImageId, Input, StageId};
use crate::ndrange::context::Context;
use crate::schedule::Settings;

/// Such a kernel shares nothing between neighbours, so larger stages are faster in a kernel of their own.
const MOST_TAPS: usize = 16;
const MOST_OPERATIONS: usize = 64;

/// A stage, and the maps in its kernel.
#[derive(Debug)]
pub struct Attached {
    pub stage: StageId,
    /// The maps of its inputs and those of its results, each in the order in which they run.
    pub before: Vec<StageId>,
    pub after: Vec<StageId>,
    /// Whether the kernel works on the stage's results in global memory, and so takes no map of them.
    keeps_all: bool,
}

impl Attached {
    pub(super) fn new(stage: StageId, keeps_all: bool) -> Self {
        Self { stage, before: Vec::new(), after: Vec::new(), keeps_all }
    }

    /// The same with those maps among `run` that serve only the stage.
    pub(super) fn with_inputs(mut self, context: &Context<'_>, run: &[StageId]) -> Self {
        let (graph, stage) = (context.graph, self.stage);
        for &id in run.iter().rev().filter(|&&id| id < stage) {
            let is_inner = |&image: &ImageId| {
                !self.is_needed_elsewhere(graph, image)
                    && self.stages().all(|reader| reads_only(graph, reader, image, Input::is_pixel))
            };
            if graph[id].results.iter().all(is_inner) && fits(context, &self.before, id) {
                self.before.insert(0, id);
            }
        }
        self
    }

    /// Takes in the map `id` of the results so far, unless the kernel would then store more. A work-item
    /// that adds up a cell has all its layers, and knows of no other image of that size.
    pub(super) fn follow_with(&mut self, context: &Context<'_>, id: StageId) -> bool {
        let (graph, own) = (context.graph, &context.graph[self.stage].results);
        let is_scan = graph[self.stage].scan().is_some();
        let is_at_hand = |image| match !is_scan && own.contains(&image) {
            true => reads_only(graph, id, image, |input| input.reach.is_point()),
            false => reads_only(graph, id, image, Input::is_pixel),
        };
        if self.keeps_all
            || graph[id].extent != graph[own[0]].extent
            || !fits(context, &self.after, id)
            || !self.results(graph).all(is_at_hand)
            || !(is_scan || graph[id].inputs.iter().all(|input| self.gives(graph, input.image)))
        {
            return false;
        }
        let scratch_bytes = |all: &Self| -> usize {
            let scratch = all.writes(graph).filter(|&image| !graph[image].is_output);
            scratch.map(|image| graph[image].ty.bytes()).sum()
        };
        let before = scratch_bytes(self);
        self.after.push(id);
        let pays = scratch_bytes(self) <= before;
        self.after.truncate(self.after.len() - usize::from(!pays));
        pays
    }

    /// In the order in which they run.
    pub fn stages(&self) -> impl Iterator<Item = StageId> {
        self.before.iter().chain([&self.stage]).chain(&self.after).copied()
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
        let is_kept = |image: &ImageId| self.keeps_all && graph[self.stage].results.contains(image);
        let is_stored =
            move |image: &ImageId| is_kept(image) || self.is_needed_elsewhere(graph, *image);
        self.results(graph).filter(is_stored)
    }
}

/// Whether `id` is a map that a kernel can compute beside these `maps`.
fn fits(context: &Context<'_>, maps: &[StageId], id: StageId) -> bool {
    let (graph, stage) = (context.graph, &context.graph[id]);
    let bodies = || maps.iter().chain([&id]).map(|&map| &graph[map].body);
    let has_own_keys = context.schedule.stages.contains_key(&stage.family)
        || Shape::keys_of(&stage.declared) != Settings::default();
    context.target == Target::Gpu
        && stage.is_map()
        && !has_own_keys
        && stage.tables.iter().all(|&table| graph[table].extent.fixed().is_some())
        && bodies().map(|body| body.taps().count()).sum::<usize>() <= MOST_TAPS
        && bodies().map(|body| body.operation_count()).sum::<usize>() <= MOST_OPERATIONS
}

/// Whether a stage reads `image` through nothing but windows that pass `test`.
fn reads_only(graph: &Graph, reader: StageId, image: ImageId, test: fn(&Input) -> bool) -> bool {
    let stage = &graph[reader];
    stage.inputs.iter().all(|input| input.image != image || test(input))
        && !stage.tables.contains(&image)
}
