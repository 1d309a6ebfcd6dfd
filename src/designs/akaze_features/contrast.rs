//! The contrast factor: the gradient that 70% of a picture's sloping pixels stay below.

use super::filters::{gaussian, scharr};
use super::precision::Words;
use crate::prelude::*;

const BINS: u32 = 300;
/// For a picture with no gradient to measure.
const FALLBACK: f32 = 0.03;
const BINS_PER_UNIT: Format = Format::unsigned(32, 14);

/// Where the factor comes from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Contrast {
    Given(Arg<f32>),
    /// Two passes before the one that finds keypoints: the steepest gradient, then a histogram.
    Measured,
    /// Both of those lag by a frame, so that there is one pass in all.
    Previous,
}

impl Contrast {
    pub fn of<T: Real>(self, picture: Image<T>, words: Words) -> Arg<f32> {
        let gradients = || {
            let (at, size) = ([picture.x(), picture.y()], [picture.width(), picture.height()]);
            let gradients =
                magnitude::<T>(gaussian(picture, 1.0, 2, words), at, size, words.gradient);
            (gradients, once(|| as_float::<T>(gradients.max())))
        };
        match self {
            Self::Given(contrast) => {
                let message = |contrast| {
                    format!("a `contrast` of {contrast} stops all diffusion; it should be above 0")
                };
                contrast.warn(move |contrast, _| {
                    (contrast <= 0.0 || contrast.is_nan()).then(|| message(contrast))
                });
                contrast
            }
            Self::Measured => {
                let (gradients, steepest) = gradients();
                percentile(gradients, steepest)
            }
            Self::Previous => {
                let (gradients, steepest) = gradients();
                let (old_steepest, old_contrast) =
                    (Previous::new("steepest"), Previous::new("contrast"));
                let (contrast, next) =
                    (old_contrast.get(), percentile(gradients, old_steepest.get()));
                old_steepest.set(steepest);
                old_contrast.set(next);
                contrast
            }
        }
    }
}

fn percentile<T: Real>(gradients: Image<T>, steepest: Arg<f32>) -> Arg<f32> {
    let scale = once(|| bins_per_unit::<T>(steepest));
    let totals = bin::<T>(gradients, scale).histogram(BINS).cumulative();
    let bins = falls_short(totals.entries(), &totals).sum();
    once(|| factor(bins, steepest))
}

/// The outermost pixels count as flat.
#[stencil(border = mirror)]
fn magnitude<T: Real>(
    src: Window<T, 4>,
    [x, y]: [i32; 2],
    [width, height]: [i32; 2],
    word: Format,
) -> T {
    let [gx, gy] = scharr(src, 1);
    let is_inside = x > 0 && y > 0 && x < width - 1 && y < height - 1;
    if is_inside { (gx * gx + gy * gy).sqrt_to(word) } else { T::default() }
}

#[stencil]
fn as_float<T: Real>(number: T) -> f32 {
    number.to_f32()
}

#[stencil]
fn bins_per_unit<T: Real>(steepest: f32) -> T {
    T::from_f32(if steepest > 0.0 { (BINS - 1) as f32 / steepest } else { 0.0 }, BINS_PER_UNIT)
}

#[stencil]
fn bin<T: Real>(gradient: T, scale: T) -> u16 {
    (gradient * scale).to_i32().clamp(0, BINS as i32 - 1) as u16
}

/// 1 if the bins up to this one hold under 70%. The first bin, of flat pixels, does not count.
#[stencil]
fn falls_short(total: u32, totals: &[u32; BINS as usize]) -> u32 {
    let (flat, all) = (totals[0], totals[BINS as usize - 1]);
    (((total - flat) as u64) < (all - flat) as u64 * 7 / 10) as u32
}

#[stencil]
fn factor(short_bins: u32, steepest: f32) -> f32 {
    let bins = short_bins + 1;
    if steepest > 0.0 && bins < BINS { steepest * bins as f32 / BINS as f32 } else { FALLBACK }
}
