//! The filters that every image library has, as a textbook writes them.

use stencl::prelude::*;

const BINOMIAL: [u32; 7] = [1, 6, 15, 20, 15, 6, 1];
const DISPARITIES: i32 = 32;

#[stencil]
fn mean(src: Window<u8, 7>) -> u8 {
    let mut sum = 112;
    for dy in -7..=7 {
        for dx in -7..=7 {
            sum += src.at(dx, dy) as u32;
        }
    }
    (sum / 225) as u8
}

/// The rounded mean of 15×15 bytes.
#[pipeline]
pub fn mean15(src: Image<u8>) -> Image<u8> {
    mean(src)
}

#[stencil]
fn erode(src: Window<u8, 6>) -> u8 {
    let mut least = u8::MAX;
    for dy in -6..=6 {
        for dx in -6..=6 {
            least = least.min(src.at(dx, dy));
        }
    }
    least
}

/// The least of 13×13 bytes.
#[pipeline]
pub fn erode13(src: Image<u8>) -> Image<u8> {
    erode(src)
}

#[stencil]
fn binomial(src: Window<[u8; 3], 3>) -> [u8; 3] {
    std::array::from_fn(|channel| {
        let mut sum = 2048;
        for dy in -3..=3 {
            for dx in -3..=3 {
                let weight = BINOMIAL[(dx + 3) as usize] * BINOMIAL[(dy + 3) as usize];
                sum += weight * src.at(dx, dy)[channel] as u32;
            }
        }
        (sum >> 12) as u8
    })
}

/// A 7×7 binomial blur of a colour picture.
#[pipeline]
pub fn binomial7(src: Image<[u8; 3]>) -> Image<[u8; 3]> {
    binomial(src).into()
}

#[stencil]
fn median(src: Window<u8, 2>) -> u8 {
    src.median()
}

/// The median of 5×5 bytes.
#[pipeline]
pub fn median5(src: Image<u8>) -> Image<u8> {
    median(src)
}

#[stencil]
fn bilateral(src: Window<f32, 3>, by_distance: f32, by_difference: f32, disc: bool) -> f32 {
    let (mut sum, mut weights) = (0.0, 0.0);
    for dy in -3..=3 {
        for dx in -3..=3 {
            let distance = dx * dx + dy * dy;
            if !disc || distance <= 9 {
                let difference = src.at(dx, dy) - src.at(0, 0);
                let cost = by_distance * distance as f32 + by_difference * difference * difference;
                let weight = cost.exp();
                sum += weight * src.at(dx, dy);
                weights += weight;
            }
        }
    }
    sum / weights
}

/// A 7×7 bilateral filter. NPP's takes the whole square, and OpenCV's the `disc` inside it.
#[pipeline]
pub fn bilateral7(
    src: Image<f32>,
    #[default(2.0)] sigma_space: Arg<f32>,
    #[default(0.1)] sigma_range: Arg<f32>,
    #[default(false)] disc: bool,
) -> Image<f32> {
    let falloff = |sigma: Arg<f32>| -0.5 / (sigma * sigma);
    bilateral(src, falloff(sigma_space), falloff(sigma_range), disc)
}

#[stencil]
fn best_match(left: Window<u8, 3>, right: Window<u8, 34, 3>) -> u8 {
    let (mut best, mut least) = (0, u32::MAX);
    for disparity in 0..DISPARITIES {
        let mut cost = 0;
        for dy in -3..=3 {
            for dx in -3..=3 {
                cost += left.at(dx, dy).abs_diff(right.at(dx - disparity, dy)) as u32;
            }
        }
        if cost < least {
            (best, least) = (disparity as u8, cost);
        }
    }
    best
}

/// The first of 32 disparities at which blocks of 7×7 differ least.
#[pipeline]
pub fn block_matching(left: Image<u8>, right: Image<u8>) -> Image<u8> {
    best_match(left, right)
}
