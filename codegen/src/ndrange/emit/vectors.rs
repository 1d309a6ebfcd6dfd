//! The aligned vectors in which a GPU moves arrays of registers from and to global memory.

use serde::Serialize;

use super::place::Place;
use crate::ir::{ImageId, ScalarType};
use crate::ndrange::context::Context;
use crate::ndrange::plan::{Fused, GPU_ACCESS_BYTES, WARP};
use crate::opencl::storage_type;
use crate::schedule::Strategy;

/// The most local memory that stores go through. Only NVIDIA uses it, which has that much beyond OpenCL's least.
const STAGING_BYTES: u32 = 8 << 10;

/// One aligned vector in global memory, and its place in a row of registers.
#[derive(Serialize)]
pub(super) struct Access {
    ty: String,
    lanes: u32,
    column: String,
    index: u32,
    words: Option<Words>,
}

/// A long vector of narrow pixels as 32-bit words. NVIDIA moves no more than four lanes at once.
#[derive(Serialize)]
struct Words {
    count: u32,
    /// The pixels in each, and their type.
    lanes: u32,
    ty: String,
}

impl Access {
    pub(super) fn new(ty: ScalarType, lanes: u32, column: String, index: u32) -> Self {
        let per_word = 4 / ty.bytes() as u32;
        let words = (lanes > 4 && per_word > 1).then(|| Words {
            count: lanes / per_word,
            lanes: per_word,
            ty: storage_type(ty, per_word),
        });
        Self { ty: storage_type(ty, lanes), lanes, column, index, words }
    }
}

/// The most elements of type `ty` in one access, of a run of `elements` that starts at a multiple of that number.
pub(super) fn widest(ty: ScalarType, elements: u32) -> u32 {
    (1 << elements.trailing_zeros()).min(GPU_ACCESS_BYTES / ty.bytes() as u32)
}

/// The words of a work-item's row of `image` and its other channels, if its warp stores them *abreast*. Several vectors
/// for each work-item would each fill only a part of every sector that they touch.
pub(super) fn abreast(
    context: &Context<'_>,
    fused: &Fused,
    image: ImageId,
    place: &Place,
) -> Option<u32> {
    let (shape, ty) = (fused.shape, context.graph[image].ty);
    let (elements, size) = (shape.vector * place.channels, ty.bytes() as u32);
    let (lanes, bytes) = (widest(ty, elements), elements * size);
    let is_possible = shape.strategy == Strategy::Slide
        && shape.work_group[0] == WARP
        && place.sides.is_none()
        && fused.group.outputs.contains(&image)
        && size <= 4
        && lanes * size >= 4
        && bytes * shape.items() <= STAGING_BYTES;
    (is_possible && lanes < elements && fused.waits_for_memory(context)).then_some(bytes / 4)
}
