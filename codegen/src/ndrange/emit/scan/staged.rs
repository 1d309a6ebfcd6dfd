//! Lines that a GPU's work-group moves through local memory, a tile ahead of the work-items that follow them.

use serde::Serialize;

use super::gpu::{Recent, recent_of, recents};
use super::kernel::{Head, ScanKernel};
use crate::ir::{Axis, ImageId, Tap};
use crate::ndrange::emit::attached::{Block, Known, pixel_of};
use crate::ndrange::emit::bound::{Read, name_of, variables};
use crate::ndrange::emit::place::term;
use crate::ndrange::plan::{Attached, GPU_ACCESS_BYTES, back};
use crate::opencl::{Code, Names, render, storage_type};
use crate::schedule::Math;

#[derive(Serialize)]
struct Plan<'a> {
    head: &'a Head,
    contracts: bool,
    lines: u32,
    steps: u32,
    /// The position and the side along the lines, and those across them.
    along: (&'static str, &'static str),
    across: (&'static str, &'static str),
    /// Each loaded tap, with its tile and with the registers that hold a work-item's part of the next.
    reads: Vec<(Read, Tile, String)>,
    /// Each result's tile, with the registers for a run of it.
    results: Vec<(Tile, String)>,
    recents: Vec<Recent>,
    values: Vec<String>,
    code: Code,
    maps: Vec<Block>,
    /// Each element that is stored, and its value.
    stores: Vec<[String; 2]>,
}

/// An array in local memory. Its lines are padded, so that they start in different banks.
#[derive(Serialize)]
struct Tile {
    name: String,
    ty: String,
    pitch: u32,
}

pub(super) fn write(
    kernel: &ScanKernel<'_>,
    stages: &Attached,
    axis: Axis,
    [lines, steps]: [u32; 2],
) -> String {
    let (graph, stage, mut names) = (kernel.context.graph, kernel.stage, kernel.scope.scope());
    let tile = |image: ImageId, stem: &str, names: &mut Names<'_>| Tile {
        name: names.fresh(&format!("{stem}_tile")),
        ty: storage_type(graph[image].ty, 1),
        pitch: steps + GPU_ACCESS_BYTES / graph[image].ty.bytes() as u32,
    };
    let reads = stage.body.taps().filter(|&tap| !kernel.is_recent(tap)).map(|tap| {
        let read = kernel.read(tap, 1, kernel.pixel(tap, None), &mut names);
        let tile = tile(stage.inputs[tap.input].image, &read.name, &mut names);
        let next = names.fresh(&format!("{}_next", read.name));
        (read, tile, next)
    });
    let reads: Vec<_> = reads.collect();
    let results = stage.results.iter().map(|&image| {
        let name = &graph[image].name;
        (tile(image, name, &mut names), names.fresh(&format!("{name}_run")))
    });
    let results: Vec<_> = results.collect();
    let (recents, values) = recents(kernel, axis, &mut names);
    let tap = |tap: Tap| match kernel.is_recent(tap) {
        true => {
            format!("{}[{}]", recent_of(kernel, &recents, tap), back(stage, tap)[axis as usize] - 1)
        }
        false => format!("{}[i]", name_of(reads.iter().map(|(read, ..)| read), tap)),
    };
    let code = kernel.print(&stage.body, 1, &tap, &names);

    let in_tiles = results.iter().map(|(tile, _)| format!("{}[line][step]", tile.name));
    let mut known: Known =
        stage.results.iter().zip(in_tiles).map(|(&image, pixel)| (image, pixel, None)).collect();
    let maps = kernel.maps.print(&mut known, &mut names);
    let stores = stages.writes(graph).zip(&kernel.results).map(|(image, place)| {
        [place.element(&term("x"), &term("y")), pixel_of(&known, image).expect("it is computed")]
    });
    let plan = Plan {
        head: &kernel.head,
        contracts: kernel.context.schedule.math(stage) == Math::Fast,
        lines,
        steps,
        along: variables(axis),
        across: variables(if axis == Axis::X { Axis::Y } else { Axis::X }),
        reads,
        results,
        recents,
        values,
        code,
        maps,
        stores: stores.collect(),
    };
    render("ndrange/scans/staged.cl.tera", &plan)
}
