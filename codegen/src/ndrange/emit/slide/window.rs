//! The arrays of registers in a slide, and where their rows come from.

use serde::Serialize;

use super::load::Load;
use crate::ir::{Axis, ScalarType};
use crate::ndrange::emit::kernel::{FusedKernel, ViewInfo, before};
use crate::ndrange::emit::place::Place;
use crate::ndrange::plan::{Fused, Stack, View};
use crate::ndrange::source::Helper;
use crate::opencl::{Names, offset, storage_type};

/// The last rows of a view.
#[derive(Serialize)]
pub(super) struct Window {
    #[serde(flatten)]
    view: ViewInfo,
    depth: u32,
    newest: u32,
    previous: u32,
    columns: u32,
    /// Whether two pixels share a register, the type of those, and how many a row has.
    is_packed: bool,
    register_type: String,
    registers: u32,
    /// Whether the rows above and below the frame have to be copied from others.
    repeats_rows: bool,
    /// The columns left of the work-item's own, and the position of the first in the frame.
    margin: u32,
    origin: String,
    /// The first column that can lie right of the frame.
    second: u32,
    /// A row is one of these three, unless the work-item computes all of it.
    load: Option<Load>,
    of_planes: Option<String>,
    exchange: Option<Exchange>,
}

/// How the margins of a row come from the work-items beside this one.
#[derive(Serialize)]
struct Exchange {
    is_float: bool,
    /// The work-item's own registers in a row, and where number `i` of them is.
    count: u32,
    own: String,
    margins: Vec<Borrowed>,
}

/// A column of a margin, which is a `column` of the work-item at a `distance`.
#[derive(Serialize)]
struct Borrowed {
    index: u32,
    column: i32,
    distance: i32,
}

/// The work-item's patch of each layer of a stack. The last is loaded as the window's rows are.
#[derive(Serialize)]
pub(super) struct Planes {
    #[serde(flatten)]
    window: Window,
    count: u32,
    last: u32,
    /// The row of the frame that is a plane's row `j`.
    row: String,
}

impl Window {
    /// The window of the view at `position`.
    pub(super) fn new(
        kernel: &FusedKernel<'_>,
        position: usize,
        planes: &[(Stack, Planes)],
        names: &mut Names<'_>,
    ) -> Self {
        let (view, shape) = (&kernel.fused.group.views[position], kernel.fused.shape);
        let name = names.fresh(&kernel.view_hint(view, "rows"));
        let source = kernel.signature.sources[position].clone();
        let depth = view.depth;
        let Some((stack, Planes { window: held, .. })) =
            planes.iter().find(|(stack, _)| stack.views.contains(&position))
        else {
            let load = source.as_ref().map(|source| Load::new(kernel, view, source));
            let mut window = Self::holding(kernel, view, (name, source), depth, load);
            if shape.apron > 0 && !view.is_loaded {
                window.exchange = Exchange::new(kernel, view);
                kernel.helpers.need_if(window.exchange.is_some(), Helper::Borrow);
            }
            return window;
        };
        let (plane, row) = (view.layer - stack.lowest, view.halo.down + stack.whole.halo.up);
        let (row, column) = (offset("t", row), offset("i", held.margin - view.halo.left));
        let of_planes = Some(format!("{}[{plane}][{row}][{column}]", held.view.name));
        Self { of_planes, ..Self::holding(kernel, view, (name, source), depth, None) }
    }

    fn holding(
        kernel: &FusedKernel<'_>,
        view: &View,
        (name, source): (String, Option<Place>),
        depth: u32,
        load: Option<Load>,
    ) -> Self {
        let [left, right] =
            load.as_ref().map_or([view.halo.left, view.halo.right], |load| load.sides);
        let (Fused { group, shape, .. }, graph) = (kernel.fused, kernel.context.graph);
        let (columns, is_packed) = (left + shape.vector + right, view.held.is_packed);
        // Work-items start at multiples of their vector, so a width that is known ends at one place in it.
        let width = kernel.context.schedule.size.map(|frame| group.extent.at(frame).width);
        Self {
            is_packed,
            register_type: storage_type(
                if is_packed { ScalarType::U32 } else { graph[view.image].ty },
                1,
            ),
            registers: columns / (1 + u32::from(is_packed)),
            repeats_rows: group.repeats_rows(graph, view),
            view: kernel.describe(view, source, name),
            depth,
            newest: depth - 1,
            previous: depth.saturating_sub(2),
            columns,
            margin: left,
            origin: before("x0", left),
            second: left + 1 + width.map_or(0, |width| (width - 1) % shape.vector),
            load,
            of_planes: None,
            exchange: None,
        }
    }

    /// The register so many rows from the newest, and so many columns from the work-item's column `i`.
    pub(super) fn register(&self, row: i64, column: i64) -> String {
        let (row, column) = (i64::from(self.newest) + row, i64::from(self.margin) + column);
        let index = if self.is_packed { offset("i / 2", column / 2) } else { offset("i", column) };
        format!("{}[{row}][{index}]", self.view.name)
    }
}

impl Exchange {
    fn new(kernel: &FusedKernel<'_>, view: &View) -> Option<Self> {
        let [left, vector, right] = [view.halo.left, kernel.fused.shape.vector, view.halo.right]
            .map(|columns| columns as i32 / (1 + i32::from(view.held.is_packed)));
        let columns = -left..vector + right;
        let margins = (0..).zip(columns).filter(|(_, x)| !(0..vector).contains(x));
        let margins = margins.map(|(index, x)| Borrowed {
            index,
            column: x.rem_euclid(vector),
            distance: x.div_euclid(vector),
        });
        let is_float = kernel.context.graph[view.image].ty == ScalarType::F32;
        (view.halo.across() > 0).then(|| Self {
            is_float,
            count: vector as u32,
            own: offset("i", left),
            margins: margins.collect(),
        })
    }
}

impl Planes {
    pub(super) fn new(kernel: &FusedKernel<'_>, stack: &Stack, names: &mut Names<'_>) -> Self {
        let whole = &stack.whole;
        let source = kernel.signature.sources[stack.views[0]].clone().expect("a stack is loaded");
        let source = source.at_layer(whole.layer, whole.border.along(Axis::Z), kernel.helpers);
        let name = names.fresh(&kernel.view_hint(&View { layer: 0, ..whole.clone() }, "planes"));
        let (load, rows) =
            (Load::new(kernel, whole, &source), kernel.fused.shape.rows + whole.halo.along());
        Self {
            window: Window::holding(kernel, whole, (name, Some(source)), rows, Some(load)),
            count: stack.planes(),
            last: stack.planes() - 1,
            row: before("y0 + j", whole.halo.up),
        }
    }
}
