//! `vitis` source on PoCL, which runs a dataflow region's functions one after another.

use std::convert::identity;

use stencl::designs::{harris, unsharp};
use stencl::{Design, Generated, Size, Target};

use crate::cases::{Case, awkward, bits, noise, simulated, torus, with};
use crate::support::agreement::{assert_agrees, build};
use crate::support::oclgrind::{findings, unoptimised};
use crate::support::random::seeds;
use crate::support::random::{self, Limits};

fn check_random(
    default_seeds: std::ops::Range<u64>,
    largest: Size,
    adjust: fn(Generated) -> Generated,
) {
    for seed in seeds(default_seeds) {
        let limits = Limits { stages: 4, radius: 1 + seed as i32 % 4, operations: 3 };
        let case = Case::random(seed, Target::Vitis, limits, largest);
        let program = build(&adjust(case.design.generate_unchecked(Target::Vitis).unwrap()));
        for inputs in &case.frames {
            assert_agrees(&case.design, &program, &random::bindings(inputs), &case.name);
        }
    }
}

#[test]
fn random_pipelines_give_the_references_bits() {
    check_random(0..12, Size::new(200, 14), identity);
}

#[test]
fn no_access_is_out_of_range_under_oclgrind() {
    let found = findings(|| check_random(12..16, Size::new(40, 4), unoptimised));
    assert_eq!(found.unwrap_or_default(), "");
}

fn check_sizes(design: &Design, sizes: impl IntoIterator<Item = (u32, u32)>) {
    let program = build(&design.generate(Target::Vitis).unwrap());
    for (width, height) in sizes {
        let inputs = noise(design, Size::new(width, height));
        assert_agrees(design, &program, &random::bindings(&inputs), design.name());
        simulated(design, Target::Vitis, &inputs, design.name());
    }
}

#[test]
fn line_buffers_carry_over_from_block_to_block() {
    // Blocks have 64 rows of a full strip, and 128 at this width.
    check_sizes(&harris::design(), [(1500, 300), (4200, 65)]);
    check_sizes(&with(awkward::design(), &[("vector", 7)]), [(2100, 80)]);
}

#[test]
fn every_width_meets_every_place_in_a_word_and_in_a_strip() {
    for (vector, port_bits) in [(3, 64), (4, 128), (13, 32)] {
        let keys = [("vector", vector), ("port_bits", port_bits), ("max_width", 80)];
        check_sizes(&with(unsharp::design(), &keys), (1..200).map(|width| (width, 3)));
    }
}

#[test]
fn mirrors_reflect_again_and_again_in_tiny_frames() {
    let sizes = (1..=5).flat_map(|width| (1..=5).map(move |height| (width, height)));
    check_sizes(&with(awkward::design(), &[("vector", 1)]), sizes);
}

#[test]
fn bit_counts_need_no_builtin() {
    check_sizes(&bits::design(), [(500, 4)]);
}

#[test]
fn wrap_takes_a_pass_only_after_another_border() {
    let design = with(torus::design(), &[("vector", 3), ("port_bits", 32), ("max_width", 12)]);
    assert_eq!(design.generate(Target::Vitis).unwrap().manifest.passes.len(), 2);
    check_sizes(&design, (1..30).flat_map(|width| [(width, 1), (width, 2), (width, 7)]));
}
