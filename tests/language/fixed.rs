//! Fixed point, against exact fractions in Python and against the body as written.

use fastrand::Rng;
use serde_json::json;
use stencl::prelude::*;
use stencl::{Design, Frame, Size};

use crate::harness::check;
use crate::support::agreement::{assert_agrees, build, device};
use crate::support::random::{self, pick};
use crate::support::{Scratch, assert_has, in_repository, run};
use crate::windows::{around, mirror};

const OPERATIONS: u32 = 10;
const BITS: Format = Format::signed(64, 0).overflow(Overflow::Wrap);

/// A format, the same with its point at 0 and wrapping, and its point.
type Layout = (Format, Format, i32);

#[helper]
fn of_bits(bits: u64, whole: Format, point: i32) -> Fx {
    Fx::from(bits).to(whole) >> point
}

/// The bits of one operation's result in the format `out`; `exact.py` has the same list.
#[stencil]
fn operate(
    first: u64,
    second: u64,
    floats: (f32, f64),
    operation: u32,
    layouts: [Layout; 3],
) -> u64 {
    let [a, b, (out, _, point)] = layouts;
    let (x, y) = (of_bits(first, a.1, a.2), of_bits(second, b.1, b.2));
    let result = match operation {
        0 => x.to(out),
        1 => (x + y).to(out),
        2 => (y.abs() - x).to(out),
        3 => (-x * y).to(out),
        4 => (if x < y { x } else { (x >> 3).max(y) }).to(out),
        5 => x.div(y, out),
        6 => x.sqrt_to(out),
        7 => Fx::from_f32(floats.0, out),
        8 => Fx::from_f64(floats.1, out),
        _ => Fx::from_f64(x.to_f64(), out),
    };
    (result << point).to(BITS).to_i64() as u64
}

fn layout(format: Format) -> Layout {
    let whole = format!("{}{}p0:wrap", &format.to_string()[..1], format.width());
    (format, whole.parse().unwrap(), format.point())
}

#[pipeline]
#[allow(clippy::too_many_arguments)]
fn operation(
    first: Image<u64>,
    second: Image<u64>,
    single: Image<f32>,
    double: Image<f64>,
    operation: u32,
    a: Format,
    b: Format,
    out: Format,
) -> Image<u64> {
    operate(first, second, (single, double), operation, [a, b, out].map(layout))
}

fn random_format(rng: &mut Rng) -> String {
    let width =
        if rng.bool() { rng.u32(1..=24) } else { pick(rng, &[1, 8, 16, 31, 32, 33, 47, 63, 64]) };
    let point =
        if rng.u8(0..8) == 0 { rng.i32(-70..=70) } else { rng.i32(-2..=width as i32 / 2 + 2) };
    let rounding = pick(rng, &["floor", "ceil", "trunc", "half_up", "half_away", "half_even"]);
    format!(
        "{}{width}p{point}:{rounding}:{}",
        pick(rng, &["s", "u"]),
        pick(rng, &["saturate", "wrap"])
    )
}

/// A design of one operation in random formats that can be computed, and those formats.
fn random_case(rng: &mut Rng, number: u32) -> (Design, [String; 3]) {
    loop {
        let formats = [(); 3].map(|()| random_format(rng));
        let design = operation::design().set("operation", number).unwrap();
        let keys = ["a", "b", "out"].into_iter().zip(&formats);
        let design = keys.fold(design, |design, (key, format)| design.set(key, format).unwrap());
        match design.ir() {
            Ok(_) => return (design, formats),
            // Only an operation on two numbers, or a root, can be too wide.
            Err(error) => assert!(
                (1..=6).contains(&number) && error.to_string().contains("`Fx`"),
                "{formats:?}: {error}"
            ),
        }
    }
}

#[test]
fn random_formats_agree_with_exact_fractions() {
    let mut rng = Rng::with_seed(6);
    let (mut cases, mut results) = (Vec::new(), Vec::new());
    for round in 0..60 {
        for number in 0..OPERATIONS {
            let (design, [a, b, out]) = random_case(&mut rng, number);
            let inputs = random::inputs(&mut rng, &design, Size::new(48, 1));
            let bindings = random::bindings(&inputs);
            let actual = design
                .run_reference(&bindings)
                .unwrap()
                .remove(0)
                .1
                .pixels::<u64>()
                .unwrap()
                .to_vec();

            let layouts = [&a, &b, &out].map(|format| layout(format.parse().unwrap()));
            let pixel = |x| [0, 1, 2, 3].map(|port| inputs[port].1.get(x, 0));
            let native = (0..48).map(pixel).map(|[first, second, single, double]| {
                operate::native(
                    first.raw(),
                    second.raw(),
                    (single.get().unwrap(), double.to_f64()),
                    number,
                    layouts,
                )
            });
            assert_eq!(
                actual,
                native.collect::<Vec<_>>(),
                "operation {number} of {a}, {b} to {out}"
            );
            if round == 0 {
                assert_agrees(
                    &design,
                    &build(&design.generate(device().target()).unwrap()),
                    &bindings,
                    &out,
                );
            }
            let pixels = (0..48).map(pixel).map(|[a, b, c, d]| {
                json!([a.raw(), b.raw(), format!("{:e}", c.to_f64()), format!("{:e}", d.to_f64())])
            });
            cases.push(json!({"operation": number, "a": a, "b": b, "out": out, "pixels": pixels.collect::<Vec<_>>()}));
            results.push(actual);
        }
    }
    let scratch = Scratch::new();
    scratch.write("cases.json", json!(cases).to_string());
    let exact = run(scratch.command("python3", "").arg(in_repository("tests/language/exact.py")))
        .succeeds();
    let exact: Vec<Vec<u64>> = serde_json::from_str(&exact.stdout).unwrap();
    assert_eq!(exact.len(), cases.len());
    for ((case, exact), actual) in cases.iter().zip(exact).zip(results) {
        assert_eq!(actual, exact, "{case}");
    }
}

same_bits! {
    fn numbers_of_different_points_meet_in_branches_and_arrays(a: u8, b: i16, n: u8) -> [f32; 5] {
        const TABLE: [Fx; 3] = [Fx::new(3, 1), Fx::new(-5, 7), Fx::new(1, -4)];
        let coarse = Format::signed(6, -2).rounding(Rounding::Floor).overflow(Overflow::Wrap);
        let (x, y) = (Fx::from(a) >> 3, Fx::from(b) * Fx::new(77, 8));
        let mut sum = Fx::default();
        let mut slots = [x, y];
        for (step, &weight) in TABLE.iter().enumerate() {
            if n >> step & 1 == 1 {
                sum += (x * weight).to(Format::signed(20, 5));
                continue;
            }
            sum -= y.min(x);
            slots[n as usize >> 7] = sum.to(coarse);
        }
        let same = (x, Fx::from(n)) == (Fx::from(a >> 3), n.into());
        let picked = TABLE[n as usize % 3].clamp(-x, x);
        [sum.to_f32(), slots[0].to_f32(), slots[1].to_f32(), picked.to_f32(), (sum.to_i64() + same as i64 + (sum << 24).to_i32() as i64 % 7) as f32]
    }
}

#[stencil]
fn enter<T: Real>(level: u8, format: Format) -> T {
    T::from(level).div(T::from(255u8), format)
}

#[stencil(border = mirror)]
fn smooth<T: Real>(src: Window<T, 1>, taps: [T; 2], format: Format) -> T {
    ((src.at(-1, 0) + src.at(1, 0)) * taps[0] + src.at(0, 0) * taps[1]).sqrt_to(format)
}

#[stencil(border = constant(0.5))]
fn leave<T: Real>(src: Window<T, 1>) -> f32 {
    (src.at(0, -1) - src.at(0, 0)).abs().to_f32()
}

fn taps<T: Real>(format: Format) -> [T; 2] {
    [0.27, 0.46].map(|tap| T::from_f64(tap, format))
}

fn chain<T: Real>(src: Image<u8>, format: Format) -> Image<f32> {
    leave::<T>(smooth::<T>(enter::<T>(src, format), taps::<T>(format), format))
}

#[pipeline]
fn shared(
    src: Image<u8>,
    #[default(true)] fixed: bool,
    #[default(Format::unsigned(12, 11))] format: Format,
) -> Image<f32> {
    if fixed { chain::<Fx>(src, format) } else { chain::<f32>(src, format) }
}

#[test]
fn images_of_fixed_point_numbers_pass_between_stages() {
    let format = Format::unsigned(12, 11);
    check(&shared::design(), Size::new(23, 9), |inputs, x, y| {
        let middle = |y: u32| {
            let window: Vec<Fx> = around(&inputs[0], [x, y], 1, mirror)
                .into_iter()
                .map(|level| enter::native(level, format))
                .collect();
            smooth::native(Window::new(&window), taps(format), format)
        };
        let mut window = [middle(y); 9];
        window[1] = y.checked_sub(1).map_or(Fx::new(1, 1), middle);
        [leave::native(Window::new(&window))]
    });
    assert_has(&shared::design().ir().unwrap(), &["-> enter: u16", "-> smooth: u16"]);
    assert_has(&shared::design().set("format", "u8p7").unwrap().ir().unwrap(), &["-> enter: u8"]);
}

#[test]
fn more_bits_come_closer_to_the_float_version() {
    let inputs = random::inputs(&mut Rng::with_seed(2), &shared::design(), Size::new(64, 16));
    let output = |key, value: &str| -> Frame {
        shared::design()
            .set(key, value)
            .unwrap()
            .run_reference(&random::bindings(&inputs))
            .unwrap()
            .remove(0)
            .1
    };
    let float = output("fixed", "false");
    let errors = ["u7p6", "u13p12", "u19p18"].map(|format| {
        stencl::Tolerance::default().compare(&float, &output("format", format)).largest_difference
    });
    assert!(
        errors[0] < 0.2 && errors[1] < errors[0] / 16.0 && errors[2] < errors[1] / 16.0,
        "{errors:?}"
    );
}
