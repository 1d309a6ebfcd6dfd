//! A slide or a block stores only the pixels that a downsampling keeps.

use stencl::prelude::*;
use stencl::{Design, Size, Target};

use crate::forms::{agree_at, has_no_finding};

#[stencil(border = mirror)]
fn soften(src: Window<u8, 1>) -> u8 {
    (src.iter().map(u16::from).sum::<u16>() >> 3) as u8
}

#[stencil]
fn slope(src: Window<u8, 1>) -> f32 {
    src.at(1, 1) as f32 - 0.5 * src.at(-1, -1) as f32
}

/// The first is thinned while it has a halo, and the second also leaves whole.
#[pipeline]
fn smaller(src: Image<u8>) -> ([Image<u8>; 2], [Image<f32>; 3]) {
    let soft = soften(src);
    let slopes = slope(soft);
    (
        [soft.downsample(2, 2), soft.downsample_floor(4, 3)],
        [slopes, slopes.downsample(1, 2), slopes.downsample_floor(2, 2)],
    )
}

#[pipeline]
fn thirds(src: Image<u8>) -> Image<u8> {
    soften(src).downsample(3, 3)
}

fn small_tiles(design: Design) -> Design {
    let keys = [("strategy", "slide"), ("vector", "4"), ("rows", "9"), ("work_group", "8")];
    keys.into_iter().fold(design, |design, (key, value)| design.set(key, value).unwrap())
}

fn kernels(design: &Design) -> usize {
    design.generate(Target::Gpu).unwrap().manifest.kernels().count()
}

#[test]
fn downsamplings_share_the_kernel_of_their_source() {
    let sizes = [(1, 1), (3, 2), (64, 9), (97, 27), (103, 29)].map(|(w, h)| Size::new(w, h));
    for design in [smaller::design(), small_tiles(smaller::design())] {
        assert_eq!(kernels(&design), 1);
        agree_at(&design, &design.generate(Target::Gpu).unwrap(), &sizes);
    }
}

#[test]
fn a_block_thins_by_any_factor_and_skips_the_rows_that_nothing_keeps() {
    let sizes = [(1, 1), (3, 2), (64, 9), (103, 29), (4096 + 7, 4)].map(|(w, h)| Size::new(w, h));
    for (design, thinned, skips) in [(smaller::design(), 4, false), (thirds::design(), 1, true)] {
        let design = design.set("rows", 5).unwrap();
        let generated = design.generate(Target::Cpu).unwrap();
        assert_eq!(
            generated.source.matches("= pixels[j * ").count(),
            thinned,
            "{}",
            generated.source
        );
        assert_eq!(generated.source.contains("if (y % 3 == 0)"), skips);
        agree_at(&design, &generated, &sizes);
    }
}

#[test]
fn a_factor_that_does_not_divide_the_vector_takes_a_kernel_of_its_own() {
    assert_eq!(kernels(&thirds::design()), 2);
    assert_eq!(kernels(&thirds::design().set("vector", 6).unwrap()), 1);
}

#[test]
fn nothing_is_stored_past_a_side_that_is_rounded_down() {
    has_no_finding(&[small_tiles(smaller::design())], &[Size::new(35, 7)]);
}

#[stencil]
fn shades(src: u8) -> [u8; 5] {
    std::array::from_fn(|shade| src.wrapping_mul(2 * shade as u8 + 1))
}

#[stencil]
fn blend(src: u8, shades: [u8; 5]) -> u8 {
    shades[src as usize % 5]
}

#[pipeline]
fn coarse(src: Image<u8>) -> Image<u8> {
    blend(src, shades(src).map(|shade| soften(shade).downsample(2, 2).upsample_like(src)))
}

#[test]
fn the_small_images_between_two_kernels_share_a_buffer() {
    let size = Size::new(301, 43);
    let design = coarse::design().with_size(size);
    let generated = design.generate(Target::Gpu).unwrap();
    assert_eq!((kernels(&design), generated.manifest.buffers.len()), (2, 3));
    agree_at(&design, &generated, &[size]);
}
