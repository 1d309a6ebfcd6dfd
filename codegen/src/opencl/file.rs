//! What every source file starts with.

use serde::Serialize;
use stencl_manifest::Manifest;

use super::types::stored_entries;
use super::{Language, Names};
use crate::ir::{Body, Graph, ScalarType, StageId, Table};

const ENTRIES_PER_LINE: usize = 12;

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

/// A constant table at file scope.
#[derive(Clone, Debug, Serialize)]
pub struct TableDefinition {
    #[serde(skip)]
    table: Table,
    /// Its identifier.
    pub name: String,
    /// The type in which its entries are stored.
    pub ty: String,
    length: usize,
    lines: Vec<String>,
}

impl Preamble {
    /// The preamble for a manifest whose settings are complete. Tables get their names from `names`.
    pub fn new(
        graph: &Graph,
        (manifest, language): (&Manifest, Language),
        names: &mut Names<'_>,
    ) -> Self {
        let mut defined: Vec<TableDefinition> = Vec::new();
        let mut table_names = Vec::new();
        for (_, stage) in graph.stages() {
            let name_of = |table: &Table| {
                let position = defined.iter().position(|known| known.table == *table);
                let position = position.unwrap_or_else(|| {
                    let name = names.fresh(&format!("{}_table", stage.name));
                    defined.push(TableDefinition::new(name, table, language));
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
        body.tables().iter().map(|table| self.definition(table).name.clone()).collect()
    }

    /// How one of the graph's tables is declared.
    pub fn definition(&self, table: &Table) -> &TableDefinition {
        self.tables.iter().find(|known| known.table == *table).expect("it is one of the graph's")
    }
}

impl TableDefinition {
    fn new(name: String, table: &Table, language: Language) -> Self {
        let entries = stored_entries(table);
        let literals: Vec<_> = entries.iter().map(|&entry| language.literal(entry)).collect();
        let lines = literals.chunks(ENTRIES_PER_LINE).map(|line| line.join(", ")).collect();
        Self {
            table: table.clone(),
            name,
            ty: language.scalar(entries[0].ty()),
            length: entries.len(),
            lines,
        }
    }
}

/// A user's text for a `//` comment: nothing in it can end the line or splice the next to it.
pub fn comment(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c == '\\' || c == '?', "_")
}
