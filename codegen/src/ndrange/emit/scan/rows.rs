//! A scan along rows on a CPU: each lane of a vector follows a row, through tiles that are transposed
//! as they are loaded and stored.

use serde::Serialize;

use super::kernel::{Head, ScanKernel};
use super::sweep::{lines_at, vector};
use crate::ir::{Axis, Node, Op, Order, Tap};
use crate::ndrange::emit::bound::{Read, name_of};
use crate::ndrange::emit::place::{Place, at, term};
use crate::opencl::{Code, MAX_LANES, render, storage_type};

/// The columns from a tile to the one that it calls into the cache.
const AHEAD: i32 = 64;

#[derive(Serialize)]
struct Plan<'a> {
    head: &'a Head,
    reads: Vec<Read>,
    /// Sixteen rows of several images are more streams than a processor follows by itself.
    prefetches: Vec<String>,
    code: Code,
    results: Vec<Written>,
}

/// A result's tile, and its last columns.
#[derive(Serialize)]
struct Written {
    name: String,
    ty: String,
    /// Where a row of the tile goes: as one vector, or lane by lane.
    targets: Vec<String>,
    recent: Option<Recent>,
}

#[derive(Serialize)]
struct Recent {
    name: String,
    length: u32,
    outside: String,
}

pub(super) fn write(kernel: &ScanKernel<'_>) -> String {
    let (stage, graph, mut names) = (kernel.stage, kernel.context.graph, kernel.scope.scope());
    let (own, loaded): (Vec<Tap>, Vec<_>) =
        stage.body.taps().partition(|&tap| kernel.is_recent(tap));
    let read = |tap| kernel.read(tap, MAX_LANES, vector(kernel, tap, MAX_LANES), &mut names);
    let reads: Vec<_> = loaded.into_iter().map(read).collect();
    let written = |(&image, place): (_, &Place)| {
        let (info, taps) =
            (&graph[image], own.iter().filter(|tap| stage.inputs[tap.input].image == image));
        let ty = storage_type(graph[image].ty, MAX_LANES);
        let recent = taps.max_by_key(|tap| tap.dx.abs()).map(|&farthest| Recent {
            name: names.fresh(&format!("{}_recent", info.name)),
            length: farthest.dx.unsigned_abs(),
            outside: kernel.outside(farthest),
        });
        let lane = |lane: u32| place.element(&at("x", lane), &term("y"));
        let targets = match place.is_plain() {
            true => vec![format!("*(__global {ty} *)&{}", lane(0))],
            false => (0..MAX_LANES).map(lane).collect(),
        };
        Written { name: names.fresh(&format!("{}_tile", info.name)), ty, targets, recent }
    };
    let results: Vec<_> = stage.results.iter().zip(&kernel.results).map(written).collect();

    let tap = |tap: Tap| {
        let result = stage.results.iter().position(|&image| image == stage.inputs[tap.input].image);
        match result.and_then(|at| results[at].recent.as_ref()) {
            Some(recent) => format!("{}[{}]", recent.name, tap.dx.abs() - 1),
            None => format!("{}[i]", name_of(&reads, tap)),
        }
    };
    // The printer counts columns along the lanes.
    let transposed = stage.body.rewritten(|builder, _, node| match node.op {
        Op::Coordinate(Axis::X) => builder.add(Node { op: Op::Coordinate(Axis::Y), ..node }),
        Op::Coordinate(Axis::Y) => builder.add(Node { op: Op::Coordinate(Axis::X), ..node }),
        _ => builder.add(node),
    });
    let code = kernel.print_at(&transposed, MAX_LANES, &tap, ["y0", "x"], &names);
    let ahead = if stage.scan() == Some(Order::Raster) { AHEAD } else { -AHEAD };
    let prefetches = lines_at(kernel, [&at("x", ahead), &term("y")]);
    render(
        "ndrange/scans/rows.cl.tera",
        &Plan { head: &kernel.head, reads, prefetches, code, results },
    )
}
