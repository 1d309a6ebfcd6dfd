//! Straightens what a lens has bent: a gather with one view, on a colour picture.
//!
//!     cargo run --example undistort -- run undistort --in src=bent.jpg --out dst=straight.png --arg k1=-0.2

use stencl::prelude::*;

/// Where the lens has put a pixel, by the radial model. The radius is 1 at the corners.
#[stencil]
fn bend(pixel: [i32; 2], size: [i32; 2], k1: f32, k2: f32) -> (f32, f32) {
    let centre = [0.5 * (size[0] - 1) as f32, 0.5 * (size[1] - 1) as f32];
    let scale = 1.0 / (centre[0] * centre[0] + centre[1] * centre[1]).max(1.0);
    let (dx, dy) = (pixel[0] as f32 - centre[0], pixel[1] as f32 - centre[1]);
    let squared = (dx * dx + dy * dy) * scale;
    let stretch = 1.0 + squared * (k1 + squared * k2);
    (centre[0] + dx * stretch, centre[1] + dy * stretch)
}

#[stencil]
fn to_bytes(colour: [f32; 3]) -> [u8; 3] {
    [(colour[0] + 0.5) as u8, (colour[1] + 0.5) as u8, (colour[2] + 0.5) as u8]
}

/// Undoes a lens's radial distortion. A negative `k1` is a barrel.
#[pipeline]
pub fn undistort(
    src: Image<[u8; 3]>,
    #[default(-0.2)] k1: Arg<f32>,
    #[default(0.0)] k2: Arg<f32>,
) -> Image<[u8; 3]> {
    gather(src, |view| {
        let (column, row) = bend([view.x(), view.y()], [src.width(), src.height()], k1, k2);
        Image::from(to_bytes(view.bilinear(column, row)))
    })
}

fn main() -> std::process::ExitCode {
    stencl::main![undistort]
}
