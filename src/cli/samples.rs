//! Inputs for commands that are given no file.

use fastrand::Rng;
use stencl_codegen::Interface;
use stencl_manifest::{Buffer, Element, Frame, Role, ScalarType, Size, with_element};

use super::ports::{self, Frames};

/// A frame for each input: integers over their whole range, floats from 0 to 1 as in a picture.
pub(super) fn noise(interface: &Interface, size: Size, seed: u64) -> Frames {
    let mut rng = Rng::with_seed(seed);
    let ports = ports::with_role(interface, Role::Input).into_iter();
    ports.map(|port| (port.name.clone(), noise_frame(port, size, &mut rng))).collect()
}

fn noise_frame(port: &Buffer, size: Size, rng: &mut Rng) -> Frame {
    let mut raw = || match (port.element, port.values.range) {
        (ScalarType::Bool, _) => rng.bool().to_raw(),
        (ScalarType::F32, _) => rng.f32().to_raw(),
        (ScalarType::F64, _) => rng.f64().to_raw(),
        (_, Some([min, max])) => rng.i64(min..=max).to_raw(),
        _ => rng.u64(..),
    };
    let mut frame = Frame::zeroed_channels(port.element, port.extent.at(size), port.channels);
    with_element!(port.element, T => {
        let pixels = frame.pixels_mut::<T>().expect("the type is the frame's own");
        pixels.fill_with(|| T::from_raw(raw()));
    });
    frame
}

/// A grey picture of mountains under a moon.
pub(super) fn landscape() -> Frame {
    let size = Size::new(640, 400);
    let unit = f64::from(size.height);
    let pixel = |x, y| (shade(f64::from(x) / unit, f64::from(y) / unit, 1.0 / unit) * 255.0) as u8;
    let rows = (0..size.height).flat_map(|y| (0..size.width).map(move |x| pixel(x, y)));
    Frame::from_pixels(size, &rows.collect::<Vec<_>>())
}

/// The brightness at a point, painted from back to front with edges one `pixel` soft.
fn shade(x: f64, y: f64, pixel: f64) -> f64 {
    let paint = |under: f64, over: f64, depth: f64| {
        under + (over - under) * (depth / pixel + 0.5).clamp(0.0, 1.0)
    };
    let from_moon = (x - 1.15).hypot(y - 0.22);
    let sky = 0.3 + 0.9 * y + 0.25 * (-7.0 * from_moon).exp();
    (0..5).map(f64::from).fold(paint(sky, 1.0, 0.1 - from_moon), |behind, range| {
        let depth = y - (0.44 + 0.11 * range + ridge(x + 3.7 * range));
        let mist = 0.3 * (1.0 - (-7.0 * depth.max(0.0)).exp());
        paint(behind, 0.46 - 0.11 * range + mist, depth)
    })
}

/// A skyline: waves that shrink as they quicken.
fn ridge(x: f64) -> f64 {
    let wave = |octave: i32| {
        let pace = 2.13f64.powi(octave);
        (4.0 * pace * x + 1.9 * f64::from(octave)).sin() * 0.045 / pace
    };
    (0..6).map(wave).sum()
}
