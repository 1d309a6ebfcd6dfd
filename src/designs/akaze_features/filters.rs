//! The linear filters: Gaussians, Scharr's derivatives, and halving by area.

use super::precision::Words;
use crate::prelude::*;

/// A weight from 0 to 1.
pub(super) const WEIGHT: Format = Format::unsigned(17, 16);
const RECIPROCAL: Format = Format::unsigned(25, 24);

#[stencil]
fn normalise<T: Real>(src: u8, word: Format) -> T {
    (T::from(src) * T::from_f32(1.0 / 255.0, RECIPROCAL)).to(word)
}

/// Black is 0 and white is 1.
pub(super) fn unit<T: Real>(src: Image<u8>, words: Words) -> Image<T> {
    normalise::<T>(src, words.brightness)
}

/// `taps` go from the centre outwards, along `[dx, dy]`.
#[stencil(border = clamp)]
fn blur<T: Real>(src: Window<T, 4>, taps: &[T], [dx, dy]: [i32; 2], word: Format) -> T {
    let mut sum = src.at(0, 0) * taps[0];
    for distance in 1..taps.len() as i32 {
        let pair = src.at(-distance * dx, -distance * dy) + src.at(distance * dx, distance * dy);
        sum += pair * taps[distance as usize];
    }
    sum.to(word)
}

pub(super) fn gaussian<T: Real>(src: Image<T>, sigma: f64, radius: i32, words: Words) -> Image<T> {
    let bell = |distance: i32| (-f64::from(distance).powi(2) / (2.0 * sigma * sigma)).exp();
    let total: f64 = (-radius..=radius).map(bell).sum();
    let taps: Vec<_> =
        (0..=radius).map(|distance| T::from_f64(bell(distance) / total, WEIGHT)).collect();
    [[1, 0], [0, 1]]
        .into_iter()
        .fold(src, |image, axis| blur::<T>(image, &taps, axis, words.brightness))
}

/// The derivatives along x and y from taps `spacing` apart, times 32 `spacing`.
#[helper]
pub(super) fn scharr<T: Real>(src: Window<T, 4>, spacing: i32) -> [T; 2] {
    let (s, side, middle) = (spacing, T::from(3u8), T::from(10u8));
    let (falling, rising) = (src.at(s, s) - src.at(-s, -s), src.at(s, -s) - src.at(-s, s));
    [
        (falling + rising) * side + (src.at(s, 0) - src.at(-s, 0)) * middle,
        (falling - rising) * side + (src.at(0, s) - src.at(0, -s)) * middle,
    ]
}

/// By how much of a pixel each cell of a halved side is wider than two, and 1 over a cell's width.
#[stencil]
fn cell<T: Real>(side: i32) -> [T; 2] {
    let excess = if side & 1 == 1 { 1.0 / (side / 2).max(1) as f32 } else { 0.0 };
    [T::from_f32(excess, RECIPROCAL), T::from_f32(1.0 / (2.0 + excess), WEIGHT)]
}

/// The shares of three pixels in the cell that starts in the one at `position`.
#[helper]
fn shares<T: Real>(position: i32, [excess, scale]: [T; 2]) -> [T; 3] {
    let cells = T::from((position >> 9) as u16) * T::from(256u16) + T::from((position >> 1) as u8);
    let last = ((cells * excess + excess).to(WEIGHT) * scale).to(WEIGHT);
    [(T::from(1u8) - scale - last).to(WEIGHT), scale, last]
}

#[stencil(border = clamp)]
fn area_mean<T: Real>(src: Window<T, 2>, [x, y]: [i32; 2], cells: [[T; 2]; 2], word: Format) -> T {
    let mut sum = T::default();
    for (down, dy) in shares(y, cells[1]).into_iter().zip(0..3) {
        let mut row = T::default();
        for (across, dx) in shares(x, cells[0]).into_iter().zip(0..3) {
            row += src.at(dx, dy) * across;
        }
        sum += row.to(word) * down;
    }
    sum.to(word)
}

/// Half the size, rounded down. Each pixel is the mean of the area that it covers.
pub(super) fn halve<T: Real>(src: Image<T>, words: Words) -> Image<T> {
    let cells = [src.width(), src.height()].map(|side| once(|| cell::<T>(side)));
    area_mean::<T>(src, [src.x(), src.y()], cells, words.brightness).downsample_floor(2, 2)
}
