//! One kernel of stages on images, and what it costs.

use stencl_manifest::Target;

use super::group::Group;
use super::shape::Shape;
use super::{cpu, defaults};
use crate::ir::{Extent, ImageId, StageId, tile_grid};
use crate::ndrange::context::Context;
use crate::schedule::Settings;

/// Bounds that keep planning linear in stages, and a kernel within any device's parameters.
pub(super) const MAX_STAGES: usize = 32;
pub(super) const MAX_BUFFERS: usize = 32;

/// Operations that a device does in the time that it moves one byte of global memory.
const GPU_OPERATIONS_PER_BYTE: f64 = 8.0;

/// One kernel's stages and shape.
#[derive(Clone, Debug)]
pub struct Fused {
    pub group: Group,
    pub shape: Shape,
    /// The user's keys for the shape.
    pub(super) settings: Settings,
}

impl Fused {
    pub(super) fn new(
        context: &Context<'_>,
        ids: &[StageId],
        settings: Settings,
    ) -> Result<Self, String> {
        let group = Group::new(context.graph, ids);
        let shape = defaults::choose(context, &group, &settings)?;
        let group = match shape {
            Shape { apron: 0, .. } => group,
            // A compiler moves no load up across the test that a work-item owns its columns.
            Shape { layers: 1, .. } => group.exchanging().prefetching(),
            _ => group.exchanging(),
        };
        Ok(Self { group, shape, settings })
    }

    /// The same kernel with one more stage, if that is possible.
    pub(super) fn with(&self, context: &Context<'_>, next: StageId) -> Option<Self> {
        let ids: Vec<_> = self.group.stages.iter().map(|member| member.id).chain([next]).collect();
        (context.graph[next].extent == self.group.extent).then(|| self.of(context, &ids))?
    }

    /// Whether stages can move between the two.
    pub fn is_like(&self, other: &Self) -> bool {
        self.group.extent == other.group.extent && self.settings == other.settings
    }

    /// A kernel of these stages with the same keys, if that is possible.
    pub fn of(&self, context: &Context<'_>, ids: &[StageId]) -> Option<Self> {
        if ids.len() > MAX_STAGES {
            return None;
        }
        let both = Self::new(context, ids, self.settings.clone()).ok()?;
        let Group { inputs, outputs, sparse, summaries, tables, views, .. } = &both.group;
        let buffers = [inputs, outputs, sparse, summaries, tables].map(Vec::len);
        let is_computed_here =
            |&table: &ImageId| context.graph[table].producer.is_some_and(|id| ids.contains(&id));
        let is_possible = views.iter().all(|view| view.is_loaded || view.stays_in_tile())
            && !tables.iter().any(is_computed_here)
            && buffers.iter().sum::<usize>() <= MAX_BUFFERS;
        is_possible.then_some(both)
    }

    /// Whether it is better than its `parts` one after the other.
    pub(super) fn beats(&self, context: &Context<'_>, parts: [&Self; 2]) -> bool {
        parts.iter().any(|part| part.shape.strategy == self.shape.strategy)
            && self.cost(context) <= parts.iter().map(|part| part.cost(context)).sum()
    }

    /// The time for one pixel, in operations: its traffic plus its arithmetic, halos included.
    pub fn cost(&self, context: &Context<'_>) -> f64 {
        let Self { group, shape, .. } = self;
        let images = group.inputs.iter().chain(&group.outputs).chain(&group.gathered);
        let bytes: usize = images.map(|&image| context.graph[image].ty.bytes()).sum();
        let per_byte = match context.target {
            Target::Gpu => GPU_OPERATIONS_PER_BYTE,
            _ => cpu::OPERATIONS_PER_BYTE,
        };
        let launch = context.launch_cost(group.extent);
        bytes as f64 * per_byte
            + shape.operations(context, group)
            + shape.reads(context, group)
            + launch
    }

    /// The image that its grid covers: one layer for each that work-items start at.
    pub fn grid(&self) -> Extent {
        tile_grid(self.group.extent, [1, 1, self.shape.layers])
    }
}
