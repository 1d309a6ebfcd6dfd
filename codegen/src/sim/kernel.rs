//! A group of stages, one step a cycle.

use std::ops::Range;

use stencl_manifest::{Bound, Size};

use super::fifo::Queue;
use super::rows::Rows;
use super::{Cycle, Job};
use crate::interpret::Evaluator;
use crate::ir::{Border, ImageId, Input, Stage};
use crate::stream::{FifoId, Kernel, Lag, Pass, Plan, Port};

pub(super) struct KernelState<'a> {
    kernel: &'a Kernel,
    vector: i32,
    size: Size,
    /// Pixels that a row holds beyond its vectors, so that its last word fits.
    padding: usize,
    streams: Vec<Rows>,
    inputs: Vec<PortState>,
    stages: Vec<StageState<'a>>,
    outputs: Vec<PortState>,
    steps_left: i64,
    /// How many of this step's reads and writes are done; the stages count as one in between.
    done: usize,
}

/// The vector at one lag.
#[derive(Default)]
struct Cursor {
    lag: Lag,
    x: i32,
    y: i32,
    /// The rows of the tile that pass here in this job.
    rows: Range<i32>,
}

struct PortState {
    fifo: FifoId,
    stream: usize,
    lanes: i32,
    is_of_words: bool,
    cursor: Cursor,
    /// A word that the last vector of a row began, and that leaves a step later.
    owed: Option<[i32; 2]>,
}

struct StageState<'a> {
    stage: &'a Stage,
    evaluator: Evaluator<'a>,
    /// The stream and the border of each input.
    inputs: Vec<(usize, Border)>,
    results: Vec<usize>,
    cursor: Cursor,
}

impl<'a> KernelState<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, pass: &'a Pass, at: usize, bound: &Bound<'_>) -> Self {
        let kernel = &pass.kernels[at];
        let stream = |image: ImageId| {
            let position = kernel.streams.iter().position(|stream| stream.image == image);
            position.expect("a kernel has a stream for each of its images")
        };
        let port = |&Port { fifo, lag }: &Port| PortState {
            fifo,
            stream: stream(pass[fifo].image),
            lanes: pass[fifo].lanes as i32,
            is_of_words: !pass[fifo].joins_kernels(),
            cursor: Cursor { lag, ..Cursor::default() },
            owed: None,
        };
        let stages = kernel.stages.iter().map(|&(id, lag)| (&plan.graph[id], lag));
        let stages = stages.map(|(stage, lag)| StageState {
            stage,
            evaluator: Evaluator::new(
                &stage.body,
                &plan.graph.argument_values(&bound.arguments, bound.size, 0),
                &[],
            ),
            inputs: stage.inputs.iter().map(|input| (stream(input.image), border(input))).collect(),
            results: stage.results.iter().map(|&result| stream(result)).collect(),
            cursor: Cursor { lag, ..Cursor::default() },
        });
        Self {
            kernel,
            vector: plan.options.vector as i32,
            size: bound.size,
            padding: plan.row_alignment as usize,
            streams: Vec::new(),
            inputs: kernel.inputs.iter().map(port).collect(),
            stages: stages.collect(),
            outputs: kernel.outputs.iter().map(port).collect(),
            steps_left: 0,
            done: 0,
        }
    }

    pub(super) fn start(&mut self, Job { tile, block }: &Job) {
        let (area, drain, vector) = (&tile.fetched, self.kernel.drain, self.vector);
        let block = block.clone().unwrap_or(area.y.start..area.y.end + drain.rows);
        if block.start == area.y.start {
            let width = tile.columns as usize * vector as usize + self.padding;
            let in_windows = 2 + drain.vectors as u32 / tile.columns;
            let lines = self.kernel.streams.iter().map(|stream| stream.lines + in_windows);
            self.streams = lines.map(|count| Rows::new(count, area.x.start, width)).collect();
        }
        self.steps_left = Lag { rows: block.len() as i32, ..drain }.steps(tile.columns);
        for cursor in self.cursors() {
            cursor.x = area.x.start - cursor.lag.vectors * vector;
            cursor.y = block.start - cursor.lag.rows;
            cursor.rows = area.y.start..area.y.end.min(block.end - cursor.lag.rows);
        }
    }

    pub(super) fn cycle(&mut self, job: &Job, queues: &mut [Queue]) -> Cycle {
        if self.steps_left == 0 {
            return Cycle::Finished;
        }
        let left = job.tile.fetched.x.start;
        while let Some(port) = self.inputs.get(self.done) {
            if let Some(place) = port.arriving(job, self.vector) {
                let Some(entry) = queues[port.fifo.index()].pop() else {
                    return Cycle::Starved(port.fifo);
                };
                self.streams[port.stream].at(place, entry.len()).copy_from_slice(entry);
            }
            self.done += 1;
        }
        if self.done == self.inputs.len() {
            for stage in self.stages.iter_mut().filter(|stage| stage.cursor.is_active(left)) {
                stage.compute(&mut self.streams, self.vector as usize, self.size);
            }
            self.done += 1;
        }
        while let Some(port) = self.outputs.get_mut(self.done - self.inputs.len() - 1) {
            let (leaving, owed) = port.leaving(job, self.vector);
            if let Some(place) = port.owed.or(leaving) {
                let Some(entry) = queues[port.fifo.index()].push() else {
                    return Cycle::Blocked(port.fifo);
                };
                entry.copy_from_slice(self.streams[port.stream].at(place, entry.len()));
            }
            port.owed = owed;
            self.done += 1;
        }
        self.advance(left, job.tile.columns as i32)
    }

    fn advance(&mut self, left: i32, columns: i32) -> Cycle {
        let vector = self.vector;
        for cursor in self.cursors() {
            cursor.x += vector;
            if cursor.x == left + columns * vector {
                (cursor.x, cursor.y) = (left, cursor.y + 1);
            }
        }
        (self.done, self.steps_left) = (0, self.steps_left - 1);
        if self.steps_left == 0 { Cycle::Finished } else { Cycle::Worked }
    }

    fn cursors(&mut self) -> impl Iterator<Item = &mut Cursor> {
        let ports = self.inputs.iter_mut().chain(&mut self.outputs).map(|port| &mut port.cursor);
        ports.chain(self.stages.iter_mut().map(|stage| &mut stage.cursor))
    }
}

/// A bare pixel has no border, so it keeps the halo of a periodic frame.
fn border(input: &Input) -> Border {
    if input.reach.is_point() { Border::Wrap } else { input.border }
}

impl Cursor {
    fn is_active(&self, left: i32) -> bool {
        self.x >= left && self.y >= self.rows.start && self.y < self.rows.end
    }
}

impl PortState {
    /// Where the entry belongs that this step reads, if it reads one.
    fn arriving(&self, job: &Job, vector: i32) -> Option<[i32; 2]> {
        let (x, y, columns) = (self.cursor.x, self.cursor.y, &job.tile.fetched.x);
        let word = (x + vector - 1) & -self.lanes;
        match () {
            () if !self.cursor.is_active(columns.start) => None,
            () if self.is_of_words => (word >= x && word < columns.end).then_some([word, y]),
            () => Some([x, y]),
        }
    }

    /// Where the entry lies that this step completes, and the one that it leaves to the next step.
    fn leaving(&self, job: &Job, vector: i32) -> (Option<[i32; 2]>, Option<[i32; 2]>) {
        let (x, y, kept) = (self.cursor.x, self.cursor.y, &job.tile.kept);
        let is_active = self.cursor.is_active(job.tile.fetched.x.start);
        if !self.is_of_words {
            return (is_active.then_some([x, y]), None);
        }
        if !is_active || y < kept.y.start || y >= kept.y.end || x >= kept.x.end {
            return (None, None);
        }
        let (word, next) = (x & -self.lanes, (x & -self.lanes) + self.lanes);
        let ends_row = x + vector >= kept.x.end;
        let leaves = x >= kept.x.start && (ends_row || x + vector >= next);
        (leaves.then_some([word, y]), (ends_row && next < kept.x.end).then_some([next, y]))
    }
}

impl StageState<'_> {
    fn compute(&mut self, streams: &mut [Rows], lanes: usize, size: Size) {
        let (x, y, stage) = (self.cursor.x, self.cursor.y, self.stage);
        self.evaluator.evaluate(lanes, [x, y, 0], |tap, out| {
            let (rows, border) = self.inputs[tap.input];
            streams[rows].load([x + tap.dx, y + tap.dy], border, size, out);
        });
        for (&rows, &value) in self.results.iter().zip(stage.body.results()) {
            streams[rows].at([x, y], lanes).copy_from_slice(&self.evaluator.lanes(value)[..lanes]);
        }
    }
}
