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

mod buffers;
mod deadlock;
mod depths;
mod engines;
mod grouping;
mod holdings;
mod launches;
mod narrow;
mod options;
mod passes;
mod placement;
mod rotation;
mod tiling;
mod timing;
mod wiring;

use std::collections::BTreeMap;
use std::ops::Index;

pub use deadlock::Minimum;
pub use engines::{Blocking, ContractionBlocks, GatherBlocks, ScatterTiles, WORD};
pub use holdings::{Holding, Read};
pub use launches::{Launch, Resampler};
pub use options::Options;
pub use rotation::RotatingMask;
use stencl_manifest::{Bindings, Buffer, Iteration, Size, Target};
pub use tiling::{Area, Tile, Tiling};
pub use timing::{Grid, Lag, layers_read};

use self::grouping::Budget;
use self::placement::Kind;
use crate::Error;
use crate::ir::{
    Body, Engine, Graph, ImageId, Pattern, Range, Rolled, ScalarType, StageId, handle,
};
use crate::schedule::Schedule;
use crate::tables::TableKernel;

/// The partial results of a float reduction, which hide as many cycles of its operation's latency.
pub const PARTIALS: usize = 16;
/// The latest counts that a histogram's lane keeps in registers, while they are on their way to RAM.
pub const RECENT_COUNTS: u32 = 8;

/// The keys that only shape the passes that stream images.
const STREAM_KEYS: [&str; 6] =
    ["vector", "port_bits", "burst", "channel_depth", "max_width", "max_height"];

/// The levels of a reduction's tree across `lanes`: how many pairs each joins, and how far apart.
pub fn halvings(lanes: usize) -> impl Iterator<Item = [usize; 2]> {
    let counts = std::iter::successors(Some(lanes), |count| Some(count.div_ceil(2)));
    counts.take_while(|&count| count > 1).map(|count| [count / 2, count.div_ceil(2)])
}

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
    /// Flat buffers have room for a multiple of this many rows.
    pub height_alignment: u32,
    /// The arguments that the cost model counts on.
    pub assumed: Bindings<'static>,
    /// The passes that stream images, in order.
    pub passes: Vec<Pass>,
    /// Those, and the single kernels between them.
    pub launches: Vec<Launch>,
    /// Whether the launches take turns at the same kernels, to keep within `max_kernels`.
    pub shares_kernels: bool,
    /// The runs of launches that repeat.
    pub iterations: Vec<Iteration>,
    /// The time steps that the cost model assumes for each.
    steps: Vec<u32>,
    carried: Vec<ScalarType>,
    ranges: Vec<Option<Range>>,
    rolled: Vec<Option<Rolled>>,
}

/// Kernels that run at the same time. Each compute unit has a copy of them all.
#[derive(Clone, Debug)]
pub struct Pass {
    /// How a frame is cut up for them.
    pub tiling: Tiling,
    /// One for each buffer that is read.
    pub readers: Vec<Mover>,
    /// The groups of stages, producers first.
    pub kernels: Vec<Kernel>,
    /// One for each buffer of images that is written.
    pub writers: Vec<Mover>,
    /// One for each list.
    pub lists: Vec<ListWriter>,
    /// What joins them.
    pub fifos: Vec<Fifo>,
}

/// A reader or a writer: it moves one memory word a cycle.
#[derive(Clone, Debug)]
pub struct Mover {
    /// The position of its buffer in [`Plan::buffers`].
    pub buffer: usize,
    /// The FIFO to or from its kernel, or the first of them.
    pub fifo: FifoId,
    /// The FIFO of each channel of the buffer that is used. They are alike, and move together.
    pub channels: Vec<Option<FifoId>>,
    /// Elements in a memory word. A FIFO entry has as many pixels, or else as many as hold a vector.
    pub word_lanes: u32,
}

/// It takes the vectors in which a pixel is kept, and appends those pixels to a list one by one.
#[derive(Clone, Debug)]
pub struct ListWriter {
    /// The stage that compacts.
    pub stage: StageId,
    /// The position of the list in [`Plan::buffers`].
    pub buffer: usize,
    /// One for each field, and last one for the flags. A vector with no flag ends a run of the loop.
    pub fifos: Vec<FifoId>,
    /// The cycles for each entry.
    pub interval: u32,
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
    /// The FIFOs that it writes, those of lists aside.
    pub outputs: Vec<Port>,
    /// Each image that it reads or computes, in that order.
    pub streams: Vec<Stream>,
    /// The run-time tables that it reads.
    pub tables: Vec<Holding>,
    /// Those of them that rotate.
    pub masks: Vec<RotatingMask>,
    /// The cycles of a step: more than one if a stage shares its arithmetic.
    pub interval: u32,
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
#[derive(Clone, Debug)]
pub struct Stream {
    /// The image.
    pub image: ImageId,
    /// The step at which its first vector is there.
    pub lag: Lag,
    /// The earlier rows that are kept, each in a line buffer that all its windows share.
    pub lines: u32,
    /// The same for each earlier layer that is kept, each in a plane buffer.
    pub planes: Vec<u32>,
    /// Whether a new row takes the oldest one's RAM, instead of each row moving on to the next RAM.
    pub is_circular: bool,
}

/// Something that has a FIFO at one end, by its position in its list in the [`Pass`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs)]
pub enum Node {
    Reader(usize),
    Kernel(usize),
    Writer(usize),
    List(usize),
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
        let mut options = Options::resolve(graph, schedule, target)?;
        let phases = passes::split(graph, options.recompute);
        let Budget { sizes, shares_kernels } = Budget::new(graph, &phases, &mut options)?;
        let buffers = buffers::all(graph, &phases, &options)?;
        let images = buffers.iter().filter(|buffer| buffer.extent.follows_frame());
        let entries = images.map(|buffer| [options.entry_lanes(buffer.element), 1]);
        let all = entries.chain(options.engines.values().map(Blocking::alignment));
        let [row_alignment, height_alignment] =
            all.fold([1, 1], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);
        let (ranges, carried) = narrow::carried_types(graph, &phases);
        let roll = |(_, stage)| {
            schedule.loop_unroll(graph, stage).and_then(|unroll| Rolled::new(&stage.body, unroll))
        };
        let mut plan = Self {
            graph,
            row_alignment,
            height_alignment,
            assumed: Bindings::new(),
            options,
            buffers,
            passes: Vec::new(),
            launches: Vec::new(),
            shares_kernels,
            iterations: launches::iterations(graph, &phases),
            steps: launches::default_steps(graph),
            carried,
            ranges,
            rolled: graph.stages().map(roll).collect(),
        };
        for (phase, size) in phases.iter().zip(sizes) {
            let launch = match phase.kind {
                Kind::Tables => Launch::Tables(TableKernel::new(graph, &phase.stages)),
                Kind::Resample(id) => Launch::Resample(Resampler::new(graph, &plan.options, id)),
                Kind::Engine(id) => Launch::Engine(id),
                Kind::Stream(_) => {
                    let mut pass = wiring::wire(&plan, phase, size);
                    depths::assign(&plan, &mut pass)?;
                    plan.passes.push(pass);
                    Launch::Stream(plan.passes.len() - 1)
                }
            };
            plan.launches.push(launch);
        }
        schedule.size.into_iter().try_for_each(|size| plan.check_size(size))?;
        Ok(plan)
    }

    /// What the engine `stage` computes, and how.
    pub fn engine(&self, stage: StageId) -> (&'a Engine, &Blocking) {
        (
            self.graph[stage].engine.as_deref().expect("it is an engine"),
            &self.options.engines[&stage],
        )
    }

    /// A stage's body over several cycles, if it shares its arithmetic.
    pub fn rolled(&self, stage: StageId) -> Option<&Rolled> {
        self.rolled[stage.index()].as_ref()
    }

    /// What is built of a stage for each lane.
    pub fn body(&self, stage: StageId) -> &Body {
        self.rolled(stage).map_or(&self.graph[stage].body, |rolled| &rolled.body)
    }

    /// How long after its windows a stage has its results: one that is rolled takes a whole step.
    pub fn delay(&self, stage: StageId) -> Lag {
        Lag { vectors: self.rolled(stage).is_some().into(), ..Lag::default() }
    }

    /// What is known of the pixels on one input of [`Self::body`].
    pub fn range(&self, stage: StageId, input: usize) -> Option<Range> {
        let is_slot = self.rolled(stage).is_some_and(|rolled| input >= rolled.first_slot);
        if is_slot { None } else { self.ranges[self.graph[stage].inputs[input].image.index()] }
    }

    /// The position in [`Self::buffers`] of the one that holds `image`, if any does.
    pub fn buffer_of(&self, image: ImageId) -> Option<usize> {
        let name = self.graph.placement(image, self.options.layout).buffer;
        self.buffers.iter().position(|buffer| buffer.name == name)
    }

    /// The most columns, and the most rows, of a frame. A list sets a limit, since it is in row order
    /// and cannot be made tile by tile; and so does a scatter, which counts its tiles on the chip.
    pub fn limits(&self) -> [Option<u32>; 2] {
        if self.graph.has_scatter() {
            return [Some(self.options.max_width); 2];
        }
        let listing = || self.passes.iter().filter(|pass| !pass.lists.is_empty());
        let has_slabs = listing().any(|pass| pass.tiling.slab.is_some());
        [
            listing().next().map(|_| self.options.max_width),
            self.options.max_height.filter(|_| has_slabs),
        ]
    }

    /// Refuses frames that the plan is not made for.
    pub fn check_size(&self, size: Size) -> Result<(), Error> {
        let name = self.graph.name();
        if let Some(baked) = self.options.size.filter(|&baked| baked != size) {
            return Err(Error::design(format!("`{name}` is for frames of {baked}, not {size}")));
        }
        let sides = [("max_width", size.width), ("max_height", size.height)];
        let mut limits = sides.into_iter().zip(self.limits());
        match limits.find(|((_, side), limit)| limit.is_some_and(|limit| *side > limit)) {
            Some(((_, side), _)) if self.graph.has_scatter() => Err(Error::setting(format!(
                "`{name}` counts its tiles on the chip; for {size}, set `max_width` to {side} or more"
            ))),
            Some(((key, side), _)) => Err(Error::setting(format!(
                "`{name}` makes a list, so it takes a frame in one piece; for {size}, set `{key}` \
                 to {side} or more"
            ))),
            None => Ok(()),
        }
    }

    /// Whether a kernel starts by itself, which one that reaches a table in memory cannot.
    pub fn is_autorun(&self, kernel: &Kernel) -> bool {
        let stores = |&(id, _): &(StageId, Lag)| {
            matches!(self.graph[id].pattern, Pattern::Reduce(_) | Pattern::Histogram)
        };
        self.options.autorun && kernel.tables.is_empty() && !kernel.stages.iter().any(stores)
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
            Node::List(at) => format!("write_{}", self.buffers[pass.lists[at].buffer].name),
        }
    }

    /// What people call a FIFO of `pass`.
    pub fn edge(&self, pass: &Pass, fifo: &Fifo) -> String {
        let [from, to] = [fifo.from, fifo.to].map(|node| self.name(pass, node));
        format!("{from} -> {to} ({})", self.graph[fifo.image].name)
    }

    /// Each schedule key that holds, with its value as `--set` takes it.
    pub fn settings(&self) -> BTreeMap<String, String> {
        let is_used = |(key, _): &(String, String)| {
            !self.passes.is_empty()
                || !STREAM_KEYS.contains(&&**key)
                || (key == "max_width" && self.graph.has_scatter())
        };
        let own =
            self.options.settings().filter(is_used).chain(self.options.stage_settings(self.graph));
        let mut settings: BTreeMap<_, _> = own.collect();
        let is_alone = self.options.engines.len() == 1;
        for (&stage, engine) in &self.options.engines {
            for (key, value) in engine.settings().entries() {
                let is_shared = is_alone
                    && settings.get(key.name).is_none_or(|own| *own == value)
                    && (key.name != "unroll" || self.iterations.is_empty());
                let path = if is_shared {
                    key.name.to_owned()
                } else {
                    format!("{}.{}", self.graph[stage].family, key.name)
                };
                settings.insert(path, value);
            }
        }
        settings
    }

    /// What is allowed but unwise, one line each.
    pub fn warnings(&self) -> Vec<String> {
        let board = self.options.board.as_ref();
        let unsuited = board.and_then(|board| board.warning(self.options.target));
        let shallow = self.passes.iter().filter_map(|pass| depths::warning(self, pass));
        let is_alone = |pass: &Pass| {
            pass.tiling.bands < self.options.compute_units && self.options.engines.is_empty()
        };
        let alone = self.passes.iter().any(is_alone).then(|| {
            "a pass with a reduction, a histogram or a list has one compute unit; raise `vector`"
                .to_owned()
        });
        unsuited.into_iter().chain(shallow).chain(alone).collect()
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
        let writers = (0..self.writers.len()).map(Node::Writer);
        readers.chain(kernels).chain(writers).chain((0..self.lists.len()).map(Node::List))
    }

    /// The cycles of a step in its slowest kernel.
    pub fn interval(&self) -> u32 {
        self.kernels.iter().map(|kernel| kernel.interval).fold(1, u32::max)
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

impl Mover {
    /// Its FIFOs, each with the channel that it carries.
    pub fn fifos(&self) -> impl Iterator<Item = (u32, FifoId)> {
        (0..).zip(&self.channels).filter_map(|(channel, fifo)| Some((channel, (*fifo)?)))
    }
}

impl ListWriter {
    /// The FIFO that says which pixels are kept.
    pub fn flags(&self) -> FifoId {
        self.fifos[self.fifos.len() - 1]
    }
}

impl Kernel {
    /// How it keeps an image that it reads or computes.
    pub fn stream(&self, image: ImageId) -> &Stream {
        self.streams.iter().find(|stream| stream.image == image).expect("every input is connected")
    }
}

impl Stream {
    /// The earlier rows that are kept of each layer, the newest layer first.
    pub fn sheets(&self) -> impl Iterator<Item = u32> {
        [self.lines].into_iter().chain(self.planes.iter().copied())
    }

    /// The RAMs of one row each that it takes.
    pub fn line_buffers(&self) -> u32 {
        self.sheets().map(|lines| lines + u32::from(self.is_circular && lines > 0)).sum()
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
