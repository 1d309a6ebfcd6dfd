use crate::prelude::*;

#[helper]
fn smooth(a: f32, b: f32, c: f32) -> f32 {
    a + 2.0 * b + c
}

#[stencil(border = clamp)]
fn products(src: Window<f32, 1>) -> (f32, f32, f32) {
    let left = smooth(src.at(-1, -1), src.at(-1, 0), src.at(-1, 1));
    let right = smooth(src.at(1, -1), src.at(1, 0), src.at(1, 1));
    let above = smooth(src.at(-1, -1), src.at(0, -1), src.at(1, -1));
    let below = smooth(src.at(-1, 1), src.at(0, 1), src.at(1, 1));
    let (gx, gy) = (right - left, below - above);
    let (xx, yy, xy) = (gx * gx, gy * gy, gx * gy);
    (xx, yy, xy)
}

/// Column by column, so that neighbouring pixels share two of the three sums.
#[helper]
fn total(window: Window<f32, 1>) -> f32 {
    let mut columns = [0.0; 3];
    for (column, dx) in columns.iter_mut().zip(-1..=1) {
        *column = window.at(dx, -1) + window.at(dx, 0) + window.at(dx, 1);
    }
    columns[0] + columns[1] + columns[2]
}

#[stencil(border = clamp)]
fn response(xx: Window<f32, 1>, yy: Window<f32, 1>, xy: Window<f32, 1>) -> f32 {
    let (sxx, syy, sxy) = (total(xx), total(yy), total(xy));
    let trace = sxx + syy;
    sxx * syy - sxy * sxy - 0.04 * (trace * trace)
}

/// Harris corner response: det − 0.04·trace² of the 3×3 sums of the Sobel products.
#[pipeline]
pub fn harris(src: Image<f32>) -> Image<f32> {
    let (xx, yy, xy) = products(src);
    response(xx, yy, xy)
}
