//! Cuts a graph into kernels. A stage joins the kernel before it while that saves more memory
//! traffic than the wider halo costs in repeated arithmetic.

use stencl_manifest::Target;

use super::group::Group;
use super::shape::Shape;
use crate::Error;
use crate::ir::{Border, Graph, StageId};
use crate::schedule::{Schedule, Settings, Strategy};

/// Bounds that keep planning linear in stages, and a kernel within any device's parameters.
const MAX_STAGES: usize = 32;
const MAX_BUFFERS: usize = 32;

/// Operations that a device does in the time that it moves one byte of global memory.
const GPU_OPERATIONS_PER_BYTE: f64 = 8.0;
const CPU_OPERATIONS_PER_BYTE: f64 = 4.0;

/// One kernel's stages and shape.
#[derive(Clone, Debug)]
pub(super) struct Fused {
    pub(super) group: Group,
    pub(super) shape: Shape,
}

pub(super) fn fuse(
    graph: &Graph,
    schedule: &Schedule,
    target: Target,
) -> Result<Vec<Fused>, Error> {
    let mut kernels: Vec<(Settings, Fused)> = Vec::new();
    for (id, stage) in graph.stages() {
        let settings = Shape::keys_of(&schedule.for_stage(stage));
        if settings.strategy == Some(Strategy::Direct)
            && schedule.requested_for(stage).rows > Some(1)
        {
            let message = "`rows` changes nothing with `strategy=direct`, which computes one row; try `slide`";
            return Err(Error::setting(message));
        }
        let alone = Fused::new(graph, &[id], &settings, target)
            .map_err(|why| Error::setting(format!("stage `{}` {why}", stage.name)))?;
        let previous =
            kernels.last_mut().filter(|(its, _)| *its == settings).map(|(_, fused)| fused);
        match previous.and_then(|previous| {
            Some((previous.joined(graph, &alone, &settings, target)?, previous))
        }) {
            Some((joined, previous)) => *previous = joined,
            None => kernels.push((settings, alone)),
        }
    }
    Ok(kernels.into_iter().map(|(_, fused)| fused).collect())
}

impl Fused {
    fn new(
        graph: &Graph,
        ids: &[StageId],
        settings: &Settings,
        target: Target,
    ) -> Result<Self, String> {
        let group = Group::new(graph, ids);
        let shape = Shape::choose(graph, &group, settings, target)?;
        Ok(Self { group, shape })
    }

    /// One kernel for both, if that is possible and pays.
    fn joined(
        &self,
        graph: &Graph,
        next: &Self,
        settings: &Settings,
        target: Target,
    ) -> Option<Self> {
        let ids: Vec<_> =
            self.group.stages.iter().chain(&next.group.stages).map(|member| member.id).collect();
        let both = Self::new(graph, &ids, settings, target).ok()?;
        let group = &both.group;
        // The far side of the frame belongs to another work-group.
        let wraps = group.views.iter().any(|view| !view.is_loaded && view.border == Border::Wrap);
        let is_small =
            ids.len() <= MAX_STAGES && group.inputs.len() + group.outputs.len() <= MAX_BUFFERS;
        let keeps_strategy =
            [self, next].iter().any(|part| part.shape.strategy == both.shape.strategy);
        let pays = both.cost(graph, target) <= self.cost(graph, target) + next.cost(graph, target);
        (!wraps && is_small && keeps_strategy && pays).then_some(both)
    }

    /// The time for one pixel, in operations: its traffic plus its arithmetic, halos included.
    fn cost(&self, graph: &Graph, target: Target) -> f64 {
        let Self { group, shape } = self;
        let bytes: usize =
            group.inputs.iter().chain(&group.outputs).map(|&image| graph[image].ty.bytes()).sum();
        let [columns, rows] = shape.unshared_tile().map(f64::from);
        let operations = group.stages.iter().map(|member| {
            let (across, along) = (f64::from(member.halo.across()), f64::from(member.halo.along()));
            graph[member.id].body.operation_count() as f64
                * (1.0 + across / columns)
                * (1.0 + along / rows)
        });
        let per_byte =
            if target == Target::Gpu { GPU_OPERATIONS_PER_BYTE } else { CPU_OPERATIONS_PER_BYTE };
        bytes as f64 * per_byte + operations.sum::<f64>()
    }
}
