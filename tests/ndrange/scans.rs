//! Each form of a scan gives the reference's bits, and a recurrence takes the form that its taps allow.

#![expect(clippy::type_complexity, reason = "one program with many outputs compiles soonest")]

use stencl::prelude::*;
use stencl::{Design, Size, Target};

use crate::forms::{agree_at, agree_on_both, has_no_finding};
use crate::support::assert_has;

type Taps = [[i32; 3]; 2];

fn order(is_reverse: bool) -> (Order, i32) {
    if is_reverse { (Order::Reverse, -1) } else { (Order::Raster, 1) }
}

/// No fold, so that every tap matters in its place.
#[stencil(border = (reflect, constant(3)))]
fn mix(src: Window<u8, 1>, done: Window<u16, 3, 2>, taps: Taps, sign: i32) -> u16 {
    let mut mixed = src.at(0, 0) as u16 + 7 * src.at(1, -1) as u16;
    for [dx, dy, _] in taps {
        mixed = (mixed * 31) ^ done.at(sign * dx, sign * dy);
    }
    mixed
}

/// Along rows, down columns, down diagonals, and a wavefront that leans.
const FLAT: [Taps; 4] = [
    [[-1, 0, 0], [-3, 0, 0]],
    [[0, -1, 0], [0, -2, 0]],
    [[1, -1, 0], [2, -2, 0]],
    [[-2, 0, 0], [3, -2, 0]],
];

#[pipeline(outputs(rows, columns, diagonals, front))]
fn flat(src: Image<u8>, #[default(false)] is_reverse: bool) -> [Image<u16>; 4] {
    let (order, sign) = order(is_reverse);
    FLAT.map(|taps| scan(order, 11u16, |done| mix(src, done, taps, sign)))
}

#[stencil]
fn mix_layers(src: u8, done: Window<u16, 2, 2, 2>, taps: Taps, sign: i32) -> u16 {
    let mut mixed = src as u16;
    for [dx, dy, dz] in taps {
        mixed = (mixed * 31) ^ done.at3(sign * dx, sign * dy, sign * dz);
    }
    mixed
}

#[pipeline(outputs(layers, rows, front))]
fn solid(src: Volume<u8>, #[default(false)] is_reverse: bool) -> [Volume<u16>; 3] {
    let (order, sign) = order(is_reverse);
    let all = [[[1, 1, -1], [0, 0, -2]], [[-1, 0, 0], [0, 2, -1]], [[-1, -1, 0], [1, -1, 0]]];
    let [layers, rows, _] =
        all.map(|taps| scan(order, 5u16, |done| mix_layers(src, done, taps, sign)));
    let front = scan(order, 5u16, |done| {
        either(mix_layers(src, done, all[2], sign), mix_layers(src, done, [[2, 2, -1]; 2], sign))
    });
    [layers, rows, front]
}

#[stencil]
fn either(a: u16, b: u16) -> u16 {
    a + 3 * b
}

#[stencil]
fn add_up(src: u8, done: Window<i32, 1>, sign: i32) -> i32 {
    src as i32 * 0x0123_4567 + done.at(-sign, 0) + done.at(0, -sign) - done.at(-sign, -sign)
}

#[stencil]
fn city_block(src: u8, done: Window<u8, 1>, sign: i32) -> u8 {
    let own = if src < 2 { src } else { 255 };
    own.min(done.at(-sign, 0).saturating_add(3)).min(done.at(0, -sign).saturating_add(5))
}

#[stencil]
fn to_nearest(src: u8, done: Window<u16, 1>, sign: i32) -> u16 {
    if src == 0 { 0 } else { done.at(-sign, 0).min(done.at(0, -sign)).min(999) + 1 }
}

#[stencil]
fn fade(src: u8, done: Window<u8, 1>, sign: i32) -> u8 {
    src.max(done.at(0, -sign).saturating_sub(2))
}

#[stencil]
fn follow(src: u8, done: Window<bool, 1>, sign: i32) -> bool {
    src < 4 || (src < 245 && done.at(-sign, 0))
}

#[pipeline(outputs(integral, distance, nearest, faded, followed))]
fn folds(
    src: Image<u8>,
    #[default(false)] is_reverse: bool,
) -> (Image<i32>, Image<u8>, Image<u16>, Image<u8>, Image<bool>) {
    let (order, sign) = order(is_reverse);
    (
        scan(order, -7i32, |done| add_up(src, done, sign)),
        scan(order, 40u8, |done| city_block(src, done, sign)),
        scan(order, 20u16, |done| to_nearest(src, done, sign)),
        scan(order, 250u8, |done| fade(src, done, sign)),
        scan(order, true, |done| follow(src, done, sign)),
    )
}

#[stencil]
fn wrapping(src: u8, done: Window<u8, 1>) -> u8 {
    src.min(done.at(-1, 0) + 100)
}

#[stencil]
fn negating(src: u8, done: Window<bool, 1>) -> bool {
    src < 9 || !done.at(-1, 0)
}

#[stencil]
fn rounding(src: u8, done: Window<f32, 1>) -> f32 {
    src as f32 * 0.1 + done.at(0, -1)
}

#[stencil]
fn swap([a, b]: [u8; 2], first: Window<u8, 1>, second: Window<u8, 1>) -> [u8; 2] {
    [a + second.at(-1, 0), b ^ first.at(-1, 0)]
}

/// These look like folds, and are none.
#[pipeline(outputs(wrapped, negated, rounded, swapped))]
fn no_folds(src: Image<[u8; 2]>) -> (Image<u8>, Image<bool>, Image<f32>, Image<[u8; 2]>) {
    let [a, b] = src.channels();
    (
        scan(Order::Raster, 0u8, |done| wrapping(a, done)),
        scan(Order::Raster, false, |done| negating(b, done)),
        scan(Order::Raster, 0.5f32, |done| rounding(b, done)),
        scan(Order::Raster, [1u8, 2], |[first, second]: [Image<u8>; 2]| {
            swap([a, b], first, second)
        })
        .into(),
    )
}

#[stencil]
fn add_left(src: u8, done: Window<i16, 1, 0>, sign: i32) -> i16 {
    done.at(-sign, 0) + src as i16 * 99
}

#[stencil]
fn add_above(row_sum: i16, done: Window<i16, 0, 1>, sign: i32) -> i16 {
    row_sum + done.at(0, -sign)
}

#[pipeline]
fn two_sums(src: Image<u8>, #[default(0)] start: i16) -> Image<i16> {
    let rows = scan(Order::Reverse, start, |done| add_left(src, done, -1));
    scan(Order::Reverse, 9i16, |done| add_above(rows, done, -1))
}

#[stencil]
fn paths(src: u8, done: [Window<u8, 1>; 3]) -> [u8; 3] {
    [src + 3 * done[2].at(-1, 0), src + 5 * done[1].at(1, -1).min(src), src ^ done[0].at(-1, 0)]
}

#[pipeline]
fn two_ways(src: Image<u8>) -> Image<[u8; 3]> {
    scan(Order::Raster, [1u8, 2, 3], |done: [Image<u8>; 3]| paths(src, done)).into()
}

fn both_orders(design: Design) -> [Design; 2] {
    [false, true].map(|is_reverse| design.clone().set("is_reverse", is_reverse).unwrap())
}

/// The same with bands of three rows in the wavefront `stage`, so that a small frame has many tiles.
fn in_bands(design: Design, stage: &str) -> Design {
    design.set(&format!("{stage}.rows"), 3).unwrap()
}

const SIZES: [Size; 4] = [Size::new(1, 1), Size::new(2, 5), Size::new(33, 2), Size::new(531, 19)];

#[test]
fn lines_and_wavefronts() {
    for design in both_orders(flat::design()) {
        agree_on_both(&in_bands(design, "mix_4"), &SIZES);
    }
}

#[test]
fn a_wavefront_with_its_default_tiles() {
    let size = Size::new(1100, 140);
    agree_on_both(&flat::design().with_size(size), &[size]);
}

#[test]
fn a_wavefront_whose_tiles_do_not_fit_local_memory() {
    for design in both_orders(flat::design()) {
        let design = design.set("mix_4.rows", 128).unwrap();
        let generated = design.generate(Target::Gpu).unwrap();
        assert_has(&generated.source, &["A work-item has one row of it"]);
        agree_at(&design, &generated, &[Size::new(300, 140)]);
    }
}

#[test]
fn volumes() {
    let sizes = [Size::new(1, 1), Size::new(3, 2).with_layers(3), Size::new(70, 19).with_layers(4)];
    for design in both_orders(solid::design()) {
        agree_on_both(&in_bands(design, "mix_layers_3"), &sizes);
    }
}

#[test]
fn folds_are_prefix_scans() {
    for design in both_orders(folds::design()) {
        let on_gpu = design.generate(Target::Gpu).unwrap();
        assert_eq!(
            on_gpu.source.matches("work-items share a line").count(),
            8,
            "{}",
            on_gpu.source
        );
        assert!(on_gpu.manifest.passes.iter().all(|pass| pass.waves.is_none()));
        agree_at(&design, &on_gpu, &[&SIZES[..], &[Size::new(35, 270)]].concat());

        let design = in_bands(in_bands(design, "add_up"), "city_block");
        let on_cpu = design.generate(Target::Cpu).unwrap();
        assert_eq!(on_cpu.source.matches("its last 16 terms").count(), 4, "{}", on_cpu.source);
        agree_at(&design, &on_cpu, &SIZES);
    }
}

#[test]
fn what_wraps_negates_or_rounds_is_no_prefix_scan() {
    let design = no_folds::design();
    for target in [Target::Gpu, Target::Cpu] {
        let generated = design.generate(target).unwrap();
        assert!(!generated.source.contains("sums["), "{}", generated.source);
        agree_at(&design, &generated, &SIZES);
    }
}

#[test]
fn recurrences_that_do_not_meet_need_no_wavefront() {
    let design = two_ways::design();
    let generated = design.generate(Target::Gpu).unwrap();
    assert_eq!(generated.source.matches("one line").count(), 2, "{}", generated.source);
    agree_at(&design, &generated, &SIZES);
}

#[test]
fn a_cpu_sums_rows_from_zero_and_their_columns_in_one_kernel() {
    for (start, kernels) in [(0, 1), (4, 2)] {
        let design = two_sums::design().set("start", start).unwrap();
        let generated = design.generate(Target::Cpu).unwrap();
        assert_eq!(generated.manifest.kernels().count(), kernels);
        agree_at(&design, &generated, &SIZES);
    }
}

#[test]
fn only_a_wavefront_takes_a_key() {
    for (key, stage) in [("rows", "mix"), ("vector", "mix_4")] {
        let design = flat::design().set(&format!("{stage}.{key}"), 2);
        let error = design.and_then(|design| design.generate(Target::Gpu)).unwrap_err();
        assert_has(&error.to_string(), &[&format!("`{key}` changes nothing in `{stage}`")]);
    }
}

#[test]
fn scans_have_no_finding() {
    let [_, backwards] = both_orders(flat::design());
    let designs =
        [in_bands(backwards, "mix_4"), in_bands(solid::design(), "mix_layers_3"), folds::design()];
    has_no_finding(&designs, &[Size::new(37, 7).with_layers(2)]);
}
