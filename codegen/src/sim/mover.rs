//! A reader or a writer, one memory word a cycle.

use std::collections::VecDeque;

use stencl_manifest::Size;

use super::fifo::Queue;
use super::memory::Memory;
use super::{Cycle, Job};
use crate::stream::{Mover, Node, Pass, Plan};

/// The bursts that a memory port can have under way, as an AXI master of Xilinx's has by default.
pub const OUTSTANDING_BURSTS: usize = 16;

pub(super) struct MoverState<'a> {
    plan: &'a Plan<'a>,
    mover: &'a Mover,
    size: Size,
    reads: bool,
    /// Whether it fetches a halo in which the frame repeats, and the steps that adds to each row.
    repeats: bool,
    edges: i32,
    lag_rows: i32,
    entry_lanes: i32,
    burst: i64,
    walk: Walk,
    bursts: VecDeque<Burst>,
}

/// The way through one job. Counts are of memory words.
#[derive(Default)]
struct Walk {
    left: i32,
    y: i32,
    column: i32,
    /// The words of a row that go through the FIFO, and those that are moved.
    useful: i32,
    stride: i32,
    /// Words that lie end to end in memory.
    run: i64,
    total: i64,
    requested: i64,
    moved: i64,
    /// Iterations that do nothing, which fill up a run's last burst.
    idle: i64,
}

struct Burst {
    /// When its next word is there, for a read; when it is complete, for a write.
    ready: f64,
    words: i64,
}

impl<'a> MoverState<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, pass: &Pass, mover: &'a Mover, size: Size) -> Self {
        let reads = matches!(pass[mover.fifo].from, Node::Reader(_));
        let repeats = reads && pass.tiling.periodic;
        // Xilinx infers no burst from addresses that jump.
        let burst = if repeats && plan.options.is_xilinx() { 1 } else { plan.options.burst };
        Self {
            plan,
            mover,
            size,
            reads,
            repeats,
            edges: if repeats { pass.tiling.halo.across() as i32 } else { 0 },
            lag_rows: pass.port_of(mover).lag.rows,
            entry_lanes: pass[mover.fifo].lanes as i32,
            burst: burst.into(),
            walk: Walk::default(),
            bursts: VecDeque::new(),
        }
    }

    pub(super) fn start(&mut self, Job { tile, block }: &Job) {
        let area = if self.reads { &tile.fetched } else { &tile.kept };
        let rows = block.as_ref().map_or(area.y.clone(), |block| {
            area.y.start.max(block.start - self.lag_rows)..area.y.end.min(block.end - self.lag_rows)
        });
        let words =
            |pixels: u32, unit: u32| (pixels.next_multiple_of(unit) / self.mover.word_lanes) as i32;
        let useful = words(area.x.len() as u32, self.entry_lanes as u32);
        let is_whole = area.x.len() == self.size.width as usize && !self.repeats;
        let stride =
            if is_whole { words(self.size.width, self.plan.row_alignment) } else { useful };
        let row = i64::from(stride + self.edges);
        let total = row * rows.len() as i64;
        let run = if is_whole { total } else { row };
        let (left, y, column) = (area.x.start, rows.start, -self.edges);
        self.walk = Walk { left, y, column, useful, stride, run, total, ..Walk::default() };
    }

    pub(super) fn cycle(&mut self, queues: &mut [Queue], memory: &mut Memory<'_>) -> Cycle {
        let queue = &mut queues[self.mover.fifo.index()];
        let now = memory.now as f64;
        if self.reads {
            self.request_ahead(memory);
        } else {
            self.bursts.pop_front_if(|burst| burst.ready <= now);
        }
        if self.walk.idle > 0 {
            self.walk.idle -= 1;
            return Cycle::Worked;
        }
        match (self.walk.moved == self.walk.total, self.reads) {
            (true, _) if self.bursts.is_empty() => Cycle::Finished,
            (true, _) => Cycle::WaitedForMemory,
            (false, true) => self.read(queue, memory),
            (false, false) => self.write(queue, memory),
        }
    }

    fn request_ahead(&mut self, memory: &mut Memory<'_>) {
        if self.walk.requested < self.walk.total && self.may_request() {
            let words = self.next_burst();
            let ready = memory.request(self.mover.buffer, self.bytes(words));
            self.bursts.push_back(Burst { ready, words });
            self.walk.requested += words;
        }
    }

    fn read(&mut self, queue: &mut Queue, memory: &Memory<'_>) -> Cycle {
        if self.bursts.front().is_none_or(|burst| burst.ready > memory.now as f64) {
            return Cycle::WaitedForMemory;
        }
        let end = (self.walk.column + 1) * self.mover.word_lanes as i32;
        if (0..self.walk.useful).contains(&self.walk.column) && end % self.entry_lanes == 0 {
            let Some(entry) = queue.push() else { return Cycle::Blocked(self.mover.fifo) };
            let place = [self.walk.left + end - self.entry_lanes, self.walk.y];
            memory.load(self.mover.buffer, place, self.repeats, entry);
        }
        let per_word = f64::from(self.bytes(1)) / memory.timing.bytes_per_cycle;
        let burst = &mut self.bursts[0];
        *burst = Burst { ready: burst.ready + per_word, words: burst.words - 1 };
        self.bursts.pop_front_if(|burst| burst.words == 0);
        self.advance()
    }

    fn write(&mut self, queue: &mut Queue, memory: &mut Memory<'_>) -> Cycle {
        if self.walk.moved == self.walk.requested && !self.may_request() {
            return Cycle::WaitedForMemory;
        }
        let start = self.walk.column * self.mover.word_lanes as i32;
        if self.walk.column < self.walk.useful && start % self.entry_lanes == 0 {
            let Some(entry) = queue.pop() else { return Cycle::Starved(self.mover.fifo) };
            memory.store(self.mover.buffer, [self.walk.left + start, self.walk.y], entry);
        }
        let words = self.next_burst();
        if self.walk.moved + 1 == self.walk.requested + words {
            let (bytes, rate) = (self.bytes(words), memory.timing.bytes_per_cycle);
            let ready = memory.request(self.mover.buffer, bytes) + f64::from(bytes) / rate;
            self.bursts.push_back(Burst { ready, words });
            self.walk.requested += words;
        }
        self.advance()
    }

    /// On Xilinx each run is a loop of its own, which ends before the next begins.
    fn may_request(&self) -> bool {
        let begins_loop = self.walk.requested % self.walk.run == 0 && !self.repeats;
        let most =
            if begins_loop && self.plan.options.is_xilinx() { 1 } else { OUTSTANDING_BURSTS };
        self.bursts.len() < most
    }

    fn next_burst(&self) -> i64 {
        self.burst.min(self.walk.run - self.walk.requested % self.walk.run)
    }

    fn bytes(&self, words: i64) -> u32 {
        words as u32 * self.plan.options.port_bits / 8
    }

    fn advance(&mut self) -> Cycle {
        let walk = &mut self.walk;
        (walk.moved, walk.column) = (walk.moved + 1, walk.column + 1);
        if walk.column == walk.stride {
            (walk.column, walk.y) = (-self.edges, walk.y + 1);
            if walk.moved % walk.run == 0 && !self.repeats && !self.plan.options.is_xilinx() {
                walk.idle = (-walk.run).rem_euclid(self.burst);
            }
        }
        Cycle::Worked
    }
}
