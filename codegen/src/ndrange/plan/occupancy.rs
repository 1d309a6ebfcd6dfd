//! How well a kernel fills a large GPU, on a frame whose size is baked in.

use stencl_manifest::Size;

use super::group::Group;
use super::shape::{Shape, WARP, WARP_SLOTS};
use crate::ndrange::context::Context;
use crate::schedule::Strategy;

/// Those of an H100. Each has four schedulers, which issue one warp's instruction in a cycle.
const MULTIPROCESSORS: u32 = 132;
const SCHEDULERS: u32 = 4;
/// Up to so many pixels, a scheduler gets so few warps that one more of them matters.
const SMALL_FRAME: usize = 9 << 20;
/// The time in which a scheduler has too few warps to be busy, at the start and at the end, in warps.
const IDLE_WARPS: f64 = 1.0;
/// The share of a slide's reads on a small frame that arithmetic does not hide.
const EXPOSED_READS: f64 = 0.25;

/// The instructions that a work-item spends on places and tests: as it starts, and in each step.
const START: f64 = 40.0;
const STEP: f64 = 10.0;
const STAGGERED_STEP: f64 = 100.0;

#[derive(Clone, Copy)]
pub(super) struct Occupancy<'a> {
    context: &'a Context<'a>,
    group: &'a Group,
    size: Size,
}

impl<'a> Occupancy<'a> {
    pub(super) fn of(context: &'a Context<'a>, group: &'a Group) -> Option<Self> {
        Some(Self { context, group, size: context.size_on_a_gpu(group.extent)? })
    }

    pub(super) fn is_small(self) -> bool {
        self.size.pixels() <= SMALL_FRAME && !self.group.extent.is_volume()
    }

    /// The time of all but traffic for one pixel, in operations, with that in which the GPU idles.
    pub(super) fn work(self, shape: Shape) -> f64 {
        let Self { context, group, size } = self;
        if !self.is_small() {
            return shape.work(context, group)
                * (1.0 + f64::from(shape.rows) / self.rows_for_a_slot(shape));
        }
        // The kernel ends with the multiprocessor that has the most work-groups.
        let [columns, rows] = shape.tile();
        let most =
            (size.width.div_ceil(columns) * size.height.div_ceil(rows)).div_ceil(MULTIPROCESSORS);
        let idle = IDLE_WARPS * f64::from(SCHEDULERS) / f64::from(shape.items().div_ceil(WARP));
        let room = (f64::from(most) + idle)
            * f64::from(MULTIPROCESSORS)
            * f64::from(columns)
            * f64::from(rows);
        let exposed = if shape.strategy == Strategy::Slide { EXPOSED_READS } else { 1.0 };
        let work = shape.operations(context, group) + exposed * shape.reads(context, group);
        let step = if shape.is_staggered { STAGGERED_STEP } else { STEP };
        let upkeep = START + step * f64::from(shape.rows + group.lead());
        (work + upkeep / f64::from(shape.vector * shape.rows)) * room / size.pixels() as f64
    }

    /// Short strips repeat their lead, and with tall ones the GPU idles while the last few finish. The
    /// sum of those two losses is least at the geometric mean of the lead and a slot's share of rows.
    pub(super) fn balanced_rows(self, shape: Shape) -> u32 {
        let rows = (f64::from(self.group.lead().max(1)) * self.rows_for_a_slot(shape)).sqrt();
        1 << rows.log2().round().clamp(1.0, 6.0) as u32
    }

    /// The rows of a warp's width that each slot has to do.
    fn rows_for_a_slot(self, shape: Shape) -> f64 {
        let Size { width, height, layers } = self.size;
        let warps = width.div_ceil(shape.tile()[0]) * shape.work_group[0].div_ceil(WARP);
        f64::from(warps) * f64::from(height) * f64::from(layers) / WARP_SLOTS
    }
}
