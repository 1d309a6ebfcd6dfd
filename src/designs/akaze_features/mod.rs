//! AKAZE keypoints with FREAK descriptors.
//!
//! The kernels build a nonlinear scale space, and list the extrema of each level's response. The
//! host thins those out, refines them, and describes them.

mod bitmap;
mod contrast;
mod detector;
mod drawing;
mod filters;
mod freak;
mod keypoints;
mod levels;
mod precision;
mod scale_space;

use contrast::Contrast;
use keypoints::Keypoint;
use levels::Level;
use precision::{Number, Precision, Words};

use crate::Frame;
use crate::prelude::*;

/// AKAZE keypoints, their FREAK descriptors, and a picture of them.
///
/// `contrast` is the gradient above which diffusion stops. Left out, it is measured on the frame
/// first; with `reuse_contrast`, it is the previous frame's. `capacity` is the room for the extrema
/// of each level of the first octave.
#[pipeline(outputs(keypoints, descriptors, picture), recompute = true, max_kernels = 10)]
#[expect(clippy::too_many_arguments, reason = "each is a port or a parameter")]
pub fn akaze(
    src: Image<u8>,
    #[default(0.001)] threshold: Arg<f32>,
    contrast: Option<Arg<f32>>,
    #[default(false)] reuse_contrast: bool,
    #[default(1)] octaves: u32,
    #[default(Precision::F32)] precision: Precision,
    #[default(14)] frac_bits: u32,
    #[default(65536)] capacity: u32,
) -> Result<[Host; 3], String> {
    if !(1..=4).contains(&octaves) {
        return Err(format!("`octaves` is 1 to 4, not {octaves}"));
    }
    if capacity == 0 {
        return Err("`capacity` is at least 1".to_owned());
    }
    let contrast = match (contrast, reuse_contrast) {
        (None, false) => Contrast::Measured,
        (None, true) => Contrast::Previous,
        (Some(given), false) => Contrast::Given(given),
        (Some(_), true) => return Err("`contrast` is given, so it cannot be reused".to_owned()),
    };
    threshold.warn(|_, size| {
        let least = 2 * Level::new(0).margin() + 1;
        (size.width.min(size.height) < least).then(|| {
            format!("a picture of {size} has no room for a keypoint, which needs {least}x{least}")
        })
    });
    threshold
        .warn(|threshold, _| threshold.is_nan().then(|| "`threshold` is no number".to_owned()));
    let search = Search { threshold, contrast, octaves, words: Words::new(frac_bits)?, capacity };
    let keypoints = match precision {
        Precision::F32 => search.run::<f32>(src),
        Precision::Fixed => search.run::<Fx>(src),
    };
    let sources = [Host::input("src"), keypoints.clone()];
    let descriptors =
        Host::list(&sources, &[], |frames| freak::describe(frames[0], &listed(frames[1])));
    let picture = Host::image(&sources, |frames| drawing::mark(frames[0], &listed(frames[1])));
    Ok([keypoints, descriptors, picture])
}

struct Search {
    threshold: Arg<f32>,
    contrast: Contrast,
    octaves: u32,
    words: Words,
    capacity: u32,
}

impl Search {
    fn run<T: Number>(self, src: Image<u8>) -> Host {
        let Self { threshold, contrast, octaves, words, capacity } = self;
        let picture = filters::unit::<T>(src, words);
        let levels = scale_space::build(picture, contrast.of(picture, words), octaves, words);
        let extrema = levels.into_iter().map(|(level, smooth)| {
            let room = capacity.div_ceil(1 << (2 * level.octave()));
            let list = detector::extrema(smooth, level, threshold, room, words);
            Host::download(&format!("extrema_{}", level.index()), list)
        });
        Host::list(&extrema.collect::<Vec<_>>(), &Keypoint::FIELDS, move |lists| {
            let extrema = |list: &&Frame| detector::read::<T>(list, words);
            let found = keypoints::select(&lists.iter().map(extrema).collect::<Vec<_>>());
            found.into_iter().map(Keypoint::to_fields).collect()
        })
    }
}

fn listed(keypoints: &Frame) -> Vec<Keypoint> {
    let (entries, _) = keypoints.pixels().expect("keypoints are floats").as_chunks();
    entries.iter().copied().map(Keypoint::from_fields).collect()
}
