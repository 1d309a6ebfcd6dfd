//! Rebuilds a graph for a schedule: lays time steps side by side, and bakes the frame's size in.

use rustc_hash::FxHashMap;
use stencl_manifest::{Parameter, Size};

use super::reciprocals::with_reciprocals;
use super::{
    Argument, BodyBuilder, Border, Call, Carried, Compare, Graph, GraphBuilder, ImageId, Iteration,
    Node, Op, Pattern, ScalarType, Stage, StageId, Value,
};
use crate::Error;

impl Graph {
    /// The same computation with `unroll` steps in each round of an iteration, and with constants
    /// for the sides of frames of `size`. Back ends take no other graph.
    pub fn specialised(
        mut self,
        size: Option<Size>,
        unroll: impl Fn(&Self, &Iteration) -> u32,
    ) -> Result<Self, Error> {
        for stage in &mut self.stages {
            if let Some(body) = with_reciprocals(&stage.body) {
                stage.body = body;
            }
        }
        let is_side = |argument: &Argument| matches!(argument.parameter, Parameter::Side { .. });
        if self.iterations.is_empty() && !(size.is_some() && self.arguments.iter().any(is_side)) {
            return Ok(self);
        }
        let mut copy = Rebuild {
            graph: &self,
            size,
            builder: GraphBuilder::default(),
            moved: FxHashMap::default(),
        };
        copy.builder.arguments.clone_from(&self.arguments);
        let (outputs, inputs): (Vec<_>, Vec<_>) =
            self.ports.iter().partition(|port| self[port.images[0]].is_output);
        for port in inputs {
            let (first, channels) = (&self[port.images[0]], port.images.len());
            let images =
                copy.builder.port(&port.name, first.ty, channels, first.extent, port.values);
            copy.moved.extend(port.images.iter().copied().zip(images));
        }
        for (id, stage) in self.stages() {
            match self.iteration_of(id) {
                None => copy.add(stage, copy.call(stage))?,
                Some(iteration) if iteration.stages.start == id => {
                    copy.iteration(iteration, unroll(&self, iteration))?;
                }
                Some(_) => {}
            }
        }
        let outputs = outputs.iter().map(|port| port.moved(|image| copy.moved[&image])).collect();
        copy.builder.finish(&self.name, outputs)
    }
}

struct Rebuild<'a> {
    graph: &'a Graph,
    size: Option<Size>,
    builder: GraphBuilder,
    /// The latest copy of each image.
    moved: FxHashMap<ImageId, ImageId>,
}

impl Rebuild<'_> {
    fn iteration(&mut self, iteration: &Iteration, unroll: u32) -> Result<(), Error> {
        let carried = &iteration.carried;
        let initial: Vec<_> = carried.iter().map(|carried| self.moved[&carried.initial]).collect();
        let mut state = self.builder.begin_iteration(iteration.steps, &initial)?;
        for step in 0..unroll {
            self.moved.extend(carried.iter().map(|carried| carried.before).zip(state));
            for id in iteration.positions() {
                let stage = &self.graph[StageId::new(id)];
                let mut call = self.call(stage);
                self.guard(&mut call, stage, carried, step);
                if unroll > 1 {
                    call.name = format!("{}_step{}", stage.name, step + 1);
                }
                self.add(stage, call)?;
            }
            state = carried.iter().map(|carried| self.moved[&carried.after]).collect();
        }
        let state = self.builder.end_iteration(&state, Some(unroll))?;
        self.moved.extend(carried.iter().map(|carried| carried.after).zip(state));
        Ok(())
    }

    fn call(&self, stage: &Stage) -> Call {
        let windows =
            stage.inputs.iter().map(|input| (self.moved[&input.image], input.border, input.layer));
        let body = stage.body.rewritten(|builder, _, node| match (node.op, self.size) {
            (Op::Argument(id), Some(size))
                if let Parameter::Side { axis, side } = self.graph[id].parameter =>
            {
                builder.constant(side.at(axis.length(size)) as i32)
            }
            _ => builder.add(node),
        });
        Call {
            family: Some(stage.family.clone()),
            tables: stage.tables.iter().map(|table| self.moved[table]).collect(),
            declared: stage.declared.clone(),
            ..Call::map(&stage.name, stage.extent, windows.collect(), body)
        }
    }

    /// Makes the results that are new state the old state, unless over `step` steps are left.
    fn guard(&mut self, call: &mut Call, stage: &Stage, carried: &[Carried], step: u32) {
        let left = self.builder.scalar(Argument::derived(
            "steps_left",
            ScalarType::U32,
            Parameter::StepsLeft,
        ));
        let (mut body, mut results) = BodyBuilder::resuming(&call.body);
        let guarded = |body: &mut BodyBuilder, new: Value, input: usize| {
            let old = body.input(input, body.ty(new));
            let left = body.add(Node { op: Op::Argument(left), ty: ScalarType::U32 });
            let taken = body.constant(step);
            let is_due = body.compare(Compare::Gt, left, taken);
            body.select(is_due, new, old)
        };
        for (value, &image) in results.iter_mut().zip(&stage.results) {
            if let Some(carried) = carried.iter().find(|carried| carried.after == image) {
                *value = guarded(&mut body, *value, call.windows.len());
                call.windows.push((self.moved[&carried.before], Border::Clamp, 0));
            }
        }
        call.body = body.finish(results);
    }

    fn add(&mut self, stage: &Stage, call: Call) -> Result<(), Error> {
        let results = match stage.pattern {
            Pattern::Map => self.builder.stage(call)?,
            Pattern::Engine => {
                let engine = stage
                    .engine
                    .as_ref()
                    .map(|own| Box::new(own.moved(|image| self.moved[&image])));
                let results =
                    stage.results.iter().map(|&own| (self.graph[own].ty, self.graph[own].extent));
                self.builder
                    .add(Call { pattern: Pattern::Engine, engine, ..call }, results.collect())?
            }
            pattern => {
                let sources: Vec<_> = stage.sources().map(|image| self.moved[&image]).collect();
                self.builder.pattern(pattern, &sources, self.graph[stage.results[0]].extent)?
            }
        };
        self.moved.extend(stage.results.iter().copied().zip(results));
        Ok(())
    }
}
