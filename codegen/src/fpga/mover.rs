//! The loop of a reader or a writer.

use serde::Serialize;

use super::fifos::Link;
use super::function::{Body, Function, Linkage};
use super::helpers::{Helpers, Packing};
use super::{Source, all_of, divided, divided_up};
use crate::ir::Reach;
use crate::opencl::offset;
use crate::stream::{Mover, Node, Pass};

/// The context of `fpga/mover.cl.tera` and `fpga/periodic.cl.tera`.
#[derive(Serialize)]
pub(super) struct Transfer {
    reads: bool,
    pointer: String,
    pixel: String,
    word: String,
    /// Pixels in a memory word.
    lanes: u32,
    strips: bool,
    pitch_words: String,
    /// The words of a row that the kernel sees.
    row_words: Option<String>,
    left_words: String,
    bursts: String,
    /// When a word is one at which an entry goes through the FIFO, unless all are.
    in_row: Option<String>,
    transfer: Vec<String>,
    cursor: Option<String>,
    block: Option<Block>,
    entry: Option<Entry>,
    edges: Option<Edges>,
    #[serde(skip)]
    note: String,
}

/// The rows of the frame that pass this mover's port during a block.
#[derive(Serialize)]
struct Block {
    top: String,
    bottom: String,
}

/// An entry of several words, which shift through an array of pixels.
#[derive(Serialize)]
struct Entry {
    ty: String,
    lanes: u32,
    kept: u32,
    /// Moves `word` into or out of the array.
    exchange: String,
    /// Moves `entry` out of or into the array.
    convert: String,
}

/// The pixels beside a periodic frame.
#[derive(Serialize)]
struct Edges {
    count: u32,
    start: i64,
    newest: u32,
    first: i64,
    beside: String,
    mask: u32,
    load: String,
    pack: String,
}

impl Transfer {
    pub(super) fn new(
        source: &mut Source<'_>,
        pass: &Pass,
        mover: &Mover,
        link: &Link,
        pointer: &str,
    ) -> Self {
        let (plan, tiling, helpers) = (source.plan, &pass.tiling, &mut source.helpers);
        let buffer = &plan.buffers[mover.buffer];
        let reads = matches!(pass[mover.fifo].from, Node::Reader(_));
        let repeats = reads && tiling.periodic;
        let (word, entry) = (Packing::new(buffer.element, mover.word_lanes), link.packing);
        let words = entry.lanes / word.lanes;

        let is_padded = entry.lanes < plan.row_alignment && !repeats;
        let turn = if reads { words - 1 } else { 0 };
        let in_row = all_of([
            is_padded.then(|| "column < row_words".to_owned()),
            (words > 1).then(|| format!("(column & {}) == {turn}", words - 1)),
        ]);
        let entries = divided_up("area.right - area.left", entry.lanes);
        let row_words = if words > 1 { format!("({entries}) * {words}") } else { entries };
        let variable = if words > 1 { "entry" } else { "word" };
        let lag = -pass.port_of(mover).lag.rows;
        let block = || Block { top: offset("block_top", lag), bottom: offset("block_bottom", lag) };
        let bank = buffer.bank.map_or(String::new(), |bank| format!(" in bank {bank}"));
        let verb = if reads { "Reads" } else { "Writes" };
        Self {
            reads,
            pointer: pointer.to_owned(),
            pixel: word.pixel(),
            word: word.c_type(),
            lanes: word.lanes,
            strips: tiling.strips,
            pitch_words: divided("pitch", word.lanes),
            row_words: (tiling.strips || is_padded || repeats).then_some(row_words),
            left_words: format!("({})", divided("area.left", word.lanes)),
            bursts: divided("words", plan.options.burst),
            in_row,
            transfer: if reads { link.write(variable) } else { link.read(variable) },
            cursor: link.array().map(|(_, cursor)| cursor.to_owned()),
            block: tiling.block_rows.is_some().then(block),
            entry: (words > 1).then(|| Entry::new(helpers, word, entry, reads)),
            edges: repeats.then(|| Edges::new(helpers, word, tiling.halo, pointer)),
            note: format!("{verb} `{}`{bank}, {} to a word.", buffer.name, pixels(word.lanes)),
        }
    }

    pub(super) fn into_function(self, name: String, linkage: Linkage) -> Function {
        Function::new(name, &self.note.clone(), linkage, Body::Mover(Box::new(self)))
    }
}

pub(super) fn pixels(count: u32) -> String {
    if count == 1 { "one pixel".to_owned() } else { format!("{count} pixels") }
}

impl Entry {
    fn new(helpers: &mut Helpers, word: Packing, entry: Packing, reads: bool) -> Self {
        let (ty, kept) = (entry.c_type(), entry.lanes - word.lanes);
        let (exchange, convert) = if reads {
            let convert = format!("const {ty} entry = {};", helpers.pack(entry, "pixels", 0));
            (helpers.unpack(word, "word", "pixels", kept), convert)
        } else {
            let exchange = format!("word = {};", helpers.pack(word, "pixels", 0));
            (exchange, helpers.unpack(entry, "entry", "pixels", 0))
        };
        Self { ty, lanes: entry.lanes, kept, exchange, convert }
    }
}

impl Edges {
    fn new(helpers: &mut Helpers, word: Packing, halo: Reach, pointer: &str) -> Self {
        helpers.wraps = true;
        let (count, first) = (halo.across(), -i64::from(halo.left));
        let loaded = format!("{pointer}[row * pitch_words + ({})]", divided("at", word.lanes));
        Self {
            count,
            start: -i64::from(count),
            newest: count.saturating_sub(1),
            first,
            beside: offset("k", first),
            mask: word.lanes - 1,
            load: helpers.unpack(word, &loaded, "lanes", 0),
            pack: helpers.pack(word, "lanes", 0),
        }
    }
}
