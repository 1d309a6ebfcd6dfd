//! The kernel that sums an image into a volume: a work-item adds up one cell, in row order.

use serde::Serialize;
use stencl_manifest::{Access, Shape};

use super::attached::{Block, Known, Maps, pixel_of};
use super::binder::Binder;
use super::place::{Place, term};
use crate::ir::{Axis, Binary, Gives};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Bins, Buffers};
use crate::ndrange::source::{Helper, SourceFile};
use crate::opencl::parameters::Parameters;
use crate::opencl::{Preamble, combination, comment, render, storage_type};

/// The pixels of a cell that a GPU's work-item asks for at once.
const UNROLLED_PIXELS: u32 = 64;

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
    /// The maps of the pixel at (`x`, `y`), and its layer.
    before: Vec<Block>,
    layer: String,
    sums: Vec<Sum>,
    /// The maps of the voxel in layer `z`, and each voxel that is then stored with its value.
    after: Vec<Block>,
    stores: Vec<[String; 2]>,
}

/// One result.
#[derive(Serialize)]
struct Sum {
    ty: String,
    /// Its array in local memory.
    array: String,
    /// Where layer `z` is added up, and its sum with the pixel.
    so_far: String,
    next: String,
}

pub(super) fn write(
    context: &Context<'_>,
    &Bins { ref stages, work_group, is_local }: &Bins,
    buffers: &Buffers<'_>,
    preamble: &Preamble,
    file: &mut SourceFile<'_>,
) {
    let (graph, stage) = (context.graph, &context.graph[stages.stage]);
    let Gives::Binned(cell) = stage.kind().gives else { unreachable!("it is planned as bins") };
    let name = file.names.fresh(&format!("{}_{}", graph.name(), stage.name));
    let volume = graph[stage.results[0]].extent;
    file.helpers.need(Helper::Padded);

    let mut binder = Binder::new(context, stage.extent, buffers, file);
    binder.scope.reserve("column");
    let sides = [(Axis::X, "columns"), (Axis::Y, "rows")]
        .map(|(axis, hint)| binder.side(axis, volume, hint));
    let [before, after] = [&stages.before, &stages.after]
        .map(|maps| Maps::new((context, &file.helpers, preamble), &mut binder, stages, maps));
    let loaded = stage.sources().filter(|&image| !stages.gives(graph, image));
    let load =
        |image| (image, binder.place(image, Access::Read).element(&term("x"), &term("y")), None);
    let mut known: Known = loaded.map(load).collect();
    let access = if is_local { Access::Write } else { Access::Update };
    let voxels = stages.writes(graph).map(|image| {
        let place = Place { sides: Some(sides.clone()), ..binder.place(image, access) };
        place.element(&term("column"), &term("row"))
    });
    let (voxels, baked): (Vec<_>, _) = (voxels.collect(), binder.sizes());

    let before = before.print(&mut known, &mut binder.scope);
    let mut pixels: Vec<_> = stage.sources().filter_map(|image| pixel_of(&known, image)).collect();
    let layer = pixels.pop().expect("the last source is the layer");
    let sums = stage.results.iter().zip(&pixels).enumerate().map(|(at, (&image, pixel))| {
        let (ty, array) =
            (graph[image].ty, binder.scope.fresh(&format!("{}_sums", graph[image].name)));
        known.push((image, format!("{array}["), Some("][item]".to_owned())));
        let so_far = if is_local { format!("{array}[z][item]") } else { voxels[at].clone() };
        let next = combination(Binary::Add, ty, [&so_far, pixel]);
        Sum { ty: storage_type(ty, 1), array, so_far, next }
    });
    let sums = sums.collect();
    let after = after.print(&mut known, &mut binder.scope);
    let values = stages.writes(graph).filter_map(|image| pixel_of(&known, image));
    let stores = voxels.into_iter().zip(values).map(Into::into).collect();

    let tile = [0, 1].map(|axis| cell[axis] * work_group[axis]);
    let launch = binder.parameters.launch(&name, Shape::Grid { tile, work_group });
    let plan = Plan {
        name,
        stages: stages.stages().map(|id| comment(&graph[id].name)).collect(),
        parameters: binder.parameters,
        baked,
        work_group,
        cell,
        unrolled_rows: (UNROLLED_PIXELS / cell[0]).clamp(1, cell[1]),
        sides,
        layers: volume.layers.at(1),
        is_local,
        before,
        layer,
        sums,
        after,
        stores,
    };
    file.add(render("ndrange/bins.cl.tera", &plan), [launch], stage.extent);
}
