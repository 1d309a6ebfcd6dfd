use stencl::prelude::*;

/// A disc of radius 26¼, whose columns reach one pixel farther at both ends.
#[stencil]
fn greatest(src: Window<f32, 26, 27>) -> f32 {
    let mut most = src.at(0, 0);
    for dy in -27..=27i32 {
        for dx in -26..=26 {
            if dx * dx + (dy.abs() - 1).max(0).pow(2) <= 689 {
                most = most.max(src.at(dx, dy));
            }
        }
    }
    most
}

/// The greatest value of each channel in a disc.
#[pipeline(math = fast)]
pub fn max_filter(src: Image<[f32; 3]>) -> Image<[f32; 3]> {
    src.channels().map(greatest).into()
}
