//! A 3×3 median filter, which removes salt-and-pepper noise and keeps edges.
//!
//!     cargo run --example median -- run median --in src=noisy.png --out dst=clean.png

use stencl::prelude::*;

#[helper]
fn sorted([a, b, c]: [u8; 3]) -> [u8; 3] {
    let (low, high) = (a.min(b), a.max(b));
    [low.min(c), high.min(c).max(low), high.max(c)]
}

/// Columns are sorted first, so that neighbouring pixels share that work.
#[stencil(border = mirror)]
fn middle(src: Window<u8, 1>) -> u8 {
    let mut columns = [[0; 3]; 3];
    for (column, dx) in columns.iter_mut().zip(-1..=1) {
        *column = sorted([src.at(dx, -1), src.at(dx, 0), src.at(dx, 1)]);
    }
    let [a, b, c] = columns;
    let highest_low = a[0].max(b[0]).max(c[0]);
    let lowest_high = a[2].min(b[2]).min(c[2]);
    sorted([highest_low, sorted([a[1], b[1], c[1]])[1], lowest_high])[1]
}

/// The median of each 3×3 neighbourhood.
#[pipeline]
pub fn median(src: Image<u8>) -> Image<u8> {
    middle(src)
}

fn main() -> std::process::ExitCode {
    stencl::main![median]
}
