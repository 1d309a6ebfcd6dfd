//! Two more ways to follow Canny's edges. Both grow them by a pixel a step, where the example sweeps.

use stencl::prelude::*;

use super::canny::ridges;

const MOST_ROUNDS: u32 = 10_000;

#[stencil]
fn levels(ridge: i16, low: i16, high: i16) -> (u8, u8) {
    ((ridge > low) as u8, (ridge > high) as u8)
}

#[stencil(border = constant(0))]
fn grow(edges: Window<u8, 1>, weak: u8) -> u8 {
    weak & edges.iter().fold(0, |near, edge| near | edge)
}

/// With a byte for each pixel.
#[pipeline(outputs(edges, rounds))]
pub fn canny_in_steps(
    src: Image<u8>,
    low: Arg<i16>,
    high: Arg<i16>,
    #[default(16)] steps: u32,
) -> (Image<bool>, Arg<u32>) {
    let (weak, strong) = levels(ridges(src), low, high);
    let (edges, rounds) = iterate_until(MOST_ROUNDS, strong, |edges| {
        let grown = iterate(steps, edges, |edges| grow(edges, weak));
        let last = grow(grown, weak);
        (last, !last.ne(grown).max())
    });
    (edges.ne(0), rounds)
}

/// The flags of this row and, above those, the `bits` flags of the next.
#[stencil(border = constant(0))]
fn pair_bytes(flags: Window<u8, 0, 1>, bits: u32) -> u8 {
    flags.at(0, 0) | flags.at(0, 1) << bits
}

#[stencil(border = constant(0))]
fn join_bytes(flags: Window<u8, 0, 3>) -> u32 {
    let mut word = 0;
    for row in 0..4 {
        word |= (flags.at(0, row) as u32) << (8 * row);
    }
    word
}

/// A word for each 32 rows of a column.
fn packed(flags: Image<u8>) -> Image<u32> {
    let bytes =
        [1, 2, 4].into_iter().fold(flags, |flags, bits| pair_bytes(flags, bits).downsample(1, 2));
    join_bytes(bytes).downsample(1, 4)
}

#[stencil]
fn unpacked(word: u32, y: i32) -> bool {
    word >> (y & 31) & 1 != 0
}

#[stencil(border = constant(0))]
fn grow_words(edges: Window<u32, 1>, weak: u32) -> u32 {
    let [above, own, below] =
        [-1, 0, 1].map(|dy| edges.at(-1, dy) | edges.at(0, dy) | edges.at(1, dy));
    weak & (own | own << 1 | own >> 1 | above >> 31 | below << 31)
}

/// With a bit for each pixel.
#[pipeline(outputs(edges, rounds))]
pub fn canny_in_words(
    src: Image<u8>,
    low: Arg<i16>,
    high: Arg<i16>,
    #[default(24)] steps: u32,
) -> (Image<bool>, Arg<u32>) {
    let (weak, strong) = levels(ridges(src), low, high);
    let (weak, strong) = (packed(weak), packed(strong));
    let (edges, rounds) = iterate_until(MOST_ROUNDS, strong, |edges| {
        let grown = iterate(steps, edges, |edges| grow_words(edges, weak));
        let last = grow_words(grown, weak);
        (last, !last.ne(grown).max())
    });
    (unpacked(edges.upsample_like(src), src.y()), rounds)
}
