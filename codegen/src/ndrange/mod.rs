//! The `gpu` and `cpu` back end: stages fused into NDRange kernels.
//!
//! [`fusion`] cuts the graph into groups, [`group`] works out what each must compute beyond its
//! tile, [`shape`] chooses the tile, and one module for each strategy plans its template.

mod block;
mod buffers;
mod direct;
mod fusion;
mod group;
mod kernel;
mod local;
mod shape;
mod slide;
mod unsupported;

use serde::Serialize;
use stencl_manifest::{Manifest, Pass};

use crate::Error;
use crate::ir::{Border, Graph, ScalarType};
use crate::opencl::{Names, Preamble, render};
use crate::schedule::{Math, Schedule, Strategy};
use buffers::Buffers;
use fusion::Fused;
use group::View;
use kernel::{Kernel, Signature};

/// The identifiers that the templates use.
const TEMPLATE_WORDS: &str = "width height pitch edge x y x0 y0 x1 y1 i j d t row line first last \
                              clamp_index mirror_index wrap_index confine";
/// Stages with very different vectors would pad every row to their least common multiple.
const MAX_ROW_ALIGNMENT: u32 = 4096;

#[derive(Serialize)]
struct File {
    preamble: Preamble,
    /// The rules whose index function some kernel calls.
    borders: Vec<&'static str>,
    strategies: Vec<String>,
    kernels: Vec<Plan>,
}

#[derive(Serialize)]
#[serde(tag = "strategy", rename_all = "lowercase")]
enum Plan {
    Direct(direct::Plan),
    Block(block::Plan),
    Local(local::Plan),
    Slide(slide::Plan),
}

/// Writes the kernels of `graph`, and completes `manifest` to launch them.
pub fn generate(
    graph: &Graph,
    schedule: &Schedule,
    manifest: &mut Manifest,
) -> Result<String, Error> {
    unsupported::refuse(graph, manifest.target)?;
    let groups = fusion::fuse(graph, schedule, manifest.target)?;
    describe(graph, schedule, &groups, manifest)?;
    let buffers = Buffers::allocate(graph, &groups, manifest);

    let mut names = Names::reserving(TEMPLATE_WORDS);
    let preamble = Preamble::new(graph, manifest, &mut names);
    let mut kernels = Vec::new();
    for fused in &groups {
        let hint = match fused.group.stages.last() {
            Some(last) if groups.len() > 1 => format!("{}_{}", graph.name(), graph[last.id].name),
            _ => graph.name().to_owned(),
        };
        let signature = Signature::new(graph, fused, &hint, manifest, &mut names);
        manifest.passes.push(Pass::new(vec![signature.launch(graph, &buffers)]));
        let kernel = Kernel { graph, schedule, fused, preamble: &preamble, signature };
        kernels.push(match fused.shape.strategy {
            Strategy::Direct => Plan::Direct(direct::plan(kernel, &mut names)),
            Strategy::Block => Plan::Block(block::plan(kernel, &mut names)),
            Strategy::Local => Plan::Local(local::plan(kernel, &mut names)),
            Strategy::Slide => Plan::Slide(slide::plan(kernel, &mut names)),
        });
    }
    let borders = groups.iter().flat_map(|fused| {
        let is_indexed =
            |view: &&View| fused.shape.strategy != Strategy::Slide || view.border != Border::Clamp;
        let windows = fused.group.views.iter().filter(|view| !view.reach.is_point());
        windows.filter(is_indexed).map(|view| view.border.name())
    });
    let strategies = groups.iter().map(|fused| fused.shape.strategy.to_string()).collect();
    let file = File { preamble, borders: borders.collect(), strategies, kernels };
    Ok(render("ndrange/file.cl.tera", &file))
}

/// Fills in what the manifest says of the design as a whole.
fn describe(
    graph: &Graph,
    schedule: &Schedule,
    groups: &[Fused],
    manifest: &mut Manifest,
) -> Result<(), Error> {
    for Fused { shape, .. } in groups {
        let multiples = (1..).map(|factor| manifest.row_alignment * factor);
        let mut multiples = multiples.take_while(|&multiple| multiple <= MAX_ROW_ALIGNMENT);
        manifest.row_alignment =
            multiples.find(|multiple| multiple % shape.vector == 0).ok_or_else(|| {
                Error::setting(
                    "the stages' `vector`s have no small common multiple; use powers of two",
                )
            })?;
    }

    let per_stage: Vec<_> = groups
        .iter()
        .flat_map(|fused| {
            fused.group.stages.iter().map(move |member| (&graph[member.id], fused.shape))
        })
        .map(|(stage, shape)| {
            let mut settings = shape.settings();
            settings.math = stage.body.has_type(ScalarType::is_float).then(|| schedule.math(stage));
            (stage, settings)
        })
        .collect();
    for (stage, settings) in &per_stage {
        for (key, value) in settings.entries() {
            let mut others = per_stage.iter().flat_map(|(_, other)| other.entries());
            let is_shared = manifest.settings.contains_key(key.name)
                || others.all(|(other, its)| other != key || its == value);
            let path = if is_shared {
                key.name.to_owned()
            } else {
                format!("{}.{}", stage.name, key.name)
            };
            manifest.settings.insert(path, value);
        }
    }

    let needs_exact_floats =
        per_stage.iter().any(|(_, settings)| settings.math == Some(Math::Exact));
    // Clang warns at each call that passes a vector wider than the CPU's, and PoCL prints the count.
    manifest.build_options = vec!["-cl-std=CL1.2".to_owned(), "-w".to_owned()];
    if needs_exact_floats {
        manifest.build_options.push("-cl-fp32-correctly-rounded-divide-sqrt".to_owned());
    }
    Ok(())
}
