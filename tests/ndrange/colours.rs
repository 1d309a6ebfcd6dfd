//! How a GPU loads and stores interleaved channels.

use stencl::prelude::*;
use stencl::{Design, Size, Target};

use crate::forms::agree_at;
use crate::support::assert_has;

#[stencil]
fn dimmed(src: Window<u8, 1>) -> u8 {
    src.at(-1, 1) / 2 + src.at(1, -1) / 4
}

#[stencil]
fn with_alpha([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [blue, green, red, red ^ blue]
}

#[stencil]
fn deeper([red, _, blue, alpha]: [u8; 4]) -> ([u16; 3], [f32; 3]) {
    let all = [red, blue, alpha];
    (all.map(|own| own as u16 * 201), all.map(|own| own as f32 - 7.5))
}

#[pipeline]
fn chained(src: Image<[u8; 3]>) -> Image<[u8; 3]> {
    src.channels().map(|own| dimmed(dimmed(own))).into()
}

#[pipeline]
fn opaque(src: Image<[u8; 3]>) -> Image<[u8; 4]> {
    with_alpha(src).into()
}

#[pipeline]
fn deepened(src: Image<[u8; 4]>) -> (Image<[u16; 3]>, Image<[f32; 3]>) {
    let (words, floats) = deeper(src);
    (words.into(), floats.into())
}

#[stencil]
fn mixed(src: Window<f32, 1>) -> f32 {
    (src.at(-1, 0) - src.at(1, 0)) * src.at(0, 1) + src.at(0, -1)
}

#[pipeline]
fn exchanged(src: Image<[f32; 3]>) -> Image<[f32; 3]> {
    src.channels().map(|own| mixed(mixed(mixed(own)))).into()
}

#[test]
fn a_warp_stores_its_pixels_abreast() {
    let cases: [(Design, &[&str]); 4] = [
        (exchanged::design(), &["(edge, owns_columns, 1, "]),
        (chained::design().set("vector", 8).unwrap(), &["store_abreast2(edge, "]),
        (opaque::design(), &["store_abreast4(edge, true, 0, "]),
        (deepened::design(), &["store_abreast2(edge", "store_abreast4(edge", "uint4 *)&line["]),
    ];
    for (design, words) in cases {
        let generated = design.clone().set("rows", 2).unwrap().generate(Target::Gpu).unwrap();
        assert_has(&generated.source, words);
        // The larger has work-groups at no edge, and only those swap their vectors.
        agree_at(&design, &generated, &[Size::new(5, 3), Size::new(771, 27)]);
    }
}
