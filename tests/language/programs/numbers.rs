//! Designs with something for `verify` to find.

use std::sync::atomic::{AtomicU8, Ordering};

use stencl::prelude::*;

#[pipeline]
fn light(src: Image<u8>) -> Arg<u8> {
    src.sum()
}

#[pipeline]
fn total(src: Image<f32>) -> Arg<f32> {
    src.sum()
}

#[stencil]
fn midway(src: Window<u8, 1>) -> u8 {
    (src.at(-1, 0) + src.at(1, 0)) / 2
}

#[pipeline]
fn wraps(src: Image<u8>) -> Image<u8> {
    midway(src)
}

#[stencil]
fn next(src: u32) -> u32 {
    src + 1
}

/// It overflows at one value in four thousand million.
#[pipeline]
fn seldom(src: Image<u32>) -> Image<u32> {
    next(src)
}

#[stencil(border = constant(0))]
fn mark(src: Window<u32, 1>, value: u8) -> u8 {
    if src.at(0, 0) == src.at(1, 0) { value } else { 0 }
}

/// Each build gives another value, but only where two neighbours are alike.
#[pipeline]
fn plateaus(src: Image<u32>) -> Image<u8> {
    static BUILDS: AtomicU8 = AtomicU8::new(0);
    mark(src, BUILDS.fetch_add(1, Ordering::Relaxed))
}

#[stencil(math = fast)]
fn curvature(src: Window<f32, 1>) -> f32 {
    0.3 * src.at(-1, 0) + 0.3 * src.at(1, 0) - 0.6 * src.at(0, 0)
}

/// On a flat image or a ramp, its result is nothing but rounding.
#[pipeline]
fn curved(src: Image<f32>) -> Image<f32> {
    curvature(src)
}

fn main() -> std::process::ExitCode {
    stencl::main![light, total, wraps, seldom, plateaus, curved]
}
