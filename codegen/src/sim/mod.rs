//! A cycle-level simulator of a stream [`Plan`], which moves real pixels through bounded FIFOs.
//!
//! In each cycle a kernel goes through the reads and writes of one step in their written order, and
//! stops at the first that must wait. What it writes can be read in the next cycle. The pipeline
//! latency that a vendor's compiler adds is not simulated.

mod fifo;
mod kernel;
mod memory;
mod mover;
mod report;
mod rows;

use stencl_manifest::{Bindings, Bound, Frame, Role, Size, Target};

pub use self::memory::BankTiming;
pub use self::mover::OUTSTANDING_BURSTS;
pub use self::report::{Activity, BankUse, FifoUse, Report};

use self::fifo::Queue;
use self::kernel::KernelState;
use self::memory::Memory;
use self::mover::MoverState;
use crate::stream::{FifoId, Node, Pass, Plan, Tile};
use crate::{Design, Error};

/// What a simulation gives.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// Each output with its port's name.
    pub outputs: Vec<(String, Frame)>,
    /// Where the cycles went.
    pub report: Report,
}

/// What a reader, a kernel or a writer did in one cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cycle {
    Worked,
    /// It finished a run over a tile, or over a block of one.
    Finished,
    Starved(FifoId),
    Blocked(FifoId),
    WaitedForMemory,
}

/// One run of every loop: a tile, and the rows of the kernels' counter.
struct Job {
    tile: Tile,
    block: Option<std::ops::Range<i32>>,
}

enum State<'a> {
    Mover(MoverState<'a>),
    Kernel(KernelState<'a>),
}

struct Actor<'a> {
    node: Node,
    state: State<'a>,
    /// The jobs that it has finished, and whether it is in the next.
    finished: usize,
    is_running: bool,
    last: Cycle,
    activity: Activity,
}

/// One compute unit of a pass.
struct Unit<'a> {
    jobs: Vec<Job>,
    /// Consumers first, so that nothing passes through two of them in a cycle.
    actors: Vec<Actor<'a>>,
    queues: Vec<Queue>,
    /// The jobs that every actor has finished.
    finished: usize,
}

/// Plans `design` for the FPGA `target` and simulates it.
pub fn simulate(design: &Design, target: Target, bindings: &Bindings) -> Result<Simulation, Error> {
    if !target.is_fpga() {
        return Err(Error::setting(format!("`{target}` is no FPGA target, so it has no cycles")));
    }
    let (graph, schedule) = design.build(Some(target))?;
    run(&Plan::new(&graph, &schedule, target)?, bindings)
}

/// Simulates one frame. If the kernels deadlock, the error says who waits for whom.
pub fn run(plan: &Plan<'_>, bindings: &Bindings<'_>) -> Result<Simulation, Error> {
    let bound = bindings.bind(&plan.buffers, &plan.graph.given_arguments())?;
    if let Some(baked) = plan.options.size.filter(|&baked| baked != bound.size) {
        let (name, size) = (plan.graph.name(), bound.size);
        return Err(Error::design(format!("`{name}` is for frames of {baked}, not {size}")));
    }
    let mut memory = Memory::new(plan, &bound);
    let mut report = Report::default();
    for (index, pass) in plan.passes.iter().enumerate() {
        let new = |band| Unit::new(plan, pass, &bound, band);
        let mut units: Vec<_> = (0..pass.tiling.bands).map(new).collect();
        while units.iter().any(|unit| unit.finished < unit.jobs.len()) {
            for unit in &mut units {
                if !unit.cycle(&mut memory) {
                    return Err(Error::Deadlock(unit.who_waits(plan, pass, memory.now)));
                }
            }
            memory.now += 1;
        }
        units.iter().zip(0..).for_each(|(unit, band)| report.add(plan, index, band, unit));
    }
    report.finish(plan, &memory);
    let ports = plan.buffers.iter().zip(memory.into_frames());
    let outputs = ports.filter(|(buffer, _)| buffer.role == Role::Output);
    let outputs = outputs.map(|(buffer, frame)| (buffer.name.clone(), frame.into_owned()));
    Ok(Simulation { outputs: outputs.collect(), report })
}

impl<'a> Unit<'a> {
    fn new(plan: &'a Plan<'a>, pass: &'a Pass, bound: &Bound<'_>, band: u32) -> Self {
        let actor = |node| {
            let mover = |mover| State::Mover(MoverState::new(plan, pass, mover, bound.size));
            let state = match node {
                Node::Reader(at) => mover(&pass.readers[at]),
                Node::Kernel(at) => State::Kernel(KernelState::new(plan, pass, at, bound)),
                Node::Writer(at) => mover(&pass.writers[at]),
            };
            let activity = Activity::default();
            Actor { node, state, finished: 0, is_running: false, last: Cycle::Finished, activity }
        };
        let mut actors: Vec<_> = pass.nodes().map(actor).collect();
        actors.reverse();
        let queues = pass.fifos.iter().map(|fifo| Queue::new(fifo.lanes, fifo.depth)).collect();
        Self { jobs: jobs(pass, bound.size, band), actors, queues, finished: 0 }
    }

    /// Runs one cycle. False if nothing can ever move again.
    fn cycle(&mut self, memory: &mut Memory<'_>) -> bool {
        let (mut is_alive, mut least) = (self.finished == self.jobs.len(), usize::MAX);
        for actor in &mut self.actors {
            // A dataflow region ends before its next block begins.
            let is_due = |job: &&Job| job.block.is_none() || actor.finished == self.finished;
            if let Some(job) = self.jobs.get(actor.finished).filter(is_due) {
                actor.cycle(job, &mut self.queues, memory);
                is_alive |= !matches!(actor.last, Cycle::Starved(_) | Cycle::Blocked(_));
            }
            least = least.min(actor.finished);
        }
        self.finished = least;
        // An actor that waits may still have emptied or filled another FIFO first.
        is_alive | self.queues.iter_mut().fold(false, |moved, queue| queue.has_moved() | moved)
    }

    fn who_waits(&self, plan: &Plan<'_>, pass: &Pass, now: u64) -> String {
        let wait = |actor: &Actor<'_>| {
            let (fifo, other, state) = match actor.last {
                Cycle::Starved(fifo) => (&pass[fifo], pass[fifo].from, "empty".to_owned()),
                Cycle::Blocked(fifo) => {
                    (&pass[fifo], pass[fifo].to, format!("full at {}", pass[fifo].depth))
                }
                _ => return None,
            };
            let [who, whom] = [actor.node, other].map(|node| plan.name(pass, node));
            Some(format!("{who} waits for {whom} (`{}` is {state})", plan.graph[fifo.image].name))
        };
        let waits: Vec<_> = self.actors.iter().rev().filter_map(wait).collect();
        format!("deadlock at cycle {now}: {}", waits.join("; "))
    }
}

impl Actor<'_> {
    fn cycle(&mut self, job: &Job, queues: &mut [Queue], memory: &mut Memory<'_>) {
        let starts = !std::mem::replace(&mut self.is_running, true);
        self.last = match &mut self.state {
            State::Mover(mover) => {
                if starts {
                    mover.start(job);
                }
                mover.cycle(queues, memory)
            }
            State::Kernel(kernel) => {
                if starts {
                    kernel.start(job);
                }
                kernel.cycle(job, queues)
            }
        };
        self.activity.count(self.last);
        if self.last == Cycle::Finished {
            (self.finished, self.is_running) = (self.finished + 1, false);
        }
    }
}

fn jobs(pass: &Pass, size: Size, band: u32) -> Vec<Job> {
    let of_tile = |tile: Tile| match pass.tiling.blocks(&tile, pass.kernels[0].drain) {
        Some(blocks) => blocks.map(|rows| Job { tile: tile.clone(), block: Some(rows) }).collect(),
        None => vec![Job { tile, block: None }],
    };
    pass.tiling.tiles(size, band).into_iter().flat_map(of_tile).collect()
}
