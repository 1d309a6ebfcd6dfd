//! The density of a cloud of particles, each smeared over its own radius: a scatter with no table.
//!
//!     cargo run --example deposit -- run deposit --in particles=cloud.csv --out density=density.npy \
//!         --arg width=640 --arg height=480

use stencl::prelude::*;

/// A particle is its column, its row, its radius and its mass.
#[stencil]
fn reach([x, y, radius, _]: [f32; 4]) -> ([i32; 2], i32, bool) {
    let is_sound = x.is_finite() && y.is_finite() && radius > 0.0;
    ([x.round() as i32, y.round() as i32], (radius + 0.5) as i32, is_sound)
}

/// A bump of (1 − r²)², whose volume is the mass.
#[stencil]
fn smear([x, y, radius, mass]: [f32; 4], [dx, dy]: [i32; 2]) -> f32 {
    let sharpness = 1.0 / (radius * radius);
    let (across, down) = (dx as f32 - (x - x.round()), dy as f32 - (y - y.round()));
    let height = (1.0 - (across * across + down * down) * sharpness).max(0.0);
    height * height * (mass * sharpness * (3.0 / std::f32::consts::PI))
}

/// The mass in each pixel, and the number of particles that did not fit.
#[pipeline(outputs(density, lost))]
pub fn deposit(
    #[shape(count)] particles: Array<[f32; 4]>,
    width: Arg<u32>,
    height: Arg<u32>,
) -> (Image<f32>, Arg<u32>) {
    set_frame([width, height]);
    scatter(32, |item| {
        let (centre, radius, is_sound) = reach(item.of(particles));
        smear(item.of(particles), item.covers(centre, radius, is_sound).offset())
    })
}

fn main() -> std::process::ExitCode {
    stencl::main![deposit]
}
