//! Gives each image in global memory a buffer. An intermediate reuses one that is no longer read.

use rustc_hash::{FxHashMap, FxHashSet};
use stencl_manifest::{Manifest, Side};

use super::batches::COSTLY_LAUNCH;
use super::launch::{Launch, span};
use crate::ir::{Extent, Graph, ImageId, ImageInfo, Placement};
use crate::ndrange::context::Context;
use crate::schedule::Strategy;

/// Fewer images are not worth a buffer that nothing else can use.
const FEWEST_LAYERS: usize = 4;

pub struct Buffers<'a> {
    context: &'a Context<'a>,
    /// For each intermediate that may share a buffer, the first image in it, which names it.
    owners: FxHashMap<ImageId, ImageId>,
    /// For each that is a layer of its buffer, which.
    layers: FxHashMap<ImageId, usize>,
}

impl<'a> Buffers<'a> {
    /// Adds the scratch buffers to a manifest that has the ports.
    pub fn allocate(
        context: &'a Context<'a>,
        launches: &[Launch],
        manifest: &mut Manifest,
    ) -> Self {
        let graph = context.graph;
        let carried = graph.iterations().iter().flat_map(|iteration| &iteration.carried);
        manifest.buffers.extend(carried.map(|carried| graph.scratch(carried.before)));

        let (mut owners, mut layers) = (FxHashMap::default(), FxHashMap::default());
        for (stack, extent) in stacks(context, launches) {
            manifest.buffers.push(graph.scratch(stack[0]).with_extent(extent));
            owners.extend(stack.iter().map(|&image| (image, stack[0])));
            layers.extend(stack.into_iter().zip(0..));
        }
        let is_alone = |image: &ImageId| !graph[*image].is_output && !layers.contains_key(image);
        let mut free: Vec<ImageId> = Vec::new();
        for (launch, finished) in launches.iter().zip(last_reads(graph, launches)) {
            for image in launch.writes(graph).into_iter().filter(is_alone) {
                let info = &graph[image];
                if info.extent.fixed().is_some() || graph.is_carried(image) {
                    manifest.buffers.push(graph.scratch(image));
                    continue;
                }
                let fits = |&owner: &ImageId| {
                    (graph[owner].ty, graph[owner].extent) == (info.ty, info.extent)
                };
                let owner = match free.iter().position(fits) {
                    Some(position) => free.swap_remove(position),
                    None => {
                        manifest.buffers.push(graph.scratch(image));
                        image
                    }
                };
                owners.insert(image, owner);
            }
            free.extend(
                finished
                    .iter()
                    .filter(|image| is_alone(image))
                    .filter_map(|image| owners.get(image)),
            );
        }
        Self { context, owners, layers }
    }

    /// The same, with the first image of each pair in the buffer of the second.
    pub fn redirected(&self, pairs: &[[ImageId; 2]]) -> Self {
        let (mut owners, mut layers) = (self.owners.clone(), self.layers.clone());
        owners.extend(pairs.iter().map(|&[image, owner]| (image, owner)));
        layers.retain(|image, _| pairs.iter().all(|pair| pair[0] != *image));
        Self { context: self.context, owners, layers }
    }

    /// The layer of its buffer that a flat image is, if it shares that with others at the same time.
    pub fn layer(&self, image: ImageId) -> Option<usize> {
        self.layers.get(&image).copied()
    }

    /// Where `image` lies.
    pub fn placement(&self, image: ImageId) -> Placement<'a> {
        let owner = *self.owners.get(&image).unwrap_or(&image);
        self.context.graph.placement(owner, self.context.layout)
    }
}

/// Images that are alike and go from one slide to others or to a list, with the extent of a volume of them. On a small
/// frame a GPU waits for the host, which takes a third of a microsecond for each buffer of a launch.
fn stacks(context: &Context<'_>, launches: &[Launch]) -> Vec<(Vec<ImageId>, Extent)> {
    let (graph, mut stacks) = (context.graph, Vec::new());
    let slide =
        |launch: &Launch| launch.fused().is_some_and(|it| it.shape.strategy == Strategy::Slide);
    let others = launches.iter().flat_map(|launch| match launch.fused() {
        Some(fused) if slide(launch) => fused.group.tables.clone(),
        _ => launch.reads(graph),
    });
    let others: FxHashSet<_> = others.collect();
    for fused in launches.iter().filter(|launch| slide(launch)).filter_map(Launch::fused) {
        let mut images = fused.group.outputs.clone();
        images.retain(|image| !others.contains(image));
        images.extend(&fused.group.sparse);
        images.retain(|&image| {
            let info = &graph[image];
            !info.is_output
                && !graph.is_carried(image)
                && !info.extent.is_volume()
                && context.launch_cost(info.extent) >= COSTLY_LAUNCH
        });
        while let Some(&first) = images.first() {
            let ImageInfo { ty, extent, .. } = graph[first];
            let is_alike =
                |image: &mut ImageId| (graph[*image].ty, graph[*image].extent) == (ty, extent);
            let stack: Vec<_> = images.extract_if(.., is_alike).collect();
            let extent = Extent { layers: Side::constant(stack.len() as u32), ..extent };
            stacks.extend((stack.len() >= FEWEST_LAYERS).then_some((stack, extent)));
        }
    }
    stacks
}

/// For each launch, the images that nothing reads after it.
fn last_reads(graph: &Graph, launches: &[Launch]) -> Vec<Vec<ImageId>> {
    let mut last = vec![None; graph.images().len()];
    for (position, launch) in launches.iter().enumerate() {
        launch.reads(graph).iter().for_each(|image| last[image.index()] = Some(position));
    }
    // Every round reads again what was made before the iteration.
    for iteration in graph.iterations() {
        let repeated = span(launches, iteration);
        for (image, info) in graph.images() {
            let is_older = info.producer < Some(iteration.stages.start);
            if is_older && last[image.index()].is_some_and(|position| repeated.contains(&position))
            {
                last[image.index()] = Some(repeated.end - 1);
            }
        }
    }
    let mut finished = vec![Vec::new(); launches.len()];
    for ((image, _), position) in graph.images().zip(last) {
        position.into_iter().for_each(|position| finished[position].push(image));
    }
    finished
}
