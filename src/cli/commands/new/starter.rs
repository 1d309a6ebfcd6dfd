//! Stencils, and the `stencl` command line for them. `cargo run -- --help` lists its commands.

use stencl::prelude::*;

/// The mean of a pixel and its eight neighbours.
#[stencil(border = clamp)]
fn blur(src: Window<u8, 1>) -> u8 {
    let mut sum = 0u16;
    for dy in -1..=1 {
        for dx in -1..=1 {
            sum += src.at(dx, dy) as u16;
        }
    }
    (sum / 9) as u8
}

#[stencil]
fn boost(src: u8, soft: u8, gain: u8) -> u8 {
    let detail = src as i32 - soft as i32;
    (src as i32 + gain as i32 * detail).clamp(0, 255) as u8
}

/// Strengthens what a blur takes away.
#[pipeline]
fn sharpen(src: Image<u8>, #[default(2)] gain: Arg<u8>) -> Image<u8> {
    boost(src, blur(src), gain)
}

fn main() -> std::process::ExitCode {
    stencl::main![sharpen]
}

#[test]
fn a_stencil_is_plain_rust() {
    assert_eq!(blur::native(Window::new(&[0, 0, 0, 0, 90, 0, 0, 0, 0])), 10);
}
