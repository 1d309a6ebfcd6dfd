//! Which searches stay loops.

use stencl_manifest::Target;

use super::Schedule;
use crate::ir::{Graph, Search};
use crate::keys::{Math, Reuse};

impl Schedule {
    /// The searches that get a kernel of their own on `target`. That shares their sums by itself.
    pub fn searches(&self, graph: &Graph, target: Target) -> Vec<Search> {
        if target != Target::Gpu {
            return Vec::new();
        }
        Search::all(graph, |stage| {
            let settings = self.for_stage(stage);
            let is_free = settings.strategy.is_none() && settings.reuse != Some(Reuse::Off);
            is_free.then(|| self.math(stage) == Math::Fast)
        })
    }
}
