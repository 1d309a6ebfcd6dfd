//! What `cpu` does in its own way on a vector unit: functions, divisions, tables and channels. Each is
//! checked in its form for AVX-512, where the processor has that, and in its portable one.

use fastrand::Rng;
use stencl::host::Program;
use stencl::prelude::*;
use stencl::{Bindings, Design, Frame, Size, Target};

use crate::support::agreement::{assert_agrees, build};
use crate::support::{assert_has, random};

#[stencil]
fn of_one(x: f32) -> [f32; 14] {
    [
        x.exp(),
        x.exp2(),
        x.ln(),
        x.log2(),
        x.log10(),
        x.cbrt(),
        x.tanh(),
        x.sin(),
        x.cos(),
        x.tan(),
        x.atan(),
        x.asin(),
        x.acos(),
        x.round(),
    ]
}

#[stencil]
fn of_two(x: f32, y: f32) -> [f32; 7] {
    [x.powf(y), x.powf(2.4), x.atan2(y), x.hypot(y), x % y, x.min(y), x.max(y)]
}

#[pipeline]
fn functions(x: Image<f32>) -> [Image<f32>; 14] {
    of_one(x)
}

#[pipeline]
fn functions_of_two(x: Image<f32>, y: Image<f32>) -> [Image<f32>; 7] {
    of_two(x, y)
}

#[stencil]
fn quickly(x: f32, y: f32) -> [f32; 5] {
    [x.exp(), x.powf(y), x / 7.0, x.min(y), x.max(y)]
}

#[pipeline(math = fast)]
fn quick_functions(x: Image<f32>, y: Image<f32>) -> [Image<f32>; 5] {
    quickly(x, y)
}

#[stencil]
fn divide(a: u32, b: u32) -> [i32; 12] {
    // The quotient is just short of a whole number.
    let (divisor, times) = (b % 4096 + 1, a % 2048 + 1);
    [
        (a / b) as i32,
        a as i32 / (b as i32 >> 12),
        a as i32 % b as i32,
        ((divisor * times).saturating_sub(1).min(0x7f_ffff) / divisor) as i32,
        ((a >> 7) / (b >> 30)) as i32,
        (a as i16 / b as i8 as i16) as i32,
        (a as u8 % b as u8) as i32,
        (a as i8 / b as i8) as i32,
        a.count_ones() as i32 + 100 * (a as i8).count_ones() as i32,
        (a as u64 * b as u64).count_ones() as i32,
        (a >> (b & 31)).leading_zeros() as i32,
        (a as i16 >> (b & 15)).leading_zeros() as i32 + 100 * (a as u8).leading_zeros() as i32,
    ]
}

#[pipeline]
fn integers(a: Image<u32>, b: Image<u32>) -> [Image<i32>; 12] {
    divide(a, b)
}

const CURVE: [i16; 333] = {
    let (mut curve, mut at) = ([0; 333], 0);
    while at < 333 {
        curve[at] = (at * at * 7) as i16;
        at += 1;
    }
    curve
};

#[stencil]
fn look_up(
    at: u16,
    y: i32,
    bytes: &[u8; 256],
    reals: &[f32; 512],
    long: &[u32; 513],
) -> (u8, i16, f32, u32) {
    let of_row = bytes[y as usize];
    let near = at as usize % 600;
    (bytes[at as u8 as usize] ^ of_row, CURVE[near], reals[near], long[near])
}

#[pipeline]
fn tables(
    at: Image<u16>,
    bytes: Table<u8>,
    reals: Table<f32>,
    long: Table<u32>,
) -> (Image<u8>, Image<i16>, Image<f32>, Image<u32>) {
    look_up(at, at.y(), &bytes, &reals, &long)
}

#[stencil]
fn level(luma: u8, curve: &[u8; 200]) -> u8 {
    curve[(luma as u32 - 16) as usize]
}

#[pipeline]
fn video_levels(#[range(16..236)] luma: Image<u8>, curve: Table<u8>) -> Image<u8> {
    level(luma, &curve)
}

#[stencil]
fn rotate(a: Window<[u8; 4], 0, 1>, b: [i16; 3], c: [f32; 2]) -> ([u8; 2], [i16; 4], [f32; 3]) {
    let [first, second, third, fourth] = a.at(0, 0);
    let above = a.at(0, -1)[1] ^ a.at(0, 1)[2];
    ([fourth ^ above, first], [b[2], second as i16, b[0], b[1]], [c[1], third as f32, c[0]])
}

#[stencil]
fn shift(src: Window<[u8; 2], 1>) -> [u8; 4] {
    [src.at(1, 0)[1], src.at(-1, 0)[0], src.at(0, 1)[0], src.at(0, -1)[1]]
}

type Shorts = Image<[i16; 4]>;
type Floats = Image<[f32; 3]>;

/// The first output is stored from a loop that also computes a halo.
#[pipeline]
fn channels(
    a: Image<[u8; 4]>,
    b: Image<[i16; 3]>,
    c: Image<[f32; 2]>,
) -> (Image<[u8; 2]>, Image<[u8; 4]>, Shorts, Floats) {
    let (bytes, shorts, floats) = rotate(a, b, c);
    let bytes: Image<[u8; 2]> = bytes.into();
    (bytes, shift(bytes).into(), shorts.into(), floats.into())
}

/// Mostly bytes, with a few floats and calls at the end.
#[stencil]
fn closest(src: Window<u8, 2>, depth: Window<f32, 1, 0>) -> u8 {
    let (mut least, mut count) = (i32::MAX, 0u32);
    for pixel in src.iter() {
        let distance = pixel.abs_diff(src.at(2, 2) ^ 9) as i32;
        count += (distance < least) as u32;
        least = least.min(distance);
    }
    let root = (least as f32).sqrt().max(depth.at(-1, 0)).floor();
    (root as u32 / count) as u8 ^ CURVE[count as usize] as u8
}

#[pipeline]
fn mixed(src: Image<u8>, depth: Image<f32>) -> Image<u8> {
    closest(src, depth)
}

#[stencil]
fn signature(src: Window<u8, 2>) -> (u32, u16, i8, [u8; 2]) {
    let (centre, mut census, mut ring, mut signs) = (src.at(0, 0) as i32, 0u32, 0u16, 0i8);
    for (at, pixel) in src.iter().enumerate() {
        census = census << 1 | ((pixel as i32) < centre - 20) as u32;
        if at < 16 && centre + 20 < pixel as i32 {
            ring |= 1 << at;
        }
        // These overlap, and reach the sign.
        signs = signs.wrapping_add(((pixel as i32 >= centre + 9) as i8) << (at % 8));
    }
    let real = (centre - 20) as f32 * 1.5;
    (
        census,
        ring,
        signs,
        [real.round().clamp(0.0, 255.0) as u8, real.floor().clamp(1.0, 300.0) as u8],
    )
}

#[pipeline]
fn signatures(src: Image<u8>) -> (Image<u32>, Image<u16>, Image<i8>, Image<[u8; 2]>) {
    let (census, ring, signs, levels) = signature(src);
    (census, ring, signs, levels.into())
}

/// The programs with and without AVX-512, of a source that has these `words`.
fn both_forms(design: &Design, words: &[&str]) -> [Program; 2] {
    let mut generated = design.generate(Target::Cpu).unwrap();
    assert_has(&generated.source, words);
    let native = build(&generated);
    generated.source = generated.source.replace("defined(__AVX512BW__)", "0");
    [native, build(&generated)]
}

fn agree(design: &Design, words: &[&str], sizes: &[[u32; 2]]) {
    for program in both_forms(design, words) {
        for &[width, height] in sizes {
            let inputs = random::inputs(&mut Rng::with_seed(0), design, Size::new(width, height));
            assert_agrees(design, &program, &random::bindings(&inputs), design.name());
        }
    }
}

const SPECIAL: [f32; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -2.0,
    3.0,
    -3.0,
    0.49999997,
    8388609.0,
    1e-45,
    f32::MAX,
    f32::MIN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

/// Pairs of special numbers, of any bits, and of everyday ones.
fn pairs() -> Vec<[f32; 2]> {
    let mut rng = Rng::with_seed(0);
    let mut pairs = Vec::from_iter(SPECIAL.iter().flat_map(|&x| SPECIAL.map(|y| [x, y])));
    for kind in (0..6).flat_map(|kind| [kind; 32 * 1024 - 128]) {
        let (any, other) = (f32::from_bits(rng.u32(..)), f32::from_bits(rng.u32(..)));
        let mut within = |most: f32| (2.0 * rng.f32() - 1.0) * most;
        pairs.push(match kind {
            0 => [any, other],
            1 => [any, within(8.0)],
            2 => [within(1.6), within(8.0)],
            3 => [within(130.0), within(20.0).round()],
            4 => [1.0 + within(0.01), within(1e-3)],
            _ => [within(8e4).round() * std::f32::consts::FRAC_PI_2, within(3.0)],
        });
    }
    pairs.resize(pairs.len().next_multiple_of(1024), [2.0; 2]);
    pairs
}

/// A function in doubles, and the most units in the last place by which a float may miss it.
type Exact = (fn(f64, f64) -> f64, u32);

fn assert_close(design: &Design, words: &[&str], pairs: &[[f32; 2]], functions: &[Exact]) {
    let size = Size::new(1024, pairs.len() as u32 / 1024);
    let frames = [0, 1]
        .map(|at| Frame::from_pixels(size, &Vec::from_iter(pairs.iter().map(|pair| pair[at]))));
    let count = design.interface().unwrap().ports.len() - functions.len();
    let ports = ["x", "y"].into_iter().zip(&frames).take(count);
    let bindings = ports.fold(Bindings::new(), |all, (port, frame)| all.input(port, frame));
    for program in both_forms(design, words) {
        for ((name, frame), (exact, ulps)) in program.run(&bindings).unwrap().iter().zip(functions)
        {
            for (&[x, y], &actual) in pairs.iter().zip(frame.pixels::<f32>().unwrap()) {
                let expected = exact(x.into(), y.into()) as f32;
                let is_close = match expected.is_nan() {
                    true => actual.is_nan(),
                    false => expected.to_bits().abs_diff(actual.to_bits()) <= *ulps,
                };
                // A minimum may give either zero.
                let is_tie = x == y && actual == x && expected == x;
                assert!(
                    is_close || is_tie,
                    "{name} of {x:e}, {y:e} is {actual:e}, not {expected:e}"
                );
            }
        }
    }
}

#[test]
fn functions_of_one_float_are_within_4_ulp_of_doubles() {
    let exact: [Exact; 14] = [
        (|x, _| x.exp(), 4),
        (|x, _| x.exp2(), 4),
        (|x, _| x.ln(), 4),
        (|x, _| x.log2(), 4),
        (|x, _| x.log10(), 4),
        (|x, _| x.cbrt(), 4),
        (|x, _| x.tanh(), 4),
        (|x, _| x.sin(), 4),
        (|x, _| x.cos(), 4),
        (|x, _| x.tan(), 4),
        (|x, _| x.atan(), 4),
        (|x, _| x.asin(), 4),
        (|x, _| x.acos(), 4),
        (|x, _| x.round(), 0),
    ];
    assert_close(&functions::design(), &["vector_exp(", "vector_acos("], &pairs(), &exact);
}

#[test]
fn functions_of_two_floats_are_close_to_doubles() {
    let exact: [Exact; 7] = [
        (f64::powf, 16),
        (|x, _| x.powf(2.4f32.into()), 6),
        (f64::atan2, 4),
        (f64::hypot, 2),
        (|x, y| x % y, 0),
        (f64::min, 0),
        (f64::max, 0),
    ];
    assert_close(&functions_of_two::design(), &["vector_pow(", "vector_fmod("], &pairs(), &exact);
}

#[test]
fn fast_math_flushes_powers_and_loses_only_what_rounding_an_exponent_does() {
    fn flushed(power: f64) -> f64 {
        if power.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(power) } else { power }
    }
    let mut pairs = pairs();
    // Signalling NaNs become quiet ones.
    pairs.iter_mut().flatten().filter(|number| number.is_nan()).for_each(|nan| *nan = f32::NAN);
    let exact: [Exact; 5] = [
        (|x, _| flushed(x.exp()), 128),
        (|x, y| flushed(x.powf(y)), 512),
        (|x, _| x / 7.0, 1),
        (f64::min, 0),
        (f64::max, 0),
    ];
    let words = ["quick_pow(", "quick_fmin(", "0.14285715f"];
    assert_close(&quick_functions::design(), &words, &pairs, &exact);
}

#[test]
fn integers_are_divided_through_floats_and_their_bits_are_counted() {
    let words = ["QUOTIENT(uint16, float16", "QUOTIENT(int16, double16"];
    agree(&integers::design(), &words, &[[301, 40]]);
}

#[test]
fn short_tables_are_shuffled() {
    let design = tables::design();
    agree(&design, &["LOOK_UP(uchar16", "LOOK_UP(short16", "LOOK_UP(float16"], &[[301, 20]]);
    assert!(!design.generate(Target::Cpu).unwrap().source.contains("LOOK_UP(uint16"));
}

#[test]
fn padding_outside_a_ports_range_stays_inside_a_table() {
    let luma = Frame::from_pixels(Size::new(3, 1), &[16u8, 100, 235]);
    let curve = Frame::from_pixels(Size::new(200, 1), &Vec::from_iter((0..200u8).rev()));
    let bindings = Bindings::new().input("luma", &luma).input("curve", &curve);
    for program in both_forms(&video_levels::design(), &["LOOK_UP("]) {
        assert_eq!(program.run(&bindings).unwrap()[0].1.pixels::<u8>().unwrap(), [199, 115, 0]);
    }
}

#[test]
fn channels_of_each_width_are_parted_and_joined() {
    let design = channels::design();
    let words =
        ["Part4Bytes", "Part3Shorts", "Part2Words", "Join2Bytes", "Join4Bytes", "Join3Words"];
    agree(&design, &words, &[[1, 1], [65, 6], [4096 + 321, 5]]);

    let mut generated = design.generate(Target::Cpu).unwrap();
    assert_has(&generated.source, &["is_large = pitch"]);
    generated.source = generated.source.replace("is_large = pitch", "is_large = true || pitch");
    let inputs = random::inputs(&mut Rng::with_seed(0), &design, Size::new(700, 5));
    assert_agrees(&design, &build(&generated), &random::bindings(&inputs), "past the caches");
}

#[test]
fn a_few_floats_leave_bytes_their_lanes() {
    let design = mixed::design().set("reuse", "off").unwrap();
    agree(&design, &["JOINED32(float32,", "SHIFTED(float16", ".hi)"], &[[3, 2], [147, 9]]);
}

#[test]
fn flags_are_packed_and_compared_in_bytes() {
    let design = signatures::design().set("reuse", "off").unwrap();
    agree(&design, &["| (uchar16)(128)", "0.49999997f"], &[[147, 30]]);
}
