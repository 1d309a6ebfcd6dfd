//! What the nine programs in Halide's `apps/` compute, with the parameters that they are run with.
//!
//! Those in floats have `math = fast`, since Halide too contracts and reorders float arithmetic.
//! Halide extends only a pipeline's input beyond the frame, where stencl extends each stage's, so
//! the results of some differ near the edges.

pub mod bilateral_grid;
pub mod camera_pipe;
pub mod harris;
pub mod iir_blur;
pub mod local_laplacian;
pub mod max_filter;
pub mod nl_means;
pub mod stencil_chain;
pub mod unsharp;

use stencl::prelude::*;

#[stencil]
fn luma([red, green, blue]: [f32; 3]) -> f32 {
    0.299 * red + 0.587 * green + 0.114 * blue
}
