use stencl::prelude::*;

use super::luma;

#[stencil]
fn slopes(grey: Window<f32, 1>) -> (f32, f32) {
    let across = |dy| grey.at(1, dy) - grey.at(-1, dy);
    let down = |dx| grey.at(dx, 1) - grey.at(dx, -1);
    ((across(-1) + 2.0 * across(0) + across(1)) / 12.0, (down(-1) + 2.0 * down(0) + down(1)) / 12.0)
}

#[stencil]
fn response(across: Window<f32, 1>, down: Window<f32, 1>) -> f32 {
    let (mut xx, mut xy, mut yy) = (0.0, 0.0, 0.0);
    for (x, y) in across.iter().zip(down.iter()) {
        (xx, xy, yy) = (xx + x * x, xy + x * y, yy + y * y);
    }
    xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)
}

/// Harris's measure of corners in a colour picture.
#[pipeline(math = fast)]
pub fn harris_rgb(src: Image<[f32; 3]>) -> Image<f32> {
    let (across, down) = slopes(luma(src));
    response(across, down)
}
