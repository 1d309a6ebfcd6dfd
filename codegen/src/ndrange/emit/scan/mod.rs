//! Writes the kernels of a scan.

mod carries;
mod gpu;
mod kernel;
mod rows;
mod run;
mod staged;
mod sweep;
mod tiled;
mod words;

use stencl_manifest::Shape;

use self::kernel::ScanKernel;
use self::words::Packing;
use super::binder::Binder;
use crate::ir::{Axis, Extent};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Buffers, Form, Phase, Scan, WHOLE};
use crate::ndrange::source::SourceFile;
use crate::opencl::Preamble;

pub(super) fn write(
    context: &Context<'_>,
    scan: &Scan,
    buffers: &Buffers<'_>,
    preamble: &Preamble,
    file: &mut SourceFile<'_>,
) {
    let (graph, stage) = (context.graph, &context.graph[scan.stages.stage]);
    for walk in &scan.walks {
        let factor = match &walk.form {
            Form::Prefix { prefix, .. } if scan.walks.len() > 1 && prefix.axis == Axis::X => "rows",
            Form::Prefix { in_place: true, .. } => "columns",
            Form::Words { phase: Phase::Pack, .. } => "pack",
            Form::Staged { .. } => "lines",
            Form::Tiled { .. } => "tiles",
            Form::Words { phase: Phase::Sweep, .. } => "words",
            Form::Words { phase: Phase::Unpack, .. } => "unpack",
            _ => "",
        };
        let name = file.names.fresh(&format!("{}_{}_{factor}", graph.name(), stage.name));
        let binder = Binder::new(context, stage.extent, buffers, file);
        let kernel =
            ScanKernel::new((context, &file.helpers, preamble), binder, (name, &scan.stages), walk);
        let mut packed = None;
        let source = match &walk.form {
            Form::Lines { axis, slope } => gpu::lines(&kernel, walk, *axis, *slope),
            Form::Staged { axis, lines, steps } => {
                staged::write(&kernel, &scan.stages, *axis, [*lines, *steps])
            }
            Form::Words { bitwise, skew, phase } => {
                let packing = Packing::new(bitwise, *skew, walk.run);
                packed = (*phase == Phase::Pack).then(|| packing.buffer(graph, scan.stages.stage));
                words::write(&kernel, bitwise, packing, *phase)
            }
            Form::Prefix { prefix, in_place } => gpu::prefix(&kernel, walk, prefix, *in_place),
            Form::Tiled { margin } => tiled::write(&kernel, walk, *margin),
            Form::Wavefront { steps } => gpu::wavefront(&kernel, walk, *steps),
            Form::Rows => rows::write(&kernel),
            Form::Carries { bitwise } => carries::write(&kernel, bitwise),
            Form::Sweep { prefix } => sweep::write(&kernel, walk, prefix.as_ref()),
        };

        // The wave chooses a band's tile, or else the layer.
        let (tiling, waves) = (walk.tiling, walk.tiling.waves(stage.extent));
        let (tile, extent) = match waves {
            Some(_) if tiling.is_wavefront() => ([WHOLE, tiling.tile[1]], stage.extent),
            Some(_) => (tiling.tile, Extent { layers: Extent::FRAME.layers, ..stage.extent }),
            None => (tiling.tile, stage.extent),
        };
        let shape = Shape::Grid { tile, work_group: walk.work_group };
        let launch = kernel.head.parameters.launch(&kernel.head.name, shape);
        file.manifest.buffers.extend(packed);
        file.add(source, [launch], extent);
        file.manifest.passes.last_mut().expect("it was just added").waves = waves;
    }
}
