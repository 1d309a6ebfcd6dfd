//! The determinant of the Hessian at one level, and the list of its maxima.

use super::filters::{WEIGHT, scharr};
use super::levels::Level;
use super::precision::{Number, Words};
use crate::Frame;
use crate::prelude::*;

/// A later octave that is narrower than this is not searched.
const LEAST_WIDTH: i32 = 80;

/// A pixel whose response is above its eight neighbours'.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extremum {
    /// In the level's pixels.
    pub at: [i32; 2],
    pub response: f32,
    pub gradient: [f32; 2],
    /// Along x, along y, and mixed.
    pub curvature: [f32; 3],
}

/// The level's extrema in row order, for [`read`].
pub(super) fn extrema<T: Number>(
    smooth: Image<T>,
    level: Level,
    threshold: Arg<f32>,
    room: u32,
    words: Words,
) -> List<[i32; 8]> {
    let [dx, dy] = slopes::<T>(smooth, level.spacing(), words.slope);
    let response = hessian::<T>(dx, dy, level.spacing(), words.response);
    let threshold = once(|| from_float::<T>(threshold, words.response));
    let (at, size) = ([smooth.x(), smooth.y()], [smooth.width(), smooth.height()]);
    let bounds = [level.margin() as i32, if level.octave() > 0 { LEAST_WIDTH } else { 0 }];
    let (keep, [x, y], shape) = peak::<T>(response, threshold, at, size, bounds);
    let [response, gx, gy, xx, yy, xy] = T::pack(shape, words.response);
    Image::from([x, y, response, gx, gy, xx, yy, xy]).compact(keep, room)
}

pub(super) fn read<T: Number>(list: &Frame, words: Words) -> Vec<Extremum> {
    let extremum = |&[x, y, ref shape @ ..]: &[i32; 8]| {
        let [response, gx, gy, xx, yy, xy] = shape.map(|bits| T::unpack(bits, words.response));
        Extremum {
            at: [x, y],
            response,
            gradient: [gx / 2.0, gy / 2.0],
            curvature: [xx, yy, xy / 4.0],
        }
    };
    list.pixels().expect("an entry is integers").as_chunks().0.iter().map(extremum).collect()
}

#[stencil]
fn from_float<T: Real>(number: f32, word: Format) -> T {
    T::from_f32(number, word.rounding(Rounding::Floor))
}

/// The derivatives times `spacing`, which gives every level's response one scale.
#[helper]
fn derivatives<T: Real>(src: Window<T, 4>, spacing: i32, word: Format) -> [T; 2] {
    let ([gx, gy], scale) = (scharr(src, spacing), T::from_f32(1.0 / 32.0, WEIGHT));
    [(gx * scale).to(word), (gy * scale).to(word)]
}

#[stencil(border = mirror)]
fn slopes<T: Real>(smooth: Window<T, 4>, spacing: i32, word: Format) -> [T; 2] {
    derivatives(smooth, spacing, word)
}

#[stencil(border = mirror)]
fn hessian<T: Real>(dx: Window<T, 4>, dy: Window<T, 4>, spacing: i32, word: Format) -> T {
    const CURVATURE: Format = Format::signed(18, 18);
    let ([xx, xy], [_, yy]) =
        (derivatives(dx, spacing, CURVATURE), derivatives(dy, spacing, CURVATURE));
    (xx * yy - xy * xy).to(word)
}

/// Whether the pixel is an extremum; its position; and the response with its differences.
#[stencil]
fn peak<T: Real>(
    response: Window<T, 1>,
    threshold: T,
    [x, y]: [i32; 2],
    [width, height]: [i32; 2],
    [margin, least_width]: [i32; 2],
) -> (bool, [i32; 2], [T; 6]) {
    let (own, mut rival) = (response.at(0, 0), threshold);
    for dx in -1..=1 {
        rival = rival.max(response.at(dx, -1).max(response.at(dx, 1)));
    }
    let [left, right, above, below] =
        [response.at(-1, 0), response.at(1, 0), response.at(0, -1), response.at(0, 1)];
    let is_inside = x >= margin && y >= margin && x < width - margin && y < height - margin;
    let keep = own > rival.max(left.max(right)) && is_inside && width >= least_width;
    let twist =
        (response.at(1, 1) + response.at(-1, -1)) - (response.at(1, -1) + response.at(-1, 1));
    (
        keep,
        [x, y],
        [
            own,
            right - left,
            below - above,
            right + left - (own + own),
            below + above - (own + own),
            twist,
        ],
    )
}
