//! A monochrome camera's pipeline in fixed point: black level, denoising, sharpening and gamma.
//!
//!     cargo run --example camera -- run camera --in raw=raw.npy --out dst=picture.png --set bits=10
//!
//! With `--set fixed=false` the same stencils compute in `f32`, as the yardstick for the error.
//! This finds the widths that are worth their area, as docs/sweeps.md shows:
//!
//!     cargo run --example camera -- sweep camera --board kcu1500 --size 1920x1080 --out widths \
//!         --vary bits=6..16:2 root_bits=5..9 --against fixed=false --in raw=raw.npy

use stencl::prelude::*;

/// Twelve-bit sensor counts as light from 0 to 1.
#[stencil]
fn linearise<T: Real>(raw: u16, black: u16, white: u16, word: Format) -> T {
    T::from(raw.min(white).saturating_sub(black)).div(T::from(white - black), word)
}

#[stencil(border = mirror)]
fn convolve<T: Real>(src: Window<T, 1>, [centre, side]: [T; 2], word: Format) -> T {
    let around = src.at(-1, 0) + src.at(1, 0) + src.at(0, -1) + src.at(0, 1);
    (src.at(0, 0) * centre + around * side).max(T::default()).to(word)
}

/// A gamma of 2.
#[stencil]
fn encode<T: Real>(light: T, word: Format) -> u8 {
    let level = light.sqrt_to(word) * T::from(255u8) + T::from_f32(0.5, Format::unsigned(1, 1));
    level.to_i64().min(255) as u8
}

fn develop<T: Real>(raw: Image<u16>, widths: [u32; 2]) -> Image<u8> {
    let [word, root] = widths.map(|bits| Format::unsigned(bits, bits as i32));
    let taps =
        |side: f64| [1.0 - 4.0 * side, side].map(|tap| T::from_f64(tap, Format::signed(8, 5)));
    let light = linearise::<T>(raw, 64, 4095, word);
    let smooth = convolve::<T>(light, taps(0.125), word);
    encode::<T>(convolve::<T>(smooth, taps(-0.25), word), root)
}

/// Develops a twelve-bit frame, with `bits` bits a pixel between the stages and `root_bits` in
/// the square root.
#[pipeline]
pub fn camera(
    raw: Image<u16>,
    #[default(12)] bits: u32,
    #[default(12)] root_bits: u32,
    #[default(true)] fixed: bool,
) -> Result<Image<u8>, String> {
    match [bits, root_bits] {
        widths @ [1..=28, 1..=28] if fixed => Ok(develop::<Fx>(raw, widths)),
        widths @ [1..=28, 1..=28] => Ok(develop::<f32>(raw, widths)),
        _ => Err(format!("`bits` and `root_bits` are 1 to 28, not {bits} and {root_bits}")),
    }
}

fn main() -> std::process::ExitCode {
    stencl::main![camera]
}
