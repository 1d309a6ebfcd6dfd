use crate::prelude::*;

/// `SIDE` is 2 `R` + 1.
#[stencil(border = constant(0.0))]
fn convolve<const R: usize, const SIDE: usize>(
    src: Window<f32, R>,
    mask: &[[f32; SIDE]; SIDE],
) -> f32 {
    let mut sum = 0.0;
    #[unroll]
    for tap in 0..SIDE * SIDE {
        let (row, column) = (tap / SIDE, tap % SIDE);
        let pixel = src.at(column as i32 - R as i32, row as i32 - R as i32);
        sum = pixel.mul_add(mask[SIDE - 1 - row][SIDE - 1 - column], sum);
    }
    sum
}

/// Convolution with a square mask that is given at run time, with zeros beyond the frame.
#[pipeline]
pub fn conv2d(
    src: Image<f32>,
    mask: Table<f32>,
    #[default(1)] radius: usize,
) -> Result<Image<f32>, String> {
    Ok(match radius {
        1 => convolve::<1, 3>(src, &mask),
        2 => convolve::<2, 5>(src, &mask),
        3 => convolve::<3, 7>(src, &mask),
        4 => convolve::<4, 9>(src, &mask),
        5 => convolve::<5, 11>(src, &mask),
        6 => convolve::<6, 13>(src, &mask),
        7 => convolve::<7, 15>(src, &mask),
        _ => return Err(format!("`radius` is 1 to 7, not {radius}")),
    })
}
