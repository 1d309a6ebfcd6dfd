//! Histogram equalisation: a histogram, a table made from it, and a second pass that reads that.
//!
//!     cargo run --example equalise -- run equalise --in src=dull.png --out dst=vivid.png

use stencl::prelude::*;

/// The share of all pixels that are at most this bright, as the nearest level.
#[stencil]
fn spread(at_most: u32, width: i32, height: i32) -> u8 {
    let pixels = (width * height) as u64;
    ((at_most as u64 * 255 + pixels / 2) / pixels) as u8
}

#[stencil]
fn remap(src: u8, curve: &[u8; 256]) -> u8 {
    curve[src as usize]
}

/// Spreads a picture's levels evenly from black to white.
#[pipeline]
pub fn equalise(src: Image<u8>) -> Image<u8> {
    let at_most = src.histogram(256).cumulative();
    let curve = spread(at_most.entries(), src.width(), src.height()).into_table();
    remap(src, &curve)
}

fn main() -> std::process::ExitCode {
    stencl::main![equalise]
}
