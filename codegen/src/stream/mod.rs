//! The stream plan: a design's FPGA architecture, in no vendor's dialect.
//!
//! The emitters, the simulator and the pictures all read one [`Plan`], so they cannot disagree.
//!
//! An image flows in row order, one *vector* of pixels a step (a `tick` in OpenCL, where `step` is
//! taken). A [`Kernel`] is one flat loop over such steps, in which every port and stage runs a
//! fixed [`Lag`] behind the loop's counter. A [`Mover`] only copies *words* between a buffer and a
//! FIFO. The kernel at the FIFO's other end cuts them into vectors, which keeps the memory accesses
//! unconditional, as bursts need them to be.

pub mod picture;

mod deadlock;
mod depths;
mod grouping;
mod narrow;
mod options;
mod passes;
mod tiling;
mod timing;
mod unsupported;
mod wiring;

use std::collections::BTreeMap;
use std::ops::Index;

pub use deadlock::Minimum;
pub use options::Options;
use stencl_manifest::{Buffer, Role, Target};
pub use tiling::{Area, Tile, Tiling};
pub use timing::Lag;

use crate::Error;
use crate::ir::{Graph, ImageId, ScalarType, Stage, StageId, handle};
use crate::schedule::{Math, Schedule};

handle! {
    /// A FIFO of a pass.
    FifoId
}

/// The architecture of one design for one FPGA target.
#[derive(Clone, Debug)]
pub struct Plan<'a> {
    /// What it computes.
    pub graph: &'a Graph,
    /// The schedule keys, with every default filled in.
    pub options: Options,
    /// The ports and then the images between passes, each with its bank.
    pub buffers: Vec<Buffer>,
    /// Rows of every buffer are padded to a multiple of this many pixels.
    pub row_alignment: u32,
    /// The passes, in order.
    pub passes: Vec<Pass>,
    carried: Vec<ScalarType>,
}

/// Kernels that run at the same time. Each compute unit has a copy of them all.
#[derive(Clone, Debug)]
pub struct Pass {
    /// How a frame is cut up for them.
    pub tiling: Tiling,
    /// One for each image that comes from memory.
    pub readers: Vec<Mover>,
    /// The groups of stages, producers first.
    pub kernels: Vec<Kernel>,
    /// One for each image that goes to memory.
    pub writers: Vec<Mover>,
    /// What joins them.
    pub fifos: Vec<Fifo>,
}

/// A reader or a writer: it moves one memory word a cycle.
#[derive(Clone, Copy, Debug)]
pub struct Mover {
    /// The position of its buffer in [`Plan::buffers`].
    pub buffer: usize,
    /// The FIFO to or from its kernel.
    pub fifo: FifoId,
    /// Pixels in a memory word. A FIFO entry is one word, or as many as hold a vector.
    pub word_lanes: u32,
}

/// Stages in one loop. A step reads the inputs in order, computes, and writes the outputs in order.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The names of its first and last stage.
    pub name: String,
    /// The FIFOs that it reads.
    pub inputs: Vec<Port>,
    /// Its stages, producers first.
    pub stages: Vec<(StageId, Lag)>,
    /// The FIFOs that it writes.
    pub outputs: Vec<Port>,
    /// Each image that it reads or computes, in that order.
    pub streams: Vec<Stream>,
    /// How much longer than the frame its loop runs.
    pub drain: Lag,
    /// An estimate of the pipeline stages that a vendor's compiler will give it.
    pub latency: u32,
}

/// One end of a FIFO, in a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    /// The FIFO.
    pub fifo: FifoId,
    /// The step at which the frame's first vector passes.
    pub lag: Lag,
}

/// An image inside a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// The image.
    pub image: ImageId,
    /// The step at which its first vector is there.
    pub lag: Lag,
    /// The earlier rows that are kept, each in a line buffer that all its windows share.
    pub lines: u32,
}

/// Something that has a FIFO at one end, by its position in its list in the [`Pass`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs)]
pub enum Node {
    Reader(usize),
    Kernel(usize),
    Writer(usize),
}

/// A channel, a pipe or a dataflow array. Depths count entries.
#[derive(Clone, Debug)]
pub struct Fifo {
    /// The image that it carries.
    pub image: ImageId,
    /// Pixels in an entry: a vector between kernels, and whole words beside a mover.
    pub lanes: u32,
    /// Who writes it.
    pub from: Node,
    /// Who reads it.
    pub to: Node,
    /// How long a vector waits in it for the other inputs of its reader.
    pub slack: Lag,
    /// The least depth that keeps the full rate, if a kernel takes one cycle from input to output.
    pub full_rate: u32,
    /// What is added for the kernels' estimated latency.
    pub margin: u32,
    /// The depth that is built.
    pub depth: u32,
}

impl<'a> Plan<'a> {
    /// Plans `graph` for the FPGA `target`.
    pub fn new(graph: &'a Graph, schedule: &Schedule, target: Target) -> Result<Self, Error> {
        unsupported::check(graph)?;
        let mut options = Options::resolve(graph, schedule, target)?;
        let phases = passes::split(graph);
        let sizes = grouping::kernels_per_pass(graph, &phases, &mut options)?;

        let mut buffers = graph.ports();
        let stored = || phases.iter().flat_map(|phase| &phase.stores).map(|&image| &graph[image]);
        let scratch = stored().filter(|image| !image.is_output);
        buffers.extend(scratch.map(|image| Buffer::new(&image.name, image.ty, Role::Scratch)));
        options.assign_banks(&mut buffers)?;
        options.check_word_size(&buffers)?;

        let entries = buffers.iter().map(|buffer| options.entry_lanes(buffer.element));
        let row_alignment = entries.max().expect("a design has ports");
        let carried = narrow::carried_types(graph, &phases);
        let mut plan = Self { graph, options, buffers, row_alignment, passes: Vec::new(), carried };
        for (phase, size) in phases.iter().zip(sizes) {
            let mut pass = wiring::wire(&plan, phase, size);
            depths::assign(&plan, &mut pass)?;
            plan.passes.push(pass);
        }
        Ok(plan)
    }

    /// The type in which FIFOs, line buffers and windows hold an image: the narrowest for its range.
    pub fn carried(&self, image: ImageId) -> ScalarType {
        self.carried[image.index()]
    }

    /// The bits of one entry of a FIFO.
    pub fn width(&self, fifo: &Fifo) -> u32 {
        fifo.lanes * self.carried(fifo.image).bits()
    }

    /// What people call a reader, a kernel or a writer of `pass`.
    pub fn name(&self, pass: &Pass, node: Node) -> String {
        match node {
            Node::Reader(at) => format!("read_{}", self.buffers[pass.readers[at].buffer].name),
            Node::Kernel(at) => pass.kernels[at].name.clone(),
            Node::Writer(at) => format!("write_{}", self.buffers[pass.writers[at].buffer].name),
        }
    }

    /// What people call a FIFO of `pass`.
    pub fn edge(&self, pass: &Pass, fifo: &Fifo) -> String {
        let [from, to] = [fifo.from, fifo.to].map(|node| self.name(pass, node));
        format!("{from} -> {to} ({})", self.graph[fifo.image].name)
    }

    /// Each schedule key that holds, with its value as `--set` takes it.
    pub fn settings(&self) -> BTreeMap<String, String> {
        let stages = self.graph.stages().map(|(id, stage)| (stage, self.options.math[id.index()]));
        let floating = stages.filter(|(stage, _)| stage.body.has_type(ScalarType::is_float));
        let (fast, exact): (Vec<_>, Vec<_>) = floating.partition(|&(_, math)| math == Math::Fast);
        let key = |stage: &Stage| match exact.is_empty() {
            true => "math".to_owned(),
            false => format!("{}.math", stage.name),
        };
        let math = fast.iter().map(|(stage, math)| (key(stage), math.to_string()));
        self.options.settings().chain(math).collect()
    }

    /// What is allowed but unwise, one line each.
    pub fn warnings(&self) -> Vec<String> {
        let board = self.options.board.as_ref();
        let unsuited = board.and_then(|board| board.warning(self.options.target));
        let shallow = self.passes.iter().filter_map(|pass| depths::warning(self, pass));
        unsuited.into_iter().chain(shallow).collect()
    }

    /// Gives every FIFO between two kernels exactly this depth, safe or not, to test the analysis.
    pub fn force_depth(&mut self, depth: u32) {
        let fifos = self.passes.iter_mut().flat_map(|pass| &mut pass.fifos);
        fifos.filter(|fifo| fifo.joins_kernels()).for_each(|fifo| fifo.depth = depth);
    }
}

impl Pass {
    /// The readers, the kernels and the writers, producers first.
    pub fn nodes(&self) -> impl Iterator<Item = Node> + use<> {
        let readers = (0..self.readers.len()).map(Node::Reader);
        let kernels = (0..self.kernels.len()).map(Node::Kernel);
        readers.chain(kernels).chain((0..self.writers.len()).map(Node::Writer))
    }

    /// The port of a kernel at the other end of a mover's FIFO.
    pub fn port_of(&self, mover: &Mover) -> Port {
        let ports = match (self[mover.fifo].from, self[mover.fifo].to) {
            (Node::Kernel(at), _) => &self.kernels[at].outputs,
            (_, Node::Kernel(at)) => &self.kernels[at].inputs,
            _ => unreachable!("every output has a stage"),
        };
        *ports.iter().find(|port| port.fifo == mover.fifo).expect("a FIFO has two ends")
    }
}

impl Index<FifoId> for Pass {
    type Output = Fifo;

    fn index(&self, fifo: FifoId) -> &Fifo {
        &self.fifos[fifo.index()]
    }
}

impl Node {
    /// Whether it computes stages, and is no mover.
    pub fn is_kernel(self) -> bool {
        matches!(self, Self::Kernel(_))
    }
}

impl Fifo {
    /// Whether it carries vectors between kernels, and not words to or from memory.
    pub fn joins_kernels(&self) -> bool {
        self.from.is_kernel() && self.to.is_kernel()
    }
}
