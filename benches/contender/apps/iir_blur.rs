use stencl::prelude::*;

/// `edge` is 0 where a line starts, and its first pixel stays as it is.
#[stencil]
fn follow(src: f32, done: Window<f32, 1>, [dx, dy]: [i32; 2], edge: i32, alpha: f32) -> f32 {
    if edge == 0 { src } else { (1.0 - alpha) * done.at(dx, dy) + alpha * src }
}

#[stencil]
fn remaining(place: i32, side: i32) -> i32 {
    side - 1 - place
}

/// A low-pass filter of the first order: down, up, to the right and to the left.
#[pipeline(math = fast)]
pub fn iir_blur(src: Image<[f32; 3]>, #[default(0.5)] alpha: Arg<f32>) -> Image<[f32; 3]> {
    let (below, beside) = (remaining(src.y(), src.height()), remaining(src.x(), src.width()));
    let blur = |plane: Image<f32>| {
        let down = scan(Order::Raster, 0f32, |done| follow(plane, done, [0, -1], src.y(), alpha));
        let up = scan(Order::Reverse, 0f32, |done| follow(down, done, [0, 1], below, alpha));
        let right = scan(Order::Raster, 0f32, |done| follow(up, done, [-1, 0], src.x(), alpha));
        scan(Order::Reverse, 0f32, |done| follow(right, done, [1, 0], beside, alpha))
    };
    src.channels().map(blur).into()
}
