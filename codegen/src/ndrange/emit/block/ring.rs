//! The last rows of a view in a block's private memory.

use serde::Serialize;
use stencl_manifest::Target;

use super::nest::{Nest, granule};
use crate::ir::{Reach, ScalarType};
use crate::ndrange::emit::kernel::{FusedKernel, ViewInfo, before};
use crate::ndrange::emit::place::{at, term};
use crate::ndrange::plan::View;
use crate::ndrange::plan::cpu::CACHE_LINE;
use crate::ndrange::source::{Helper, Helpers};
use crate::opencl::{MAX_LANES, Names, offset, storage_type};

#[derive(Serialize)]
pub(super) struct Ring {
    #[serde(flatten)]
    view: ViewInfo,
    #[serde(flatten)]
    region: Region,
    /// None for a view that is read in global memory, or that only passes through registers.
    size: Option<Size>,
    /// The bytes at whose multiples its rows start.
    alignment: u32,
    #[serde(skip)]
    element: ScalarType,
    /// Whether a vector is 16 lanes that fill a CPU's cache line.
    #[serde(skip)]
    fills_lines: bool,
    /// A variable for the row being finished, and where the rows `y` and `y + d` have the block's first column.
    line: String,
    addresses: [String; 2],
}

#[derive(Clone, Copy, Serialize)]
struct Size {
    rows: u32,
    length: u32,
    /// The columns before the block's first.
    margin: u32,
    /// A multiple of the rows that makes no row of the block negative.
    lift: u32,
}

/// The part of the frame that a loop or a view covers for one block.
#[derive(Serialize)]
pub(super) struct Region {
    /// Its first row of the frame while the block's row `t` is being finished.
    row: String,
    /// The first row at which a turn reaches what is needed, unless all do.
    first_row: Option<String>,
    /// Its columns, and the first of them rounded down to a whole vector.
    first_column: String,
    end_column: String,
    first_vector: String,
    has_halo: bool,
    has_columns: bool,
    has_rows: bool,
    /// If a loop over it goes on beyond the frame's sides, its bounds, counted from the block's first column.
    wrapped_bounds: Option<(i64, String)>,
    /// Whether that goes on above and below the frame.
    wraps_down: bool,
}

/// A pointer to the block's first column in a row.
#[derive(Serialize)]
pub(super) struct Line {
    name: String,
    ty: String,
    address: String,
    #[serde(skip)]
    is_global: bool,
}

impl Ring {
    /// The ring of the view at `position`, in a block that finishes `step` rows at a time. One that is
    /// written and read within a band takes only the rows of its turns.
    pub(super) fn new(
        kernel: &FusedKernel<'_>,
        (position, nests): (usize, &[Nest<'_>]),
        step: u32,
        names: &mut Names<'_>,
    ) -> Self {
        let (view, shape) = (&kernel.fused.group.views[position], kernel.fused.shape);
        let (name, source) = (kernel.view_hint(view, "rows"), &kernel.signature.sources[position]);
        let (name, element) = (names.fresh(&name), kernel.context.graph[view.image].ty);
        let reads = |nest: &&Nest<'_>| nest.members.iter().any(|it| it.views.contains(&position));
        let is_held = match source {
            Some(source) => !(source.is_plain() && has_no_margins(kernel, view)),
            None => nests.iter().filter(reads).any(|nest| !nest.computes(kernel, view.image)),
        };
        let uses = |nest: &Nest<'_>| reads(&nest) || nest.computes(kernel, view.image);
        let bands: Vec<_> = Nest::bands(nests).filter(|band| band.iter().any(uses)).collect();
        let own_step = if bands.len() == 1 { bands[0][0].rows } else { step };
        let size = is_held.then(|| {
            let [margin, after] = [view.halo.left, view.halo.right].map(|n| margin(kernel, n));
            let rows = view.depth + own_step - 1;
            let lift = (view.halo.up + step - 1).next_multiple_of(rows);
            Size { rows, length: margin + shape.columns + after, margin, lift }
        });
        if view.reach.across() > 0 {
            kernel.helpers.need_index(view.rules()[0]);
        }
        let address = |row| size.map(|size| size.address(&name, row)).unwrap_or_default();
        Self {
            addresses: ["y", "y + d"].map(address),
            view: kernel.view_info(position, name),
            region: Region::new(kernel, view.halo, (1, step)),
            size,
            alignment: element.bytes() as u32 * granule(kernel),
            line: names.fresh(&kernel.view_hint(view, "row")),
            element,
            fills_lines: kernel.context.target == Target::Cpu
                && shape.lanes() == MAX_LANES
                && element.bytes() as u32 * MAX_LANES == CACHE_LINE,
        }
    }

    pub(super) fn is_held(&self) -> bool {
        self.size.is_some()
    }

    /// The row of its `view` that a tap `dy` below `y` reads, in a turn of so many `rows`.
    pub(super) fn line_to_read(
        &self,
        kernel: &FusedKernel<'_>,
        view: &View,
        (dy, rows): (i32, u32),
        names: &mut Names<'_>,
    ) -> Line {
        let name = names.fresh(&kernel.view_hint(view, &Line::hint(dy, "level")));
        let (ty, rule) = (format!("const {}", storage_type(self.element, 1)), view.rules()[1]);
        let inside = || match (dy, rows) {
            (0, 1) if !kernel.fused.group.is_periodic[1] => term("y"),
            _ => kernel.helpers.index(rule, at("y", dy), "height"),
        };
        let Some(size) = self.size else {
            let source = self.view.source.as_ref().expect("what is not held is loaded");
            return Line::global(name, &ty, format!("{} + x0", source.line(&inside())));
        };
        // A stage's rows outside the frame are other rows, unless they are computed, or are a
        // constant that is written out as loaded rows are.
        let row = match rule.constant().is_none() && view.reach.along() > 0 && !view.is_loaded {
            true => inside().to_string(),
            false => offset("y", dy),
        };
        Line { name, ty, address: size.address(&self.view.name, &row), is_global: false }
    }

    /// Where the row `dy` below `y` goes.
    pub(super) fn line_to_write(
        &self,
        kernel: &FusedKernel<'_>,
        view: &View,
        dy: i32,
        names: &mut Names<'_>,
    ) -> Line {
        Line {
            name: names.fresh(&kernel.view_hint(view, &Line::hint(dy, "line"))),
            ty: storage_type(self.element, 1),
            address: self.size.expect("it is held").address(&self.view.name, &offset("y", dy)),
            is_global: false,
        }
    }

    /// The `lanes` pixels of `line` from `dx` right of `i`.
    pub(super) fn read(&self, line: &Line, dx: i32, lanes: u32, helpers: &Helpers) -> String {
        let (ty, column) = (storage_type(self.element, lanes), offset("i", dx));
        if lanes == 1 {
            format!("{}[{column}]", line.name)
        } else if line.is_global {
            format!("(*{})", line.at(&format!("const {ty}"), &column))
        } else if self.fills_lines && dx % 16 != 0 && lanes == 2 * MAX_LANES {
            let [low, high] = [dx, dx + 16].map(|dx| self.read(line, dx, MAX_LANES, helpers));
            helpers.need_routine("joined32");
            format!("JOINED32({ty}, {low}, {high})")
        } else if self.fills_lines && dx % 16 != 0 && lanes == MAX_LANES {
            let (start, lane) = (offset("i", dx.div_euclid(16) * 16), dx.rem_euclid(16));
            helpers.need(Helper::Shifted);
            format!("SHIFTED({ty}, {} + {start}, {lane})", line.name)
        } else {
            helpers.need(Helper::Load);
            format!("LOAD({ty}, {} + {column})", line.name)
        }
    }
}

impl Size {
    /// Where the block's first column of `row` lies in `ring`.
    fn address(self, ring: &str, row: &str) -> String {
        let slot = match self.rows {
            1 => "0".to_owned(),
            rows => format!("({}) % {rows}", offset(row, self.lift)),
        };
        format!("&{ring}[{slot}][{}]", self.margin)
    }
}

impl Region {
    /// For turns of `rows`, in a block that finishes `step` rows at a time.
    pub(super) fn new(kernel: &FusedKernel<'_>, halo: Reach, (rows, step): (u32, u32)) -> Self {
        let (reach, lead) = (halo.along() + rows - 1, kernel.fused.group.lead());
        let [wraps_across, wraps_down] = kernel.fused.group.is_periodic;
        let left = halo.left.next_multiple_of(kernel.fused.shape.vector);
        Self {
            row: offset("t", halo.down),
            first_row: (reach < lead.next_multiple_of(step))
                .then(|| before("y0", halo.up + rows - 1)),
            first_column: before("x0", halo.left),
            end_column: offset("x1", halo.right),
            first_vector: before("x0", left),
            has_halo: !halo.is_point(),
            has_columns: halo.across() > 0,
            has_rows: halo.along() > 0,
            wrapped_bounds: wraps_across.then(|| (-i64::from(left), offset("x1 - x0", halo.right))),
            wraps_down,
        }
    }
}

impl Line {
    pub(super) fn global(name: String, ty: &str, address: String) -> Self {
        Self { name, ty: format!("__global {ty}"), address, is_global: true }
    }

    /// What to call the row `dy` below `y`, which itself is `own`.
    pub(super) fn hint(dy: i32, own: &str) -> String {
        match dy {
            0 => own.to_owned(),
            ..0 => format!("up{}", -dy),
            _ => format!("down{dy}"),
        }
    }

    /// A pointer to the vector of type `ty` at `column`.
    pub(super) fn at(&self, ty: &str, column: &str) -> String {
        let space = if self.is_global { "__global " } else { "" };
        format!("({space}{ty} *)({} + {column})", self.name)
    }
}

/// Whether all that is read of a loaded view lies in the frame's own rows. A GPU would load those again.
fn has_no_margins(kernel: &FusedKernel<'_>, view: &View) -> bool {
    let is_columns = view.reach.across() == 0 && view.rules()[1].constant().is_none();
    view.is_read_in_place() || (is_columns && kernel.context.target == Target::Cpu)
}

/// A stage computes whole vectors, so its spare lanes read up to a vector beyond the halo.
fn margin(kernel: &FusedKernel<'_>, halo: u32) -> u32 {
    (halo + kernel.fused.shape.vector - 1).next_multiple_of(granule(kernel))
}
