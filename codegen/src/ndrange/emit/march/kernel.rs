//! What the parts of a march's source share: its variables, and where its images lie.

use crate::ir::{Axis, Border, ImageId};
use crate::ndrange::context::Context;
use crate::ndrange::emit::bound::variables;
use crate::ndrange::emit::place::{Place, term};
use crate::ndrange::emit::vectors::{Access, widest};
use crate::ndrange::plan::March;
use crate::ndrange::source::Helpers;
use crate::opencl::{Expression, offset};

pub(super) struct MarchKernel<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) march: &'a March,
    pub(super) helpers: &'a Helpers,
    /// The images that it loads and stores.
    pub(super) places: Vec<(ImageId, Place)>,
    /// The ports that stand for some of those in the first round or in the last.
    pub(super) ports: Vec<(ImageId, Place)>,
}

impl MarchKernel<'_> {
    /// The names of the position and the side along one of the march's axes.
    pub(super) fn variables(&self, axis: usize) -> (&'static str, &'static str) {
        variables(self.march.chain.axes[axis].unwrap_or(Axis::Y))
    }

    /// Where `image` lies, and the port that stands for it.
    pub(super) fn places_of(&self, image: ImageId) -> [Option<&Place>; 2] {
        [&self.places, &self.ports].map(|all| all.iter().find(|it| it.0 == image).map(|it| &it.1))
    }

    /// The position along `axis` of the patch's pixel (`i`, `j`) at step `t`, plus `distance`.
    pub(super) fn position(&self, axis: usize, distance: impl Into<i64>) -> Expression {
        let start = term(&format!("{}0", self.variables(axis).0));
        start.infix("+", term(["i", "j", "t"][axis])).offset(distance.into())
    }

    /// Where `rule` moves a position to. A constant gives the nearest.
    pub(super) fn inside(&self, rule: Border, position: Expression, axis: usize) -> Expression {
        let rule = if rule.constant().is_some() { Border::Clamp } else { rule };
        let moved = self.helpers.index(rule, position.clone(), self.variables(axis).1);
        if axis == 2 && self.has_costly_ends() {
            term("is_general").conditional(moved, position)
        } else {
            moved
        }
    }

    /// Whether every step would divide by the frame's side, so that the general code takes the first and the last tiles.
    pub(super) fn has_costly_ends(&self) -> bool {
        self.context.schedule.size.is_none() && self.march.chain.wraps(2)
    }

    /// The test that `rule` has a constant stand for a position, if it can.
    pub(super) fn outside(
        &self,
        rule: Border,
        position: &Expression,
        axis: usize,
    ) -> Option<String> {
        rule.constant().map(|_| format!("(uint)({position}) >= (uint){}", self.variables(axis).1))
    }

    /// The address of a row of a plane, both of which are in the frame.
    pub(super) fn line(
        &self,
        place: &Place,
        row: &dyn Fn() -> Expression,
        plane: Expression,
    ) -> String {
        match self.march.is_volume() {
            true => Place { layer: Some(plane.into_atom()), ..place.clone() }.line(&row()),
            false => place.line(&plane),
        }
    }

    /// The aligned vectors of a patch's row, from `column` in memory and `index` in an array.
    pub(super) fn accesses(&self, image: ImageId, column: &str, index: u32) -> Vec<Access> {
        let (ty, columns) = (self.context.graph[image].ty, self.march.patch[0]);
        let lanes = widest(ty, columns);
        let starts = (0..columns).step_by(lanes as usize);
        starts.map(|at| Access::new(ty, lanes, offset(column, at), index + at)).collect()
    }
}
