//! The functions by which a march's work-items give each other the margins of a plane. The borders within
//! a plane cost nothing there, since they only change the places in local memory that are read.

use serde::Serialize;

use super::kernel::MarchKernel;
use crate::ir::{Border, Reach};
use crate::ndrange::plan::Ring;
use crate::ndrange::source::Helper;
use crate::opencl::{literal, offset, storage_type};

/// All that the functions for a ring depend on.
#[derive(PartialEq, Serialize)]
pub(super) struct Exchange {
    ty: String,
    /// The columns and rows of a plane, and those before the work-item's own.
    size: [u32; 2],
    first: [u32; 2],
    /// The test that another work-item reads pixel (`i`, `j`) of the patch, unless all are read.
    is_read: Option<String>,
    /// For the columns and for the rows, unless they have no margins.
    sides: [Option<Side>; 2],
    constant: Option<String>,
}

#[derive(PartialEq, Serialize)]
struct Side {
    /// How far from the patch's first pixel the one lies that stands for column `i` or row `j`.
    distance: String,
    /// The test that the constant does.
    outside: Option<String>,
}

impl Exchange {
    pub(super) fn new(kernel: &MarchKernel<'_>, ring: &Ring) -> Self {
        let (Reach { left, right, up, down }, patch) = (ring.margins, kernel.march.patch);
        let margins = [[left, right], [up, down]];
        let mut tests = Some(Vec::new());
        for (axis, index) in ["i", "j"].into_iter().enumerate() {
            // A neighbour reads the far side of the patch, and a rule at an edge the near one.
            let ([before, after], length) = (margins[axis], patch[axis]);
            let own = |margin: u32| match ring.rules[axis] {
                Border::Clamp => margin.min(1),
                Border::Reflect => margin,
                Border::Mirror => margin + margin.min(1),
                Border::Wrap | Border::Constant(_) => 0,
            };
            let (first, last) = (after.max(own(before)), before.max(own(after)));
            tests = tests.filter(|_| first + last < length).map(|mut tests| {
                tests.extend((first > 0).then(|| format!("{index} < {first}")));
                tests.extend((last > 0).then(|| format!("{index} >= {}", length - last)));
                tests
            });
        }
        kernel.helpers.need(Helper::TilePlace);
        kernel.helpers.need(Helper::Afresh);
        let side = |axis: usize| Side::new(kernel, axis, ring.rules[axis], margins[axis][0]);
        Self {
            ty: storage_type(kernel.context.graph[ring.image].ty, 1),
            size: [patch[0] + left + right, patch[1] + up + down],
            first: [left, up],
            is_read: tests.map(|tests| tests.join(" || ")),
            sides: [0, 1].map(|axis| (margins[axis] != [0; 2]).then(|| side(axis))),
            constant: ring.rules.into_iter().find_map(Border::constant).map(literal),
        }
    }
}

impl Side {
    fn new(kernel: &MarchKernel<'_>, axis: usize, rule: Border, before: u32) -> Self {
        let ((at, side), position) =
            (kernel.variables(axis), kernel.position(axis, -i64::from(before)));
        let outside = kernel.outside(rule, &position, axis);
        let plain = offset(["i", "j"][axis], -i64::from(before));
        // A patch outside the frame reads its neighbours, since they have written just those pixels.
        let distance = match rule {
            Border::Wrap | Border::Constant(_) => plain,
            _ => {
                let inside = kernel.inside(rule, position, axis);
                format!("(uint){at}0 < (uint){side} ? {inside} - {at}0 : {plain}")
            }
        };
        Self { distance, outside }
    }
}
