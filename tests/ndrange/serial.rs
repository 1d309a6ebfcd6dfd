//! On a GPU, scans and bins take in their like and the maps beside them, and flags are swept in words.

use stencl::prelude::*;
use stencl::{Design, Size, Target};

use crate::forms::agree_at;
use crate::support::oclgrind::{findings, unoptimised};

/// Compares the `gpu` source with the reference, and gives its kernels' first comments.
fn check(design: &Design, sizes: &[Size]) -> Vec<String> {
    let generated = design.generate(Target::Gpu).unwrap();
    agree_at(design, &generated, sizes);
    let heads = generated.source.lines().filter(|line| line.starts_with("// S"));
    heads.map(String::from).collect()
}

#[stencil]
fn level(src: u8) -> f32 {
    src as f32 * 0.01
}

#[stencil]
fn follow(src: f32, done: Window<f32, 2>, [dx, dy]: [i32; 2], edge: i32) -> f32 {
    let before = 0.7 * done.at(dx, dy) - 0.1 * done.at(2 * dx, 2 * dy);
    if edge == 3 { src } else { before + 0.3 * src }
}

#[stencil]
fn behind(place: i32, steps: i32) -> i32 {
    place - steps
}

#[stencil(border = mirror)]
fn tinted(blurred: f32, src: Window<u8, 1>) -> u8 {
    (blurred * 90.0) as u8 ^ src.at(1, -1)
}

/// Twelve scans, of which the second of one channel is an output too.
#[pipeline(outputs(dst, halfway))]
fn smoothed(src: Image<[u8; 3]>) -> (Image<[u8; 3]>, Image<f32>) {
    let blurs = src.channels().map(|plane| {
        let down = scan(Order::Raster, 1f32, |done| follow(level(plane), done, [0, -1], src.y()));
        let up = scan(Order::Reverse, 2f32, |done| follow(down, done, [0, 1], behind(src.y(), 1)));
        let right = scan(Order::Raster, 3f32, |done| follow(up, done, [-1, 0], src.x()));
        let left =
            scan(Order::Reverse, 4f32, |done| follow(right, done, [1, 0], behind(src.x(), 2)));
        (tinted(left, plane), up)
    });
    (blurs.map(|(dst, _)| dst).into(), blurs[1].1)
}

#[test]
fn the_scans_of_channels_share_kernels_with_each_other_and_with_their_maps() {
    let sizes = [Size::new(1, 1), Size::new(259, 9), Size::new(11, 257)];
    let heads = check(&smoothed::design(), &sizes);
    assert_eq!(heads.len(), 4, "{heads:#?}");
}

/// The second scan looks like the first, but has to wait for it.
#[pipeline]
fn twice(src: Image<u8>) -> Image<f32> {
    let once =
        |src: Image<f32>| scan(Order::Raster, 0f32, |done| follow(src, done, [0, -1], src.x()));
    iterate(3, level(src), |state| once(once(state)) + once(state * 0.5))
}

#[test]
fn scans_that_read_each_other_stay_apart() {
    let heads = check(&twice::design(), &[Size::new(19, 70)]);
    assert_eq!(
        heads.iter().filter(|head| head.contains("follow one line")).count(),
        2,
        "{heads:#?}"
    );
}

#[stencil(border = reflect)]
fn vote(src: Window<u8, 4>) -> (f32, u8, u32) {
    let pixel = src.at(-4, 1);
    (pixel as f32 * 0.1, pixel ^ src.at(0, 0), pixel as u32 / 40)
}

#[stencil]
fn spot(src: u8, x: i32, y: i32) -> [f32; 3] {
    [x as f32 / 8.0, y as f32 / 3.0, src as f32 / 40.0]
}

#[stencil(border = (clamp, clamp, mirror))]
fn soften(grid: Window<f32, 0, 0, 2>, x: i32) -> f32 {
    grid.at3(0, 0, -2) + 3.0 * grid.at3(0, 0, 1) + x as f32
}

#[stencil(border = constant(7))]
fn rise(grid: Window<u32, 0, 0, 1>) -> u32 {
    grid.at3(0, 0, 1) - 2 * grid.at3(0, 0, -1)
}

#[pipeline(outputs(sliced, sums))]
fn votes(src: Image<u8>, #[default(6)] layers: u32) -> (Image<f32>, Volume<u32>) {
    let ((value, noise, layer), at) = (vote(src), spot(src, src.x(), src.y()));
    let grid = value.sum_into::<f32>([8, 3], layer, layers);
    let sliced = soften(grid, grid.x()).sample(at, Filter::Bilinear);
    (sliced, rise(noise.sum_into::<u32>([8, 3], layer, layers)))
}

#[test]
fn bins_of_one_layer_are_one_kernel_with_the_maps_before_and_along_the_layers() {
    // So many layers do not fit local memory.
    for (layers, kernels) in [(6, 2), (300, 3)] {
        let design = votes::design().set("layers", layers).unwrap();
        let heads = check(&design, &[Size::new(1, 1), Size::new(277, 10)]);
        assert_eq!(heads.len(), kernels, "{heads:#?}");
    }
}

#[stencil]
fn spread(src: u8, done: Window<bool, 1>, side: i32) -> bool {
    let near = done.at(side, 0) | done.at(-1, side) | done.at(0, side) | done.at(1, side);
    src == 0 || src < 110 && near
}

/// No flags give the border here, and a fault in any pixel spreads.
#[stencil(border = mirror)]
fn churn(src: Window<u8, 1>, [a, b]: [Window<bool, 3>; 2], sign: i32) -> [bool; 3] {
    let at = |done: Window<bool, 3>, dx: i32, dy: i32| done.at(sign * dx, sign * dy);
    let chosen = if at(b, -3, 0) { at(a, 3, -2) } else { src.at(1, 1) < 99 };
    [chosen ^ at(a, -1, 0), !at(a, 0, -3) ^ at(b, -1, -1), chosen & (src.at(0, 0) > 9)]
}

#[pipeline(outputs(edges, first, third))]
fn flags(src: Image<u8>, #[default(false)] is_reverse: bool) -> [Image<bool>; 3] {
    let (order, sign) = if is_reverse { (Order::Reverse, -1) } else { (Order::Raster, 1) };
    let [first, _, third] =
        scan(order, [true, false, false], |[a, b, _]: [Image<bool>; 3]| churn(src, [a, b], sign));
    [scan(order, is_reverse, |done| spread(src, done, -sign)), first, third]
}

#[test]
fn wavefronts_of_flags_are_swept_in_words() {
    // The tallest takes several work-groups, one after another.
    let sizes = [Size::new(1, 1), Size::new(131, 70), Size::new(5, 8300)];
    for is_reverse in [false, true] {
        let heads = check(&flags::design().set("is_reverse", is_reverse).unwrap(), &sizes);
        assert_eq!(
            heads.iter().filter(|head| head.contains("rows in a word")).count(),
            2,
            "{heads:#?}"
        );
    }
}

#[test]
fn these_kernels_have_no_finding() {
    let found = findings(|| {
        let size = Size::new(9, 35);
        for design in [smoothed::design(), votes::design(), flags::design().with_size(size)] {
            agree_at(&design, &unoptimised(design.generate(Target::Gpu).unwrap()), &[size]);
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}
