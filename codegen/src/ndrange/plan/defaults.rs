//! Chooses a kernel's shape: the user's keys, and the best defaults that fit.

use stencl_manifest::Target;

use super::cpu;
use super::group::Group;
use super::shape::{Fit, GPU_ACCESS_BYTES, Shape};
use super::slides::Slides;
use crate::ndrange::context::Context;
use crate::schedule::{Settings, Strategy};

/// The best shape for `group`, or why `settings` allow none.
pub fn choose(context: &Context<'_>, group: &Group, settings: &Settings) -> Result<Shape, String> {
    // A march takes the place of kernels that have been planned without it.
    let strategies = match (settings.strategy.filter(|&it| it != Strategy::March), context.target) {
        (Some(strategy), _) => vec![strategy],
        (None, Target::Gpu) => vec![Strategy::Slide, Strategy::Local, Strategy::Direct],
        (None, _) => vec![Strategy::Block, Strategy::Direct],
    };
    let (mut poor, mut refusal) = (None, String::new());
    let shapes = strategies.into_iter().flat_map(|it| candidates(context, group, settings, it));
    for shape in shapes.filter(|shape| shape.can_store(group)) {
        match shape.fit(context, group) {
            Fit::Good => return Ok(shape),
            Fit::Poor => poor = Some(shape),
            Fit::Impossible(why) => {
                refusal = format!("is too large for `strategy={}`: {why}", shape.strategy);
            }
        }
    }
    poor.ok_or(refusal)
}

/// A strategy's shapes, from the fastest to the smallest.
fn candidates(
    context: &Context<'_>,
    group: &Group,
    settings: &Settings,
    strategy: Strategy,
) -> Vec<Shape> {
    let images = group.inputs.iter().chain(&group.outputs);
    let widest = images.map(|&image| context.graph[image].ty.bytes() as u32).max().unwrap_or(1);
    // A gather loads a pixel at a time, and a warp's loads share fewer lines the farther apart they are.
    let gathers = !group.gathered.is_empty();
    let full = (GPU_ACCESS_BYTES / widest).min(if gathers { 4 } else { 8 });
    let shape = |vector, rows, work_group| {
        Shape::with_defaults(settings, strategy, vector, rows, work_group)
    };
    match (strategy, context.target) {
        (Strategy::March, _) => Vec::new(),
        (Strategy::Direct, _) => vec![Shape { rows: 1, ..shape(1, 1, [128, 2]) }],
        (Strategy::Block, Target::Gpu) => vec![shape(full, 8, [32, 4])],
        (Strategy::Block, _) => cpu::blocks(context, group, |v, rows| shape(v, rows, [1, 1])),
        (Strategy::Local, _) => vec![
            shape(4, 4, [32, 8]),
            shape(2, 4, [32, 8]),
            shape(1, 4, [32, 8]),
            shape(1, 2, [32, 8]),
            shape(1, 1, [16, 16]),
        ],
        (Strategy::Slide, _) => Slides { context, group, settings }.candidates(full, widest),
    }
}
