//! The pixels of a line that a GPU's work-item has in its registers. It asks for all their taps at once,
//! so that it waits for memory once.

use serde::Serialize;

use super::kernel::ScanKernel;
use crate::ir::{Axis, ImageId, Tap};
use crate::ndrange::emit::bound::{Read, name_of, variables};
use crate::ndrange::emit::place::{Place, term};
use crate::ndrange::emit::vectors::Access;
use crate::ndrange::plan::GPU_ACCESS_BYTES;
use crate::opencl::{Names, offset, storage_type};

#[derive(Serialize)]
pub(super) struct Run {
    position: &'static str,
    side: &'static str,
    reads: Vec<Read>,
    /// For each read, its vectors if it comes in such.
    loads: Vec<Option<Vectors>>,
    pub(super) writes: Vec<Write>,
}

/// An array of a run, as aligned vectors of row `y` from column `start` on.
#[derive(Serialize)]
struct Vectors {
    array: String,
    line: String,
    accesses: Vec<Access>,
}

/// Where a result goes: to global memory at once, or into the array of its vectors.
#[derive(Serialize)]
pub(super) struct Write {
    pub(super) ty: String,
    element: String,
    vectors: Option<Vectors>,
}

impl Run {
    /// A run of `length` along `axis`. Each of its reads is a tap, with its value.
    pub(super) fn new(
        kernel: &ScanKernel<'_>,
        (axis, length): (Axis, u32),
        taps: impl Iterator<Item = (Tap, String)>,
        names: &mut Names<'_>,
    ) -> Self {
        let (graph, stage) = (kernel.context.graph, kernel.stage);
        let vectors = |image: ImageId, place: &Place, array: &str| {
            let ty = graph[image].ty;
            let lanes = length.min(GPU_ACCESS_BYTES / ty.bytes() as u32);
            let access = |index| Access::new(ty, lanes, offset("start", index), index);
            let accesses = (0..length).step_by(lanes as usize).map(access).collect();
            let (array, line) = (array.to_owned(), place.line(&term("y")));
            (axis == Axis::X && place.is_plain()).then_some(Vectors { array, line, accesses })
        };
        let reads: Vec<_> = taps.map(|(tap, value)| kernel.read(tap, 1, value, names)).collect();
        let loads = reads.iter().map(|Read { tap, name, .. }| {
            let input = &stage.inputs[tap.input];
            let is_pixel = (tap.dx, tap.dy, input.layer) == (0, 0, 0);
            is_pixel.then(|| vectors(input.image, &kernel.place(tap.input, None), name))?
        });
        let writes = stage.results.iter().zip(&kernel.results).map(|(&image, place)| {
            let vectors =
                vectors(image, place, &names.fresh(&format!("{}_run", graph[image].name)));
            let element = match &vectors {
                Some(vectors) => format!("{}[i]", vectors.array),
                None => place.element(&term("x"), &term("y")),
            };
            Write { ty: storage_type(graph[image].ty, 1), element, vectors }
        });
        let (position, side) = variables(axis);
        Self { position, side, loads: loads.collect(), writes: writes.collect(), reads }
    }

    /// A tap of pixel `i`.
    pub(super) fn tap(&self, tap: Tap) -> String {
        format!("{}[i]", name_of(&self.reads, tap))
    }
}
