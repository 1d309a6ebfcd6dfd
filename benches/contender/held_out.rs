//! Pipelines that the generator was not tuned on.

use stencl::prelude::*;

#[stencil(border = clamp)]
fn soften(src: Window<u8, 1>) -> u8 {
    let mut sum = 8u16;
    for dy in -1..=1i32 {
        for dx in -1..=1i32 {
            sum += (src.at(dx, dy) as u16) << (2 - dx.abs() - dy.abs());
        }
    }
    (sum >> 4) as u8
}

#[stencil(border = clamp)]
fn spread(src: Window<u8, 1>) -> u8 {
    let (mut least, mut most) = (255, 0);
    for dy in -1..=1 {
        for dx in -1..=1 {
            (least, most) = (src.at(dx, dy).min(least), src.at(dx, dy).max(most));
        }
    }
    most - least
}

/// In integers: the morphological gradient of a blurred picture.
#[pipeline]
pub fn outline(src: Image<u8>) -> Image<u8> {
    spread(soften(src))
}

#[stencil(border = clamp)]
fn mean(src: Window<f32, 2>, [dx, dy]: [i32; 2]) -> f32 {
    let mut sum = src.at(-2 * dx, -2 * dy);
    for distance in -1..=2 {
        sum += src.at(distance * dx, distance * dy);
    }
    sum * 0.2
}

#[stencil]
fn square(src: f32) -> f32 {
    src * src
}

#[stencil]
fn fit(mean: f32, mean_square: f32) -> (f32, f32) {
    let variance = mean_square - mean * mean;
    let slope = variance / (variance + 0.01);
    (slope, mean - slope * mean)
}

#[stencil]
fn line(src: f32, slope: f32, offset: f32) -> f32 {
    slope * src + offset
}

/// Eleven stages: a guided filter of radius 2, with the picture as its own guide.
#[pipeline]
pub fn guided(src: Image<f32>) -> Image<f32> {
    let blur = |image| mean(mean(image, [1, 0]), [0, 1]);
    let (slope, offset) = fit(blur(src), blur(square(src)));
    line(src, blur(slope), blur(offset))
}

#[stencil(border = clamp)]
fn separate(src: Window<f32, 1>) -> f32 {
    let own = src.at(0, 0);
    let around = src.at(-1, 0) + src.at(1, 0) + src.at(0, -1) + src.at(0, 1);
    own + 0.1 * (around - 4.0 * own) + 0.2 * own * (1.0 - own) * (own - 0.5)
}

/// Iterated: the Allen-Cahn equation of two phases that separate.
#[pipeline]
pub fn phases(src: Image<f32>, steps: Arg<u32>) -> Image<f32> {
    iterate(steps, src, separate)
}
