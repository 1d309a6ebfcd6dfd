//! What every source file starts with, and the rendering of templates.

use std::sync::LazyLock;

use serde::Serialize;
use stencl_manifest::Manifest;
use tera::{Context, Tera};

use super::types::stored_entries;
use super::{Names, literal, storage_type};
use crate::ir::{Body, Graph, ScalarType, StageId, Table};

const ENTRIES_PER_LINE: usize = 12;

static TEMPLATES: LazyLock<Tera> = LazyLock::new(|| {
    let mut tera = Tera::default();
    tera.autoescape_on(Vec::new());
    tera.add_raw_templates(stencl_templates::ALL.iter().copied()).expect("the templates parse");
    tera
});

/// A template's values, each under the name of its variable.
macro_rules! values {
    ($($variable:ident),* $(,)?) => {{
        #[allow(unused_mut)]
        let mut values = tera::Context::new();
        $(values.insert(stringify!($variable), &$variable);)*
        values
    }};
}
pub(crate) use values;

/// Fills the embedded template `name` from `context`, and indents the result by its braces.
pub fn render(name: &str, context: &impl Serialize) -> String {
    let text = render_part(name, context);
    if name.ends_with(".cl.tera") { super::layout::lay_out(&text) } else { text }
}

/// The same with no indentation, for what goes into another template.
pub fn render_part(name: &str, context: &impl Serialize) -> String {
    let text = Context::from_serialize(context).and_then(|values| TEMPLATES.render(name, &values));
    text.unwrap_or_else(|error| panic!("template {name} does not render: {error:?}"))
}

/// The context of `preamble.cl.tera`: the header comment, pragmas and constant tables.
#[derive(Clone, Debug, Serialize)]
pub struct Preamble {
    design: String,
    target: &'static str,
    settings: Vec<String>,
    has_floats: bool,
    has_doubles: bool,
    tables: Vec<TableDefinition>,
    #[serde(skip)]
    table_names: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Serialize)]
struct TableDefinition {
    #[serde(skip)]
    table: Table,
    name: String,
    ty: String,
    length: usize,
    lines: Vec<String>,
}

impl Preamble {
    /// The preamble for a manifest whose settings are complete. Tables get their names from `names`.
    pub fn new(graph: &Graph, manifest: &Manifest, names: &mut Names<'_>) -> Self {
        let mut defined: Vec<TableDefinition> = Vec::new();
        let mut table_names = Vec::new();
        for (_, stage) in graph.stages() {
            let name_of = |table: &Table| {
                let position = defined.iter().position(|known| known.table == *table);
                let position = position.unwrap_or_else(|| {
                    let name = names.fresh(&format!("{}_table", stage.name));
                    defined.push(TableDefinition::new(name, table));
                    defined.len() - 1
                });
                defined[position].name.clone()
            };
            table_names.push(stage.bodies().flat_map(Body::tables).map(name_of).collect());
        }
        let size = manifest.size.map(|size| format!("size = {size}"));
        let settings = manifest.settings.iter().map(|(key, value)| format!("{key} = {value}"));
        Self {
            design: comment(&manifest.design),
            target: manifest.target.name(),
            settings: size.into_iter().chain(settings).map(|line| comment(&line)).collect(),
            has_floats: graph.has_type(ScalarType::is_float),
            has_doubles: graph.has_type(|ty| ty == ScalarType::F64),
            tables: defined,
            table_names,
        }
    }

    /// The names of the tables of a stage's bodies, for [`Leaves`](super::Leaves).
    pub fn tables(&self, stage: StageId) -> &[String] {
        &self.table_names[stage.index()]
    }

    /// The same for a body that is made from one of the graph's, and may have lost some of its tables.
    pub fn tables_of(&self, body: &Body) -> Vec<String> {
        let definition = |table: &Table| self.tables.iter().find(|known| known.table == *table);
        let name = |table| definition(table).expect("it is one of the graph's").name.clone();
        body.tables().iter().map(name).collect()
    }
}

impl TableDefinition {
    fn new(name: String, table: &Table) -> Self {
        let entries = stored_entries(table);
        let literals: Vec<_> = entries.iter().copied().map(literal).collect();
        let lines = literals.chunks(ENTRIES_PER_LINE).map(|line| line.join(", ")).collect();
        Self {
            table: table.clone(),
            name,
            ty: storage_type(entries[0].ty(), 1),
            length: entries.len(),
            lines,
        }
    }
}

/// A user's text for a `//` comment: nothing in it can end the line or splice the next to it.
pub fn comment(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c == '\\' || c == '?', "_")
}
