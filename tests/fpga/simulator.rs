//! The simulator's pixels and its cycles.

use stencl::designs::{harris, sobel, unsharp};
use stencl::{Design, Size, Target};

use crate::cases::{Case, TARGETS, awkward, chain, noise, planes, simulated, with};
use crate::support::random::Limits;
use crate::support::random::seeds;

const HD: Size = Size::new(1280, 720);

#[test]
fn random_pipelines_give_the_references_bits() {
    for seed in seeds(0..450) {
        let target = TARGETS[seed as usize % 3];
        let limits = Limits { stages: 6, radius: 1 + seed as i32 % 5, operations: 2 };
        let case = Case::random(seed, target, limits, Size::new(150, 14));
        for inputs in &case.frames {
            simulated(&case.design, target, inputs, &case.name);
        }
    }
}

#[test]
fn awkward_pipelines_do_too() {
    for (target, vector) in TARGETS.into_iter().zip([4, 3, 64]) {
        let design = with(awkward::design(), &[("vector", vector)]);
        for (width, height) in [(1, 1), (3, 1), (5, 2), (130, 9)] {
            simulated(&design, target, &noise(&design, Size::new(width, height)), "awkward");
        }
    }
}

#[test]
fn a_long_chain_adds_only_its_lags() {
    let design = with(chain::design(), &[("vector", 8), ("max_width", 256)]);
    for target in TARGETS {
        let report = simulated(&design, target, &noise(&design, Size::new(256, 200)), "chain");
        // Each of the stages reaches 2 rows of 32 vectors ahead, and 1 vector.
        let ideal = 200 * 32 + 60 * (2 * 32 + 1);
        assert!((ideal..ideal + 50).contains(&report.cycles), "{} on {target}", report.cycles);
    }
}

/// Asserts at most 2% more than (H + r)·⌈(W + r)/v⌉ cycles.
fn assert_meets_bound(design: Design, radius: u32, target: Target, vector: u32, size: Size) {
    let design = with(design, &[("vector", vector)]);
    let case = format!("{} for {target} at vector {vector}, {size}", design.name());
    let cycles = simulated(&design, target, &noise(&design, size), &case).cycles;
    let ideal = u64::from((size.height + radius) * (size.width + radius).div_ceil(vector));
    assert!(cycles * 100 <= ideal * 102, "{case}: {cycles} cycles against {ideal}");
    assert!(cycles >= size.pixels() as u64 / u64::from(vector), "{case}: {cycles} cycles");
}

#[test]
fn sobel_meets_the_cycle_bound_at_every_vector() {
    for vector in 1..=64 {
        // No vector above 2 divides this width, and its rows end inside a word.
        let size = if vector % 2 == 0 { HD } else { Size::new(1366, 768) };
        assert_meets_bound(sobel::design(), 1, TARGETS[vector as usize % 3], vector, size);
    }
}

#[test]
fn harris_meets_the_cycle_bound_at_every_vector() {
    for vector in 1..=16 {
        assert_meets_bound(harris::design(), 2, TARGETS[vector as usize % 3], vector, HD);
    }
}

fn cycles(design: Design, keys: &[(&str, &str)], size: Size) -> f64 {
    let design = with(design, keys);
    simulated(&design, Target::Aoc, &noise(&design, size), &format!("{keys:?}")).cycles as f64
}

#[test]
fn three_outputs_take_three_times_as_long_on_one_bank() {
    let [one, three] = ["src:0+red:1+green:1+blue:1", "src:0+red:1+green:2+blue:3"]
        .map(|banks| cycles(planes::design(), &[("vector", "64"), ("banks", banks)], HD));
    assert!((2.95..=3.05).contains(&(one / three)), "{one} and {three} cycles");
}

#[test]
fn a_narrow_port_bounds_the_rate() {
    let cycles = cycles(sobel::design(), &[("vector", "64"), ("port_bits", "128")], HD);
    let words = (HD.pixels() / 16) as f64;
    assert!((words..words * 1.02).contains(&cycles), "{cycles} cycles for {words} words");
}

#[test]
fn compute_units_share_a_frame() {
    let [one, three] =
        ["1", "3"].map(|units| cycles(unsharp::design(), &[("compute_units", units)], HD));
    assert!((2.9..=3.0).contains(&(one / three)), "{one} and {three} cycles");
}

#[test]
fn short_bursts_waste_a_boards_banks() {
    let design = || sobel::design().with_board("u250").unwrap();
    let [short, long, longer] =
        ["4", "16", "64"].map(|burst| cycles(design(), &[("vector", "64"), ("burst", burst)], HD));
    // The board's banks lose 3 cycles between bursts: 7 for 4 words, against 19 for 16.
    assert!((1.45..1.5).contains(&(short / long)), "{short} and {long} cycles");
    // Intel's ports make no longer ones.
    assert!((long / longer - 1.0).abs() < 0.005, "{long} and {longer} cycles");
}

#[test]
fn each_pixel_is_read_once_unless_it_lies_in_a_halo() {
    let bytes_read = |max_width: u32| {
        let design = with(unsharp::design(), &[("max_width", max_width)]);
        simulated(&design, Target::Aoc, &noise(&design, Size::new(1024, 10)), "strips").banks[0]
            .bytes
    };
    assert_eq!(bytes_read(1024), 10 * 1024);
    // Two strips, which overlap by a word on either side of the seam.
    assert_eq!(bytes_read(640), 10 * (1024 + 128));
}
