//! The pieces that a scatter's kernels pass on, and their time.

use std::collections::VecDeque;

use stencl_manifest::{Size, Target};

use super::{Detail, Ledger, REFILL};
use crate::interpret::engines::{Inputs, Words};
use crate::ir::{Field, Scatter};
use crate::stream::{ScatterTiles, WORD};

/// The cycles of an iteration that reads a counter from a RAM and writes it back, or that chooses an engine.
const COUNTING: f64 = 3.0;

#[derive(Debug)]
pub(super) struct Pieces {
    pub updates: f64,
    /// The items that each one here stands for.
    scale: f64,
    items: usize,
    kept: usize,
    /// The weights that are unfolded.
    unfolded: u64,
    /// For each compute unit, each of its tiles.
    units: Vec<Vec<Vec<Piece>>>,
}

/// An item's part of a tile or, last in each, the tile's way to memory.
#[derive(Clone, Copy, Debug)]
struct Piece {
    left: u32,
    columns: u32,
    top: u32,
    rows: u32,
    /// In each row.
    steps: u32,
    pause: u32,
    weights: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// The piece stores the tile.
    Store,
    None,
    /// With the words in a row and the rows that are loaded first.
    Small([u32; 2]),
    /// With the words of each row, and whether it starts across two.
    Large(u32, bool),
}

/// What the kernel that cuts pieces remembers.
struct Cutter<'a> {
    form: &'a ScatterTiles,
    /// The table's size, its oversampling, and its entries in a word.
    table: Option<(Size, i32, u32)>,
    last: Option<Piece>,
    /// Each a plane, with its reach and with the cycles that it has been streamed for.
    cached: Option<(i32, u32)>,
    streamed: Option<(i32, u32)>,
}

fn reach(item: &[u32], oversample: i32) -> u32 {
    Field::Row.of(item).unsigned_abs().max(Field::Shift.of(item).unsigned_abs())
        + (Field::Radius.of(item) * oversample) as u32
}

impl Cutter<'_> {
    /// The piece of `item`, or else the last, in the tile at `corner`.
    fn cut(&mut self, item: Option<&[u32]>, corner: [i32; 2]) -> Piece {
        let span = |axis: usize, field: Field| {
            let last = self.form.tile[axis] as i32 - 1;
            let (centre, radius) = item
                .map_or((0, last), |item| (field.of(item) - corner[axis], Field::Radius.of(item)));
            ((centre - radius).max(0) as u32, (centre + radius).min(last) as u32, centre)
        };
        let ((left, right, centre), (top, bottom, _)) = (span(0, Field::X), span(1, Field::Y));
        let (rows, steps) = (bottom - top + 1, (right - left + 1).div_ceil(self.form.lanes));
        let overlapped = self.last.filter(|last| top < last.top + last.rows && bottom >= last.top);
        let apart = overlapped
            .map_or(u32::MAX, |last| (last.top + last.rows - 1 - top) * steps.min(last.steps));
        let pause = ScatterTiles::DISTANCE.saturating_sub(apart.min(rows * steps));
        let weights = item
            .map_or(Origin::Store, |item| self.choose(item, left as i32 - centre, [steps, rows]));
        *self.last.insert(Piece {
            left,
            columns: right - left + 1,
            top,
            rows,
            steps,
            pause,
            weights,
        })
    }

    fn choose(&mut self, item: &[u32], dx: i32, [steps, rows]: [u32; 2]) -> Origin {
        let Some(((table, oversample, per_word), cache)) = self.table.zip(self.form.cache) else {
            return Origin::None;
        };
        let (plane, reach, lanes) =
            (Field::Plane.of(item), reach(item, oversample) | (per_word - 1), self.form.lanes);
        if self.cached.is_some_and(|cached| cached.0 == plane && reach <= cached.1) {
            return Origin::Small([0, 0]);
        }
        if reach < cache {
            let streamed =
                self.streamed.filter(|own| own.0 == plane).map_or(0, |own| own.1) + rows * steps;
            self.streamed = Some((plane, streamed));
            if streamed >= (reach + 1) * ((reach + 1) / per_word) {
                (self.cached, self.streamed) = (Some((plane, reach)), None);
                return Origin::Small([
                    (reach + 1).min(table.width.next_multiple_of(WORD)) / per_word,
                    (reach + 1).min(table.height),
                ]);
            }
        }
        let start = (Field::Column.of(item) + dx) as u32 % (2 * lanes);
        Origin::Large((start + steps * lanes).div_ceil(2 * lanes), start > lanes)
    }
}

impl Pieces {
    pub(super) fn new(
        scatter: &Scatter,
        form: &ScatterTiles,
        (table, units): (Option<Size>, u32),
        inputs: &Inputs<'_>,
        detail: Detail,
    ) -> Self {
        let count = (inputs.frame_of)(scatter.prelude.records[0]).size().pixels();
        let (words, scale) = (
            Words::new(&scatter.prelude, count, inputs),
            if let Detail::Sample(scale) = detail { scale } else { 1.0 },
        );
        let oversample = scatter
            .weights
            .as_ref()
            .map_or(1, |own| inputs.arguments[own.oversample.index()].raw() as i32);
        let class = |item: &[u32]| (Field::Plane.of(item) as u32 % ScatterTiles::PLANES) as usize;
        let mut items: Vec<_> = words.iter().filter(|item| Field::Radius.of(item) >= 0).collect();
        items.sort_by_key(|item| class(item));

        let [wide, tall] = form.tile.map(|side| side as i32);
        let across = inputs.size.width.div_ceil(form.tile[0]) as usize;
        let mut tiles =
            vec![Vec::new(); across * inputs.size.height.div_ceil(form.tile[1]) as usize];
        let (mut reaches, mut updates) = ([None; ScatterTiles::PLANES as usize], 0.0);
        for &item in &items {
            let [x, y, radius] = [Field::X, Field::Y, Field::Radius].map(|field| field.of(item));
            for down in (y - radius) / tall..=(y + radius) / tall {
                ((x - radius) / wide..=(x + radius) / wide)
                    .for_each(|at| tiles[down as usize * across + at as usize].push(item));
            }
            reaches[class(item)] = reaches[class(item)].max(Some(reach(item, oversample)));
            updates += scale * f64::from(2 * radius + 1).powi(2);
        }
        let unfolded = table.map_or(0, |table| {
            let used = reaches.iter().cycle().take(table.layers as usize).flatten();
            used.map(|&reach| {
                u64::from((reach + 1).min(table.height))
                    * u64::from(2 * reach.min(table.width - 1) + 1)
            })
            .sum()
        });
        let of_unit = |unit: usize| {
            let table = table.map(|size| (size, oversample, WORD / scatter.table().len() as u32));
            let mut cutter = Cutter { form, table, last: None, cached: None, streamed: None };
            let cut = |(at, tile): (usize, &Vec<&[u32]>)| {
                let corner = [(at % across) as i32 * wide, (at / across) as i32 * tall];
                tile.iter()
                    .map(|&item| Some(item))
                    .chain([None])
                    .map(|item| cutter.cut(item, corner))
                    .collect()
            };
            tiles.iter().enumerate().skip(unit).step_by(units as usize).map(cut).collect()
        };
        let units: Vec<Vec<Vec<Piece>>> = (0..units as usize).map(of_unit).collect();
        assert!(
            units.iter().all(|tiles| is_safe(tiles, form)),
            "two updates of a pixel are too close"
        );
        Self { updates, scale, items: count, kept: items.len(), unfolded, units }
    }

    pub(super) fn time(&self, scatter: &Scatter, form: &ScatterTiles, ledger: &mut Ledger<'_>) {
        let cycles = self.sort(scatter, ledger);
        ledger.kernel(Some("sort_items"), None, cycles, cycles);
        ledger.end_pass(cycles);
        let each = self
            .units
            .iter()
            .enumerate()
            .map(|(unit, tiles)| self.chain(scatter, form, (unit, tiles), ledger));
        let longest = each.fold(0.0, f64::max);
        ledger.end_pass(longest);
    }

    fn sort(&self, scatter: &Scatter, ledger: &mut Ledger<'_>) -> f64 {
        let [placed, order, entries] =
            ["placed", "order", "entries"].map(|name| ledger.scratch(name));
        let (items, kept, start) = (
            self.scale * self.items as f64,
            self.scale * self.kept as f64,
            REFILL + ledger.memory.latency,
        );
        let tiles = self.units.iter().map(Vec::len).sum::<usize>() as f64;
        let pieces =
            self.scale * (self.units.iter().flatten().map(Vec::len).sum::<usize>() as f64 - tiles);
        let run = f64::from(WORD);
        let work_out = ledger
            .runs_of(&scatter.prelude.records, items / run, WORD, 1)
            .max(ledger.runs(placed, items / run, WORD, 4 * WORD));
        let by_plane =
            ledger.runs(placed, items / run, WORD, 4 * WORD).max(ledger.bursts(order, kept, 4));
        let hold = ledger.runs(order, 2.0 * kept / run, WORD, 4).max(ledger.bursts(
            placed,
            2.0 * kept,
            4 * WORD,
        ));
        let by_tile = COUNTING * pieces + ledger.bursts(entries, pieces, 4).max(COUNTING * pieces);
        let unfolded = self.unfolded as f64;
        let unfold = scatter.table().first().map_or(0.0, |_| {
            let bytes = 4 * scatter.table().len() as u32;
            ledger.runs_of(scatter.table(), unfolded / run, WORD, 1).max(ledger.bursts(
                ledger.scratch("unfolded"),
                unfolded,
                bytes,
            ))
        });
        let groups = (kept / f64::from(ScatterTiles::HELD)).ceil();
        let starts = (6.0 + 4.0 * groups) * start + 2.0 * tiles.max(ScatterTiles::PLANES.into());
        work_out.max(COUNTING * items)
            + by_plane.max(COUNTING * items)
            + hold.max(2.0 * kept)
            + by_tile
            + unfold.max(unfolded)
            + starts
    }

    /// The cycles of one compute unit. Each kernel takes the pieces in order, and runs ahead as far as its FIFO lets it.
    fn chain(
        &self,
        scatter: &Scatter,
        form: &ScatterTiles,
        (unit, tiles): (usize, &[Vec<Piece>]),
        ledger: &mut Ledger<'_>,
    ) -> f64 {
        let (latency, is_region) =
            (ledger.memory.latency, ledger.plan.options.target == Target::Vitis);
        let ([placed, entries], results) = (
            ["placed", "entries"].map(|name| ledger.scratch(name)),
            &ledger.plan.graph[ledger.stage].results,
        );
        let [pieces_ahead, steps_ahead] = ScatterTiles::DEPTHS;
        let (mut cutter, mut engines, mut tile_free) =
            (0.0_f64, [0.0_f64; 2], f64::from(form.steps()));
        let (mut busy, mut stores, mut taken) = ([0.0; 4], 0.0, VecDeque::new());
        let (word, scale) = (8 * form.lanes * scatter.table().len() as u32, self.scale);
        let runs = tiles.iter().flat_map(|tile| {
            tile.chunks(if is_region { ScatterTiles::CHUNK as usize } else { usize::MAX })
        });
        for run in runs {
            cutter =
                if is_region { tile_free + COUNTING * run.len() as f64 + REFILL } else { cutter };
            cutter += REFILL + 3.0 * latency;
            for piece in run {
                let steps = f64::from(piece.rows * piece.steps);
                let fetch = (ledger.bursts(placed, scale, 4 * WORD) / scale)
                    .max(ledger.runs(entries, scale / f64::from(WORD), WORD, 4) / scale);
                let room = if taken.len() == pieces_ahead as usize {
                    taken.pop_front().unwrap_or(0.0)
                } else {
                    0.0
                };
                cutter = cutter.max(room) + if is_region { 0.0 } else { fetch.max(COUNTING) };
                busy[0] += COUNTING;

                let served = match piece.weights {
                    Origin::Store | Origin::None => None,
                    Origin::Small([words, rows]) => {
                        let load = ledger.runs_of(
                            scatter.table(),
                            scale * f64::from(rows),
                            words * WORD / scatter.table().len() as u32,
                            WORD / scatter.table().len() as u32,
                        );
                        Some((0, (load / scale).max((words * rows).into()) + steps))
                    }
                    Origin::Large(words, straddles) => {
                        let streamed = ledger.runs(
                            ledger.scratch("unfolded"),
                            scale * f64::from(piece.rows),
                            words,
                            word,
                        ) / scale;
                        Some((
                            1,
                            streamed.max(steps + f64::from(piece.rows * u32::from(straddles))),
                        ))
                    }
                };
                let start = tile_free.max(cutter);
                let mut end = start + f64::from(piece.pause) + steps;
                if piece.weights == Origin::Store {
                    let written = ledger.runs_of(
                        &results[..results.len() - 1],
                        piece.rows.into(),
                        form.tile[0],
                        form.lanes,
                    );
                    end = end.max(start + written);
                    stores += end - start;
                }
                if let Some((engine, cycles)) = served {
                    let done = engines[engine].max(cutter) + cycles;
                    end = end.max(done + latency);
                    engines[engine] = done.max(end - latency - f64::from(steps_ahead));
                    busy[1 + engine] += cycles;
                }
                busy[3] += f64::from(piece.pause) + steps;
                taken.push_back(start);
                tile_free = end;
            }
        }
        let cycles = (tile_free - stores) * scale + stores + REFILL;
        let names = ["prepare", "small_engine", "large_engine", "accumulate"];
        for (name, busy) in names.into_iter().zip(busy).filter(|(_, busy)| *busy > 0.0) {
            ledger.kernel(Some(name), Some(unit), busy * scale, cycles);
        }
        cycles
    }
}

/// Replays each update, to see that two of one pixel keep their distance.
fn is_safe(tiles: &[Vec<Piece>], form: &ScatterTiles) -> bool {
    let ([wide, tall], lanes) = (form.tile, form.lanes);
    let (mut updated, mut now) = (vec![None; (wide * tall) as usize], 0u64);
    tiles.iter().flatten().all(|piece| {
        now += u64::from(piece.pause);
        let steps = (piece.top..piece.top + piece.rows)
            .flat_map(|row| (0..piece.steps).map(move |step| (row, piece.left + step * lanes)));
        steps.fold(true, |is_safe, (row, first)| {
            now += 1;
            let before = (first..(piece.left + piece.columns).min(first + lanes))
                .filter_map(|column| updated[(row * wide + column) as usize].replace(now));
            before.fold(is_safe, |is_safe, then| {
                is_safe && now - then >= ScatterTiles::DISTANCE.into()
            })
        })
    })
}
