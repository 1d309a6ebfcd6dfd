//! `strategy=slide`: a work-item slides down a vector of columns with each view's last rows in
//! registers. Every index is a constant once the loops over lanes are unrolled.
//!
//! At step `t` the tile's row `t` is finished, and each view runs ahead by its halo below.

use serde::Serialize;

use super::group::{Member, View};
use super::kernel::{Computation, Kernel, Site, ViewInfo, before};
use super::place::Place;
use super::shape::GPU_ACCESS_BYTES;
use super::signature::Signature;
use crate::ir::{Border, Reach, ScalarType, Tap};
use crate::opencl::{Names, offset, storage_type};

/// The operations that the loop over rows may unroll to. Unrolled, its shifts become renamings and
/// its loads are issued together, which is what hides the latency of memory.
const UNROLL_BUDGET: usize = 8000;

#[derive(Serialize)]
pub(super) struct Plan<'a> {
    signature: &'a Signature,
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
    load: Option<Load>,
}

/// How a row comes from global memory.
#[derive(Serialize)]
struct Load {
    /// The address of row `y`, and the position in it of pixel `x`.
    line: String,
    column: String,
    /// None to load a pixel at a time.
    accesses: Vec<Access>,
}

/// When a view or a stage is at work.
#[derive(Serialize)]
struct Timing {
    /// The step of its first row, if that is not the loop's first.
    start: Option<i64>,
    /// Its row of the frame at step `t`.
    row: String,
}

/// One aligned vector of pixels in global memory, and its place in a row of registers.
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
    stores: Vec<Store>,
}

/// A row of registers that goes to global memory.
#[derive(Serialize)]
struct Store {
    array: String,
    ty: String,
    length: u32,
    /// The element of each channel of pixel `i`, and the position of the result that it gets.
    channels: Vec<(String, usize)>,
    line: String,
    accesses: Vec<Access>,
}

struct Planner<'a> {
    kernel: &'a Kernel<'a>,
    first_step: i64,
}

pub(super) fn plan<'a>(kernel: &'a Kernel<'_>, file: &mut Names<'_>) -> Plan<'a> {
    let (group, signature) = (&kernel.fused.group, &kernel.signature);
    let function = signature.function_name(&format!("{}_strip", signature.name), file);
    let first_step = -i64::from(group.lead());
    let planner = Planner { kernel, first_step };

    let mut names = signature.scope(file);
    let views: Vec<_> = (0..group.views.len()).map(|at| planner.window(at, &mut names)).collect();
    let stages = group.stages.iter().map(|member| planner.step(member, &views, &names)).collect();
    Plan { signature, function, first_step, unroll: planner.unroll(), views, stages }
}

impl Planner<'_> {
    fn timing(&self, halo: Reach) -> Timing {
        let start = Some(-i64::from(halo.along())).filter(|&start| start > self.first_step);
        Timing { start, row: offset("y0 + t", halo.down) }
    }

    fn window(&self, position: usize, names: &mut Names<'_>) -> Window {
        let (kernel, view) = (self.kernel, &self.kernel.fused.group.views[position]);
        let (source, Reach { left, right, .. }) = (&kernel.signature.sources[position], view.halo);
        let (margin, columns, accesses) = match source {
            Some(Place { resampling: None, .. }) => {
                let (margin, loads) =
                    self.accesses(kernel.context.graph[view.image].ty, left, right);
                (margin, loads.iter().map(|load| load.lanes).sum(), loads)
            }
            _ => (left, left + kernel.fused.shape.vector + right, Vec::new()),
        };
        Window {
            view: kernel.view_info(position, names.fresh(&kernel.view_hint(view, "rows"))),
            timing: self.timing(view.halo),
            depth: view.depth,
            newest: view.depth - 1,
            previous: view.depth.saturating_sub(2),
            columns,
            margin,
            origin: before("x0", margin),
            second: margin + 1,
            load: source.as_ref().map(|source| Load {
                line: source.line(&loaded_row(view)),
                column: source.column("x"),
                accesses,
            }),
        }
    }

    fn step(&self, member: &Member, windows: &[Window], names: &Names<'_>) -> Step {
        let (kernel, mut names) = (self.kernel, names.scope());
        let columns = kernel.fused.shape.vector + member.halo.across();
        let stores = kernel.stores(member).into_iter();
        let stores = stores.map(|(place, results)| self.store(member, place, &results, &mut names));
        let stores = stores.collect();
        let tap = |position: usize, tap: Tap| {
            let window = &windows[position];
            let ahead = kernel.fused.group.views[position].halo.down - member.halo.down;
            let row = i64::from(window.newest) - i64::from(ahead) + i64::from(tap.dy);
            let column = i64::from(window.margin - member.halo.left) + i64::from(tap.dx);
            format!("{}[{row}][{}]", window.view.name, offset("i", column))
        };
        let x = before("x0 + i", member.halo.left);
        let site = Site { lanes: 1, x: &x, is_interior: "!edge", tap: &tap };
        Step {
            computation: kernel.compute(member, site, &names),
            timing: self.timing(member.halo),
            columns,
            has_rows: member.halo.along() > 0,
            stores,
        }
    }

    fn store(
        &self,
        member: &Member,
        place: &Place,
        results: &[usize],
        names: &mut Names<'_>,
    ) -> Store {
        let (graph, shape) = (self.kernel.context.graph, self.kernel.fused.shape);
        let (ty, channels) = (graph[graph[member.id].results[results[0]]].ty, place.channels);
        let channel = |channel| Place { channel, ..place.clone() };
        // The elements of a vector of pixels are as many aligned vectors as it has channels.
        let (lanes, first) = (self.widest(ty), channel(0).column("x0"));
        let accesses = (0..shape.vector * channels).step_by(lanes as usize).map(|element| Access {
            ty: storage_type(ty, lanes),
            lanes,
            column: offset(&first, element),
            index: member.halo.left * channels + element,
        });
        Store {
            array: names.fresh(&format!("{}_row", place.pointer)),
            ty: storage_type(ty, 1),
            length: (shape.vector + member.halo.across()) * channels,
            channels: (0..).zip(results).map(|(at, &own)| (channel(at).column("i"), own)).collect(),
            line: place.line("y"),
            accesses: accesses.collect(),
        }
    }

    /// The most elements of type `ty` in one access.
    fn widest(&self, ty: ScalarType) -> u32 {
        self.kernel.fused.shape.lanes().min(GPU_ACCESS_BYTES / ty.bytes() as u32)
    }

    /// The fewest aligned vectors that cover the work-item's columns and at least `left` and `right`
    /// more, and how many they cover on the left.
    fn accesses(&self, ty: ScalarType, left: u32, right: u32) -> (u32, Vec<Access>) {
        let widest = self.widest(ty);
        let outwards = |span: u32| {
            (0..span)
                .step_by(widest as usize)
                .map(move |done| (span - done).next_power_of_two().min(widest))
        };
        let margin = outwards(left).sum();
        let sizes = outwards(left).rev().chain(outwards(self.kernel.fused.shape.vector + right));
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
            let operations = self.kernel.context.usual_body(member.id).nodes().len();
            operations * (shape.vector + member.halo.across()) as usize
        });
        let factor = (UNROLL_BUDGET / per_row.sum::<usize>()).max(1);
        let steps = (i64::from(shape.rows) - self.first_step) as usize;
        (factor < steps).then_some(factor)
    }
}

/// The row in memory that is loaded for the view's row `y`.
fn loaded_row(view: &View) -> String {
    match view.border {
        Border::Mirror | Border::Wrap => {
            format!("edge ? {}_index(y, height) : y", view.border.name())
        }
        _ => "confine(edge, y, height - 1)".to_owned(),
    }
}
