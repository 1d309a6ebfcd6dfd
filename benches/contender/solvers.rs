//! Three solvers of partial differential equations, as a textbook writes them.

use stencl::prelude::*;

#[stencil]
fn diffuse(heat: Window<f32, 1, 1, 1>) -> f32 {
    let across = heat.at3(-1, 0, 0) + heat.at3(1, 0, 0);
    let down = heat.at3(0, -1, 0) + heat.at3(0, 1, 0);
    let through = heat.at3(0, 0, -1) + heat.at3(0, 0, 1);
    0.4 * heat.at3(0, 0, 0) + 0.1 * (across + down + through)
}

/// The heat equation on seven points, between insulating walls.
#[pipeline]
pub fn heat7(src: Volume<f32>, #[default(24)] steps: Arg<u32>) -> Volume<f32> {
    iterate(steps, src, diffuse)
}

/// The second derivative to the eighth order, from the centre outwards.
const CURVATURE: [f32; 5] = [-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0];

#[stencil]
fn propagate(now: Window<f32, 4, 4, 4>, before: f32, speed: f32) -> f32 {
    let mut laplacian = 3.0 * CURVATURE[0] * now.at3(0, 0, 0);
    for far in 1..=4 {
        let across = now.at3(-far, 0, 0) + now.at3(far, 0, 0);
        let down = now.at3(0, -far, 0) + now.at3(0, far, 0);
        let through = now.at3(0, 0, -far) + now.at3(0, 0, far);
        laplacian += CURVATURE[far as usize] * (across + down + through);
    }
    2.0 * now.at3(0, 0, 0) - before + speed * laplacian
}

/// One step of the acoustic wave equation on 25 points. `speed` is the square of the Courant number.
#[pipeline]
pub fn wave25(now: Volume<f32>, before: Volume<f32>, speed: Volume<f32>) -> Volume<f32> {
    propagate(now, before, speed)
}

const ACROSS: [i32; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const DOWN: [i32; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const SHARE: [f32; 3] = [4.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0];

/// The part of a vector along one of the nine directions.
#[helper]
fn along(way: usize, x: f32, y: f32) -> f32 {
    match (ACROSS[way], DOWN[way]) {
        (0, 0) => 0.0,
        (across, 0) => across as f32 * x,
        (0, down) => down as f32 * y,
        (across, down) => across as f32 * x + down as f32 * y,
    }
}

#[stencil(border = wrap)]
fn stream_and_collide(cells: Window<[f32; 9], 1>, omega: f32) -> [f32; 9] {
    let f: [f32; 9] = std::array::from_fn(|way| cells.at(-ACROSS[way], -DOWN[way])[way]);
    let density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
    let volume = 1.0 / density;
    let x = (f[1] + f[5] + f[8] - (f[3] + f[6] + f[7])) * volume;
    let y = (f[2] + f[5] + f[6] - (f[4] + f[7] + f[8])) * volume;
    let at_rest = 1.0 - 1.5 * (x * x + y * y);
    std::array::from_fn(|way| {
        let speed = along(way, x, y);
        let balance = SHARE[way.div_ceil(4)] * density * (at_rest + speed * (3.0 + 4.5 * speed));
        f[way] + omega * (balance - f[way])
    })
}

/// The D2Q9 lattice Boltzmann method with one relaxation time, on a torus.
#[pipeline]
pub fn lattice(
    src: Image<[f32; 9]>,
    #[default(12)] steps: Arg<u32>,
    #[default(1.2)] omega: Arg<f32>,
) -> Image<[f32; 9]> {
    iterate(steps, src, |cells| Image::from(stream_and_collide(cells, omega)))
}
