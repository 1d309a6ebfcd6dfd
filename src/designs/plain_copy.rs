use crate::prelude::*;

#[stencil]
fn same(src: f32) -> f32 {
    src
}

/// A plain copy, a 512-bit word a cycle. Its time on a board gives the rate of that board's memory.
#[pipeline(vector = 16)]
pub fn copy(src: Image<f32>) -> Image<f32> {
    same(src)
}
