//! Finds the parallelism of a scan in its taps.

use std::rc::Rc;

use serde::Serialize;
use stencl_manifest::{Size, Target};

use super::attached::Attached;
use super::shape::{GPU_ACCESS_BYTES, LOCAL_BYTES};
use super::tiling::{Back, Tiling};
use crate::Error;
use crate::ir::{Axis, Order, Stage, StageId, Tap};
use crate::ndrange::context::Context;
use crate::ndrange::rewrites::{Bitwise, Prefix, Recurrence};
use crate::opencl::MAX_LANES;

/// A side of a tile that spans any image.
pub const WHOLE: u32 = Size::MAX_SIDE;
/// The pixels that a GPU's work-item loads before it computes the first, and the registers for them.
const RUN: u32 = 16;
const RUN_REGISTERS: u32 = 96;
/// The rows in a band of a wavefront. A CPU's launch costs as much as some 50,000 pixels.
const GPU_BAND: u32 = 64;
const CPU_BAND: u32 = 128;
/// The work-items that move a tile of lines, and the operations that one of its lines may have.
const MOVERS: u32 = 256;
const STAGED_OPERATIONS: usize = 96;
/// So many lines keep a GPU's memory busy with a work-item each.
const MANY_LINES: u32 = 1 << 15;
/// The rows whose flags share a word, and the most work-items that have such a band each.
const WORD_ROWS: u32 = u32::BITS;
const WORD_BANDS: u32 = 256;
/// The pixels of a layer that one core sweeps in vectors sooner than several do in waves.
const ONE_TILE: u32 = 1 << 22;
/// A CPU's tiles of independent rows, and of independent columns.
const CPU_ROWS: [u32; 2] = [WHOLE, 16];
const CPU_COLUMNS: [u32; 2] = [512, WHOLE];
/// The last results of its rows that a CPU keeps in registers.
const RECENT_COLUMNS: i32 = 8;

/// A scan, as kernels that run one after the other.
#[derive(Debug)]
pub struct Scan {
    pub stages: Attached,
    pub walks: Vec<Walk>,
}

/// One kernel.
#[derive(Debug)]
pub struct Walk {
    pub form: Form,
    pub tiling: Tiling,
    pub work_group: [u32; 2],
    /// The pixels that a work-item takes at a time.
    pub run: u32,
}

#[derive(Debug)]
pub enum Form {
    /// A GPU's work-item follows a row, or a column that moves by `slope` with each row, and keeps the
    /// last results in registers.
    Lines { axis: Axis, slope: i32 },
    /// The same for `lines` rows or columns, which the whole work-group moves through local memory in
    /// tiles of so many `steps`.
    Staged { axis: Axis, lines: u32, steps: u32 },
    /// A GPU's work-item has a band of rows in the bits of a word, each `skew` columns behind the last.
    Words { bitwise: Rc<Bitwise>, skew: u32, phase: Phase },
    /// A GPU's work-items share each line. One that is `in_place` folds the results of the walk before.
    Prefix { prefix: Prefix, in_place: bool },
    /// A GPU's work-items have a row of a tile each, and keep the results of so many `steps` in local memory.
    Wavefront { steps: u32 },
    /// The same with all of a tile in local memory, and with the earlier results in its `margin` of steps
    /// and rows. The whole work-group moves it.
    Tiled { margin: [u32; 2] },
    /// A CPU's work-item goes through a tile row by row.
    Sweep { prefix: Option<Prefix> },
    /// The lanes of a CPU's vector follow a row each.
    Rows,
    /// A CPU's work-item has a row of flags in the bits of words.
    Carries { bitwise: Bitwise },
}

/// The kernels of a scan on words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Pack,
    Sweep,
    Unpack,
}

struct Planner<'a> {
    context: &'a Context<'a>,
    stage: &'a Stage,
    /// Every tap on its own results.
    backs: Vec<Back>,
    /// Those in the pixel's layer.
    taps: Vec<(Tap, Back)>,
    recurrence: Option<Recurrence<'a>>,
    /// The user's rows for a band.
    rows: Option<u32>,
}

/// How far back a tap of a scan lies.
pub fn back(stage: &Stage, tap: Tap) -> Back {
    let sign = if stage.scan() == Some(Order::Raster) { -1 } else { 1 };
    [tap.dx, tap.dy, stage.inputs[tap.input].layer].map(|distance| sign * distance)
}

/// The elements in a row of a wavefront's tile. An odd number of words puts each row in another bank.
pub fn tile_pitch(steps: u32, bytes: u32) -> u32 {
    let per_word = (4 / bytes).max(1);
    (steps.div_ceil(per_word) | 1) * per_word
}

impl Scan {
    pub fn new(context: &Context<'_>, id: StageId) -> Result<Self, Error> {
        let stage = &context.graph[id];
        let own = stage.body.taps().filter(|tap| stage.feeds_back(&stage.inputs[tap.input]));
        let mut taps: Vec<_> = own.map(|tap| (tap, back(stage, tap))).collect();
        let backs = taps.iter().map(|&(_, back)| back).collect();
        taps.retain(|(_, back)| back[2] == 0);
        // The rows that suit a whole design's windows would make a launch of every few pixels.
        let asked = context.schedule.stages.get(&stage.family).and_then(|keys| keys.rows);
        let recurrence = Recurrence::of(stage, |input| context.range(stage, input));
        let rows = asked.or(stage.declared.rows);
        let planner = Planner { context, stage, backs, taps, recurrence, rows };
        let walks = match context.target {
            Target::Gpu => planner.on_gpu()?,
            _ => vec![planner.sweep()],
        };
        let is_staged = matches!(walks[0].form, Form::Staged { .. });
        let reads_back = !is_staged || planner.taps.len() < planner.backs.len();
        Ok(Self { stages: Attached::new(id, reads_back), walks })
    }

    /// The rows in a band, if it runs as a wavefront.
    pub fn rows(&self) -> Option<u32> {
        let tiling = self.walks[0].tiling;
        tiling.is_wavefront().then_some(tiling.tile[1])
    }

    /// The pixels that it loads as one vector.
    pub fn alignment(&self) -> u32 {
        let first = &self.walks[0];
        match first.form {
            Form::Lines { axis: Axis::Y, .. } | Form::Wavefront { .. } => 1,
            Form::Staged { .. } | Form::Words { .. } | Form::Tiled { .. } => 1,
            _ => first.run,
        }
    }
}

impl Planner<'_> {
    fn on_gpu(&self) -> Result<Vec<Walk>, Error> {
        let Some(&(first, [left, up, _])) = self.taps.first() else {
            return Ok(vec![self.lines(Axis::Y, 0, self.run())]);
        };
        let (axis, slope) = if up == 0 { (Axis::X, 0) } else { (Axis::Y, left / up) };
        let is_in_line = |&(_, [left, up, _]): &(Tap, Back)| match axis {
            Axis::X => up == 0,
            _ => left == slope * up,
        };
        let recurrence = self.recurrence.as_ref();
        if self.taps.iter().all(is_in_line) {
            let only = recurrence.filter(|_| self.taps.len() == 1);
            return Ok(vec![match only.and_then(|only| only.along(axis, first)) {
                Some(prefix) => self.prefix(prefix, false),
                None => self.staged(axis, slope).unwrap_or_else(|| self.lines(axis, slope, WHOLE)),
            }]);
        }
        // Both factors would have to take their turns at each layer.
        let flat = recurrence.filter(|_| self.taps.len() == self.backs.len());
        let taps: Vec<_> = self.taps.iter().map(|&(tap, _)| tap).collect();
        Ok(match flat.and_then(|flat| flat.factors(&taps)) {
            Some([rows, columns]) => vec![self.prefix(rows, false), self.prefix(columns, true)],
            None => match self.words() {
                Some(walks) => walks,
                None => vec![self.tiled().map_or_else(|| self.wavefront(), Ok)?],
            },
        })
    }

    fn run(&self) -> u32 {
        self.run_within(RUN_REGISTERS)
    }

    /// The longest run whose taps and results fit so many registers.
    fn run_within(&self, registers: u32) -> u32 {
        let held = (self.stage.body.taps().count() + self.stage.results.len()) as u32;
        1 << (registers / held).clamp(1, RUN).ilog2()
    }

    fn lines(&self, axis: Axis, slope: i32, length: u32) -> Walk {
        let (work_group, tile) =
            if axis == Axis::X { ([1, 32], [length, 32]) } else { ([64, 1], [64, length]) };
        let tiling = Tiling::apart(tile, &self.backs);
        Walk { form: Form::Lines { axis, slope }, tiling, work_group, run: self.run() }
    }

    /// The bytes of each tap that is not on the layer's own results, and of each result.
    fn bytes_in_tiles(&self) -> Vec<u32> {
        let (graph, stage) = (self.context.graph, self.stage);
        let loaded = stage.body.taps().filter(|tap| self.taps.iter().all(|(own, _)| own != tap));
        let images = loaded.map(|tap| stage.inputs[tap.input].image).chain(stage.results.clone());
        images.map(|image| graph[image].ty.bytes() as u32).collect()
    }

    /// A line goes no faster than its chain of operations, so the work-item that follows it should never
    /// wait for global memory. Few lines to a work-group spread a frame over the whole device.
    fn staged(&self, axis: Axis, slope: i32) -> Option<Walk> {
        let (schedule, stage) = (self.context.schedule, self.stage);
        let count = schedule
            .size
            .map(|frame| stage.extent.at(frame))
            .map(|size| size.layers * if axis == Axis::X { size.height } else { size.width });
        let are_many = count.map_or(stage.extent.is_volume(), |count| count >= MANY_LINES);
        let bytes = self.bytes_in_tiles();
        // Columns side by side have to fill the 32 bytes that a GPU's memory moves at once.
        let lines = match axis {
            _ if are_many => 32,
            Axis::X => 8,
            _ => (32 / bytes.iter().min()?).max(8),
        };
        let fits = |steps: &u32| {
            let line: u32 = bytes.iter().map(|bytes| steps * bytes + GPU_ACCESS_BYTES).sum();
            lines * line <= LOCAL_BYTES && lines * steps <= 8 * MOVERS
        };
        let steps = [128, 64, 32].into_iter().find(fits)?;
        let suits = slope == 0
            && (axis == Axis::X || !are_many)
            && stage.body.operation_count() <= STAGED_OPERATIONS;
        let tile = if axis == Axis::X { [WHOLE, lines] } else { [lines, WHOLE] };
        suits.then(|| Walk {
            form: Form::Staged { axis, lines, steps },
            tiling: Tiling::apart(tile, &self.backs),
            work_group: [MOVERS, 1],
            run: self.run(),
        })
    }

    /// A wavefront of flags takes a step in 32 rows with one operation, so one work-group can do a
    /// whole frame, and needs no launch for each wave.
    fn words(&self) -> Option<Vec<Walk>> {
        let (stage, size) = (self.stage, self.context.schedule.size);
        let bitwise =
            Bitwise::of(stage).filter(|_| self.rows.is_none() && !stage.extent.is_volume())?;
        let skew = Tiling::wavefront([WORD_ROWS; 2], &self.backs, true).skew;
        // The words of two runs are in registers, for each flag and each result.
        let planes = (bitwise.idle.len() + stage.results.len()) as u32;
        let run = 1 << (RUN_REGISTERS / planes).clamp(1, WORD_ROWS).ilog2();
        let is_near =
            |&[left, up, _]: &Back| up < WORD_ROWS as i32 && left + skew as i32 * up <= run as i32;
        let needed =
            size.map_or(WORD_BANDS, |frame| stage.extent.at(frame).height.div_ceil(WORD_ROWS));
        let room = LOCAL_BYTES / (4 * run * stage.results.len() as u32);
        let bands = needed.next_multiple_of(32).min(WORD_BANDS).min(room / 32 * 32);
        let bitwise = Rc::new(bitwise);
        let walk = |phase| {
            let (work_group, tiling) = match phase {
                Phase::Sweep => ([bands, 1], Tiling::stacked(bands * WORD_ROWS)),
                // The work-items to spare take the columns by which a band leans.
                _ => ([128, 1], Tiling::apart([96, WORD_ROWS], &[])),
            };
            let form = Form::Words { bitwise: Rc::clone(&bitwise), skew, phase };
            Walk { form, tiling, work_group, run }
        };
        let suits = run >= 8 && self.backs.iter().all(is_near);
        suits.then(|| [Phase::Pack, Phase::Sweep, Phase::Unpack].map(walk).into())
    }

    fn prefix(&self, prefix: Prefix, in_place: bool) -> Walk {
        let bytes = self.context.graph[self.stage.results[0]].ty.bytes() as u32;
        let (work_group, tile, run) = match prefix.axis {
            Axis::X => ([32, 4], [WHOLE, 4], self.run().min(2 * GPU_ACCESS_BYTES / bytes)),
            _ => ([32, 8], [32, WHOLE], self.run()),
        };
        let tiling = Tiling::apart(tile, &self.backs);
        Walk { form: Form::Prefix { prefix, in_place }, tiling, work_group, run }
    }

    /// Work-items with a row each would load and store in as many cache lines at every step.
    fn tiled(&self) -> Option<Walk> {
        let (bytes, rows) = (self.bytes_in_tiles(), self.rows.unwrap_or(GPU_BAND));
        let halved = self.rows.is_none().then_some([[rows, rows / 2], [rows / 2; 2]]);
        let tiles = [2, 1].map(|times| [(times * rows).next_multiple_of(32), rows]);
        tiles.into_iter().chain(halved.into_iter().flatten()).find_map(|tile @ [steps, rows]| {
            let tiling = Tiling::wavefront(tile, &self.backs, true);
            let backs =
                self.taps.iter().map(|&(_, [left, up, _])| [left + tiling.skew as i32 * up, up]);
            let margin =
                backs.fold([0; 2], |most, back| [0, 1].map(|at| most[at].max(back[at] as u32)));
            let row: u32 =
                bytes.iter().map(|&bytes| tile_pitch(steps + margin[0], bytes) * bytes).sum();
            let fits = rows <= MOVERS && row * (rows + margin[1]) <= LOCAL_BYTES;
            fits.then_some(Walk {
                form: Form::Tiled { margin },
                tiling,
                work_group: [1, MOVERS],
                run: 1,
            })
        })
    }

    fn wavefront(&self) -> Result<Walk, Error> {
        // A wave has few work-items, so each may take many registers.
        let (graph, run) = (self.context.graph, self.run_within(2 * RUN_REGISTERS));
        let pixel: usize = self.stage.results.iter().map(|&image| graph[image].ty.bytes()).sum();
        let halvings = std::iter::successors(self.rows.or(Some(GPU_BAND)), |rows| {
            (*rows > 1).then_some(rows / 2)
        });
        let mut walks = halvings.filter_map(|rows| {
            let tiling =
                Tiling::wavefront([(2 * rows).next_multiple_of(run), rows], &self.backs, true);
            let ages = self.taps.iter().map(|(_, [left, up, _])| left + tiling.skew as i32 * up);
            let steps = (ages.max()? as u32 + 1).next_power_of_two();
            let fits = rows <= 256 && pixel * (steps * rows) as usize <= LOCAL_BYTES as usize;
            let form = Form::Wavefront { steps };
            fits.then_some(Walk { form, tiling, work_group: [1, rows], run })
        });
        walks.next().ok_or_else(|| {
            Error::design(format!(
                "the results that scan `{}` reads back exceed 32 KiB of local memory; read fewer, or \
                 use target `cpu`",
                self.stage.name
            ))
        })
    }

    /// Whether all else that it reads is bare pixels, and its own results are a constant outside.
    fn reads_only_pixels(&self) -> bool {
        self.stage.inputs.iter().all(|input| match self.stage.feeds_back(input) {
            true => input.layer == 0 && input.border.constant().is_some(),
            false => input.is_pixel(),
        })
    }

    fn stays_in_rows(&self) -> bool {
        let is_near = |&[left, up, _]: &Back| up == 0 && left <= RECENT_COLUMNS;
        !self.backs.is_empty() && self.backs.iter().all(is_near) && self.reads_only_pixels()
    }

    /// One core takes flags so much faster in words that a wavefront of vectors does not catch up.
    fn carries(&self) -> Option<Walk> {
        let is_near = |&[left, up, _]: &Back| up <= 1 && left.unsigned_abs() < u32::BITS;
        let suits = self.rows.is_none()
            && self.stage.results.len() == 1
            && self.backs.iter().all(is_near)
            && [0, 1].into_iter().all(|axis| self.backs.iter().any(|back| back[axis] != 0))
            && self.reads_only_pixels();
        let form = Form::Carries { bitwise: Bitwise::of(self.stage).filter(|_| suits)? };
        let tiling = Tiling::apart([WHOLE; 2], &self.backs);
        Some(Walk { form, tiling, work_group: [1, 1], run: u32::BITS })
    }

    fn sweep(&self) -> Walk {
        let in_row: Vec<_> = self.taps.iter().filter(|(_, back)| back[1] == 0).collect();
        let prefix = match (&in_row[..], &self.recurrence) {
            ([(tap, _)], Some(recurrence)) => recurrence.along(Axis::X, *tap),
            _ => None,
        };
        let Context { graph, layout, schedule, .. } = self.context;
        let is_apart = |&image| graph.placement(image, *layout).channels == 1;
        let has_vectors =
            (in_row.is_empty() || prefix.is_some()) && self.stage.results.iter().all(is_apart);
        if let Some(walk) = self.carries().filter(|_| has_vectors) {
            return walk;
        }
        if prefix.is_none() && self.stays_in_rows() {
            let tiling = Tiling::apart(CPU_ROWS, &self.backs);
            return Walk { form: Form::Rows, tiling, work_group: [1, 1], run: MAX_LANES };
        }
        let size = schedule.size.map(|frame| self.stage.extent.at(frame));
        let is_small = size.is_some_and(|size| size.width * size.height <= ONE_TILE);
        let tiling = if in_row.len() == self.taps.len() {
            Tiling::apart(CPU_ROWS, &self.backs)
        } else if self.taps.iter().all(|(_, back)| back[0] == 0) {
            Tiling::apart(CPU_COLUMNS, &self.backs)
        } else if has_vectors && is_small && self.rows.is_none() {
            Tiling::apart([WHOLE; 2], &self.backs)
        } else {
            let rows = self.rows.unwrap_or(if has_vectors { 2 * CPU_BAND } else { CPU_BAND });
            Tiling::wavefront([(8 * rows).next_multiple_of(MAX_LANES), rows], &self.backs, false)
        };
        let form = Form::Sweep { prefix: prefix.filter(|_| has_vectors) };
        Walk { form, tiling, work_group: [1, 1], run: if has_vectors { MAX_LANES } else { 1 } }
    }
}
