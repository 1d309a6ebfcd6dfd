//! Pipelines that the generator was not tuned on, but for `shallow_water` on a CPU. Those in floats
//! have `math = fast`, as their compiled peers do.

use std::array::from_fn;

use stencl::prelude::*;

/// The water's depth, and its momentum along x and along y.
type Water = [f32; 3];

const GRAVITY: f32 = 9.8;
/// The time step, over the side of a cell.
const PACE: f32 = 0.05;

#[helper]
fn flux(water: Water, axis: usize) -> Water {
    let speed = water[1 + axis] / water[0];
    let mut flux = [water[1 + axis], water[1] * speed, water[2] * speed];
    flux[1 + axis] += GRAVITY / 2.0 * water[0] * water[0];
    flux
}

/// The flux through the face between a cell and the next along `axis`, half a step later.
#[stencil(border = wrap)]
fn through_face(water: Window<Water, 1>, axis: usize) -> Water {
    let (own, next) = (water.at(0, 0), if axis == 0 { water.at(1, 0) } else { water.at(0, 1) });
    let (before, after) = (flux(own, axis), flux(next, axis));
    flux(from_fn(|at| (own[at] + next[at]) / 2.0 - PACE / 2.0 * (after[at] - before[at])), axis)
}

#[stencil(border = wrap)]
fn balance(water: Water, east: Window<Water, 1>, south: Window<Water, 1>) -> Water {
    from_fn(|at| {
        let across = east.at(0, 0)[at] - east.at(-1, 0)[at];
        let down = south.at(0, 0)[at] - south.at(0, -1)[at];
        water[at] - PACE * (across + down)
    })
}

/// The shallow water equations on a torus, by Lax and Wendroff's scheme in two half steps.
/// It blows up on random depths, where only exact arithmetic can be verified. So the benchmark,
/// whose water is calm, sets `math` itself.
#[pipeline]
pub fn shallow_water(water: Image<[f32; 3]>, #[default(12)] steps: Arg<u32>) -> Image<[f32; 3]> {
    iterate(steps, water, |water| {
        let [east, south] = [0usize, 1].map(|axis| Image::from(through_face(water, axis)));
        balance(water, east, south).into()
    })
}

/// A cubic B-spline whose taps are `gap` apart.
#[stencil(border = mirror)]
fn spline(src: Window<f32, 8>, gap: i32) -> f32 {
    const TAPS: [f32; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];
    let mut sum = 0.0;
    for dy in -2..=2 {
        for dx in -2..=2 {
            sum += TAPS[(dx + 2) as usize] * TAPS[(dy + 2) as usize] * src.at(gap * dx, gap * dy);
        }
    }
    sum / 256.0
}

#[stencil]
fn shrink(detail: f32, threshold: f32) -> f32 {
    (detail.abs() - threshold).max(0.0).copysign(detail)
}

/// Denoises by soft thresholds on three scales of the starlet, or à trous, wavelet transform.
/// `noise` is the standard deviation, and each threshold is three times what a scale has of it.
#[pipeline(math = fast)]
pub fn starlet(src: Image<u16>, #[default(600.0)] noise: Arg<f32>) -> Image<u16> {
    let (mut coarse, mut details) = (src.cast::<f32>(), Vec::new());
    for (gap, share) in [(1, 0.889f32), (2, 0.2), (4, 0.086)] {
        let coarser = spline(coarse, gap);
        details.push(shrink(coarse - coarser, noise * (3.0 * share)));
        coarse = coarser;
    }
    (details.into_iter().fold(coarse, |sum, detail| sum + detail) + 0.5).cast::<u16>()
}

/// How much of the sky a point sees, by the Alchemy estimator. `depth` is in pixels.
#[stencil(border = mirror)]
fn openness(depth: Window<f32, 6>) -> u8 {
    let across = (depth.at(1, 0) - depth.at(-1, 0)) / 2.0;
    let down = (depth.at(0, 1) - depth.at(0, -1)) / 2.0;
    let length = (across * across + down * down + 1.0).sqrt();
    let normal = [across / length, down / length, -1.0 / length];
    let mut hidden = 0.0;
    for (x, y) in [(2, 0), (3, 3), (6, 0)] {
        for (dx, dy) in [(x, y), (-y, x), (-x, -y), (y, -x)] {
            let to = [dx as f32, dy as f32, depth.at(dx, dy) - depth.at(0, 0)];
            let height = to[0] * normal[0] + to[1] * normal[1] + to[2] * normal[2];
            hidden += (height - 0.05).max(0.0) / (to[0] * to[0] + to[1] * to[1] + to[2] * to[2]);
        }
    }
    (255.0 * (1.0 - hidden / 2.0) + 0.5) as u8
}

#[stencil(border = mirror)]
fn soften(src: Window<u8, 2>) -> u8 {
    ((src.iter().map(u16::from).sum::<u16>() + 12) / 25) as u8
}

/// Screen-space ambient occlusion: twelve samples of an orthographic depth buffer, and a blur.
#[pipeline(math = fast)]
pub fn occlusion(depth: Image<u16>) -> Image<u8> {
    soften(openness(depth.cast::<f32>() / 2048.0))
}

/// The mean colours of water, forest, grass, soil, buildings and snow.
const CLASSES: [[i32; 3]; 6] =
    [[20, 35, 70], [35, 70, 40], [110, 150, 70], [170, 110, 70], [150, 145, 150], [235, 230, 225]];

#[stencil]
fn nearest_class(colour: [u8; 3]) -> u8 {
    let distance = |class: usize| -> i32 {
        (0..3).map(|band| (colour[band] as i32 - CLASSES[class][band]).pow(2)).sum()
    };
    (0..6).min_by_key(|&class| distance(class)).unwrap() as u8
}

#[stencil]
fn majority(classes: Window<u8, 2>) -> u8 {
    let (mut best, mut most) = (0, 0);
    for class in 0..6 {
        let votes = classes.iter().filter(|&own| own == class).count();
        if votes > most {
            (best, most) = (class, votes);
        }
    }
    best
}

/// A map of land cover: a minimum-distance classifier, and a majority filter of 5×5.
#[pipeline]
pub fn land_cover(src: Image<[u8; 3]>) -> Image<u8> {
    majority(nearest_class(src))
}

#[stencil]
fn respond(src: Window<f32, 4>, across: [f32; 9], down: [f32; 9]) -> f32 {
    let mut sum = 0.0;
    for dy in -4..=4 {
        for dx in -4..=4 {
            sum += across[(dx + 4) as usize] * down[(dy + 4) as usize] * src.at(dx, dy);
        }
    }
    sum
}

/// The amplitude of the energy's lowest harmonic, as the pair of filters turns.
#[stencil]
fn harmonic([ga, gb, gc]: [f32; 3], [ha, hb, hc, hd]: [f32; 4]) -> f32 {
    let cosine = 0.5 * (ga * ga - gc * gc)
        + 0.46875 * (ha * ha - hd * hd)
        + 0.28125 * (hb * hb - hc * hc)
        + 0.1875 * (ha * hc - hb * hd);
    let sine = gb * (ga + gc) + 0.9375 * (hc * hd + ha * hb) + 1.6875 * hb * hc + 0.1875 * ha * hd;
    (cosine * cosine + sine * sine).sqrt()
}

/// How strongly the picture is oriented, by Freeman and Adelson's seven steerable filters of 9×9.
#[pipeline(math = fast)]
pub fn steerable(src: Image<u8>) -> Image<f32> {
    let taps = |factor: fn(f32) -> f32| -> [f32; 9] {
        from_fn(|at| 0.67 * (at as f32 - 4.0)).map(|t| factor(t) * (-t * t).exp())
    };
    let (bell, slope) = (taps(|_| 1.0), taps(|t| t));
    let (second, mixed) = (taps(|t| 0.9213 * (2.0 * t * t - 1.0)), taps(|t| 1.843 * t));
    let (cubic, square) =
        (taps(|t| 0.978 * (t * t - 2.254) * t), taps(|t| 0.978 * (t * t - 0.7515)));
    let grey = src.cast::<f32>() / 255.0;
    let filter = |(across, down): ([f32; 9], [f32; 9])| respond(grey, across, down);
    let even = [(second, bell), (mixed, slope), (bell, second)].map(filter);
    let odd = [(cubic, bell), (square, slope), (slope, square), (bell, cubic)].map(filter);
    harmonic(even, odd)
}
