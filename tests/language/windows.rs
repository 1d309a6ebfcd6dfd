//! Windows and borders, against padding that is worked out here step by step.

use stencl::prelude::*;
use stencl::{Element, Frame, Size};

use crate::harness::check;

/// Moves a position into `0..length`; none stands for the constant.
type Rule = fn(i32, i32) -> Option<i32>;

const OUTSIDE: u8 = 77;

pub fn clamp(at: i32, length: i32) -> Option<i32> {
    Some(at.clamp(0, length - 1))
}

pub fn mirror(mut at: i32, length: i32) -> Option<i32> {
    while length > 1 && !(0..length).contains(&at) {
        at = if at < 0 { -at } else { 2 * (length - 1) - at };
    }
    Some(if length == 1 { 0 } else { at })
}

fn wrap(at: i32, length: i32) -> Option<i32> {
    Some((at + 9 * length) % length)
}

fn constant(at: i32, length: i32) -> Option<i32> {
    (0..length).contains(&at).then_some(at)
}

/// The pixels within `radius` of a place, row after row.
pub fn around<T: Element + From<u8>>(
    frame: &Frame,
    [x, y]: [u32; 2],
    radius: i32,
    rule: Rule,
) -> Vec<T> {
    let Size { width, height, .. } = frame.size();
    let pixel =
        |dx, dy| match rule(x as i32 + dx, width as i32).zip(rule(y as i32 + dy, height as i32)) {
            Some((x, y)) => frame.get(x as u32, y as u32).get().unwrap(),
            None => OUTSIDE.into(),
        };
    (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| pixel(dx, dy))).collect()
}

/// Weighs each tap differently, so that two cannot change places unseen.
#[helper]
fn weigh<const R: usize>(src: &Window<u32, R>) -> u32 {
    let mut sum = 0;
    for dy in -(R as i32)..=R as i32 {
        for dx in -(R as i32)..=R as i32 {
            sum = sum * 31 + src.at(dx, dy);
        }
    }
    sum
}

macro_rules! border_tests {
    ($($name:ident: $border:expr;)*) => {$(
        mod $name {
            use super::*;

            #[stencil(border = $border)]
            fn filter<const R: usize>(src: Window<u32, R>) -> u32 {
                weigh(&src)
            }

            /// The second stage extends the first one's result, and not the source.
            #[pipeline]
            fn twice(src: Image<u32>) -> Image<u32> {
                filter::<1>(filter::<2>(src))
            }

            #[test]
            fn each_stage_applies_it_to_its_own_input() {
                for size in [(1, 1), (2, 3), (5, 1), (21, 10)].map(|(w, h)| Size::new(w, h)) {
                    check(&twice::design(), size, |inputs, x, y| {
                        let first = |at| filter::native::<2>(Window::new(&around(&inputs[0], at, 2, $name)));
                        let places = (0..size.height).flat_map(|y| (0..size.width).map(move |x| [x, y]));
                        let middle = Frame::from_pixels(size, &places.map(first).collect::<Vec<_>>());
                        [filter::native::<1>(Window::new(&around(&middle, [x, y], 1, $name)))]
                    });
                }
            }
        }
    )*};
}

border_tests! {
    clamp: clamp;
    mirror: mirror;
    wrap: wrap;
    constant: constant(OUTSIDE);
}
