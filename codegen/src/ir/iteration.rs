//! Stages that take time steps.

use std::ops::Range;

use stencl_manifest as manifest;

use super::{ArgumentId, Graph, ImageId, Scalar, StageId};

/// Consecutive stages that run again and again. A later stage reads none of their images but the
/// `after` of what they carry.
#[derive(Clone, Debug, PartialEq)]
pub struct Iteration {
    /// The stages of one round.
    pub stages: Range<StageId>,
    /// How many steps to take.
    pub steps: Steps,
    /// `None` as it is traced: a round is one step. A [pass](crate::passes) lays this many in a round,
    /// each of which passes the state on unchanged if no step is left.
    pub unroll: Option<u32>,
    /// The state.
    pub carried: Vec<Carried>,
}

/// A number of time steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    /// The same in every run.
    Fixed(u32),
    /// A `u32` that the user gives.
    Argument(ArgumentId),
}

/// An image that changes with each step. None of the three is a channel of a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carried {
    /// The state before the first round.
    pub initial: ImageId,
    /// The state as a round starts. No stage produces it.
    pub before: ImageId,
    /// The state as a round ends: the result of one of its `Map` stages.
    pub after: ImageId,
}

impl Iteration {
    /// The position of each of its stages among all.
    pub(crate) fn positions(&self) -> Range<usize> {
        self.stages.start.index()..self.stages.end.index()
    }
}

impl Steps {
    /// The number, for these values of the graph's arguments.
    pub fn count(self, arguments: &[Scalar]) -> u32 {
        match self {
            Self::Fixed(steps) => steps,
            Self::Argument(argument) => arguments[argument.index()].raw() as u32,
        }
    }
}

impl Graph {
    /// The iteration that `stage` is in.
    pub fn iteration_of(&self, stage: StageId) -> Option<&Iteration> {
        self.iterations.iter().find(|iteration| iteration.stages.contains(&stage))
    }

    /// Whether `image` is one of the three of something carried, and so has a buffer of its own.
    pub fn is_carried(&self, image: ImageId) -> bool {
        let mut all = self.iterations.iter().flat_map(|iteration| &iteration.carried);
        all.any(|carried| [carried.initial, carried.before, carried.after].contains(&image))
    }

    /// An unrolled `iteration` as a manifest has it, where `passes` run its stages.
    pub fn launch(&self, iteration: &Iteration, passes: Range<usize>) -> manifest::Iteration {
        let name = |image: ImageId| self[image].name.clone();
        let carried = iteration.carried.iter().map(|carried| manifest::Carried {
            initial: name(carried.initial),
            before: name(carried.before),
            after: name(carried.after),
        });
        let steps = match iteration.steps {
            Steps::Fixed(steps) => manifest::Steps::Fixed(steps),
            Steps::Argument(argument) => manifest::Steps::Argument(self[argument].name.clone()),
        };
        let unroll = iteration.unroll.expect("back ends get a graph after all passes");
        manifest::Iteration::new(passes, steps, unroll, carried.collect())
    }
}
