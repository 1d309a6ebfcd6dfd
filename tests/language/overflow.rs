//! The overflows that `verify` finds are those at which Rust's checked arithmetic gives `None`.

use stencl::prelude::*;
use stencl::{Bindings, Design, Element, Frame, Size};
use stencl_codegen::ir::Watched;

/// The line of source and the column of the pixel at which `design` first overflows on one row.
fn first<T: Element>(design: &Design, a: &[T], b: &[T]) -> Option<(&'static str, u32)> {
    let [a, b] = [a, b].map(|own| Frame::from_pixels(Size::new(own.len() as u32, 1), own));
    let bindings = Bindings::new().input("a", &a).input("b", &b);
    let found = design.first_overflow(&bindings, Watched::Integers).unwrap()?;
    let [_, line, column] = found.place.split(':').collect::<Vec<_>>()[..] else {
        panic!("{found:?}")
    };
    let line = include_str!("overflow.rs").lines().nth(line.parse::<usize>().unwrap() - 1).unwrap();
    Some((&line[column.parse::<usize>().unwrap() - 1..], found.pixel[0]))
}

macro_rules! as_checked {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            #[stencil]
            fn operate(a: $ty, b: $ty, op: usize) -> $ty {
                match op {
                    0 => a + b,
                    1 => a - b,
                    _ => a * b,
                }
            }
            #[pipeline]
            fn one(a: Image<$ty>, b: Image<$ty>, op: usize) -> Image<$ty> {
                operate(a, b, op)
            }
            let (min, max) = ($ty::MIN, $ty::MAX);
            let values = [min, min + 1, min / 2, !0, 0, 1, 2, max.isqrt(), max.isqrt() + 1, max / 2, max];
            for (op, checked) in [$ty::checked_add, $ty::checked_sub, $ty::checked_mul].iter().enumerate() {
                let design = one::design().set("op", op).unwrap();
                for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
                    assert_eq!(first(&design, &[a], &[b]).is_some(), checked(a, b).is_none(), "{a}, {b}, {op}");
                }
            }
        }
    )*};
}
as_checked!(u8 i8 u32 i64 u64);

#[helper]
fn twice(x: i8) -> i8 {
    x * 2
}

#[stencil]
fn mixed(a: i8, b: i8) -> i8 {
    let meant = a.wrapping_add(127).wrapping_mul(a).wrapping_sub(b).wrapping_neg();
    let composed = a.saturating_add(b) ^ a.abs_diff(b) as i8 ^ a.rotate_right(1) ^ a.midpoint(b);
    let mut total = a;
    match b {
        1 => total += 100,
        2 => total = twice(a),
        3 => total = -a,
        _ => {}
    }
    total ^ meant ^ composed
}

#[test]
fn only_a_plain_operator_that_runs_can_overflow() {
    #[pipeline]
    fn design(a: Image<i8>, b: Image<i8>) -> Image<i8> {
        mixed(a, b)
    }
    let first = |a: [i8; 3], b: [i8; 3]| first(&design::design(), &a, &b);
    assert_eq!(first([127, -128, 127], [127, -128, -128]), None);
    assert_eq!(first([27, 63, -127], [1, 2, 3]), None);
    assert_eq!(first([27, 28, 64], [1, 1, 2]), Some(("+= 100,", 1)));
    assert_eq!(first([64, 28, 0], [2, 1, 0]), Some(("* 2", 0)));
    assert_eq!(first([0, 0, -128], [3, 3, 3]), Some(("-a,", 2)));
}
