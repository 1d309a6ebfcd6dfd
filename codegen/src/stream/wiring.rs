//! Makes the kernels of a pass and joins them with FIFOs.

use rustc_hash::FxHashMap;

use super::depths::latency;
use super::passes::Phase;
use super::timing::{Lags, lags, note_needs};
use super::{Fifo, FifoId, Kernel, Lag, Mover, Node, Pass, Plan, Port, Stream, Tiling, grouping};
use crate::ir::{ImageId, StageId};

/// The pass that computes `phase` in `count` kernels. Its FIFOs have no depths yet.
pub(super) fn wire(plan: &Plan<'_>, phase: &Phase, count: usize) -> Pass {
    let mut wiring = Wiring {
        plan,
        lags: lags(plan, phase),
        owners: FxHashMap::default(),
        relays: FxHashMap::default(),
        readers: Vec::new(),
        kernels: Vec::new(),
        writers: Vec::new(),
        fifos: Vec::new(),
    };
    for stages in grouping::group(plan.graph, &phase.stages, count) {
        wiring.add_kernel(stages);
    }
    phase.stores.iter().for_each(|&image| wiring.add_writer(image));
    let Wiring { readers, mut kernels, writers, fifos, .. } = wiring;
    kernels.iter_mut().for_each(|kernel| finish(plan, kernel, &fifos));
    Pass { tiling: Tiling::new(plan, phase, &kernels), readers, kernels, writers, fifos }
}

/// A pass under construction, with all lags counted from one origin.
struct Wiring<'a> {
    plan: &'a Plan<'a>,
    lags: Lags,
    /// The kernel that hands out each image: its producer's, or the first that reads it from memory.
    owners: FxHashMap<ImageId, usize>,
    /// The last kernel that has each image later than its owner has, and at which lag.
    relays: FxHashMap<ImageId, (usize, Lag)>,
    readers: Vec<Mover>,
    kernels: Vec<Kernel>,
    writers: Vec<Mover>,
    fifos: Vec<Fifo>,
}

impl Wiring<'_> {
    fn add_kernel(&mut self, stages: &[StageId]) {
        let (graph, index) = (self.plan.graph, self.kernels.len());
        let mut needed = Lags::default();
        let mut results = Vec::new();
        for stage in stages.iter().map(|&stage| &graph[stage]) {
            note_needs(self.plan, stage, &self.lags, &mut needed);
            results.extend(stage.results.iter().map(|&image| (image, self.lags[&image])));
        }
        for (image, _) in &results {
            needed.remove(image);
            self.owners.insert(*image, index);
        }
        let mut needed: Vec<_> = needed.into_iter().collect();
        needed.sort_by_key(|(image, _)| *image);
        let inputs: Vec<_> = needed.iter().map(|&(image, lag)| self.connect(image, lag)).collect();

        let arriving = needed.iter().zip(&inputs).map(|(&(image, _), port)| (image, port.lag));
        let streams = arriving.chain(results).map(|(image, lag)| Stream { image, lag, lines: 0 });
        let name = match stages {
            [first, .., last] => format!("{}_to_{}", graph[*first].name, graph[*last].name),
            _ => graph[stages[0]].name.clone(),
        };
        self.kernels.push(Kernel {
            name,
            streams: streams.collect(),
            inputs,
            stages: stages.iter().map(|&id| (id, self.lags[&graph[id].results[0]])).collect(),
            outputs: Vec::new(),
            drain: Lag::default(),
            latency: latency(graph, stages),
        });
    }

    /// Brings `image` to the next kernel, which must have it by `needed`.
    fn connect(&mut self, image: ImageId, needed: Lag) -> Port {
        let (index, lag) = (self.kernels.len(), self.lags[&image]);
        let to = Node::Kernel(index);
        let Some(&owner) = self.owners.get(&image) else {
            let reader = self.mover(image, Node::Reader(self.readers.len()), to);
            self.readers.push(reader);
            self.owners.insert(image, index);
            return Port { fifo: reader.fifo, lag };
        };
        // Ever later readers hand the image on, so that each FIFO holds only its part of the wait.
        let relay = self.relays.get(&image).filter(|(_, lag)| lag.latest(needed) == needed);
        let (from, lag) = relay.copied().unwrap_or((owner, lag));
        if needed != lag {
            self.relays.insert(image, (index, needed));
        }
        let fifo = self.fifo(image, self.plan.options.vector, Node::Kernel(from), to);
        self.fifos[fifo.index()].slack = needed - lag;
        self.kernels[from].outputs.push(Port { fifo, lag });
        Port { fifo, lag: needed }
    }

    fn add_writer(&mut self, image: ImageId) {
        let owner = self.owners[&image];
        let writer = self.mover(image, Node::Kernel(owner), Node::Writer(self.writers.len()));
        self.writers.push(writer);
        self.kernels[owner].outputs.push(Port { fifo: writer.fifo, lag: self.lags[&image] });
    }

    fn mover(&mut self, image: ImageId, from: Node, to: Node) -> Mover {
        let (options, info) = (&self.plan.options, &self.plan.graph[image]);
        let buffer = self.plan.buffers.iter().position(|buffer| buffer.name == info.name);
        Mover {
            buffer: buffer.expect("what a pass loads or stores has a buffer"),
            fifo: self.fifo(image, options.entry_lanes(info.ty), from, to),
            word_lanes: options.word_lanes(info.ty),
        }
    }

    fn fifo(&mut self, image: ImageId, lanes: u32, from: Node, to: Node) -> FifoId {
        let slack = Lag::default();
        self.fifos.push(Fifo { image, lanes, from, to, slack, full_rate: 0, margin: 0, depth: 0 });
        FifoId::new(self.fifos.len() - 1)
    }
}

/// Counts the kernel's lags from its own first step, and sizes its line buffers and its loop.
fn finish(plan: &Plan<'_>, kernel: &mut Kernel, fifos: &[Fifo]) {
    let lags = || kernel.streams.iter().map(|stream| stream.lag);
    let start = lags().reduce(Lag::earliest).expect("a stage has a result");
    kernel.drain = lags().fold(start, Lag::latest) - start;
    // A row's last vector can end one word and begin the next, which then leaves a step later.
    let straddles =
        |port: &Port| !fifos[port.fifo.index()].lanes.is_multiple_of(plan.options.vector);
    kernel.drain.vectors += i32::from(kernel.outputs.iter().any(straddles));

    let ports = kernel.inputs.iter_mut().chain(&mut kernel.outputs).map(|port| &mut port.lag);
    let streams = kernel.streams.iter_mut().map(|stream| &mut stream.lag);
    let stages = kernel.stages.iter_mut().map(|(_, lag)| lag);
    ports.chain(streams).chain(stages).for_each(|lag| *lag = *lag - start);

    let mut streams: FxHashMap<_, _> =
        kernel.streams.iter_mut().map(|stream| (stream.image, stream)).collect();
    for &(stage, lag) in &kernel.stages {
        for input in &plan.graph[stage].inputs {
            let stream = streams.get_mut(&input.image).expect("every input is connected");
            let rows = (lag - stream.lag).rows as u32 + input.footprint().up;
            stream.lines = stream.lines.max(rows);
        }
    }
}
