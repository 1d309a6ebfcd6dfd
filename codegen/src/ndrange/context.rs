//! What the planner and the emitters know of a design.

use stencl_manifest::{Size, Target};

use super::rewrites::Interior;
use crate::ir::{Body, Extent, Graph, ImageId, Range, Stage, StageId};
use crate::schedule::{Layout, Schedule, Settings};

/// Operations that a GPU does in the time that it takes to start a kernel, about 5 µs.
const GPU_LAUNCH: f64 = 1.2e8;

/// Operations that a GPU and a CPU's core do in the time that they move one byte of global memory.
const GPU_OPERATIONS_PER_BYTE: f64 = 8.0;
const CPU_OPERATIONS_PER_BYTE: f64 = 4.0;

/// A few images of so many bytes stay in a large GPU's cache, and then take this share of that time.
const CACHED_BYTES: usize = 9 << 20;
const CACHED_TRAFFIC: f64 = 0.5;

/// What every decision starts from.
pub struct Context<'a> {
    pub graph: &'a Graph,
    pub schedule: &'a Schedule,
    pub target: Target,
    pub layout: Layout,
    /// For each stage, its simpler form away from the edges, if it has one.
    interiors: Vec<Option<Interior>>,
    ranges: Vec<Option<Range>>,
}

impl<'a> Context<'a> {
    pub fn new(graph: &'a Graph, schedule: &'a Schedule, target: Target) -> Self {
        let interiors = graph.stages().map(|(_, stage)| Interior::of(graph, stage, schedule.size));
        let (layout, interiors) = (schedule.layout(target), interiors.collect());
        Self { graph, schedule, target, layout, interiors, ranges: graph.ranges() }
    }

    pub fn interior(&self, stage: StageId) -> Option<&Interior> {
        self.interiors[stage.index()].as_ref()
    }

    /// What is known of the pixels on one input of a stage.
    pub fn range(&self, stage: &Stage, input: usize) -> Option<Range> {
        self.ranges[stage.inputs.get(input)?.image.index()]
    }

    /// What a stage computes for most pixels.
    pub fn usual_body(&self, stage: StageId) -> &Body {
        self.interior(stage).map_or(&self.graph[stage].body, |interior| &interior.body)
    }

    pub fn operations_per_byte(&self) -> f64 {
        if self.target == Target::Gpu { GPU_OPERATIONS_PER_BYTE } else { CPU_OPERATIONS_PER_BYTE }
    }

    /// The time that it takes to load or store a pixel of `image`, in operations.
    pub fn traffic(&self, image: ImageId) -> f64 {
        let info = &self.graph[image];
        let channels = self.graph.placement(image, self.layout).channels as usize;
        let bytes =
            self.size_on_a_gpu(info.extent).map(|size| size.pixels() * info.ty.bytes() * channels);
        let share =
            if bytes.is_some_and(|bytes| bytes <= CACHED_BYTES) { CACHED_TRAFFIC } else { 1.0 };
        info.ty.bytes() as f64 * self.operations_per_byte() * share
    }

    /// The keys for a stage on images. A `vector` that a pipeline's attribute has without a `strategy` is
    /// there for an FPGA's pixels per cycle, and says nothing of a device's registers.
    pub fn settings(&self, stage: &Stage) -> Settings {
        let (schedule, settings) = (self.schedule, self.schedule.for_stage(stage));
        let vector = schedule.requested_for(stage).or(&stage.declared).vector;
        if schedule.declared.strategy.is_some() {
            settings
        } else {
            Settings { vector, ..settings }
        }
    }

    /// Each pixel's share of starting a kernel, in operations, where the size is known.
    pub fn launch_cost(&self, extent: Extent) -> f64 {
        self.size_on_a_gpu(extent).map_or(0.0, |size| GPU_LAUNCH / size.pixels() as f64)
    }

    /// The size of `extent`, if the target is a GPU and the frame's is baked in.
    pub fn size_on_a_gpu(&self, extent: Extent) -> Option<Size> {
        self.schedule.size.filter(|_| self.target == Target::Gpu).map(|frame| extent.at(frame))
    }
}
