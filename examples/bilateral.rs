//! A bilateral filter: a blur that leaves out the neighbours across an edge.
//!
//!     cargo run --example bilateral -- run bilateral --in src=photo.png --out dst=smooth.png \
//!         --set radius=3 --arg contrast=0.05

use stencl::prelude::*;

/// `falloff` has one weight for each distance along an axis.
#[stencil(border = mirror)]
fn weigh(src: Window<f32, 7>, falloff: &[f32], contrast: f32) -> f32 {
    let radius = falloff.len() as i32 - 1;
    let sharpness = -0.5 / (contrast * contrast);
    let (mut sum, mut total) = (0.0, 0.0);
    for dy in -radius..=radius {
        for dx in -radius..=radius {
            let near = falloff[dx.unsigned_abs() as usize] * falloff[dy.unsigned_abs() as usize];
            let step = src.at(dx, dy) - src.at(0, 0);
            let weight = near * (step * step * sharpness).exp();
            sum += weight * src.at(dx, dy);
            total += weight;
        }
    }
    sum / total
}

/// Smooths over `radius` pixels, but not across steps much larger than `contrast`.
#[pipeline]
pub fn bilateral(
    src: Image<f32>,
    #[default(0.1)] contrast: Arg<f32>,
    #[default(2)] radius: u8,
) -> Result<Image<f32>, String> {
    if !(1..=7).contains(&radius) {
        return Err(format!("`radius` is 1 to 7, not {radius}"));
    }
    // The pipeline is ordinary Rust, so these are computed once and baked into the kernel.
    let gaussian = |distance| (-2.0 * (f32::from(distance) / f32::from(radius)).powi(2)).exp();
    let falloff: Vec<f32> = (0..=radius).map(gaussian).collect();
    Ok(weigh(src, &falloff, contrast))
}

fn main() -> std::process::ExitCode {
    stencl::main![bilateral]
}
