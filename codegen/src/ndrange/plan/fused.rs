//! One kernel of stages on images, and what it costs.

use stencl_manifest::Target;

use super::defaults;
use super::group::{Group, Thinning};
use super::occupancy::Occupancy;
use super::packing::packed;
use super::periodic::periodic;
use super::shape::{Fit, Shape};
use super::stagger::staggered;
use crate::ir::{Extent, ImageId, StageId, tile_grid};
use crate::ndrange::context::Context;
use crate::schedule::{Settings, Strategy};

/// Bounds that keep planning linear in stages, and a kernel within any device's parameters.
pub(super) const MAX_STAGES: usize = 32;
pub(super) const MAX_BUFFERS: usize = 32;

/// How much slower arithmetic is on values that do not fit the registers.
const SPILLING: f64 = 4.0;
/// The share of a launch's cost that lies between two kernels. The rest is their slow start and end.
const GAP: f64 = 0.5;
/// The arithmetic that a byte's traffic hides, if that is stored in scattered pieces.
const OPERATIONS_BEHIND_A_BYTE: f64 = 10.0;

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
        let plain = Self::shaped(context, group.clone(), &settings)?;
        if context.target != Target::Gpu {
            return Ok(plain);
        }
        let packed =
            packed(context, &group).and_then(|it| Self::shaped(context, it, &settings).ok());
        let pays = |packed: &Self| packed.cost(context) < plain.cost(context);
        Ok(packed.filter(|packed| packed.shape.can_pack() && pays(packed)).unwrap_or(plain))
    }

    fn shaped(context: &Context<'_>, group: Group, settings: &Settings) -> Result<Self, String> {
        let shape = defaults::choose(context, &group, settings)?;
        // A march that is asked for takes the place of these kernels, and has its own cuts.
        let may_repeat =
            context.target == Target::Cpu && settings.strategy != Some(Strategy::March);
        let group = match shape {
            Shape { strategy: Strategy::Block, .. } if may_repeat => periodic(context.graph, group),
            Shape { is_staggered: true, .. } => staggered(context, &group).expect("it was chosen"),
            Shape { apron: 0, .. } => group,
            // A compiler moves no load up across the test that a work-item owns its columns.
            Shape { layers: 1, .. } => group.exchanging().prefetching(),
            _ => group.exchanging(),
        };
        Ok(Self { group, shape, settings: settings.clone() })
    }

    /// The same kernel with one more stage, if that is possible.
    pub(super) fn with(&self, context: &Context<'_>, next: StageId) -> Option<Self> {
        let is_like = context.graph[next].extent == self.group.extent;
        let ids = [self.group.ids(), vec![next]].concat();
        (is_like || Thinning::of(context.graph, next).is_some()).then(|| self.of(context, &ids))?
    }

    /// Whether stages can move between the two.
    pub fn is_like(&self, other: &Self) -> bool {
        self.group.extent == other.group.extent && self.settings == other.settings
    }

    /// A kernel of these stages with the same keys, if that is possible.
    pub fn of(&self, context: &Context<'_>, ids: &[StageId]) -> Option<Self> {
        let graph = context.graph;
        let is_thinning = |id| Thinning::within(graph, id, ids).is_some();
        let members: Vec<_> = ids.iter().filter(|&&id| !is_thinning(id)).collect();
        if members.len() > MAX_STAGES
            || members.iter().any(|&&id| graph[id].extent != self.group.extent)
        {
            return None;
        }
        let both = Self::new(context, ids, self.settings.clone()).ok()?;
        let is_stored = |thinning: &Thinning| {
            let mut readers = graph[thinning.result].consumers.iter();
            graph.placement(thinning.result, context.layout).channels == 1
                && readers.all(|reader| !ids.contains(reader))
        };
        if !both.group.thinned.iter().all(is_stored) {
            return None;
        }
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
        let is_cramped = context.target == Target::Gpu && shape.fit(context, group) != Fit::Good;
        let spilling = if is_cramped { SPILLING } else { 1.0 };
        let (traffic, launch) = (group.traffic(context), context.launch_cost(group.extent));
        match Occupancy::of(context, group).filter(|it| it.is_small()) {
            // The host takes that long for a launch, however short the kernel is.
            Some(small) => launch.max(traffic + spilling * small.work(*shape) + GAP * launch),
            None => traffic + spilling * shape.work(context, group) + launch,
        }
    }

    /// Whether it has so little arithmetic that the way in which it stores matters.
    pub fn waits_for_memory(&self, context: &Context<'_>) -> bool {
        let images = self.group.inputs.iter().chain(&self.group.outputs);
        let bytes: usize = images.map(|&image| context.graph[image].ty.bytes()).sum();
        self.shape.operations(context, &self.group) < OPERATIONS_BEHIND_A_BYTE * bytes as f64
    }

    /// The image that its grid covers: one layer for each that work-items start at.
    pub fn grid(&self) -> Extent {
        tile_grid(self.group.extent, [1, 1, self.shape.layers])
    }
}
