//! Designs that the built-in ones do not cover: several ports, arguments, parameters, every type.

use std::sync::atomic::{AtomicU8, Ordering};

use stencl::prelude::*;

#[stencil(border = mirror)]
fn dilate(src: Window<u8, 1>) -> u8 {
    let mut brightest = 0u8;
    for dy in -1..=1 {
        for dx in -1..=1 {
            brightest = brightest.max(src.at(dx, dy));
        }
    }
    brightest
}

#[stencil]
fn compare(before: u8, after: u8, threshold: i16) -> (i16, bool) {
    let change = after as i16 - before as i16;
    (change, change.abs() > threshold)
}

#[pipeline(outputs(change, moved))]
fn motion(
    before: Image<u8>,
    after: Image<u8>,
    threshold: Arg<i16>,
    #[default(1)] grow: u32,
) -> (Image<i16>, Image<bool>) {
    let grown = (0..grow).fold(before, |image, _| dilate(image));
    compare(grown, after, threshold)
}

#[stencil]
fn flatten(src: u8, level: u8) -> u8 {
    if src > 30 { level } else { src }
}

/// Changes each time that it is built, so that no device agrees with the reference.
#[pipeline]
fn fickle(src: Image<u8>) -> Image<u8> {
    static BUILDS: AtomicU8 = AtomicU8::new(0);
    flatten(src, BUILDS.fetch_add(7, Ordering::Relaxed))
}

#[pipeline]
fn swap(src: Image<[u8; 3]>) -> Image<[u8; 3]> {
    let [r, g, b] = src.channels();
    [b, g, r].into()
}

#[stencil]
fn scale(src: Fx, gain: Fx, word: Format) -> Fx {
    (src * gain).to(word)
}

#[pipeline]
fn amplify(
    #[format(Format::signed(8, 4))] src: Image<Fx>,
    #[format(Format::unsigned(4, 2))]
    #[default(Fx::new(3, 2))]
    gain: Arg<Fx>,
    #[default(Format::signed(8, 4))] word: Format,
) -> Image<Fx> {
    scale(src, gain, word)
}

#[stencil]
fn above([r, g, b]: [u8; 3], levels: &[u8; 3], at: [i32; 2]) -> (bool, [i32; 2]) {
    (r > levels[0] && g > levels[1] && b > levels[2], at)
}

#[pipeline(outputs(spots, half))]
fn bright(
    src: Image<[u8; 3]>,
    levels: Table<u8>,
    #[default(64)] room: u32,
) -> (List<[i32; 2]>, Image<[u8; 3]>) {
    let (keep, at) = above(src, &levels, [src.x(), src.y()]);
    (Image::from(at).compact(keep, room), src.downsample(2, 2))
}

#[stencil]
fn times_ten(level: u16) -> u16 {
    level * 10
}

#[pipeline]
fn tenfold(#[range(0..1024)] src: Image<u16>) -> Image<u16> {
    times_ten(src)
}

mod copies {
    macro_rules! copies {
        ($($design:ident $stage:ident $ty:ty;)+) => {$(
            #[stencl::prelude::stencil]
            fn $stage(src: $ty) -> $ty {
                src
            }

            #[stencl::prelude::pipeline]
            pub fn $design(src: Image<$ty>) -> Image<$ty> {
                $stage(src)
            }
        )+};
    }

    use stencl::prelude::Image;

    copies! {
        copy_bool keep_bool bool;
        copy_u8 keep_u8 u8;
        copy_u16 keep_u16 u16;
        copy_i16 keep_i16 i16;
        copy_u32 keep_u32 u32;
        copy_i32 keep_i32 i32;
        copy_i64 keep_i64 i64;
        copy_f32 keep_f32 f32;
        copy_f64 keep_f64 f64;
    }
}

fn main() -> std::process::ExitCode {
    stencl::main![
        motion,
        fickle,
        swap,
        amplify,
        bright,
        tenfold,
        copies::copy_bool,
        copies::copy_u8,
        copies::copy_u16,
        copies::copy_i16,
        copies::copy_u32,
        copies::copy_i32,
        copies::copy_i64,
        copies::copy_f32,
        crate::copies::copy_f64,
    ]
}
