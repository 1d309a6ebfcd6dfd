//! The kernel that sums an image into a volume: a work-item adds up one cell, in row order.

use serde::Serialize;
use stencl_manifest::{Access, Shape, Target};

use super::attached::{Block, Known, Maps, pixel_of};
use super::binder::Binder;
use super::place::{Place, term};
use crate::ir::{Axis, Binary, Gives};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Attached, Buffers, LOCAL_BYTES};
use crate::ndrange::source::{Helper, SourceFile};
use crate::opencl::parameters::Parameters;
use crate::opencl::{Preamble, combination, comment, render, storage_type};

/// The work-groups that are tried for sums in local memory, and the one for sums in global memory.
const LOCAL_GROUPS: [[u32; 2]; 3] = [[32, 2], [32, 1], [16, 1]];
const GLOBAL_GROUP: [u32; 2] = [16, 4];
/// The pixels of a cell that a GPU's work-item asks for at once.
const UNROLLED_PIXELS: u32 = 32;

#[derive(Serialize)]
struct Plan {
    name: String,
    stages: Vec<String>,
    #[serde(flatten)]
    parameters: Parameters,
    baked: Vec<String>,
    work_group: [u32; 2],
    cell: [u32; 2],
    unrolled_rows: u32,
    /// The volume's columns and rows, and its layers.
    sides: [String; 2],
    layers: u32,
    is_local: bool,
    maps: Vec<Block>,
    /// The layer of the pixel at (`x`, `y`).
    layer: String,
    sums: Vec<Sum>,
}

/// One result.
#[derive(Serialize)]
struct Sum {
    ty: String,
    /// Its voxel in layer `z`, and its array in local memory.
    voxel: String,
    array: String,
    /// Where it is added up, and its sum with the pixel.
    so_far: String,
    next: String,
}

pub(super) fn write(
    context: &Context<'_>,
    stages: &Attached,
    buffers: &Buffers<'_>,
    preamble: &Preamble,
    file: &mut SourceFile<'_>,
) {
    let (graph, stage) = (context.graph, &context.graph[stages.stage]);
    let Gives::Binned(cell) = stage.kind().gives else { unreachable!("it is planned as bins") };
    let name = file.names.fresh(&format!("{}_{}", graph.name(), stage.name));
    let volume = graph[stage.results[0]].extent;
    file.helpers.need(Helper::Padded);

    // One more layer takes the pixels that are left out, so that no branch holds back a load.
    let layers = volume.layers.at(1);
    let bytes: u32 = stage.results.iter().map(|&image| graph[image].ty.bytes() as u32).sum();
    let fits = |[across, down]: &[u32; 2]| across * down * (layers + 1) * bytes <= LOCAL_BYTES;
    let local_group = LOCAL_GROUPS.into_iter().find(fits).filter(|_| context.target == Target::Gpu);
    let (is_local, work_group) = (local_group.is_some(), local_group.unwrap_or(GLOBAL_GROUP));

    let mut binder = Binder::new(context, stage.extent, buffers, file);
    binder.scope.reserve("column");
    let sides = [(Axis::X, "columns"), (Axis::Y, "rows")]
        .map(|(axis, hint)| binder.side(axis, volume, hint));
    let maps = Maps::new((context, &file.helpers, preamble), &mut binder, stages);
    let loaded = stage.sources().filter(|&image| !stages.gives(graph, image));
    let load = |image| (image, binder.place(image, Access::Read).element(&term("x"), &term("y")));
    let mut known: Known = loaded.map(load).collect();
    let access = if is_local { Access::Write } else { Access::Update };
    let voxels = stage.results.iter().map(|&image| {
        let place = Place { sides: Some(sides.clone()), ..binder.place(image, access) };
        place.element(&term("column"), &term("row"))
    });
    let (voxels, baked): (Vec<_>, _) = (voxels.collect(), binder.sizes());

    let maps = maps.print(&mut known, &mut binder.scope);
    let mut pixels: Vec<_> = stage.sources().filter_map(|image| pixel_of(&known, image)).collect();
    let layer = pixels.pop().expect("the last source is the layer");
    let sums = stage.results.iter().zip(voxels).zip(&pixels).map(|((&image, voxel), pixel)| {
        let (ty, array) =
            (graph[image].ty, binder.scope.fresh(&format!("{}_sums", graph[image].name)));
        let so_far = if is_local { format!("{array}[z][item]") } else { voxel.clone() };
        let next = combination(Binary::Add, ty, [&so_far, pixel]);
        Sum { ty: storage_type(ty, 1), voxel, array, so_far, next }
    });
    let sums = sums.collect();

    let tile = [0, 1].map(|axis| cell[axis] * work_group[axis]);
    let launch = binder.parameters.launch(&name, Shape::Grid { tile, work_group });
    let ids = stages.maps.iter().chain([&stages.stage]);
    let plan = Plan {
        name,
        stages: ids.map(|&id| comment(&graph[id].name)).collect(),
        parameters: binder.parameters,
        baked,
        work_group,
        cell,
        unrolled_rows: (UNROLLED_PIXELS / cell[0]).clamp(1, cell[1]),
        sides,
        layers,
        is_local,
        maps,
        layer,
        sums,
    };
    file.add(render("ndrange/bins.cl.tera", &plan), [launch], stage.extent);
}
