//! The shortest paths between all pairs of nodes: a contraction that adds where a product multiplies,
//! and takes the least where a product adds.
//!
//!     cargo run --example shortest_paths -- run shortest_paths --in edges=edges.npy --out dst=paths.npy

use stencl::prelude::*;

#[stencil]
fn shorter(best: f32, to_there: f32, from_there: f32) -> f32 {
    best.min(to_there + from_there)
}

/// The shortest paths of up to 2^`doublings` edges. `edges` has zeros on its diagonal, and infinity for no edge.
#[pipeline]
pub fn shortest_paths(
    #[shape(nodes, nodes)] edges: Image<f32>,
    #[default(12)] doublings: Arg<u32>,
) -> Image<f32> {
    iterate(doublings, edges, |paths| contract(paths, paths, f32::INFINITY, shorter))
}

fn main() -> std::process::ExitCode {
    stencl::main![shortest_paths]
}
