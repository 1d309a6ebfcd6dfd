//! The picture of the keypoints.

use std::f32::consts::TAU;

use super::keypoints::Keypoint;
use crate::Frame;

/// One for each level of an octave.
const COLOURS: [[u8; 3]; 4] = [[0, 255, 80], [255, 230, 0], [255, 120, 0], [0, 200, 255]];

/// `picture` with a circle of each keypoint's size around it.
pub(super) fn mark(picture: &Frame, keypoints: &[Keypoint]) -> Vec<[u8; 3]> {
    let mut pixels: Vec<_> = picture.bytes().iter().map(|&grey| [grey; 3]).collect();
    for &Keypoint { at: [x, y], size, level, .. } in keypoints {
        let dots = (TAU * size).ceil();
        for dot in 0..dots as u32 {
            let (sin, cos) = (TAU * dot as f32 / dots).sin_cos();
            let [x, y] = [x + cos * size / 2.0, y + sin * size / 2.0].map(|at| at.round() as usize);
            // Keypoints keep further from the edges than their radius.
            pixels[y * picture.size().width as usize + x] = COLOURS[level as usize % COLOURS.len()];
        }
    }
    pixels
}
