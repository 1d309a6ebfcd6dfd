//! Spreads a large window's arithmetic over the steps of a slide.
//!
//! Each operation is done as soon as the last row that it needs has arrived. So a work-item holds one
//! row of pixels and, for each row of results under way, what has been made of the rows above: for a
//! convolution, one partial sum.

use rustc_hash::FxHashMap;

use super::group::{Group, Member};
use crate::ir::{Body, BodyBuilder, Node, Op, ScalarType, Value};
use crate::ndrange::context::Context;
use crate::ndrange::rewrites::in_row_order;

/// The phases of a stage. Phase `p` works `p` steps before its row of results is finished.
pub struct Stagger {
    body: Body,
    /// The phase of each value; none for one that needs no pixel, which any phase can compute.
    phases: Vec<Option<u32>>,
    /// For each phase but the last, which is 0, the values that it hands to the next.
    carried: Vec<Vec<Value>>,
    inputs: usize,
}

/// The same stages with each staggered that can be, if one can. Such a stage has one body, is
/// computed only inside the tile, and finds the border in the rows as they arrive.
pub(super) fn staggered(context: &Context<'_>, group: &Group) -> Option<Group> {
    let (graph, mut new) = (context.graph, group.clone());
    for member in &mut new.stages {
        let stage = &graph[member.id];
        let mut views = member.views.iter().map(|&position| &group.views[position]);
        member.is_staggered = stage.is_map()
            && context.interior(member.id).is_none()
            && member.halo.is_point()
            && stage.inputs.iter().any(|input| input.reach.along() > 0)
            && views.all(|view| !group.repeats_rows(graph, view));
    }
    let is_possible = !group.is_packed() && new.stages.iter().any(|member| member.is_staggered);
    is_possible.then(|| new.widened(graph))
}

impl Stagger {
    pub fn of(context: &Context<'_>, group: &Group, member: &Member) -> Self {
        let stage = &context.graph[member.id];
        let body = in_row_order(&stage.body);
        let mut phases: Vec<Option<u32>> = Vec::new();
        // For each value, the last phase that reads it.
        let mut needed = vec![u32::MAX; body.nodes().len()];
        for (_, Node { op, .. }) in body.nodes() {
            let phase = match op {
                Op::Tap(tap) => {
                    group.views[member.views[tap.input]].halo.down.checked_add_signed(-tap.dy)
                }
                _ => op.operands().filter_map(|operand| phases[operand.index()]).min(),
            };
            for operand in op.operands().map(Value::index) {
                needed[operand] = needed[operand].min(phase.unwrap_or(u32::MAX));
            }
            phases.push(phase);
        }
        body.results().iter().for_each(|result| needed[result.index()] = 0);

        let lead = phases.iter().flatten().copied().max().unwrap_or(0);
        let mut carried = vec![Vec::new(); lead as usize];
        for (value, _) in body.nodes() {
            let waits = needed[value.index()]..phases[value.index()].unwrap_or(0);
            waits.for_each(|phase| carried[phase as usize].push(value));
        }
        Self { body, phases, carried, inputs: stage.inputs.len() }
    }

    /// The first phase.
    pub fn lead(&self) -> usize {
        self.carried.len()
    }

    /// The 32-bit registers that each column carries from step to step.
    pub fn registers(&self) -> u64 {
        let values = self.carried.iter().flatten();
        values.map(|&value| self.body[value].ty.bytes().div_ceil(4) as u64).sum()
    }

    /// The types of what `phase` is handed.
    pub fn received(&self, phase: usize) -> impl Iterator<Item = ScalarType> {
        self.carried.get(phase).into_iter().flatten().map(|&value| self.body[value].ty)
    }

    /// What `phase` computes: the stage's results, or what it hands on. It reads what it is handed as
    /// inputs that follow the stage's own.
    pub fn body(&self, phase: usize) -> Body {
        let (mut builder, mut moved) = (BodyBuilder::default(), FxHashMap::default());
        for (input, &value) in (self.inputs..).zip(self.carried.get(phase).into_iter().flatten()) {
            moved.insert(value, builder.input(input, self.body[value].ty));
        }
        for (value, Node { op, .. }) in self.body.nodes() {
            if self.phases[value.index()].is_none_or(|due| due as usize == phase) {
                let op = op.map_operands(|operand| moved[&operand]);
                moved.insert(value, builder.copy(&self.body, value, op));
            }
        }
        let results = phase.checked_sub(1).map_or(self.body.results(), |next| &self.carried[next]);
        builder.finish(results.iter().map(|value| moved[value]).collect())
    }
}
