//! `strategy=slide`: a work-item slides down a vector of columns with each view's last rows in
//! registers. Every index is a constant once the loops over lanes are unrolled.
//!
//! At step `t` the tile's row `t` is finished, and each view runs ahead by its halo below.

use serde::Serialize;

use super::group::View;
use super::kernel::{Computation, Kernel, Signature, ViewInfo, before};
use super::shape::GPU_ACCESS_BYTES;
use crate::ir::{ImageId, Reach};
use crate::opencl::{Names, offset, storage_type};

/// The operations that the loop over rows may unroll to. Unrolled, its shifts become renamings and
/// its loads are issued together, which is what hides the latency of memory.
const UNROLL_BUDGET: usize = 8000;

#[derive(Serialize)]
pub(super) struct Plan {
    signature: Signature,
    /// The function that computes a work-item's strip, with or without border code.
    function: String,
    first_step: i64,
    /// The factor of the loop over rows; none to unroll it all.
    unroll: Option<usize>,
    views: Vec<Window>,
    stages: Vec<Step>,
}

/// A view in registers.
#[derive(Serialize)]
struct Window {
    #[serde(flatten)]
    view: ViewInfo,
    #[serde(flatten)]
    timing: Timing,
    depth: u32,
    newest: u32,
    previous: u32,
    columns: u32,
    /// The columns left of the work-item's own, and the position of the first in the frame.
    margin: u32,
    origin: String,
    /// The first column that can lie right of the frame.
    second: u32,
    loads: Vec<Access>,
}

/// When a view or a stage is at work.
#[derive(Serialize)]
struct Timing {
    /// The step of its first row, if that is not the loop's first.
    start: Option<i64>,
    /// Its row of the frame at step `t`.
    row: String,
}

/// One aligned vector in global memory, and its place in a row of registers.
#[derive(Serialize)]
struct Access {
    ty: String,
    lanes: u32,
    column: String,
    index: u32,
}

#[derive(Serialize)]
struct Step {
    #[serde(flatten)]
    computation: Computation,
    #[serde(flatten)]
    timing: Timing,
    columns: u32,
    /// Whether it computes rows that belong to other work-items.
    has_rows: bool,
    /// For each result, the row of registers that it is stored from and the stores, if it is.
    stores: Vec<Option<Store>>,
}

#[derive(Serialize)]
struct Store {
    array: String,
    ty: String,
    accesses: Vec<Access>,
}

struct Planner<'a> {
    kernel: &'a Kernel<'a>,
    first_step: i64,
}

pub(super) fn plan(kernel: Kernel<'_>, file: &mut Names<'_>) -> Plan {
    let (group, shape) = (&kernel.fused.group, kernel.fused.shape);
    let function =
        kernel.signature.function_name(&format!("{}_strip", kernel.signature.name), file);
    let first_step =
        group.views.iter().map(|view| -i64::from(view.halo.along())).min().unwrap_or(0);
    let planner = Planner { kernel: &kernel, first_step };

    let mut names = kernel.signature.scope(file);
    let views: Vec<_> = group.views.iter().map(|view| planner.window(view, &mut names)).collect();
    let stages = group.stages.iter().map(|member| {
        let mut names = names.scope();
        let results = kernel.graph[member.id].results.iter();
        let stores = results.map(|&image| planner.store(image, member.halo, &mut names)).collect();
        let computation = kernel.compute(member, 1, &names, &|position, tap| {
            let window = &views[position];
            let ahead = group.views[position].halo.down - member.halo.down;
            let row = i64::from(window.newest) - i64::from(ahead) + i64::from(tap.dy);
            let column =
                offset("i", i64::from(window.margin - member.halo.left) + i64::from(tap.dx));
            format!("{}[{row}][{column}]", window.view.name)
        });
        Step {
            computation,
            timing: planner.timing(member.halo),
            columns: shape.vector + member.halo.across(),
            has_rows: member.halo.along() > 0,
            stores,
        }
    });
    let (stages, unroll) = (stages.collect(), planner.unroll());
    Plan { signature: kernel.signature, function, first_step, unroll, views, stages }
}

impl Planner<'_> {
    fn timing(&self, halo: Reach) -> Timing {
        let start = Some(-i64::from(halo.along())).filter(|&start| start > self.first_step);
        Timing { start, row: offset("y0 + t", halo.down) }
    }

    fn window(&self, view: &View, names: &mut Names<'_>) -> Window {
        let Reach { left, right, .. } = view.halo;
        let (margin, columns, loads) = if view.is_loaded {
            let (margin, loads) = self.accesses(view.image, left, right);
            (margin, loads.iter().map(|load| load.lanes).sum(), loads)
        } else {
            (left, left + self.kernel.fused.shape.vector + right, Vec::new())
        };
        Window {
            view: self.kernel.view_info(view, names.fresh(&self.kernel.view_hint(view, "rows"))),
            timing: self.timing(view.halo),
            depth: view.depth,
            newest: view.depth - 1,
            previous: view.depth.saturating_sub(2),
            columns,
            margin,
            origin: before("x0", margin),
            second: margin + 1,
            loads,
        }
    }

    fn store(&self, image: ImageId, halo: Reach, names: &mut Names<'_>) -> Option<Store> {
        let pointer = self.kernel.signature.pointer(image)?;
        let (_, mut accesses) = self.accesses(image, 0, 0);
        accesses.iter_mut().for_each(|access| access.index += halo.left);
        let ty = storage_type(self.kernel.graph[image].ty, 1);
        Some(Store { array: names.fresh(&format!("{pointer}_row")), ty, accesses })
    }

    /// The fewest aligned vectors that cover the work-item's columns and at least `left` and `right`
    /// more, and how many they cover on the left.
    fn accesses(&self, image: ImageId, left: u32, right: u32) -> (u32, Vec<Access>) {
        let (shape, ty) = (self.kernel.fused.shape, self.kernel.graph[image].ty);
        let widest = shape.lanes().min(GPU_ACCESS_BYTES / ty.bytes() as u32);
        let outwards = |span: u32| {
            (0..span)
                .step_by(widest as usize)
                .map(move |done| (span - done).next_power_of_two().min(widest))
        };
        let margin = outwards(left).sum();
        let sizes = outwards(left).rev().chain(outwards(shape.vector + right));
        let accesses = sizes.scan(0, |next, lanes| {
            let index = std::mem::replace(next, *next + lanes);
            let column = offset("x0", i64::from(index) - i64::from(margin));
            Some(Access { ty: storage_type(ty, lanes), lanes, column, index })
        });
        (margin, accesses.collect())
    }

    fn unroll(&self) -> Option<usize> {
        let (group, shape) = (&self.kernel.fused.group, self.kernel.fused.shape);
        let per_row = group.stages.iter().map(|member| {
            let operations = self.kernel.graph[member.id].body.nodes().len();
            operations * (shape.vector + member.halo.across()) as usize
        });
        let factor = (UNROLL_BUDGET / per_row.sum::<usize>()).max(1);
        let steps = (i64::from(shape.rows) - self.first_step) as usize;
        (factor < steps).then_some(factor)
    }
}
