//! W-projection gridding of a radio telescope's visibilities.

mod dirty;
mod spheroidal;
mod tracks;
mod w_kernels;

use std::cell::LazyCell;
use std::f64::consts::PI;

use self::tracks::Observation;
use crate::prelude::*;
use crate::{Frame, Size};

/// The made-up observation's field of view in radians, and the supports of its first and last plane.
const FIELD: f64 = 0.1;
const SUPPORTS: [u32; 2] = [4, 72];

/// The nearest cell, the kernel's shift from it, the plane, and whether all is finite.
#[stencil]
fn place(
    ([u, v, w], vis, weight): ([f32; 3], [f32; 2], f32),
    (side, cell, w_scale): (u32, f64, f64),
    oversample: u32,
    planes: u32,
) -> ([i32; 2], [i32; 2], i32, bool) {
    let scale = side as f64 * cell;
    let position = [-(u as f64) * scale, v as f64 * scale];
    let (mut centre, mut shift) = ([0; 2], [0; 2]);
    for axis in 0..2 {
        let nearest = position[axis].round();
        centre[axis] = nearest as i32 + (side / 2) as i32;
        shift[axis] = ((nearest - position[axis]) * oversample as f64).round() as i32;
    }
    let plane = ((w as f64 * w_scale).abs().sqrt().round() as i32).min(planes as i32 - 1);
    let has_value = (weight * vis[0]).is_finite() && (weight * vis[1]).is_finite();
    (centre, shift, plane, u.is_finite() && v.is_finite() && w.is_finite() && has_value)
}

/// The visibility times the kernel, which is conjugated for a positive w; and its share of the norm.
#[stencil]
fn spread(uvw: [f32; 3], vis: [f32; 2], weight: f32, kernel: [f32; 2]) -> [f32; 3] {
    let (real, imaginary) = (weight * vis[0], weight * vis[1]);
    let sign = if uvw[2] > 0.0 { -1.0 } else { 1.0 };
    let (into_real, into_imaginary) = (-sign * imaginary, sign * real);
    [
        real * kernel[0] + into_real * kernel[1],
        imaginary * kernel[0] + into_imaginary * kernel[1],
        weight * kernel[0],
    ]
}

#[stencil]
fn widen(share: f32) -> f64 {
    share as f64
}

/// W-projection gridding of visibilities onto `side` by `side` cells, with a picture of the sky that they show.
#[pipeline(outputs(dirty, skipped))]
#[expect(clippy::too_many_arguments, reason = "each is a port or an argument")]
pub fn gridding(
    #[shape(count)] uvw: Array<[f32; 3]>,
    #[shape(count)] vis: Array<[f32; 2]>,
    #[shape(count)] weight: Array<f32>,
    #[shape(planes = 32, kernel_side, kernel_side)]
    #[finite]
    kernels: Array<[f32; 2]>,
    #[shape(planes)] support: Array<i32>,
    side: Arg<u32>,
    #[finite] cell: Arg<f64>,
    #[finite] w_scale: Arg<f64>,
    #[default(4)] oversample: Arg<u32>,
    planes: Arg<u32>,
    #[default(96)] max_support: u32,
) -> (Host, Arg<u32>) {
    set_frame([side; 2]);
    samples(observation);
    cell.warn(|cell, _| {
        (cell == 0.0).then(|| "a `cell` of 0 puts every visibility at the centre".to_owned())
    });
    let ([real, imaginary, shares], skipped) = scatter(max_support, |item| {
        let visibility = (item.of(uvw), item.of(vis), item.of(weight));
        let (centre, shift, plane, is_number) =
            place(visibility, (side, cell, w_scale), oversample, planes);
        let footprint = item.covers(centre, item.look_up(support, plane), is_number);
        let kernel = footprint.weight(kernels, plane, shift, oversample);
        spread(item.of(uvw), item.of(vis), item.of(weight), kernel)
    });
    let results = [
        Host::download("grid", Complex(real, imaginary)),
        Host::download("norm", widen(shares).sum()),
    ];
    (Host::image(&results, |results| sky(results[0], results[1])), skipped)
}

fn sky(grid: &Frame, norm: &Frame) -> Vec<[f32; 1]> {
    let cells = grid.pixels::<f32>().expect("it is the scatter's").as_chunks().0;
    let image = dirty::image(cells, grid.size().width as usize, norm.get(0, 0).to_f64());
    image.into_iter().map(|pixel| [pixel]).collect()
}

/// A small grid gets small kernels, so that most visibilities fit on it.
fn observation(sample: &mut Sample<'_>) {
    let (side, seed) = (sample.size().width, sample.seed());
    let count = sample.argument("count", (side.saturating_mul(side) / 4).clamp(100, 30_000_000));
    let (planes, oversample) =
        (sample.argument("planes", 32u32), sample.argument("oversample", 4u32).max(1));
    let largest = (side / 6).clamp(SUPPORTS[0], SUPPORTS[1]);
    let kernel_side = sample.argument("kernel_side", oversample.saturating_mul(largest + 1));
    // No pixel is wider than the sky.
    let cell = sample.argument("cell", FIELD / f64::from(side)).clamp(-PI, PI);
    let field = cell * f64::from(side);
    let largest = (kernel_side / oversample).saturating_sub(1);
    let w_scale =
        sample.argument("w_scale", f64::from(w_kernels::w_scale_for(field, planes, largest)));

    let (cell, w_scale, list) = (cell as f32, w_scale as f32, Size::new(count, 1));
    let uvw = LazyCell::new(|| Observation { side, cell, w_scale, planes, count, seed }.uvw());
    sample.input("uvw", || Frame::from_channels(list, &uvw));
    sample.input("vis", || {
        Frame::from_channels(list, &tracks::visibilities(&uvw, &tracks::sky(side, cell)))
    });
    sample.input("weight", || Frame::from_pixels(list, &vec![1f32; count as usize]));
    let table =
        LazyCell::new(|| w_kernels::generate(field, w_scale, planes, oversample, kernel_side));
    sample.input("kernels", || {
        Frame::from_channels(Size::new(kernel_side, kernel_side).with_layers(planes), &table.0)
    });
    sample.input("support", || Frame::from_pixels(Size::new(planes, 1), &table.1));
}
