//! Pipelines of several stages. Those in floats have `math = fast`, as their compiled peers do.

use stencl::prelude::*;

/// Around the middle grey, where the squares are smallest.
#[stencil]
fn moments(one: u8, other: u8) -> [f32; 4] {
    let (p, q) = (one as f32 - 128.0, other as f32 - 128.0);
    [p, q, p.mul_add(p, q * q), p * q]
}

#[stencil(border = mirror)]
fn down(src: Window<[f32; 4], 0, 5>, bell: [f32; 6]) -> [f32; 4] {
    std::array::from_fn(|at| {
        let pair = |far: i32| src.at(0, -far)[at] + src.at(0, far)[at];
        (1..=5)
            .fold(bell[0] * src.at(0, 0)[at], |sum, far| bell[far as usize].mul_add(pair(far), sum))
    })
}

#[stencil(border = mirror)]
fn similarity(src: Window<[f32; 4], 5, 0>, bell: [f32; 6]) -> f32 {
    let [a, b, squares, ab]: [f32; 4] = std::array::from_fn(|at| {
        let pair = |far: i32| src.at(-far, 0)[at] + src.at(far, 0)[at];
        (1..=5)
            .fold(bell[0] * src.at(0, 0)[at], |sum, far| bell[far as usize].mul_add(pair(far), sum))
    });
    let (covariance, variances) = (ab - a * b, squares - a * a - b * b);
    let (a, b) = (a + 128.0, b + 128.0);
    (2.0 * covariance + 58.5225) * (2.0 * a * b + 6.5025)
        / ((variances + 58.5225) * (a * a + b * b + 6.5025))
}

/// The structural similarity of two pictures at each pixel, in a Gaussian window of 11×11. Its variances
/// are differences of large sums, which another order would change, so it is exact and split by hand.
#[pipeline]
pub fn ssim(one: Image<u8>, other: Image<u8>) -> Image<f32> {
    let bell = |far: i32| (-(far * far) as f32 / 4.5).exp();
    let total: f32 = (-5..=5).map(bell).sum();
    let bell = [0, 1, 2, 3, 4, 5].map(|far| bell(far) / total);
    similarity(down(moments(one, other).into(), bell).into(), bell)
}

#[stencil]
fn calmest(src: Window<u8, 3>) -> u8 {
    let (mut best, mut least) = (0, u32::MAX);
    for (left, top) in [(-3, -3), (0, -3), (-3, 0), (0, 0)] {
        let (mut sum, mut squares) = (0, 0);
        for dy in top..top + 4 {
            for dx in left..left + 4 {
                let pixel = src.at(dx, dy) as u32;
                (sum, squares) = (sum + pixel, squares + pixel * pixel);
            }
        }
        let variance = 16 * squares - sum * sum;
        if variance < least {
            (best, least) = (sum, variance);
        }
    }
    ((best + 8) / 16) as u8
}

/// Kuwahara's filter: the mean of that 4×4 corner of the window which varies least.
#[pipeline]
pub fn kuwahara(src: Image<u8>) -> Image<u8> {
    calmest(src)
}

/// A lens out of focus: the mean of 5×5 pixels without the corners.
#[stencil(border = mirror)]
fn defocus(src: Window<f32, 2>) -> f32 {
    let mut sum = 0.0;
    for dy in -2..=2 {
        for dx in -2..=2 {
            if dx * dx + dy * dy < 8 {
                sum += src.at(dx, dy);
            }
        }
    }
    sum / 21.0
}

/// Richardson and Lucy's deconvolution of what was `seen`, from a first `guess`.
#[pipeline(math = fast)]
pub fn deconvolve(
    guess: Image<f32>,
    seen: Image<f32>,
    #[default(12)] steps: Arg<u32>,
) -> Image<f32> {
    iterate(steps, guess, |guess| guess * defocus(seen / defocus(guess)))
}

#[stencil(border = mirror)]
fn smooth(src: Window<f32, 2>) -> f32 {
    const TAPS: [f32; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];
    let mut sum = 0.0;
    for dy in -2..=2 {
        for dx in -2..=2 {
            sum += TAPS[(dx + 2) as usize] * TAPS[(dy + 2) as usize] * src.at(dx, dy);
        }
    }
    sum / 256.0
}

/// High where one eigenvalue of the Hessian is large and positive, and the other is small.
#[stencil(border = mirror)]
fn tube(src: Window<f32, 1>, variance: f32) -> f32 {
    let xx = src.at(-1, 0) + src.at(1, 0) - 2.0 * src.at(0, 0);
    let yy = src.at(0, -1) + src.at(0, 1) - 2.0 * src.at(0, 0);
    let xy = (src.at(-1, -1) + src.at(1, 1) - src.at(1, -1) - src.at(-1, 1)) / 4.0;
    let (mean, spread) = ((xx + yy) / 2.0, ((xx - yy) * (xx - yy) / 4.0 + xy * xy).sqrt());
    let (low, high) = (mean - spread, (mean + spread).max(1e-6));
    let strength = variance * variance * (low * low + high * high);
    (-2.0 * (low / high) * (low / high)).exp() * (1.0 - (-200.0 * strength).exp())
}

/// Frangi's measure of dark vessels, at two scales.
#[pipeline(math = fast)]
pub fn vessels(src: Image<f32>) -> Image<f32> {
    let fine = smooth(src);
    tube(fine, 1.0).maximum(tube(smooth(smooth(fine)), 3.0))
}

#[stencil]
fn opacity([red, green, blue]: [u8; 3]) -> u8 {
    255 - green.saturating_sub(red.max(blue)).saturating_mul(4)
}

#[stencil(border = mirror)]
fn choke(matte: Window<u8, 1>) -> u8 {
    matte.iter().fold(u8::MAX, |least, own| least.min(own))
}

#[stencil(border = mirror)]
fn feather(matte: Window<u8, 1>) -> u8 {
    let row = |dy| matte.at(-1, dy) as u16 + 2 * matte.at(0, dy) as u16 + matte.at(1, dy) as u16;
    ((row(-1) + 2 * row(0) + row(1) + 8) / 16) as u8
}

#[stencil]
fn over([red, green, blue]: [u8; 3], back: [u8; 3], matte: u8) -> [u8; 3] {
    let (front, share) = ([red, green.min(red.max(blue)), blue], matte as u16);
    std::array::from_fn(|at| {
        ((share * front[at] as u16 + (255 - share) * back[at] as u16 + 127) / 255) as u8
    })
}

/// Replaces a green screen, through a matte that is shrunk and softened, and removes green spill.
#[pipeline]
pub fn chroma_key(front: Image<[u8; 3]>, back: Image<[u8; 3]>) -> Image<[u8; 3]> {
    over(front, back, feather(choke(opacity(front)))).into()
}
