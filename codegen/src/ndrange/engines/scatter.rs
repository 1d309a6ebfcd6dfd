//! Items are sorted into bands, whose weights fit a cache, and into tiles within each. A work-group
//! then takes a share of a tile's items, and keeps its part of the tile in registers.

use serde::Serialize;
use stencl_manifest::{Access, Axis, Buffer, Shape, Side, Spare};

use super::draft::{elements, numbered, term_inputs};
use super::footprints;
use super::writer::{STRIDING, Template, Writer};
use crate::Error;
use crate::ir::{
    Extent, Field, Graph, ImageId, Node, Op, Pattern, Reduction, Scatter, Stage, StageId,
};
use crate::ndrange::source::Helper;
use crate::opencl::{storage_type, values};
use crate::planning::{scatter_buffers, scratch, tiles};
use crate::schedule::{Settings, Sides, WorkGroup};

pub(super) const CLEAR: Template = Template { role: "clear", words: "at pitch" };
pub(super) const UNFOLD: Template = Template {
    role: "unfold",
    words: "at column plane plane_rows row strip_rows table_pitch unfolded_position",
};
pub(super) const PLACE: Template = Template {
    role: "place",
    words: "at count_in first_row left_out parity plane reach shift_across shift_down unfolded_position word",
};
pub(super) const DIVIDE: Template = Template {
    role: "divide",
    words: "corner count counts first lane needed next_entry next_share row share start tile",
};
pub(super) const SORT: Template = Template { role: "sort", words: "at count_in load_once" };
pub(super) const SCATTER: Template = Template {
    role: "scatter",
    words: "above add_atomically at beside column columns covered dx dy entry first_slot found from goes_left \
            goes_up held i item job jobs lane lane_bit left loaded next_strip part pitch rest run share slot \
            slots staged stop strip_rows take_job taken top weights",
};
/// A word has a bit for each.
const MOST_ROWS: u32 = 32;
const MOST_ITEMS: u32 = 512;
/// More sums than this for a work-item leave a GPU too few warps to hide its loads behind.
const MOST_SUMS: usize = 48;
/// A GPU's first cache holds several bands of this size, as it must while one gives way to the next.
const CACHED_BYTES: usize = 48 << 10;
/// The most compute units that get a queue of jobs of their own.
const QUEUES: u32 = 256;
/// The work-items of a warp, which are as many as a word has bits and a strip has columns.
const WARP: u32 = 32;

#[derive(Debug, Serialize)]
pub(super) struct Form {
    tile: [u32; 2],
    /// The columns and the rows of a work-group's part of a tile.
    items: u32,
    rows: u32,
    /// The work-groups across a tile, and in all of it.
    parts: [u32; 2],
    /// The rows that are skipped together if an item covers none of them.
    run: u32,
    /// Into how many sets the items are sorted by their weights: 1, or a multiple of 4.
    bands: u32,
    /// The most items in one share of a tile.
    share: u32,
    /// The columns in a strip of the unfolded weights, whose rows then lie a constant apart.
    strip: u32,
    /// The most weights in a band, on a device whose cache may not hold a plane.
    cached: Option<usize>,
    /// Whether the term takes a pixel's row in the footprint.
    reads_dy: bool,
    /// The `uint4`s of an item.
    quads: usize,
    /// Whether an item is staged with masks and an address, in one quad less. That spares each work-item a
    /// third of what it does for an item beside the terms.
    is_compact: bool,
    /// The items that are staged at once.
    turn: u32,
    queues: u32,
    /// Work-groups that take shares until none is left.
    groups: u32,
    /// Whether a CPU takes whole footprints in vectors, and has no parts.
    has_vectors: bool,
}

impl Form {
    pub(super) fn new(scatter: &Scatter, keys: &Settings, is_gpu: bool) -> Result<Self, Error> {
        // One warp to a group, so that none waits at a barrier for another that has more to do.
        let (items, side, groups) = if is_gpu { (32, 32, 8192) } else { (16, 64, 64) };
        // On a GPU a longer share would outlast its band, and crowd the cache of the next.
        let (bands, share) = if is_gpu { (128, 256) } else { (8, 1024) };
        let tile = Sides::or(&keys.tile, "tile", [side; 2])?;
        let takes_sixteen = tile[1] % 16 == 0 && 16 * scatter.term.results().len() <= MOST_SUMS;
        let rows = keys.rows.unwrap_or(if is_gpu && takes_sixteen { 16 } else { 8 });
        let [items, down] = keys.work_group.map_or([items, 1], |size| size.0);
        if tile[0] % items + tile[1] % rows != 0
            || down > 1
            || rows > MOST_ROWS
            || items > MOST_ITEMS
        {
            return Err(Error::setting(format!(
                "a scatter's `work_group` is one row of up to {MOST_ITEMS} items, with up to {MOST_ROWS} \
                 `rows` each; both must divide its `tile` of {}",
                Sides(tile.into())
            )));
        }
        let reads =
            |offset| scatter.term.taps().any(|tap| tap.input == scatter.table().len() + offset);
        let is_compact =
            scatter.weights.is_some() && items == WARP && rows <= 16 && !reads(0) && !reads(1);
        // Two quads each and the counters then stay within 1 KiB, which leaves NVIDIA a larger cache.
        let turn = items - u32::from(is_compact);
        Ok(Self {
            tile,
            items,
            rows,
            parts: [tile[0] / items, tile[0] / items * (tile[1] / rows)],
            run: (2..=4).rfind(|run| rows.is_multiple_of(*run)).unwrap_or(1),
            bands: scatter.weights.as_ref().map_or(1, |_| bands),
            share: if is_compact { share / items * turn } else { share },
            strip: WARP,
            cached: is_gpu.then(|| CACHED_BYTES / (4 * scatter.table().len().max(1))),
            reads_dy: reads(1),
            quads: (Field::COUNT + scatter.words()).div_ceil(4),
            is_compact,
            turn,
            queues: QUEUES,
            groups,
            has_vectors: !is_gpu
                && (keys.work_group, keys.rows) == (None, None)
                && tile.iter().fold(scatter.term.results().len(), |all, &side| all * side as usize)
                    <= footprints::MOST_SUMS,
        })
    }

    pub(super) fn settings(&self) -> Settings {
        let (tile, work_group) = (Some(Sides(self.tile.into())), Some(WorkGroup([self.items, 1])));
        let (work_group, rows) =
            work_group.zip(Some(self.rows)).filter(|_| !self.has_vectors).unzip();
        Settings { tile, work_group, rows, ..Settings::default() }
    }

    fn buffers(&self, graph: &Graph, stage: StageId, scatter: &Scatter) -> Vec<Buffer> {
        let (items, tiles) = (graph[scatter.prelude.records[0]].extent, tiles(self.tile));
        let buffer = |name, extent, channels, spare: &[(Extent, u32)]| {
            let mut buffer = scratch(graph, stage, name, extent, channels);
            buffer.spare.extend(spare.iter().map(|&(extent, channels)| Spare { extent, channels }));
            buffer
        };
        let mut buffers =
            scatter_buffers(graph, stage, scatter, self.tile, 4 * self.quads as u32).to_vec();
        // There are the full shares, and one more in each bucket.
        let full = (4 * scatter.most_tiles(self.tile)).div_ceil(self.share);
        buffers.extend([
            buffer("buckets", tiles, self.bands, &[]),
            buffer("shares", items, full, &[(tiles, 4 * self.bands)]),
            buffer("counters", Extent::table(3 + self.queues, 1), 1, &[]),
        ]);
        if let table @ [first, ..] = scatter.table() {
            // Both axes double, the last strip is filled up, and a part's rows may overhang each end.
            let (extent, words) = (graph[*first].extent, table.len() as u32);
            let last_strip = (Extent { columns: Side::Fixed(self.strip), ..extent }, 2 * words);
            let margins = (Extent::table(self.strip, self.rows), 2 * words);
            buffers.push(buffer("unfolded", extent, 4 * words, &[last_strip, margins]));
        }
        buffers
    }

    pub(super) fn write(&self, scatter: &Scatter, writer: &mut Writer<'_, '_>) {
        let (graph, id) = (writer.site.graph, writer.site.stage);
        let (items, frame) = (graph[scatter.prelude.records[0]].extent, graph[id].extent);
        let (&skipped, results) = graph[id].results.split_last().expect("it counts");
        writer.file.manifest.buffers.extend(self.buffers(graph, id, scatter));
        let (striding, helpers) = ((STRIDING, frame), &writer.file.helpers);
        helpers.need(Helper::Count);
        helpers.need(Helper::LoadOnce);
        helpers.need_if(!self.has_vectors, Helper::TakeJob);
        helpers.need_if(self.is_compact, Helper::Held);
        helpers.need_if(scatter.weights.is_some(), Helper::UnfoldedPosition);
        helpers.need_if(results.iter().any(|&sum| graph[sum].ty.is_float()), Helper::AddAtomically);

        let mut draft = writer.draft(CLEAR);
        draft.sides(frame, &["width", "height"]);
        let (sums, count) =
            (draft.planes(results, Access::Write), draft.plane(skipped, Access::Write));
        ["buckets", "counters"]
            .into_iter()
            .for_each(|name| draft.scratch(name, "uint", Access::Write));
        writer.add(CLEAR, draft, self, values!(sums, count), striding);

        let channels = scatter.table().len();
        let weight =
            scatter.table().first().map(|&first| storage_type(graph[first].ty, channels as u32));
        if let Some((weights, weight)) = scatter.weights.as_ref().zip(weight.as_ref()) {
            let mut draft = writer.draft(UNFOLD);
            let (table, oversample) = (
                draft.vectors(weights.table[0], channels as u32, Access::Read),
                draft.argument(weights.oversample),
            );
            draft.scratch("unfolded", weight, Access::Write);
            draft.sides(
                graph[weights.table[0]].extent,
                &["table_width", "table_height", "table_layers"],
            );
            writer.add(UNFOLD, draft, self, values!(table, oversample), striding);
        }

        let mut draft = writer.draft(PLACE);
        draft.sides(frame, &["width", "height"]);
        let prelude = draft.prelude(
            &scatter.prelude,
            "at",
            &elements("word", Field::COUNT + scatter.words()),
        );
        draft.scratch("placed", "uint4", Access::Write);
        draft.scratch("buckets", "uint", Access::Update);
        let count = draft.plane(skipped, Access::Update);
        draft.side(items, Axis::X, "items");
        let oversample = scatter.weights.as_ref().map(|weights| {
            draft.sides(graph[weights.table[0]].extent, &["table_width", "table_height"]);
            draft.argument(weights.oversample)
        });
        writer.add(PLACE, draft, self, values!(prelude, count, oversample), striding);

        let mut draft = writer.draft(DIVIDE);
        ["buckets", "counters"]
            .into_iter()
            .for_each(|name| draft.scratch(name, "uint", Access::Update));
        draft.scratch("shares", "uint4", Access::Write);
        draft.sides(frame, &["width", "height"]);
        writer.add(DIVIDE, draft, self, values!(), striding);

        let mut draft = writer.draft(SORT);
        draft.scratch("placed", "uint4", Access::Read);
        draft.scratch("buckets", "uint", Access::Update);
        draft.scratch("entries", "uint", Access::Write);
        draft.sides(frame, &["width", "height"]);
        draft.side(items, Axis::X, "items");
        writer.add(SORT, draft, self, values!(), striding);

        let mut draft =
            writer.draft(if self.has_vectors { footprints::FOOTPRINTS } else { SCATTER });
        for (name, c_type) in [("placed", "uint4"), ("entries", "uint"), ("shares", "uint4")] {
            draft.scratch(name, c_type, Access::Read);
        }
        draft.scratch("counters", "uint", Access::Update);
        let sums = draft.planes(results, Access::Update);
        draft.sides(frame, &["width", "height"]);
        if let Some((&first, weight)) = scatter.table().first().zip(weight.as_ref()) {
            draft.scratch("unfolded", weight, Access::Read);
            draft.side(graph[first].extent, Axis::Y, "table_height");
            draft.side(graph[first].extent, Axis::Z, "table_layers");
        }
        if self.has_vectors {
            return footprints::write((scatter, self), (draft, sums), (self.groups, frame), writer);
        }
        let is_pooled = Vec::from_iter(results.iter().map(|&sum| is_only_totalled(graph, sum)));
        let totals = numbered("sum", sums.len(), |at| {
            format!("{at}{}", if is_pooled[at] { "" } else { "[i]" })
        });
        let weights = numbered("loaded[i]", channels, |at| {
            if channels > 1 { format!(".s{at}") } else { String::new() }
        });
        let inputs = term_inputs(scatter, weights, &totals);
        let add = draft.block(
            &scatter.term.accumulating(inputs.len() - totals.len(), true),
            &inputs,
            &totals,
        );
        let shape = Shape::Groups { count: self.groups, items: self.items };
        writer.add(SCATTER, draft, self, values!(sums, is_pooled, add, weight), (shape, frame));
    }
}

/// Whether `image` holds floats that are only added up, at most widened first. It then does not matter
/// which pixel gets a term.
fn is_only_totalled(graph: &Graph, image: ImageId) -> bool {
    let info = &graph[image];
    let totals = |&id: &StageId| {
        let Stage { pattern, body, inputs, results, .. } = &graph[id];
        let widens = |node: Node| node.ty.bits() >= info.ty.bits() && node.ty.is_float();
        let is_plain = inputs.len() == 1
            && inputs[0].is_pixel()
            && graph[id].extent == info.extent
            && body.nodes().all(|(_, it)| matches!(it.op, Op::Tap(_) | Op::Cast(_)) && widens(it));
        match pattern {
            Pattern::Reduce(Reduction::Sum) => is_plain,
            Pattern::Map => is_plain && results.iter().all(|&it| is_only_totalled(graph, it)),
            _ => false,
        }
    };
    info.ty.is_float()
        && !info.is_output
        && !graph.is_carried(image)
        && info.consumers.iter().all(totals)
}
