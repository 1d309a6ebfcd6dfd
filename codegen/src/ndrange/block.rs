//! `strategy=block`: a work-item owns a block of rows, and computes each stage a row at a time with
//! explicit vectors. The last rows of each view stay in a ring of private buffers, with the border
//! written into their margins, so the loops over vectors have no border code at all.

use std::collections::BTreeMap;

use serde::Serialize;

use super::group::{Member, View};
use super::kernel::{Computation, Kernel, Site, ViewInfo, before};
use super::place::Place;
use super::signature::{Signature, lacks_steps};
use crate::ir::{BodyBuilder, Border, Node, Op, Pattern, Reach, Reduction, ScalarType, Tap};
use crate::opencl::{Code, Leaves, Names, offset, print_body, storage_type};

#[derive(Serialize)]
pub(super) struct Plan<'a> {
    signature: &'a Signature,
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
    load: Option<Load>,
}

/// How a row comes from global memory.
#[derive(Serialize)]
struct Load {
    /// The address of row `y`.
    line: String,
    lanes: u32,
    /// The view's vector among those at `pixels`; none to copy a pixel at a time.
    vector: Option<String>,
    /// The position in the line of pixel `x`, and of the one that the border has there.
    column: String,
    border_column: String,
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
    lanes: u32,
    /// OpenCL vectors in one of the schedule's.
    unroll: u32,
    /// The rows that it reads.
    lines: Vec<Line>,
    stores: Vec<Store>,
    /// For a reduction, the loop over whole vectors that leaves only the rest to its scalar code.
    fold: Option<Fold>,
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

#[derive(Serialize)]
struct Store {
    ty: String,
    address: String,
    value: String,
}

#[derive(Serialize)]
struct Fold {
    lanes: u32,
    ty: String,
    /// Combines `pixels` with the vector at `i`.
    code: Code,
}

struct Planner<'a> {
    kernel: &'a Kernel<'a>,
    lanes: u32,
    /// The rows before the block's first is finished.
    lead: u32,
}

pub(super) fn plan<'a>(kernel: &'a Kernel<'_>, file: &mut Names<'_>) -> Plan<'a> {
    let (group, signature) = (&kernel.fused.group, &kernel.signature);
    let planner = Planner { kernel, lanes: kernel.fused.shape.lanes(), lead: group.lead() };
    let mut names = signature.scope(file);
    let views: Vec<_> = (0..group.views.len()).map(|at| planner.ring(at, &mut names)).collect();
    let stages = group.stages.iter().map(|member| planner.step(member, &views, &names)).collect();
    Plan { signature, first_row: before("y0", planner.lead), views, stages }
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

    fn ring(&self, position: usize, names: &mut Names<'_>) -> Ring {
        let (kernel, view) = (self.kernel, &self.kernel.fused.group.views[position]);
        let name = names.fresh(&kernel.view_hint(view, "rows"));
        let length =
            self.margin(view.halo.left) + kernel.fused.shape.columns + self.margin(view.halo.right);
        let source = kernel.signature.sources[position].as_ref();
        let is_held = !(view.is_read_in_place() && source.is_some_and(Place::is_plain));
        let vector_type = storage_type(kernel.context.graph[view.image].ty, self.lanes);
        Ring {
            address: self.address(view, &name, "y"),
            view: kernel.view_info(position, name),
            extent: self.extent(view.halo),
            size: is_held.then_some([view.depth, length]),
            line: names.fresh(&kernel.view_hint(view, "line")),
            load: source.filter(|_| is_held).map(|source| self.load(view, source, &vector_type)),
            vector_type,
        }
    }

    fn load(&self, view: &View, source: &Place, vector_type: &str) -> Load {
        let rule = view.border.name();
        let row = match view.border {
            Border::Constant(_) => "y".to_owned(),
            _ => format!("{rule}_index(y, height)"),
        };
        let vectors: Vec<_> = (0..source.channels).map(|at| format!("pixels[{at}]")).collect();
        let elements = (0..self.lanes).map(|lane| {
            let element = lane * source.channels + source.channel;
            (element / self.lanes, element % self.lanes)
        });
        Load {
            line: source.line(&row),
            lanes: self.lanes,
            vector: source.resampling.is_none().then(|| shuffled(vector_type, &vectors, elements)),
            column: source.column("x"),
            border_column: source.column(&format!("{rule}_index(x, width)")),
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
        let (group, stage) = (&kernel.fused.group, &kernel.context.graph[member.id]);
        let lines = self.lines(member, rings, &mut names);
        let read = |lanes: u32, position: usize, tap: Tap| {
            let Ring { view, vector_type, .. } = &rings[position];
            let column = offset("i", tap.dx);
            match (lines.get(&(position, tap.dy)), &view.source) {
                (Some(line), _) if lanes == 1 => format!("{}[{column}]", line.name),
                (Some(line), _) => format!("LOAD({vector_type}, {} + {column})", line.name),
                (None, Some(source)) if lanes == 1 => source.element("x0 + i", "y"),
                (None, Some(source)) => {
                    format!("(*(__global const {vector_type} *)({} + x0 + i))", source.line("y"))
                }
                (None, None) => unreachable!("a view that is read in place is loaded"),
            }
        };
        let (lanes, fold) = match stage.pattern {
            Pattern::Reduce(reduction) if self.lanes > 1 => {
                let vector = read(self.lanes, member.views[0], Tap { input: 0, dx: 0, dy: 0 });
                let ty = kernel.context.graph[stage.results[0]].ty;
                (1, Some(self.fold(reduction, ty, &vector, &names)))
            }
            Pattern::Histogram => (1, None),
            _ => (self.lanes, None),
        };
        let site = Site {
            lanes,
            x: "x0 + i",
            is_interior: &self.is_interior(member),
            tap: &|position, tap| read(lanes, position, tap),
        };
        let computation = kernel.compute(member, site, &names);
        let own = stage.results.iter().flat_map(|&image| group.views_of(image));
        let constant = own.filter(|(_, view)| view.border.constant().is_some());
        Step {
            stores: self.stores(member, &computation),
            computation,
            extent: self.extent(member.halo),
            lanes,
            unroll: kernel.fused.shape.vector / self.lanes,
            lines: lines.into_values().collect(),
            fold,
            has_rows: member.halo.along() > 0,
            constant_views: constant.map(|(position, _)| position).collect(),
        }
    }

    /// The rows of rings that a member reads, by view and by distance down.
    fn lines(
        &self,
        member: &Member,
        rings: &[Ring],
        names: &mut Names<'_>,
    ) -> BTreeMap<(usize, i32), Line> {
        let mut lines = BTreeMap::new();
        for tap in self.kernel.context.graph[member.id].body.taps() {
            let position = member.views[tap.input];
            let (view, ring) = (&self.kernel.fused.group.views[position], &rings[position]);
            if ring.size.is_some() {
                lines.entry((position, tap.dy)).or_insert_with(|| Line {
                    name: names.fresh(&self.kernel.view_hint(view, &row_name(tap.dy))),
                    view: position,
                    address: self.address(view, &ring.view.name, &held_row(view, tap.dy)),
                });
            }
        }
        lines
    }

    /// The test that a member's simpler body holds for the vector at `i`.
    fn is_interior(&self, member: &Member) -> String {
        let Kernel { context, signature, .. } = self.kernel;
        let Some(interior) = context.interior(member.id) else { return String::new() };
        let Reach { left, right, up, down } = interior.margin;
        let tests = [
            (left > 0).then(|| format!("x0 + i < {left}")),
            (up > 0).then(|| format!("y < {up}")),
            (right > 0).then(|| format!("x0 + i + {} > width", self.lanes + right)),
            (down > 0).then(|| format!("y + {down} >= height")),
            lacks_steps(context, &signature.arguments, interior.steps),
        ];
        let tests: Vec<_> = tests.into_iter().flatten().collect();
        if tests.is_empty() { "true".to_owned() } else { format!("!({})", tests.join(" || ")) }
    }

    /// The vectors that a member writes to global memory, with channels interleaved.
    fn stores(&self, member: &Member, computation: &Computation) -> Vec<Store> {
        let mut stores = Vec::new();
        for (place, results) in self.kernel.stores(member) {
            let (ty, channels) = (&computation.results[results[0]].ty, place.channels);
            let values: Vec<_> =
                results.iter().map(|&result| computation.results[result].value.clone()).collect();
            let column = Place { channel: 0, ..place.clone() }.column("x0 + i");
            stores.extend((0..channels).map(|part| {
                let first = part * self.lanes;
                let elements = (first..first + self.lanes).map(|at| (at % channels, at / channels));
                Store {
                    ty: ty.clone(),
                    address: offset(&format!("{} + {column}", place.line("y")), first),
                    value: shuffled(ty, &values, elements),
                }
            }));
        }
        stores
    }

    fn fold(&self, reduction: Reduction, ty: ScalarType, vector: &str, names: &Names<'_>) -> Fold {
        let mut body = BodyBuilder::default();
        let [a, b] =
            [0, 1].map(|input| body.add(Node { op: Op::Tap(Tap { input, dx: 0, dy: 0 }), ty }));
        let result = body.binary(reduction.operation(ty), a, b);
        let tap = |tap: Tap| ["pixels", vector][tap.input].to_owned();
        let leaves =
            Leaves { tap: &tap, arguments: &[], tables: &[], entries: &[], coordinates: [""; 3] };
        let code = print_body(&body.finish(vec![result]), self.lanes, &leaves, names);
        Fold { lanes: self.lanes, ty: storage_type(ty, self.lanes), code }
    }
}

/// A vector of type `ty` whose `elements` are each one of `vectors` and a lane of it.
fn shuffled(ty: &str, vectors: &[String], elements: impl Iterator<Item = (u32, u32)>) -> String {
    let elements: Vec<_> = elements.collect();
    if let (&[(vector, _), ..], true) = (&elements[..], vectors.len() == 1 || elements.len() == 1) {
        return vectors[vector as usize].clone();
    }
    let element = |&(vector, lane): &(u32, u32)| format!("{}.s{lane:x}", vectors[vector as usize]);
    format!("({ty})({})", elements.iter().map(element).collect::<Vec<_>>().join(", "))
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
