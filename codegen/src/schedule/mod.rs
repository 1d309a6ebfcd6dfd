//! Schedules: choices that change speed and area, never results.

mod engines;
mod fpga;
mod settings;
mod steps;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use engines::Sides;
pub use fpga::{Banks, Depth};
pub use settings::{Key, Scope, Settings, Targets};
use stencl_manifest::{Size, Target};
pub use values::*;

use crate::ir::{Graph, Stage};
use crate::{Board, Error};

/// A design's schedule keys from every source. A back end fills in its own defaults.
///
/// A key in an attribute is a preference for whichever targets have it. A key that is requested,
/// in code or on the command line, wins over attributes and must have an effect.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    /// The keys in the pipeline's attribute.
    pub declared: Settings,
    /// The keys requested for the whole design.
    pub requested: Settings,
    /// The keys requested for single stages.
    pub stages: BTreeMap<String, Settings>,
    /// The frame size to bake into the kernels.
    pub size: Option<Size>,
    /// The FPGA card to generate for.
    pub board: Option<Arc<Board>>,
    /// The overflows that the graph is to report, if any. Only the reference runs such a graph.
    pub watched: Option<crate::ir::Watched>,
}

impl Schedule {
    /// Requests `KEY` or `STAGE.KEY`.
    pub fn request(&mut self, path: &str, text: &str) -> Result<(), Error> {
        let Some((stage, name)) = path.split_once('.') else {
            return self.requested.set(path, text);
        };
        if Key::named(name).is_some_and(|key| key.scope == Scope::Design) {
            let stage = stage.escape_debug();
            let message = format!("`{name}` holds for the whole design; set it without `{stage}.`");
            return Err(Error::setting(message));
        }
        let mut settings = self.stages.get(stage).cloned().unwrap_or_default();
        settings.set(name, text)?;
        self.stages.insert(stage.to_owned(), settings);
        Ok(())
    }

    /// The keys that hold for the design as a whole.
    pub fn for_design(&self) -> Settings {
        self.requested.or(&self.declared)
    }

    /// The keys that hold for one stage.
    pub fn for_stage(&self, stage: &Stage) -> Settings {
        self.requested_for(stage).or(&stage.declared).or(&self.declared)
    }

    /// The keys requested for one stage, by its name or for all.
    pub fn requested_for(&self, stage: &Stage) -> Settings {
        self.stages.get(&stage.family).map_or(self.requested.clone(), |own| own.or(&self.requested))
    }

    /// What the compiler may do to a stage's floats.
    pub fn math(&self, stage: &Stage) -> Math {
        let chosen = self.for_stage(stage).math.filter(|_| stage.has_floats());
        chosen.unwrap_or(Math::Exact)
    }

    /// How many iterations of a stage's marked loop an FPGA lays side by side; `None` for all.
    /// In a design that takes time steps, the design's own `unroll` is about those.
    pub fn loop_unroll(&self, graph: &Graph, stage: &Stage) -> Option<u32> {
        self.own_unroll(graph, stage).filter(|_| has_marked_loop(stage))
    }

    fn own_unroll(&self, graph: &Graph, stage: &Stage) -> Option<u32> {
        let own =
            self.stages.get(&stage.family).and_then(|own| own.unroll).or(stage.declared.unroll);
        if graph.iterations().is_empty() { self.for_stage(stage).unroll } else { own }
    }

    /// How the channels of ports lie on `target`: an FPGA gives each a bank, and a host has them
    /// side by side already.
    pub fn layout(&self, target: Target) -> Layout {
        let default = if target.is_fpga() { Layout::Planar } else { Layout::Interleaved };
        self.for_design().layout.unwrap_or(default)
    }

    /// Refuses a request that can change nothing in `graph`, or nothing on `target` if one is given.
    pub fn check(&self, graph: &Graph, target: Option<Target>) -> Result<(), Error> {
        let all: Vec<_> = graph.stages().map(|(_, stage)| stage).collect();
        if let (Some(board), Some(target)) = (&self.board, target.filter(|t| !t.is_fpga())) {
            let message = format!("board `{}` changes nothing on target `{target}`", board.name);
            return Err(Error::setting(message + "; it is for the FPGA targets"));
        }
        if self.requested.layout.is_some() && !graph.has_channels() {
            let why = "which has no port of several channels; leave it out";
            return Err(Error::setting(format!(
                "`layout` changes nothing in `{}`, {why}",
                graph.name()
            )));
        }
        let unroll = self.requested.unroll.filter(|_| graph.iterations().is_empty());
        check_effect(&Settings { unroll, ..self.requested.clone() }, &all, graph.name(), target)?;
        for (name, settings) in &self.stages {
            let stage = all.iter().find(|stage| stage.name == *name).ok_or_else(|| {
                let names: Vec<_> = all.iter().take(16).map(|stage| stage.name.as_str()).collect();
                let more = if all.len() > names.len() { ", …" } else { "" };
                let (design, names) = (graph.name(), names.join(", "));
                Error::setting(format!("`{design}` has no stage {name:?}; it has {names}{more}"))
            })?;
            check_effect(settings, &[stage], name, target)?;
        }
        Ok(())
    }
}

fn has_marked_loop(stage: &Stage) -> bool {
    stage.body.marked_iterations().len() > 1
}

fn check_effect(
    settings: &Settings,
    stages: &[&Stage],
    owner: &str,
    target: Option<Target>,
) -> Result<(), Error> {
    engines::check_effect(settings, stages, owner, target)?;
    for (Key { name, targets, .. }, _) in settings.entries() {
        let reason = match (name, targets, target) {
            _ if stages.iter().any(|stage| engines::keys(stage, target).contains(&name)) => {
                continue;
            }
            ("unroll", ..) if !stages.iter().any(|stage| has_marked_loop(stage)) => format!(
                "in `{owner}`, which has no loop to unroll; for pixels side by side set `vector`"
            ),
            ("unroll", _, Some(target)) if !target.is_fpga() => {
                format!(
                    "in `{owner}` on target `{target}`, where a body's loops always unroll in full"
                )
            }
            ("math", ..) if !stages.iter().any(|stage| stage.has_floats()) => {
                format!("in `{owner}`, which has no float arithmetic; leave it out")
            }
            (_, Targets::Fpga, Some(target)) if !target.is_fpga() => {
                format!("on target `{target}`; it shapes FPGA kernels")
            }
            (_, Targets::NdRange, Some(target)) if target.is_fpga() => {
                format!("on target `{target}`; it shapes `gpu` and `cpu` kernels")
            }
            _ => continue,
        };
        return Err(Error::setting(format!("`{name}` changes nothing {reason}")));
    }
    Ok(())
}
