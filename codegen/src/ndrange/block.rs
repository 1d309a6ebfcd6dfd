//! `strategy=block`: a work-item owns a block of rows, and computes each stage a row at a time with
//! explicit vectors. The last rows of each view stay in a ring of private buffers, with the border
//! written into their margins, so the loops over vectors have no border code at all.

use std::collections::BTreeMap;

use serde::Serialize;

use super::group::{Member, View};
use super::kernel::{Computation, Kernel, Signature, ViewInfo, before};
use crate::ir::{Border, Reach};
use crate::opencl::{Names, offset, storage_type};

#[derive(Serialize)]
pub(super) struct Plan {
    signature: Signature,
    lanes: u32,
    /// OpenCL vectors in one of the schedule's.
    unroll: u32,
    /// The value of `t`, the block's row being finished, when the first row is loaded.
    first_row: String,
    views: Vec<Ring>,
    stages: Vec<Step>,
}

#[derive(Serialize)]
struct Ring {
    #[serde(flatten)]
    view: ViewInfo,
    #[serde(flatten)]
    extent: Extent,
    /// Its rows and their length; none for a view that is read in place.
    size: Option<[u32; 2]>,
    vector_type: String,
    /// A variable for the row being written, and the address that its column 0 would have.
    line: String,
    address: String,
}

/// The part of the frame that a stage or a view covers for one block.
#[derive(Serialize)]
struct Extent {
    /// Its row of the frame while the block's row `t` is being finished, and its first.
    row: String,
    first_row: Option<String>,
    /// Its columns, and the first of them rounded down to a whole vector.
    first_column: String,
    end_column: String,
    first_vector: String,
    has_halo: bool,
    has_columns: bool,
}

#[derive(Serialize)]
struct Step {
    #[serde(flatten)]
    computation: Computation,
    #[serde(flatten)]
    extent: Extent,
    /// The rows that it reads.
    lines: Vec<Line>,
    /// Whether some of its rows may be outside the frame, and its views that hold a constant there.
    has_rows: bool,
    constant_views: Vec<usize>,
}

#[derive(Serialize)]
struct Line {
    name: String,
    view: usize,
    address: String,
}

struct Planner<'a> {
    kernel: &'a Kernel<'a>,
    lanes: u32,
    /// The rows before the block's first is finished.
    lead: u32,
}

pub(super) fn plan(kernel: Kernel<'_>, file: &mut Names<'_>) -> Plan {
    let (group, shape) = (&kernel.fused.group, kernel.fused.shape);
    let lead = group.views.iter().map(|view| view.halo.along()).max().unwrap_or(0);
    let planner = Planner { kernel: &kernel, lanes: shape.lanes(), lead };

    let mut names = kernel.signature.scope(file);
    let views: Vec<_> = group.views.iter().map(|view| planner.ring(view, &mut names)).collect();
    let stages = group.stages.iter().map(|member| planner.step(member, &views, &names)).collect();
    let (lanes, unroll) = (shape.lanes(), shape.vector / shape.lanes());
    Plan {
        signature: kernel.signature,
        lanes,
        unroll,
        first_row: before("y0", lead),
        views,
        stages,
    }
}

impl Planner<'_> {
    fn extent(&self, halo: Reach) -> Extent {
        Extent {
            row: offset("t", halo.down),
            first_row: (halo.along() < self.lead).then(|| before("y0", halo.up)),
            first_column: before("x0", halo.left),
            end_column: offset("x1", halo.right),
            first_vector: before("x0", halo.left.next_multiple_of(self.lanes)),
            has_halo: !halo.is_point(),
            has_columns: halo.across() > 0,
        }
    }

    /// A stage computes whole vectors, so its spare lanes read up to a vector beyond the halo.
    fn margin(&self, halo: u32) -> u32 {
        (halo + self.lanes - 1).next_multiple_of(self.lanes)
    }

    fn ring(&self, view: &View, names: &mut Names<'_>) -> Ring {
        let kernel = self.kernel;
        let name = names.fresh(&kernel.view_hint(view, "rows"));
        let length =
            self.margin(view.halo.left) + kernel.fused.shape.columns + self.margin(view.halo.right);
        Ring {
            address: self.address(view, &name, "y"),
            view: kernel.view_info(view, name),
            extent: self.extent(view.halo),
            size: (!view.is_read_in_place()).then_some([view.depth, length]),
            vector_type: storage_type(kernel.graph[view.image].ty, self.lanes),
            line: names.fresh(&kernel.view_hint(view, "line")),
        }
    }

    /// Where the block's first column of `row` lies in a ring.
    fn address(&self, view: &View, ring: &str, row: &str) -> String {
        let slot = match view.depth {
            1 => "0".to_owned(),
            depth => format!("({}) % {depth}", offset(row, view.halo.up.next_multiple_of(depth))),
        };
        format!("&{ring}[{slot}][{}]", self.margin(view.halo.left))
    }

    fn step(&self, member: &Member, rings: &[Ring], names: &Names<'_>) -> Step {
        let (kernel, mut names) = (self.kernel, names.scope());
        let views = &kernel.fused.group.views;
        let mut lines = BTreeMap::new();
        for tap in kernel.graph[member.id].body.taps() {
            let position = member.views[tap.input];
            let view = &views[position];
            if !view.is_read_in_place() {
                lines.entry((position, tap.dy)).or_insert_with(|| Line {
                    name: names.fresh(&kernel.view_hint(view, &row_name(tap.dy))),
                    view: position,
                    address: self.address(
                        view,
                        &rings[position].view.name,
                        &held_row(view, tap.dy),
                    ),
                });
            }
        }
        let computation = kernel.compute(member, self.lanes, &names, &|position, tap| {
            let Ring { view, vector_type, .. } = &rings[position];
            match (lines.get(&(position, tap.dy)), &view.source) {
                (Some(line), _) if self.lanes == 1 => {
                    format!("{}[{}]", line.name, offset("i", tap.dx))
                }
                (Some(line), _) => {
                    format!("LOAD({vector_type}, {} + {})", line.name, offset("i", tap.dx))
                }
                (None, Some(source)) => {
                    format!("(*(__global const {vector_type} *)({source} + y * pitch + x0 + i))")
                }
                (None, None) => unreachable!("a view that is read in place is loaded"),
            }
        });
        let own = kernel.graph[member.id]
            .results
            .iter()
            .flat_map(|&image| kernel.fused.group.views_of(image));
        let constant = own.filter(|(_, view)| view.border.constant().is_some());
        Step {
            computation,
            extent: self.extent(member.halo),
            lines: lines.into_values().collect(),
            has_rows: member.halo.along() > 0,
            constant_views: constant.map(|(position, _)| position).collect(),
        }
    }
}

/// The row whose slot holds the one `dy` below `y`. A stage's rows outside the frame are never
/// computed: they are other rows, or else a constant that is written out as loaded rows are.
fn held_row(view: &View, dy: i32) -> String {
    let row = offset("y", dy);
    match view.border {
        Border::Clamp | Border::Mirror if dy != 0 && !view.is_loaded => {
            format!("{}_index({row}, height)", view.border.name())
        }
        _ => row,
    }
}

fn row_name(dy: i32) -> String {
    match dy {
        0 => "level".to_owned(),
        ..0 => format!("up{}", -dy),
        _ => format!("down{dy}"),
    }
}
