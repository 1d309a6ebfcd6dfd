//! Small designs, one for each feature beyond flat windows, and inputs for them.

#![allow(dead_code, reason = "each test program uses only some of them")]

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Bindings, Design, Frame, Size};
use stencl_manifest::Role;

#[stencil]
fn stamp(src: u8, [x, y]: [i32; 2], (width, height): (i32, i32)) -> i32 {
    src as i32 + 1000 * x + 100_000 * y - 7 * width - 11 * height
}

#[stencil(border = wrap)]
fn across(src: Window<i32, 2, 1>) -> i32 {
    src.at(-2, 0) + 3 * src.at(1, -1)
}

#[pipeline]
pub fn positions(src: Image<u8>) -> Image<i32> {
    across(stamp(src, [src.x(), src.y()], (src.width(), src.height())))
}

#[stencil(border = mirror)]
fn swizzle(src: Window<[u8; 3], 1>) -> [u16; 2] {
    let ([r, _, b], [_, g, _]) = (src.at(-1, 0), src.at(0, 1));
    [r as u16 + 2 * g as u16, b as u16 * 3]
}

#[stencil]
fn luma([r, g, b]: [u8; 3]) -> u8 {
    ((r as u16 + 2 * g as u16 + b as u16) / 4) as u8
}

#[pipeline(outputs(pair, grey, bgr))]
pub fn colours(src: Image<[u8; 3]>) -> (Image<[u16; 2]>, Image<u8>, Image<[u8; 3]>) {
    let [r, g, b] = src.channels();
    (swizzle(src).into(), luma(src), [b, g, r].into())
}

#[stencil]
fn look_up(src: u8, curve: &[i16; 200], grid: &[[u8; 5]; 3]) -> i16 {
    curve[src as usize] ^ grid[src as usize % 4][src as usize / 40] as i16 ^ grid[1][2] as i16
}

#[pipeline]
pub fn tables(src: Image<u8>, curve: Table<i16>, grid: Table<u8>) -> Image<i16> {
    look_up(src, &curve, &grid)
}

#[stencil]
fn widen(src: u8) -> u32 {
    src as u32
}

#[stencil]
fn mean(sum: u32, width: i32, height: i32) -> u32 {
    sum / (width * height) as u32
}

#[stencil]
fn centre(src: u8, mean: u32, least: u8) -> i32 {
    src as i32 - mean as i32 + 1000 * least as i32
}

#[pipeline(outputs(centred, most))]
pub fn reductions(src: Image<u8>) -> (Image<i32>, Arg<u8>) {
    let sum = widen(src).sum();
    let mean = once(|| mean(sum, src.width(), src.height()));
    (centre(src, mean, src.min()), src.max())
}

#[stencil]
fn plus_index(below: u32, index: i32) -> u32 {
    below + index as u32
}

#[stencil]
fn rank(src: u8, ranks: &[u32; 100]) -> u32 {
    ranks[src as usize]
}

#[pipeline(outputs(ranks, counts))]
pub fn histograms(src: Image<u8>) -> (Image<u32>, Table<u32>) {
    let counts = src.histogram(100);
    let below = counts.cumulative().entries();
    (rank(src, &plus_index(below, below.x()).into_table()), counts)
}

#[stencil]
fn spot(src: u8, x: i32, y: i32, level: u8) -> (bool, [i32; 3]) {
    (src >= level, [x, y, src as i32])
}

#[pipeline]
pub fn spots(
    src: Image<u8>,
    #[default(200)] level: Arg<u8>,
    #[default(4096)] room: u32,
) -> List<[i32; 3]> {
    let (keep, fields) = spot(src, src.x(), src.y(), level);
    Image::from(fields).compact(keep, room)
}

#[stencil(border = clamp)]
fn neighbours(src: Window<u8, 1>) -> u8 {
    src.at(1, 0) ^ src.at(0, 1).rotate_left(1)
}

#[stencil]
fn minus(a: u8, b: u8) -> u8 {
    a - b
}

#[pipeline(outputs(small, detail, large))]
pub fn scales(src: Image<u8>) -> [Image<u8>; 3] {
    let half = neighbours(src.downsample(2, 2));
    [half.downsample_floor(3, 1), minus(src, half.upsample_like(src)), src.upsample(3, 2)]
}

#[stencil(border = mirror)]
fn leap(now: Window<i32, 1>, before: i32, bias: u8) -> i32 {
    now.at(-1, 0) + 2 * now.at(0, 1) - before + bias as i32
}

#[pipeline(outputs(now, before))]
pub fn stepping(
    start: Image<i32>,
    bias: Image<u8>,
    #[default(5)] steps: Arg<u32>,
) -> (Image<i32>, Image<i32>) {
    iterate(steps, (start, start), |(now, before)| (leap(now, before, bias), now))
}

#[stencil(border = constant(9))]
fn faces(src: Window<u16, 1, 1, 1>, z: i32) -> u16 {
    src.at3(0, 0, -1) + 3 * src.at3(1, 0, 1) + 5 * src.at(0, -1) + z as u16
}

#[stencil(border = mirror)]
fn far(src: Window<u16, 0, 1, 2>) -> u16 {
    src.at3(0, 1, 2) ^ src.at3(0, 0, -1)
}

#[pipeline]
pub fn volumes(src: Volume<u16>) -> Volume<u16> {
    far(faces(src, src.z()))
}

#[stencil]
fn relax(level: Window<Fx, 1>, gain: Fx, word: Format) -> Fx {
    (level.at(0, 0) + level.at(1, 0) * gain).to(word)
}

#[stencil]
fn scaled(raw: u16, shift: u8) -> Fx {
    Fx::from(raw >> shift) >> 4
}

#[pipeline(outputs(relaxed, raw_scaled))]
pub fn formats(
    #[format(Format::unsigned(6, 2))] level: Image<Fx>,
    #[range(0..1 << bits)] raw: Image<u16>,
    #[format(Format::signed(5, 3))]
    #[default(Fx::new(-3, 2))]
    gain: Arg<Fx>,
    #[range(1..=3)]
    #[default(2)]
    shift: Arg<u8>,
    #[default(10)] bits: u32,
) -> (Image<Fx>, Image<Fx>) {
    (iterate(3, level, |level| relax(level, gain, Format::signed(12, 4))), scaled(raw, shift))
}

pub fn all() -> Vec<Design> {
    vec![
        positions::design(),
        colours::design(),
        tables::design(),
        reductions::design(),
        histograms::design(),
        spots::design(),
        scales::design(),
        stepping::design(),
        volumes::design(),
        formats::design(),
    ]
}

/// Noise for each input port of an integer design. Only a volume gets the layers of `size`.
pub fn inputs(design: &Design, size: Size) -> Vec<(String, Frame)> {
    let mut rng = Rng::with_seed(size.pixels() as u64);
    let ports =
        design.interface().unwrap().ports.into_iter().filter(|port| port.role == Role::Input);
    let noise = |port: stencl_manifest::Buffer| {
        let mut frame = Frame::zeroed_channels(port.element, port.extent.at(size), port.channels);
        for element in frame.bytes_mut().chunks_mut(port.element.bytes()) {
            let value = port.values.range.map_or(rng.i64(..), |[min, max]| rng.i64(min..=max));
            element.copy_from_slice(&value.to_le_bytes()[..element.len()]);
        }
        (port.name, frame)
    };
    ports.map(noise).collect()
}

pub fn bindings(inputs: &[(String, Frame)]) -> Bindings<'_> {
    inputs.iter().fold(Bindings::new(), |bindings, (name, frame)| bindings.input(name, frame))
}
