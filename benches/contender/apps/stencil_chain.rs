use stencl::prelude::*;

#[stencil]
fn ramp(src: Window<u16, 2>) -> u16 {
    let mut sum = 0u16;
    for dy in -2..=2 {
        for dx in -2..=2 {
            sum = sum.wrapping_add(src.at(dx, dy).wrapping_mul(((dx + 3) * (dy + 3)) as u16));
        }
    }
    sum
}

/// A chain of 5×5 filters whose sums wrap.
#[pipeline]
pub fn stencil_chain(src: Image<u16>, #[default(32)] stages: u32) -> Image<u16> {
    (0..stages).fold(src, |image, _| ramp(image))
}
