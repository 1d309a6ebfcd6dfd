//! Pipelines in random fixed-point formats, with a marked loop unrolled at random, on every target.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Design, Size, Target};

use crate::cases::{TARGETS, noise, simulated, with};
use crate::emulator::{check, strictly};
use crate::support::agreement::{assert_agrees, build};
use crate::support::random::seeds;
use crate::support::random::{self, pick};

#[stencil]
fn enter(level: i16, format: Format) -> Fx {
    (Fx::from(level) >> 11).to(format)
}

#[stencil(border = mirror)]
fn weigh(src: Window<Fx, 1>, mask: &[[i8; 3]; 3], format: Format) -> Fx {
    let mut sum = Fx::default().to(format);
    #[unroll]
    for tap in 0..9 {
        let weight = Fx::from(mask[tap / 3][tap % 3]) >> 8;
        sum = (sum + src.at(tap as i32 % 3 - 1, tap as i32 / 3 - 1) * weight).to(format);
    }
    sum
}

#[stencil(border = clamp)]
fn relate(sum: Window<Fx, 1>, src: Fx, format: Format) -> [Fx; 2] {
    [src.div(sum.at(1, -1), format), (sum.at(-1, 0) - src).abs().sqrt_to(format)]
}

#[pipeline(outputs(sum, ratio, root))]
fn quantised(src: Image<i16>, mask: Table<i8>, a: Format, b: Format, c: Format) -> [Image<Fx>; 3] {
    let src = enter(src, a);
    let sum = weigh(src, &mask, b);
    let [ratio, root] = relate(sum, src, c);
    [sum, ratio, root]
}

/// It has room for about the pixels' range, so that some overflow and most do not.
fn format(rng: &mut Rng) -> String {
    let point = rng.i32(-1..=14);
    let rounding = pick(rng, &["floor", "ceil", "trunc", "half_up", "half_away", "half_even"]);
    let (sign, overflow) = (pick(rng, &["s", "s", "u"]), pick(rng, &["saturate", "wrap"]));
    format!("{sign}{}p{point}:{rounding}:{overflow}", point + rng.i32(3..=6))
}

/// A design for `target`, and a name from which it can be made again.
fn case(seed: u64, target: Target) -> (Design, String) {
    let rng = &mut Rng::with_seed(seed);
    let mut keys = ["a", "b", "c"].map(|key| (key, format(rng))).to_vec();
    keys.push(("vector", pick(rng, &[1, 2, 4]).to_string()));
    keys.extend(target.is_fpga().then(|| ("unroll", rng.u32(1..=9).to_string())));
    (with(quantised::design(), &keys), format!("seed {seed} for {target} with {keys:?}"))
}

const SIZE: Size = Size::new(37, 5);

#[test]
fn in_the_simulator() {
    for seed in seeds(0..60) {
        let target = TARGETS[seed as usize % 3];
        let (design, name) = case(seed, target);
        simulated(&design, target, &noise(&design, SIZE), &name);
    }
}

#[test]
fn on_pocl() {
    for seed in seeds(60..66) {
        let target = [Target::Vitis, Target::Gpu, Target::Cpu][seed as usize % 3];
        let (design, name) = case(seed, target);
        let program = build(&design.generate(target).unwrap());
        assert_agrees(&design, &program, &random::bindings(&noise(&design, SIZE)), &name);
    }
}

#[test]
fn on_the_emulator() {
    strictly(|| {
        for seed in seeds(66..68) {
            let target = TARGETS[seed as usize % 2];
            let (design, name) = case(seed, target);
            check(&design, target, &[noise(&design, SIZE)], &name);
        }
    });
}
