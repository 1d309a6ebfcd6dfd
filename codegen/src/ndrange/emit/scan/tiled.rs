//! A wavefront on a GPU whose work-group has a whole tile in local memory. At step `t`, the tile's row `j`
//! is at column `t` less its skew, so the tile is a rectangle there, and each tap is a constant offset.

use serde::Serialize;

use super::kernel::{Head, ScanKernel};
use crate::ir::{ImageId, Tap};
use crate::ndrange::emit::place::{at, term};
use crate::ndrange::plan::{Walk, back, tile_pitch};
use crate::opencl::{Code, Names, render, storage_type};

#[derive(Serialize)]
struct Plan<'a> {
    head: &'a Head,
    lean: u32,
    margin: [u32; 2],
    /// The taps that are loaded, and the results.
    reads: Vec<Tile>,
    results: Vec<Tile>,
    code: Code,
}

/// An array in local memory.
#[derive(Serialize)]
struct Tile {
    name: String,
    ty: String,
    pitch: u32,
    /// The pixel at (`x`, `y`) in global memory.
    pixel: String,
    /// For a result that is read back, what it is beyond the frame.
    outside: Option<String>,
}

pub(super) fn write(kernel: &ScanKernel<'_>, walk: &Walk, margin: [u32; 2]) -> String {
    let (graph, stage, mut names) = (kernel.context.graph, kernel.stage, kernel.scope.scope());
    let tile = |image: ImageId, stem: &str, pixel: String, names: &mut Names<'_>| Tile {
        name: names.fresh(&format!("{stem}_tile")),
        ty: storage_type(graph[image].ty, 1),
        pitch: tile_pitch(walk.tiling.tile[0] + margin[0], graph[image].ty.bytes() as u32),
        pixel,
        outside: None,
    };
    let (recent, loaded): (Vec<_>, Vec<_>) =
        stage.body.taps().partition(|&tap| kernel.is_recent(tap));
    let image_of = |tap: Tap| stage.inputs[tap.input].image;
    let reads = loaded.iter().map(|&tap| {
        let read = kernel.read(tap, 1, kernel.pixel(tap, None), &mut names);
        tile(image_of(tap), &read.name, read.value, &mut names)
    });
    let reads: Vec<_> = reads.collect();
    let results = stage.results.iter().zip(&kernel.results).map(|(&image, place)| {
        let outside =
            recent.iter().find(|&&tap| image_of(tap) == image).map(|&tap| kernel.outside(tap));
        Tile {
            outside,
            ..tile(image, &graph[image].name, place.element(&term("x"), &term("y")), &mut names)
        }
    });
    let results: Vec<_> = results.collect();

    let tap = |tap: Tap| match loaded.iter().position(|&own| own == tap) {
        Some(position) => format!("{}[j][t]", reads[position].name),
        None => {
            let result = stage.results.iter().position(|&own| own == image_of(tap));
            let ([left, up, _], [steps, rows]) =
                (back(stage, tap), margin.map(|margin| margin as i32));
            let step = at("t", steps - left - walk.tiling.skew as i32 * up);
            format!(
                "{}[{}][{step}]",
                results[result.expect("it is read back")].name,
                at("j", rows - up)
            )
        }
    };
    let code = kernel.print(&stage.body, 1, &tap, &names);
    let plan = Plan { head: &kernel.head, lean: walk.tiling.lean(), margin, reads, results, code };
    render("ndrange/scans/tiled.cl.tera", &plan)
}
