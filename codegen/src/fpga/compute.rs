//! The flat loop of a group of stages.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::builtins::without_bit_counts;
use super::counters::{Counter, Counters};
use super::fifos::Link;
use super::function::{Body, Function, Linkage, Variable};
use super::helpers::{Helpers, Packing};
use super::mover::pixels;
use super::ports::{Input, Output};
use super::window::{Held, Layer};
use super::{Source, divided_up};
use crate::ir::{ImageId, ScalarType, StageId, Tap};
use crate::opencl::{Code, Leaves, Names, Preamble, comment, offset, print_body, storage_type};
use crate::schedule::Math;
use crate::stream::{Kernel, Lag, Pass, Plan};

/// The context of `fpga/compute.cl.tera`.
#[derive(Serialize)]
pub(super) struct Compute {
    columns: String,
    steps: String,
    counters: Vec<Counter>,
    state: Vec<State>,
    /// The line buffers that are RAMs, and the fewest steps between two uses of an address.
    memories: Vec<String>,
    distance: u32,
    inputs: Vec<Input>,
    stages: Vec<StageCode>,
    outputs: Vec<Output>,
    #[serde(skip)]
    note: String,
}

/// A variable that lives from step to step.
#[derive(Serialize)]
pub(super) struct State {
    pub declarator: String,
    pub is_registers: bool,
    pub start: &'static str,
}

#[derive(Serialize)]
struct StageCode {
    name: String,
    windows: Vec<Vec<Layer>>,
    contracts: bool,
    code: Code,
    results: Vec<Held>,
}

/// A loop under construction.
pub(super) struct Loop<'a> {
    pub plan: &'a Plan<'a>,
    pub pass: &'a Pass,
    pub names: Names<'a>,
    pub helpers: &'a mut Helpers,
    pub counters: Counters,
    pub state: Vec<State>,
    pub memories: Vec<Variable>,
    pub held: FxHashMap<ImageId, Held>,
}

impl Compute {
    /// Gives the loop, and the RAMs of its line buffers for the caller to declare.
    pub(super) fn new(
        source: &mut Source<'_>,
        pass: &Pass,
        kernel: &Kernel,
        links: &[Link],
    ) -> (Self, Vec<Variable>) {
        let (plan, tiling) = (source.plan, &pass.tiling);
        let (vector, in_block) = (plan.options.vector, tiling.block_rows.is_some());
        let mut body = Loop {
            plan,
            pass,
            names: source.names.scope(),
            helpers: &mut source.helpers,
            counters: Counters::new(vector, kernel.drain, in_block),
            state: Vec::new(),
            memories: Vec::new(),
            held: FxHashMap::default(),
        };
        kernel.streams.iter().for_each(|stream| body.hold(stream));
        let inputs = kernel.inputs.iter().map(|&p| body.input(p, &links[p.fifo.index()])).collect();
        let outputs =
            kernel.outputs.iter().map(|&p| body.output(p, &links[p.fifo.index()])).collect();
        let stage = |&(id, lag)| body.stage(id, lag, &source.arguments, &source.preamble);
        let stages: Vec<_> = kernel.stages.iter().map(stage).collect();

        let Loop { counters, state, memories, .. } = body;
        let memory_names = memories.iter().map(|memory| memory.name.clone()).collect();
        let columns = divided_up("area.right - area.left", vector);
        let rows = match in_block {
            true => "block_bottom - block_top".to_owned(),
            false => offset("area.bottom - area.top", kernel.drain.rows),
        };
        let compute = Self {
            columns: match tiling.least_columns {
                1 => columns,
                least => format!("max({columns}, {least})"),
            },
            steps: offset(&format!("({rows}) * columns"), kernel.drain.vectors),
            counters: counters.all,
            state,
            memories: memory_names,
            distance: tiling.least_columns,
            inputs,
            outputs,
            note: format!(
                "Computes {} a tick, in a loop that starts one each cycle.",
                pixels(vector)
            ),
            stages,
        };
        (compute, memories)
    }

    pub(super) fn into_function(self, name: String, linkage: Linkage) -> Function {
        Function::new(name, &self.note.clone(), linkage, Body::Compute(Box::new(self)))
    }
}

impl Loop<'_> {
    /// A vector of `image`, as line buffers and the FIFOs between kernels hold it.
    pub(super) fn packing(&self, image: ImageId) -> Packing {
        Packing::new(self.plan.carried(image), self.plan.options.vector)
    }

    /// A new variable that is named after an image.
    pub(super) fn name(&mut self, image: ImageId, suffix: &str) -> String {
        self.names.fresh(&format!("{}_{suffix}", self.plan.graph[image].name))
    }

    /// Declares a variable before the loop.
    pub(super) fn keep(&mut self, declarator: String, is_registers: bool, start: &'static str) {
        self.state.push(State { declarator, is_registers, start });
    }

    fn stage(&mut self, id: StageId, lag: Lag, arguments: &[String], file: &Preamble) -> StageCode {
        let (plan, graph) = (self.plan, self.plan.graph);
        let stage = &graph[id];
        let (windows, views): (Vec<_>, Vec<_>) =
            stage.inputs.iter().map(|input| self.window(input, lag)).unzip();
        let tap = |tap: Tap| {
            let (image, pixel) = (stage.inputs[tap.input].image, views[tap.input].tap(tap));
            match graph[image].ty {
                // A line buffer starts with any bits, and a `bool` may index a table.
                ScalarType::Bool => format!("({pixel} & 1)"),
                ty if ty != plan.carried(image) => format!("(({}){pixel})", storage_type(ty, 1)),
                _ => pixel,
            }
        };
        let leaves = Leaves {
            tap: &tap,
            arguments,
            tables: file.tables(id),
            entries: &[],
            coordinates: ["x", "y", "z"],
        };
        let lowered = plan.options.is_xilinx().then(|| without_bit_counts(&stage.body));
        StageCode {
            name: comment(&stage.name),
            windows,
            contracts: plan.options.math[id.index()] == Math::Fast,
            code: print_body(lowered.as_ref().unwrap_or(&stage.body), 1, &leaves, &self.names),
            results: stage.results.iter().map(|result| self.held[result].clone()).collect(),
        }
    }
}
