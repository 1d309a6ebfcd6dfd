use crate::prelude::*;

#[helper]
fn smooth(a: u8, b: u8, c: u8) -> i16 {
    a as i16 + 2 * b as i16 + c as i16
}

#[stencil(border = clamp)]
fn edges(src: Window<u8, 1>) -> u8 {
    let left = smooth(src.at(-1, -1), src.at(-1, 0), src.at(-1, 1));
    let right = smooth(src.at(1, -1), src.at(1, 0), src.at(1, 1));
    let above = smooth(src.at(-1, -1), src.at(0, -1), src.at(1, -1));
    let below = smooth(src.at(-1, 1), src.at(0, 1), src.at(1, 1));
    ((right - left).abs() + (below - above).abs()).min(255) as u8
}

/// Edge strength: |gx| + |gy| of the 3×3 Sobel operator, up to 255.
#[pipeline]
pub fn sobel(src: Image<u8>) -> Image<u8> {
    edges(src)
}
