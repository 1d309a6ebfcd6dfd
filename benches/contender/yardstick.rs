//! The arithmetic side of the roofline.

#![expect(clippy::needless_range_loop, reason = "a stencil has no iterators")]

use stencl::prelude::*;

/// Ten chains, so that none waits for its last result.
#[stencil]
fn chains(src: f32) -> f32 {
    let mut sums = [0.0f32; 10];
    for chain in 0..10 {
        sums[chain] = src + chain as f32;
    }
    for _ in 0..50 {
        for chain in 0..10 {
            sums[chain] = sums[chain].mul_add(src, 0.5);
        }
    }
    let mut total = 0.0;
    for chain in 0..10 {
        total += sums[chain];
    }
    total
}

/// 520 float instructions a pixel, and next to no memory traffic.
#[pipeline]
pub fn multiply_adds(src: Image<f32>) -> Image<f32> {
    chains(src)
}
