//! What the engines' kernels share: parameters, addresses, and printed bodies.

use serde::Serialize;
use stencl_manifest::{Access, Parameter};

use crate::ir::{
    ArgumentId, Axis, Body, Extent, Field, Graph, ImageId, Placement, Prelude, Scatter, StageId,
    Tap,
};
use crate::opencl::parameters::Parameters;
use crate::opencl::{Leaves, MAX_LANES, Names, Preamble, print_body, storage_type};

/// The parameters whose names are fixed. A kernel may have one that its template does not spell out.
const FIXED_NAMES: &str = "width height layers depth items first_view source_width source_height \
    source_layers table_width table_height table_layers buckets counters entries placed \
    prepared ranges shares texture unfolded";

/// The names that a macro joins, which no template spells out.
const COMPOSED_NAMES: [&str; 2] = ["rounded_column", "rounded_row"];
/// What the templates number by channel.
const NUMBERED_STEMS: [&str; 7] = ["carried", "lines", "sample", "sum", "sums", "tile", "total"];

/// Where an engine's kernels are written.
pub(super) struct Site<'a> {
    pub graph: &'a Graph,
    pub stage: StageId,
    pub preamble: &'a Preamble,
    /// Where each of the graph's images lies.
    pub placements: Vec<Placement<'a>>,
    /// Whether floats may be contracted.
    pub contracts: bool,
}

/// One kernel, as its parameters are found.
pub(super) struct Draft<'a> {
    pub site: &'a Site<'a>,
    pub parameters: Parameters,
    names: Names<'static>,
}

/// One channel in global memory. A template writes a variable between `open` and `close`.
#[derive(Clone, Serialize)]
pub(super) struct Plane {
    pub pointer: String,
    pub ty: String,
    pub open: String,
    pub close: String,
    /// The elements from one pixel to the next.
    pub stride: u32,
}

impl<'a> Site<'a> {
    /// A kernel whose names keep clear of `words`.
    pub(super) fn draft<'w>(&'a self, words: impl Iterator<Item = &'w str>) -> Draft<'a> {
        let mut names = names_without(words);
        self.preamble.tables(self.stage).iter().for_each(|table| names.reserve(table));
        Draft { site: self, parameters: Parameters::default(), names }
    }
}

/// The scope of an engine's kernel whose template has these `words`.
pub(super) fn names_without<'w>(words: impl Iterator<Item = &'w str>) -> Names<'static> {
    let mut names = Names::reserving(FIXED_NAMES).with_numbered(&NUMBERED_STEMS);
    words.chain(COMPOSED_NAMES).for_each(|word| names.reserve(word));
    names
}

fn fixed(name: &str) -> &str {
    assert!(FIXED_NAMES.split(' ').any(|fixed| fixed == name), "a user may take `{name}`");
    name
}

/// `name[0]`, `name[1]` and so on.
pub(super) fn elements(name: &str, count: usize) -> Vec<String> {
    numbered(name, count, |at| format!("[{at}]"))
}

/// `count` names, each `stem` and what `suffix` makes of its number.
pub(super) fn numbered(stem: &str, count: usize, suffix: impl Fn(usize) -> String) -> Vec<String> {
    (0..count).map(|at| format!("{stem}{}", suffix(at))).collect()
}

/// The C type of each result of `body`.
pub(super) fn result_types(body: &Body) -> Vec<String> {
    body.results().iter().map(|&result| storage_type(body[result].ty, 1)).collect()
}

impl Draft<'_> {
    /// The buffer that holds `image`, as single elements.
    pub(super) fn plane(&mut self, image: ImageId, access: Access) -> Plane {
        let (Placement { buffer, channel, channels }, ty) =
            (self.site.placements[image.index()], self.site.graph[image].ty);
        let pointer = self.parameters.buffer(buffer, buffer, (ty, access), &mut self.names);
        let (open, close) = match (channels, channel) {
            (1, _) => (format!("{pointer}["), "]".to_owned()),
            (_, 0) => (format!("{pointer}[{channels} * "), "]".to_owned()),
            _ => (format!("{pointer}[{channels} * "), format!(" + {channel}]")),
        };
        Plane { pointer, ty: storage_type(ty, 1), open, close, stride: channels }
    }

    pub(super) fn planes(&mut self, images: &[ImageId], access: Access) -> Vec<Plane> {
        images.iter().map(|&image| self.plane(image, access)).collect()
    }

    /// The buffer that holds `image`, as vectors of `lanes` elements.
    pub(super) fn vectors(&mut self, image: ImageId, lanes: u32, access: Access) -> String {
        let buffer = self.site.placements[image.index()].buffer;
        let element = storage_type(self.site.graph[image].ty, lanes);
        self.parameters.pointer(buffer, (&element, access), || self.names.fresh_as(buffer, "data"))
    }

    /// The stage's scratch buffer `name`, which the template knows by that name, as elements of `c_type`.
    pub(super) fn scratch(&mut self, name: &str, c_type: &str, access: Access) {
        let buffer = self.site.graph.scratch_name(self.site.stage, name);
        self.parameters.pointer(&buffer, (c_type, access), || fixed(name).to_owned());
    }

    /// The first sides of `extent`, as the template names them.
    pub(super) fn sides(&mut self, extent: Extent, names: &[&str]) {
        for (axis, name) in Axis::ALL.into_iter().zip(names) {
            self.side(extent, axis, name);
        }
    }

    pub(super) fn side(&mut self, extent: Extent, axis: Axis, name: &str) {
        self.parameters.size(Parameter::Side { axis, side: axis.side(extent) }, fixed(name));
    }

    pub(super) fn argument(&mut self, id: ArgumentId) -> String {
        let argument = &self.site.graph[id];
        self.parameters.scalar(
            argument.parameter.clone(),
            &argument.name,
            argument.ty,
            &mut self.names,
        )
    }

    /// A block that sets `targets` to the results of `body`. Its coordinates are `x`, `y` and `z`.
    pub(super) fn block(&mut self, body: &Body, inputs: &[String], targets: &[String]) -> String {
        self.print((body, 1), inputs, targets, &[], self.site.contracts).0
    }

    /// The same on vectors of 16 lanes, and whether it needs the macro `CONVERT`.
    pub(super) fn vector_block(
        &mut self,
        body: &Body,
        inputs: &[String],
        targets: &[String],
    ) -> (String, bool) {
        self.print((body, MAX_LANES), inputs, targets, &[], self.site.contracts)
    }

    /// The block that sets `targets` to the words of the view or the item at the variable `position`.
    pub(super) fn prelude(
        &mut self,
        prelude: &Prelude,
        position: &str,
        targets: &[String],
    ) -> String {
        let records = self.planes(&prelude.records, Access::Read);
        let records =
            records.iter().map(|Plane { open, close, .. }| format!("{open}{position}{close}"));
        let inputs: Vec<_> = [position.to_owned()].into_iter().chain(records).collect();
        let tables: Vec<_> = self
            .planes(&prelude.tables, Access::Read)
            .into_iter()
            .map(|table| table.pointer)
            .collect();
        self.print((&prelude.body, 1), &inputs, targets, &tables, false).0
    }

    fn print(
        &mut self,
        (body, lanes): (&Body, u32),
        inputs: &[String],
        targets: &[String],
        entries: &[String],
        contracts: bool,
    ) -> (String, bool) {
        let Site { graph, preamble, .. } = *self.site;
        let body = body.yielding(&body.results()[..targets.len()]);
        let mut arguments = vec![String::new(); graph.arguments().len()];
        body.arguments().for_each(|id| arguments[id.index()] = self.argument(id));

        let tap = |tap: Tap| inputs[tap.input].clone();
        let leaves = Leaves {
            tap: &tap,
            arguments: &arguments,
            tables: &preamble.tables_of(&body),
            entries,
            coordinates: ["x", "y", "z"],
        };

        let code = print_body(&body, lanes, &leaves, &self.names);
        let stores = targets
            .iter()
            .zip(&code.results)
            .map(|(target, result)| format!("{target} = {result};"));
        let pragma = contracts.then(|| "#pragma OPENCL FP_CONTRACT ON".to_owned());
        let is_bare = pragma.is_none() && code.statements.is_empty();
        let lines = pragma
            .into_iter()
            .chain(code.statements.iter().cloned())
            .chain(stores)
            .collect::<Vec<_>>()
            .join("\n");
        (if is_bare { lines } else { format!("{{\n{lines}\n}}") }, code.converts)
    }
}

/// The inputs of a scatter's term, as its templates name them, and then its sums.
pub(super) fn term_inputs(scatter: &Scatter, weights: Vec<String>, sums: &[String]) -> Vec<String> {
    let words = numbered("item.s", scatter.words(), |at| format!("{:x}", Field::COUNT + at));
    [weights, vec!["dx".to_owned(), "dy".to_owned()], words, sums.to_vec()].concat()
}
