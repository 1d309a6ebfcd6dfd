//! Prints bodies for one pixel at a time, in a GPU's kernel that holds their taps itself.

use super::binder::{Binder, Table};
use crate::ir::{Body, ImageId, Tap};
use crate::ndrange::rewrites::{cheaper, widened, with_distances, with_hardware_functions};
use crate::ndrange::source::{Helper, Helpers};
use crate::opencl::{Code, Leaves, Names, Preamble, print_body};
use crate::schedule::Math;

/// The kernel's names for all that its bodies read, but for pixels.
pub(super) struct PixelPrinter<'a> {
    pub(super) helpers: &'a Helpers,
    preamble: &'a Preamble,
    pub(super) tables: Vec<Table>,
    pub(super) arguments: Vec<String>,
}

/// How a kernel spells what one body reads.
pub(super) struct Spelling<'a> {
    pub(super) tap: &'a dyn Fn(Tap) -> String,
    pub(super) coordinates: [&'a str; 3],
    /// The tables that its entries refer to.
    pub(super) tables: &'a [ImageId],
    pub(super) math: Math,
}

impl<'a> PixelPrinter<'a> {
    /// Makes parameters of the `tables`, and of the arguments of these `bodies`.
    pub(super) fn new<'b>(
        binder: &mut Binder<'_>,
        (helpers, preamble): (&'a Helpers, &'a Preamble),
        tables: &[ImageId],
        bodies: impl Iterator<Item = &'b Body>,
    ) -> Self {
        let tables = tables.iter().map(|&table| binder.table(table)).collect();
        let arguments = binder.arguments(bodies.flat_map(Body::arguments));
        Self { helpers, preamble, tables, arguments }
    }

    pub(super) fn print(&self, body: &Body, spelling: &Spelling<'_>, names: &Names<'_>) -> Code {
        let Spelling { tap, coordinates, tables, math } = *spelling;
        let body = &with_hardware_functions(&widened(&with_distances(&cheaper(body))), math);
        let known = |image: &ImageId| self.tables.iter().find(|table| table.image == *image);
        let entries: Vec<_> =
            tables.iter().filter_map(known).map(|it| it.name().to_owned()).collect();
        let (arguments, tables) = (&self.arguments, &self.preamble.tables_of(body));
        let leaves = Leaves { tap, arguments, tables, entries: &entries, coordinates };
        let code = print_body(body, 1, &leaves, names);
        self.helpers.need_if(code.converts, Helper::Convert);
        body.nodes()
            .filter_map(|(_, node)| Helper::of(node.op))
            .for_each(|it| self.helpers.need(it));
        code
    }
}
