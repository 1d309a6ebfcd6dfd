//! The `gpu` and `cpu` back end: stages fused into NDRange kernels.
//!
//! [`plan`] cuts the graph into launches and chooses the shape of each, and [`emit`] fills their
//! templates into a [`source`] file. Each of the [`engines`] has a form and templates of its own.

mod context;
mod emit;
mod engines;
mod plan;
mod rewrites;
mod source;

use stencl_manifest::Manifest;

use self::context::Context;
use self::plan::Buffers;
use crate::Error;
use crate::ir::Graph;
use crate::schedule::Schedule;

/// Writes the kernels of `graph`, and completes `manifest` to launch them.
pub fn generate(
    graph: &Graph,
    schedule: &Schedule,
    manifest: &mut Manifest,
) -> Result<String, Error> {
    let context = Context::new(graph, schedule, manifest.target);
    let launches = plan::fuse(&context)?;
    plan::describe(&context, &launches, manifest)?;
    let buffers = Buffers::allocate(&context, &launches, manifest);
    let short = plan::short_rounds(&context, &launches, &buffers, manifest.row_alignment);
    Ok(emit::write(&context, (&launches, &buffers), &short, manifest))
}
