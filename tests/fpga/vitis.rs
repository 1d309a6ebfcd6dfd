//! `vitis` source on PoCL, which runs a dataflow region's functions one after another.

use stencl::designs::{harris, unsharp};
use stencl::{Design, Size, Target};

use crate::cases::{Case, awkward, noise, seeds, simulated, with};
use crate::support::agreement::{assert_agrees, build};
use crate::support::random::{self, Limits};

#[test]
fn random_pipelines_give_the_references_bits() {
    for seed in seeds(0..16) {
        let limits = Limits { stages: 4, radius: 1 + seed as i32 % 4, operations: 3 };
        let case = Case::random(seed, Target::Vitis, limits, Size::new(200, 14));
        let program = build(&case.design.generate(Target::Vitis).unwrap());
        for inputs in &case.frames {
            assert_agrees(&case.design, &program, &random::bindings(inputs), &case.name);
        }
    }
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
