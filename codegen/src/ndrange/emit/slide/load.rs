//! Loads rows of registers from global memory, in aligned vectors.

use serde::Serialize;

use crate::ir::{Border, Reach};
use crate::ndrange::emit::kernel::FusedKernel;
use crate::ndrange::emit::place::{Place, term};
use crate::ndrange::emit::signature::rows_plus;
use crate::ndrange::emit::vectors::{Access, widest};
use crate::ndrange::plan::{Unrolling, View};
use crate::ndrange::source::Helper;
use crate::opencl::offset;

/// Enough to cover the latency of memory, where few work-items fit.
const ROWS_AHEAD: u32 = 3;

/// How a row comes from global memory.
#[derive(Serialize)]
pub(super) struct Load {
    /// The address of row `y`, and the position in it of pixel `x`.
    line: String,
    column: String,
    /// None to load a pixel at a time.
    accesses: Vec<Run>,
    /// The bytes of a pixel's channel.
    size: u32,
    /// The columns that it brings left and right of the work-item's own.
    #[serde(skip)]
    pub(super) sides: [u32; 2],
}

/// An aligned run of pixels.
#[derive(Serialize)]
struct Run {
    #[serde(flatten)]
    access: Access,
    /// With all their channels they are so many vectors like this one.
    pieces: u32,
    piece: Access,
}

/// A later row that is called into the cache.
#[derive(Serialize)]
pub(super) struct Ahead {
    /// The step from which the strip has no such row.
    end: String,
    address: String,
}

impl Load {
    /// The fewest aligned vectors that cover the work-item's columns and the view's halo.
    pub(super) fn new(kernel: &FusedKernel<'_>, view: &View, source: &Place) -> Self {
        let (across, along) = (view.rules()[0], view.row_rule);
        kernel.helpers.need(Helper::Confine);
        kernel.helpers.need_if(across == Border::Wrap, Helper::WrapIndex);
        let row = match along {
            Border::Mirror | Border::Reflect | Border::Wrap => {
                let inside = kernel.helpers.index(along, term("y"), "height");
                term("edge").conditional(inside, term("y"))
            }
            _ => term("confine(edge, y, height - 1)"),
        };
        let (line, column, Reach { left, right, .. }) =
            (source.line(&row), source.column(&term("x")), view.halo);
        let (ty, vector) = (kernel.context.graph[view.image].ty, kernel.fused.shape.vector);
        let (most, size) = (widest(ty, vector), ty.bytes() as u32);
        if !source.keeps_columns() {
            let sides = [left, right];
            return Self { line, column, accesses: Vec::new(), size, sides };
        }
        // Packed pixels are picked from whole words.
        let narrowest = if view.held.is_packed { 4 / size } else { 1 };
        kernel
            .helpers
            .need_if(view.held.is_packed && (size == 1 || source.channels > 1), Helper::Pick);
        let outwards = |span: u32| {
            (0..span)
                .step_by(most as usize)
                .map(move |done| (span - done).next_power_of_two().clamp(narrowest, most))
        };
        let sides = [outwards(left).sum(), outwards(right).sum()];
        let sizes = outwards(left).rev().chain(outwards(vector + right));
        let accesses = sizes.scan(0, |next, lanes| {
            let index = std::mem::replace(next, *next + lanes);
            let column = offset("x0", i64::from(index) - i64::from(sides[0]));
            let (elements, access) =
                (lanes * source.channels, Access::new(ty, lanes, column, index));
            let each = widest(ty, elements);
            Some(Run {
                access,
                pieces: elements / each,
                piece: Access::new(ty, each, String::new(), 0),
            })
        });
        Self { line, column, accesses: accesses.collect(), size, sides }
    }
}

impl Ahead {
    /// Only for a loop that stays rolled, since an unrolled one issues its loads early by itself.
    pub(super) fn new(kernel: &FusedKernel<'_>, source: &Place) -> Option<Self> {
        let (group, shape) = (&kernel.fused.group, kernel.fused.shape);
        // A staggered step takes longer.
        let rows = ROWS_AHEAD - u32::from(shape.is_staggered);
        let is_rolled = Unrolling::of(kernel.context, group, shape).steady.is_some();
        let line = source.line(&term(&format!("confine(edge, y + {rows}, height - 1)")));
        let address = format!("{line} + {}", source.column(&term("confine(edge, x0, pitch - 1)")));
        let is_useful = is_rolled && shape.layers == 1 && source.keeps_columns();
        kernel.helpers.need_if(is_useful, Helper::Prefetch);
        is_useful.then(|| Self { end: rows_plus(shape, 1, -i64::from(rows)), address })
    }
}
