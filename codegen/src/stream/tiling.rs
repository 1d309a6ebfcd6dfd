//! Cuts a frame into tiles: strips that fit the line buffers, and a band for each compute unit.
//!
//! `fpga/areas.cl.tera` does the same at run time.

use std::ops::Range;

use stencl_manifest::{Size, Target};

use super::passes::Phase;
use super::{Kernel, Lag, Plan};
use crate::ir::Reach;

/// A line buffer's address comes round again after one row. Narrow frames are padded to this many
/// vectors, so that a compiler can be promised as many steps between a write and its read.
const SAFE_COLUMNS: u32 = 16;
/// What the dataflow arrays of a `vitis` kernel may take of a software emulator's stack.
const BLOCK_BYTES: u32 = 2 << 20;

/// How a pass cuts up a frame.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// Whether the frame is read with a halo all round, in which it repeats.
    pub periodic: bool,
    /// How far from a stored pixel the fetched pixels lie that it depends on.
    pub halo: Reach,
    /// The halo to the left and to the right of a strip, in whole words.
    pub overlap: [u32; 2],
    /// Pixels across a strip, its halos included.
    pub span: u32,
    /// Whether a frame can have more than one strip.
    pub strips: bool,
    /// Bands of rows, one for each compute unit.
    pub bands: u32,
    /// Whether the line buffers are shift registers, which needs rows of one known length.
    pub shifts: bool,
    /// The fewest vectors in a row; a narrower tile is padded.
    pub least_columns: u32,
    /// The most vectors in a row: the length of a line buffer.
    pub most_columns: u32,
    /// The rows of a full strip that one run of a dataflow region takes, if there is one.
    pub block_rows: Option<u32>,
    vector: u32,
    alignment: u32,
}

/// A rectangle in the frame's coordinates.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Area {
    pub x: Range<i32>,
    pub y: Range<i32>,
}

/// One strip of one band.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// What the readers fetch and the kernels compute.
    pub fetched: Area,
    /// What the writers store.
    pub kept: Area,
    /// Steps in a row.
    pub columns: u32,
}

impl Tiling {
    pub(super) fn new(plan: &Plan<'_>, phase: &Phase, kernels: &[Kernel]) -> Self {
        let (options, alignment, halo) = (&plan.options, plan.row_alignment, phase.halo);
        let overlap = [halo.left, halo.right].map(|side| side.next_multiple_of(alignment));
        let halos = overlap[0] + overlap[1];
        let inner = options.max_width.next_multiple_of(alignment);
        let span = if phase.periodic { inner + halos } else { inner.max(halos + alignment) };
        let around = if phase.periodic { overlap[0] + halo.right } else { 0 };
        let whole = options.size.map(|size| size.width + around).filter(|&whole| whole <= span);

        let shifts = whole.is_some() && options.target == Target::Aoc;
        let has_lines = kernels.iter().flat_map(|kernel| &kernel.streams).any(|s| s.lines > 0);
        let least_columns = if has_lines && !shifts { SAFE_COLUMNS } else { 1 };
        let span = whole.map_or(span, |whole| whole.next_multiple_of(alignment));
        let moved = phase.loads.iter().chain(&phase.stores);
        let pixel_bytes: usize = moved.map(|&image| plan.graph[image].ty.bytes()).sum();
        let fitting = (BLOCK_BYTES as usize / pixel_bytes / span as usize).max(1) as u32;
        let around = halo.along() + kernels[0].drain.rows as u32;
        let block_rows = options.size.map_or(fitting, |size| fitting.min(size.height + around));
        Self {
            periodic: phase.periodic,
            halo,
            overlap,
            span,
            strips: whole.is_none(),
            bands: options.compute_units,
            shifts,
            least_columns,
            most_columns: whole.unwrap_or(span).div_ceil(options.vector).max(least_columns),
            block_rows: (options.target == Target::Vitis).then_some(block_rows),
            vector: options.vector,
            alignment,
        }
    }

    /// The column at which the first strip starts.
    pub fn origin(&self) -> i32 {
        if self.periodic { -(self.overlap[0] as i32) } else { 0 }
    }

    /// Pixels from one strip to the next.
    pub fn stride(&self) -> u32 {
        if self.strips { self.span - self.overlap[0] - self.overlap[1] } else { self.span }
    }

    /// Pixels that the last strip reads beyond the frame.
    pub fn beyond(&self) -> u32 {
        if self.periodic { self.halo.right } else { 0 }
    }

    /// The tiles of the compute unit `band`, from left to right.
    pub fn tiles(&self, size: Size, band: u32) -> Vec<Tile> {
        let (width, height) = (size.width as i32, size.height as i32);
        let rows = size.height.div_ceil(self.bands) as i32;
        let kept_rows = (band as i32 * rows).min(height)..((band as i32 + 1) * rows).min(height);
        let mut y = kept_rows.start - self.halo.up as i32..kept_rows.end + self.halo.down as i32;
        if !self.periodic {
            y = y.start.max(0)..y.end.min(height);
        }
        let end = width + self.beyond() as i32;
        let mut tiles = Vec::new();
        for left in (self.origin()..).step_by(self.stride() as usize) {
            let x = left..end.min(left + self.span as i32);
            let is_last = x.end == end;
            let from = if tiles.is_empty() { 0 } else { left + self.overlap[0] as i32 };
            let to = if is_last { width } else { x.end - self.overlap[1] as i32 };
            tiles.push(Tile {
                columns: (x.len() as u32).div_ceil(self.vector).max(self.least_columns),
                fetched: Area { x, y: y.clone() },
                kept: Area { x: from..to, y: kept_rows.clone() },
            });
            if is_last {
                break;
            }
        }
        tiles
    }

    /// The rows of the kernel's counter, `drain` included, in each run of a dataflow region.
    pub fn blocks(
        &self,
        tile: &Tile,
        drain: Lag,
    ) -> Option<impl Iterator<Item = Range<i32>> + use<>> {
        let (top, bottom) = (tile.fetched.y.start, tile.fetched.y.end + drain.rows);
        let pitch = (tile.fetched.x.len() as u32).next_multiple_of(self.alignment);
        let rows = self.block_rows? << (self.span / pitch).ilog2();
        Some(
            (top..bottom).step_by(rows as usize).map(move |top| top..bottom.min(top + rows as i32)),
        )
    }
}
