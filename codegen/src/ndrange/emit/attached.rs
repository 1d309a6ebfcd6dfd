//! The maps that a scan's or a `sum_into`'s kernel computes for the pixel at (`x`, `y`).

use serde::Serialize;
use stencl_manifest::Access;

use super::binder::Binder;
use super::bound::{BoundStage, Read, Surroundings, name_of};
use crate::ir::{ImageId, StageId, Tap};
use crate::ndrange::plan::Attached;
use crate::opencl::{Code, Names, storage_type};
use crate::schedule::Math;

pub(super) struct Maps<'a>(Vec<BoundStage<'a>>);

/// One of them, as the templates spell it.
#[derive(Serialize)]
pub(super) struct Block {
    contracts: bool,
    reads: Vec<Read>,
    code: Code,
    /// The type and the variable of each result.
    results: Vec<[String; 2]>,
}

/// The expression of each pixel that the kernel has computed, before and behind its layer if it has others too.
pub(super) type Known = Vec<(ImageId, String, Option<String>)>;

impl<'a> Maps<'a> {
    pub(super) fn new(
        around: Surroundings<'a>,
        binder: &mut Binder<'_>,
        stages: &Attached,
        maps: &[StageId],
    ) -> Self {
        let graph = around.0.graph;
        let access = |image| (!stages.gives(graph, image)).then_some(Access::Read);
        let bind = |&id| BoundStage::new(around, binder, (&graph[id], true), access);
        Self(maps.iter().map(bind).collect())
    }

    /// Prints them, and adds their results to what is `known`.
    pub(super) fn print(&self, known: &mut Known, names: &mut Names<'_>) -> Vec<Block> {
        let print = |map: &BoundStage<'_>| {
            let (graph, stage) = (map.context.graph, map.stage);
            let results: Vec<_> = stage
                .results
                .iter()
                .map(|&image| {
                    let name = names.fresh(&format!("{}_pixel", graph[image].name));
                    known.push((image, name.clone(), None));
                    [storage_type(graph[image].ty, 1), name]
                })
                .collect();
            let entry =
                |tap: Tap| known.iter().find(|known| known.0 == stage.inputs[tap.input].image);
            let mut names = names.scope();
            let reads = stage.body.taps().filter_map(|tap| {
                let value = match entry(tap) {
                    None => map.pixel(tap, None),
                    Some((_, open, Some(close))) => {
                        map.in_layer(tap, |z| format!("{open}{z}{close}"))
                    }
                    Some(_) => return None,
                };
                Some(map.read(tap, 1, value, &mut names))
            });
            let reads: Vec<_> = reads.collect();
            let tap = |tap| match entry(tap) {
                Some((_, pixel, None)) => pixel.clone(),
                _ => name_of(&reads, tap).to_owned(),
            };
            let code = map.print(&stage.body, 1, &tap, &names);
            Block {
                contracts: map.context.schedule.math(stage) == Math::Fast,
                reads,
                code,
                results,
            }
        };
        self.0.iter().map(print).collect()
    }
}

pub(super) fn pixel_of(known: &Known, image: ImageId) -> Option<String> {
    let (_, open, close) = known.iter().find(|known| known.0 == image)?;
    Some(close.as_ref().map_or_else(|| open.clone(), |close| format!("{open}z{close}")))
}
