//! Moves rows of registers from and to global memory, in aligned vectors.

use serde::Serialize;

use crate::ir::{Border, Reach, ScalarType};
use crate::ndrange::group::{Member, View};
use crate::ndrange::kernel::Kernel;
use crate::ndrange::place::Place;
use crate::ndrange::shape::GPU_ACCESS_BYTES;
use crate::opencl::{Names, offset, storage_type};

/// How a row comes from global memory.
#[derive(Serialize)]
pub(super) struct Load {
    /// The address of row `y`, and the position in it of pixel `x`.
    line: String,
    column: String,
    /// None to load a pixel at a time.
    accesses: Vec<Access>,
    /// The columns that it brings left and right of the work-item's own.
    #[serde(skip)]
    pub(super) sides: [u32; 2],
}

/// A row of registers that goes to global memory.
#[derive(Serialize)]
pub(super) struct Store {
    array: String,
    ty: String,
    length: u32,
    /// The element of each channel of pixel `i`, and the position of the result that it gets.
    channels: Vec<(String, usize)>,
    line: String,
    accesses: Vec<Access>,
}

/// One aligned vector in global memory, and its place in a row of registers.
#[derive(Serialize)]
struct Access {
    ty: String,
    lanes: u32,
    column: String,
    index: u32,
}

impl Load {
    /// The fewest aligned vectors that cover the work-item's columns and the view's halo.
    pub(super) fn new(kernel: &Kernel<'_>, view: &View, source: &Place) -> Self {
        let row = match view.border {
            Border::Mirror | Border::Wrap => {
                format!("edge ? {}_index(y, height) : y", view.border.name())
            }
            _ => "confine(edge, y, height - 1)".to_owned(),
        };
        let (line, column, Reach { left, right, .. }) =
            (source.line(&row), source.column("x"), view.halo);
        if source.resampling.is_some() {
            return Self { line, column, accesses: Vec::new(), sides: [left, right] };
        }
        let (ty, vector) = (kernel.context.graph[view.image].ty, kernel.fused.shape.vector);
        let widest = widest(kernel, ty);
        let outwards = |span: u32| {
            (0..span)
                .step_by(widest as usize)
                .map(move |done| (span - done).next_power_of_two().min(widest))
        };
        let sides = [outwards(left).sum(), outwards(right).sum()];
        let sizes = outwards(left).rev().chain(outwards(vector + right));
        let accesses = sizes.scan(0, |next, lanes| {
            let index = std::mem::replace(next, *next + lanes);
            let column = offset("x0", i64::from(index) - i64::from(sides[0]));
            Some(Access { ty: storage_type(ty, lanes), lanes, column, index })
        });
        Self { line, column, accesses: accesses.collect(), sides }
    }
}

impl Store {
    /// One for each buffer that a member writes.
    pub(super) fn all(kernel: &Kernel<'_>, member: &Member, names: &mut Names<'_>) -> Vec<Self> {
        let (graph, vector) = (kernel.context.graph, kernel.fused.shape.vector);
        let store = |(place, results): (&Place, Vec<usize>)| {
            let (ty, channels) = (graph[graph[member.id].results[results[0]]].ty, place.channels);
            let channel = |channel| Place { channel, ..place.clone() };
            // The elements of a vector of pixels are as many aligned vectors as it has channels.
            let (lanes, first) = (widest(kernel, ty), channel(0).column("x0"));
            let accesses = (0..vector * channels).step_by(lanes as usize).map(|element| Access {
                ty: storage_type(ty, lanes),
                lanes,
                column: offset(&first, element),
                index: member.halo.left * channels + element,
            });
            Self {
                array: names.fresh(&format!("{}_row", place.pointer)),
                ty: storage_type(ty, 1),
                length: (vector + member.halo.across()) * channels,
                channels: (0..)
                    .zip(results)
                    .map(|(at, own)| (channel(at).column("i"), own))
                    .collect(),
                line: place.line("y"),
                accesses: accesses.collect(),
            }
        };
        kernel.stores(member).into_iter().map(store).collect()
    }
}

/// The most elements of type `ty` in one access.
fn widest(kernel: &Kernel<'_>, ty: ScalarType) -> u32 {
    kernel.fused.shape.lanes().min(GPU_ACCESS_BYTES / ty.bytes() as u32)
}
