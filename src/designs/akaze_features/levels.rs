//! The scale of each level, and the time steps that lead to it.

use std::f64::consts::PI;

const PER_OCTAVE: u32 = 4;
/// The scale of the first level, in pixels.
const BASE_SIGMA: f64 = 1.6;

/// One level of the scale space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Level(u32);

impl Level {
    pub fn new(index: u32) -> Self {
        Self(index)
    }

    pub fn all(octaves: u32) -> impl Iterator<Item = Self> {
        (0..octaves * PER_OCTAVE).map(Self)
    }

    pub fn index(self) -> u32 {
        self.0
    }

    /// How often the picture has been halved.
    pub fn octave(self) -> u32 {
        self.0 / PER_OCTAVE
    }

    pub fn starts_octave(self) -> bool {
        self.0.is_multiple_of(PER_OCTAVE)
    }

    /// In pixels of the picture.
    pub fn sigma(self) -> f64 {
        BASE_SIGMA * (f64::from(self.0) / f64::from(PER_OCTAVE)).exp2()
    }

    /// That of a keypoint, in pixels of the picture.
    pub fn radius(self) -> f32 {
        (1.5 * self.sigma()) as f32
    }

    /// The distance between the taps of a derivative, in the level's own pixels.
    pub fn spacing(self) -> i32 {
        (self.radius() / (1 << self.octave()) as f32).round() as i32
    }

    /// How far a keypoint stays from each edge, so that AKAZE's own descriptor would fit.
    pub fn margin(self) -> u32 {
        (10.0 * 2f32.sqrt() * self.spacing() as f32).round() as u32 + 1
    }

    /// The cycle of fast explicit diffusion that leads here from the level before. Half of its
    /// steps are too long to be stable alone, so they are shuffled to keep rounding errors small.
    pub fn time_steps(self) -> Vec<f64> {
        let time = (self.sigma().powi(2) - Self(self.0 - 1).sigma().powi(2)) / 2.0;
        let count = ((12.0 * time + 0.25).sqrt() - 0.5 - 1e-8).ceil();
        let length = |step: u32| {
            let angle = PI * f64::from(2 * step + 1) / (4.0 * count + 2.0);
            3.0 * time / (2.0 * count * (count + 1.0) * angle.cos().powi(2))
        };
        let count = count as u32;
        let is_prime = |&number: &u32| (2..number).all(|factor| number % factor != 0);
        let prime = (count + 1..).find(is_prime).expect("primes do not end");
        let order = (1..prime).map(|turn| turn * (count / 2) % prime - 1);
        order.filter(|&step| step < count).map(length).collect()
    }
}
