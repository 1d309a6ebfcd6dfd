//! The nonlinear scale space: diffusion that slows down at edges.

use super::filters::{gaussian, halve, scharr};
use super::levels::Level;
use super::precision::Words;
use crate::prelude::*;

const SQUARED_GRADIENT: Format = Format::unsigned(30, 20);
const EDGE_GAIN: Format = Format::unsigned(30, 14);
const RESISTANCE: Format = Format::unsigned(22, 12);
const NET_FLUX: Format = Format::signed(30, 24);
const TIME: Format = Format::unsigned(26, 18);

/// Each level with the smoothed image that its response is taken from.
pub(super) fn build<T: Real>(
    picture: Image<T>,
    contrast: Arg<f32>,
    octaves: u32,
    words: Words,
) -> Vec<(Level, Image<T>)> {
    let first = Level::new(0);
    let mut evolving = gaussian(picture, first.sigma(), 4, words);
    let mut levels = vec![(first, evolving)];
    for level in Level::all(octaves).skip(1) {
        if level.starts_octave() {
            evolving = halve(evolving, words);
        }
        let smooth = gaussian(evolving, 1.0, 2, words);
        levels.push((level, smooth));
        let gain = once(|| edge_gain::<T>(contrast, 0.75f32.powi(level.octave() as i32)));
        let flow = conductivity::<T>(smooth, gain, words.conductivity);
        for time in level.time_steps() {
            evolving =
                diffuse::<T>(evolving, flow, T::from_f64(time / 2.0, TIME), words.brightness);
        }
    }
    levels
}

/// 1 over the squared contrast factor of an octave.
#[stencil]
fn edge_gain<T: Real>(contrast: f32, shrink: f32) -> T {
    let contrast = (contrast * shrink).max(1e-6);
    T::from_f32(1.0 / (contrast * contrast), EDGE_GAIN)
}

/// Perona and Malik's second function.
#[stencil(border = mirror)]
fn conductivity<T: Real>(smooth: Window<T, 4>, gain: T, word: Format) -> T {
    let ([gx, gy], one) = (scharr(smooth, 1), T::from(1u8));
    one.div(one + ((gx * gx + gy * gy).to(SQUARED_GRADIENT) * gain).to(RESISTANCE), word)
}

#[stencil(border = clamp)]
fn diffuse<T: Real>(level: Window<T, 1>, flow: Window<T, 1>, half_time: T, word: Format) -> T {
    let (own, own_flow) = (level.at(0, 0), flow.at(0, 0));
    // Each flux is written as its other pixel has it, so that neighbours can share it.
    let right = (own_flow + flow.at(1, 0)) * (level.at(1, 0) - own);
    let left = (flow.at(-1, 0) + own_flow) * (own - level.at(-1, 0));
    let below = (own_flow + flow.at(0, 1)) * (level.at(0, 1) - own);
    let above = (flow.at(0, -1) + own_flow) * (own - level.at(0, -1));
    (own + ((right - left) + (below - above)).to(NET_FLUX) * half_time).to(word)
}
