//! A stage in a kernel that loads its taps one by one, each through its borders.

use serde::Serialize;
use stencl_manifest::Access;

use super::binder::Binder;
use super::place::{Place, at};
use crate::ir::{Axis, Body, Border, ImageId, Stage, Tap};
use crate::ndrange::context::Context;
use crate::ndrange::rewrites::cheaper;
use crate::ndrange::source::{Helper, Helpers};
use crate::opencl::{
    Code, Expression, Leaves, Names, Preamble, literal, offset, print_body, storage_type,
};

/// What the kernels of a file share.
pub(super) type Surroundings<'a> = (&'a Context<'a>, &'a Helpers, &'a Preamble);

/// A stage with the kernel's names for all that it reads.
pub(super) struct BoundStage<'a> {
    pub(super) stage: &'a Stage,
    pub(super) context: &'a Context<'a>,
    pub(super) helpers: &'a Helpers,
    preamble: &'a Preamble,
    /// Where each input lies that the kernel loads.
    inputs: Vec<Option<Place>>,
    arguments: Vec<String>,
    entries: Vec<String>,
}

/// A variable or an array that holds a tap, and what it is set to.
#[derive(Serialize)]
pub(super) struct Read {
    #[serde(skip)]
    pub(super) tap: Tap,
    pub(super) name: String,
    pub(super) ty: String,
    pub(super) value: String,
}

impl<'a> BoundStage<'a> {
    /// `access` says what the kernel does with each input's buffer, if anything. Only a kernel that
    /// `computes` the stage's body gets its tables and its arguments.
    pub(super) fn new(
        (context, helpers, preamble): Surroundings<'a>,
        binder: &mut Binder<'_>,
        (stage, computes): (&'a Stage, bool),
        access: impl Fn(ImageId) -> Option<Access>,
    ) -> Self {
        let inputs =
            stage.inputs.iter().map(|input| Some(binder.place(input.image, access(input.image)?)));
        let inputs = inputs.collect();
        let tables = stage.tables.iter().filter(|_| computes);
        let entries = tables.map(|&table| binder.place(table, Access::Read).pointer).collect();
        let arguments = binder.arguments(stage.body.arguments().filter(|_| computes));
        Self { stage, context, helpers, preamble, inputs, arguments, entries }
    }

    /// Where the layer of an input lies, under a rule that is applied unless it is `None`.
    pub(super) fn place(&self, input: usize, rule: Option<Border>) -> Place {
        let place = self.inputs[input].clone().expect("the kernel reads it");
        let z = self.inside("z", self.stage.inputs[input].layer, rule, "layers");
        Place { layer: place.layer.as_ref().map(|_| z.into_atom()), ..place }
    }

    fn inside(
        &self,
        variable: &str,
        distance: i32,
        rule: Option<Border>,
        side: &str,
    ) -> Expression {
        match rule.filter(|rule| distance != 0 && rule.constant().is_none()) {
            Some(rule) => self.helpers.index(rule, at(variable, distance), side),
            None => at(variable, distance),
        }
    }

    /// The tests that a tap lies inside along `axes`.
    pub(super) fn tests(&self, tap: Tap, axes: impl IntoIterator<Item = Axis>) -> Vec<String> {
        let distances = [tap.dx, tap.dy, self.stage.inputs[tap.input].layer];
        let test = |axis: Axis| {
            let (position, side) = variables(axis);
            match distances[axis as usize] {
                0 => None,
                distance @ ..0 => Some(format!("{position} >= {}", -distance)),
                distance => Some(format!("{} < {side}", offset(position, distance))),
            }
        };
        axes.into_iter().filter_map(test).collect()
    }

    /// The border's constant for a tap.
    pub(super) fn outside(&self, tap: Tap) -> String {
        literal(self.stage.inputs[tap.input].border.constant().expect("an axis has a constant"))
    }

    /// A tap of the pixel at (`x`, `y`), through its borders. It is a constant if a `needed` test fails.
    pub(super) fn pixel(&self, tap: Tap, needed: Option<String>) -> String {
        let rule = |axis| self.stage.inputs[tap.input].border.along(axis);
        let x = self.inside("x", tap.dx, Some(rule(Axis::X)), "width");
        let y = self.inside("y", tap.dy, Some(rule(Axis::Y)), "height");
        let element = self.place(tap.input, Some(rule(Axis::Z))).element(&x, &y);
        self.guarded(tap, element, needed)
    }

    /// A tap in the pixel's column and row, where `element` gives the pixel in a layer.
    pub(super) fn in_layer(&self, tap: Tap, element: impl Fn(Expression) -> String) -> String {
        let input = &self.stage.inputs[tap.input];
        let z = self.inside("z", input.layer, Some(input.border.along(Axis::Z)), "layers");
        self.guarded(tap, element(z), None)
    }

    fn guarded(&self, tap: Tap, element: String, needed: Option<String>) -> String {
        let rule = |axis| self.stage.inputs[tap.input].border.along(axis);
        let constant = Axis::ALL.into_iter().filter(|&axis| rule(axis).constant().is_some());
        let tests: Vec<_> = needed.into_iter().chain(self.tests(tap, constant)).collect();
        match tests.is_empty() {
            true => element,
            false => format!("{} ? {element} : {}", tests.join(" && "), self.outside(tap)),
        }
    }

    /// Names what holds `lanes` of a tap, which has this `value`.
    pub(super) fn read(&self, tap: Tap, lanes: u32, value: String, names: &mut Names<'_>) -> Read {
        let input = &self.stage.inputs[tap.input];
        let info = &self.context.graph[input.image];
        let ways =
            [(tap.dx, "left", "right"), (tap.dy, "up", "down"), (input.layer, "below", "above")];
        let ways = ways.into_iter().filter(|way| way.0 != 0).map(|(distance, back, on)| {
            format!("{}{}", if distance < 0 { back } else { on }, distance.abs())
        });
        let way = ways.reduce(|a, b| format!("{a}_{b}")).unwrap_or_else(|| "here".to_owned());
        let name = names.fresh(&format!("{}_{way}", info.name));
        Read { tap, name, ty: storage_type(info.ty, lanes), value }
    }

    /// Prints a body for `lanes` pixels from (`x`, `y`) on.
    pub(super) fn print(
        &self,
        body: &Body,
        lanes: u32,
        tap: &dyn Fn(Tap) -> String,
        names: &Names<'_>,
    ) -> Code {
        self.print_at(body, lanes, tap, ["x", "y"], names)
    }

    pub(super) fn print_at(
        &self,
        body: &Body,
        lanes: u32,
        tap: &dyn Fn(Tap) -> String,
        [x, y]: [&str; 2],
        names: &Names<'_>,
    ) -> Code {
        let body = &cheaper(body);
        let leaves = Leaves {
            tap,
            arguments: &self.arguments,
            tables: &self.preamble.tables_of(body),
            entries: &self.entries,
            coordinates: [x, y, if self.stage.extent.is_volume() { "z" } else { "0" }],
        };
        let code = print_body(body, lanes, &leaves, names);
        self.helpers.need_if(code.converts, Helper::Convert);
        code
    }
}

/// The name of the read that holds `tap`.
pub(super) fn name_of<'a>(reads: impl IntoIterator<Item = &'a Read>, tap: Tap) -> &'a str {
    &reads.into_iter().find(|read| read.tap == tap).expect("each tap is read").name
}

/// The templates' names for a position along `axis`, and for the side.
pub(super) fn variables(axis: Axis) -> (&'static str, &'static str) {
    [("x", "width"), ("y", "height"), ("z", "layers")][axis as usize]
}
