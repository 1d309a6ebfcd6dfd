//! A CPU follows rows in the lanes of a vector, and passes flags on by the carries of an addition.

use stencl::prelude::*;
use stencl::{Design, Generated, Size, Target};

use crate::forms::{agree_at, has_no_finding};

const SIZES: [Size; 5] =
    [Size::new(1, 1), Size::new(2, 5), Size::new(32, 16), Size::new(65, 17), Size::new(203, 40)];

fn order(is_reverse: bool) -> (Order, i32) {
    if is_reverse { (Order::Reverse, -1) } else { (Order::Raster, 1) }
}

#[stencil]
fn chase(src: [u8; 2], done: [Window<u16, 3, 0>; 2], [x, y]: [i32; 2], sign: i32) -> [u16; 2] {
    let first = (done[1].at(-sign, 0) * 31) ^ done[0].at(-3 * sign, 0);
    [first + src[0] as u16 + (3 * x - y) as u16, done[0].at(-2 * sign, 0) * 5 + src[1] as u16]
}

#[stencil]
fn smooth(src: u16, done: Window<f32, 1, 0>, sign: i32) -> f32 {
    0.75 * done.at(-sign, 0) + src as f32
}

#[pipeline]
fn along(src: Image<[u8; 2]>, #[default(false)] is_reverse: bool) -> (Image<[u16; 2]>, Image<f32>) {
    let ((order, sign), at) = (order(is_reverse), [src.x(), src.y()]);
    let chased = scan(order, [3u16, 9], |done: [Image<u16>; 2]| chase(src, done, at, sign));
    (chased.into(), scan(order, 0.5f32, |done| smooth(chased[1], done, sign)))
}

/// Few pixels start a flag and about half pass one on, so that it goes far but not everywhere.
#[stencil]
fn spread(src: u8, done: Window<bool, 3, 1>, x: i32, sign: i32) -> bool {
    let above =
        done.at(3 * sign, -sign) && !done.at(-2 * sign, -sign) || done.at(0, -sign) && src < 40;
    src < 5 && x % 3 != 0 || (src < 230 && done.at(-sign, 0)) || above
}

#[stencil]
fn toggle(src: u8, done: Window<bool, 1>, sign: i32) -> bool {
    (src < 9) ^ done.at(-1, -sign) ^ done.at(1, -sign)
}

#[pipeline]
fn flags(src: Image<u8>, #[default(false)] is_reverse: bool) -> [Image<bool>; 3] {
    let (order, sign) = order(is_reverse);
    let [clear, set] =
        [false, true].map(|start| scan(order, start, |done| spread(src, done, src.x(), sign)));
    [clear, set, scan(order, true, |done| toggle(src, done, sign))]
}

fn in_both_orders(design: &Design, mark: &str, count: usize) -> [(Design, Generated); 2] {
    [false, true].map(|is_reverse| {
        let design = design.clone().set("is_reverse", is_reverse).unwrap();
        let generated = design.generate(Target::Cpu).unwrap();
        assert_eq!(generated.source.matches(mark).count(), count, "{}", generated.source);
        (design, generated)
    })
}

#[test]
fn lanes_follow_rows() {
    for (design, generated) in in_both_orders(&along::design(), "one of 16 rows", 2) {
        agree_at(&design, &generated, &SIZES);
    }
}

#[test]
fn carries_pass_flags_on() {
    for (design, generated) in in_both_orders(&flags::design(), "32 flags of a row", 3) {
        agree_at(&design, &generated, &SIZES);
    }
}

#[test]
fn neither_has_a_finding() {
    let size = Size::new(37, 18);
    let backwards = |design: Design| design.set("is_reverse", true).unwrap().with_size(size);
    has_no_finding(&[along::design(), flags::design()].map(backwards), &[size]);
}
