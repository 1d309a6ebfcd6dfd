//! Scans, changes of size, fetches, mixed borders and nested iterations on the OpenCL targets and in the simulator.

use stencl::{Size, Target};

use crate::cases::{TARGETS, simulated_within};
use crate::emulator::{check, strictly};
use crate::form_cases::{between_ports, in_memory};
use crate::support::agreement::{assert_agrees, build};
use crate::support::oclgrind::unoptimised;
use crate::support::random::{self, seeds};

#[test]
fn random_forms_give_the_references_bits_in_the_simulator() {
    for seed in seeds(0..78) {
        let target = [Target::VitisHls, TARGETS[seed as usize / 2 % 3]][seed as usize % 2];
        let case = in_memory(seed, target, Size::new(90, 23), 8);
        case.frames
            .iter()
            .for_each(|inputs| _ = simulated_within(&case.design, target, inputs, &case.name));
    }
}

#[test]
fn random_forms_pass_between_stream_ports_in_the_simulator() {
    seeds(0..36).for_each(simulate_between_ports);
}

/// In the first two a crop is the first to read a port. The others have to be drawn again.
#[test]
fn so_do_the_rare_ones() {
    [10_247, 1_001_606, 10_065, 1_003_256].into_iter().for_each(simulate_between_ports);
}

fn simulate_between_ports(seed: u64) {
    let target = [Target::VitisHls, Target::Aoc][seed as usize % 2];
    let case = between_ports(seed, target, Size::new(90, 23), 8);
    case.frames
        .iter()
        .for_each(|inputs| _ = simulated_within(&case.design, target, inputs, &case.name));
}

#[test]
fn random_forms_run_as_vitis_source() {
    for seed in seeds(0..13) {
        let case = in_memory(seed, Target::Vitis, Size::new(40, 9), 3);
        let program =
            build(&unoptimised(case.design.generate_unchecked(Target::Vitis).expect(&case.name)));
        for inputs in &case.frames {
            assert_agrees(&case.design, &program, &random::bindings(inputs), &case.name);
        }
    }
}

#[test]
fn random_forms_run_on_the_emulator() {
    strictly(|| {
        for seed in seeds(1..5) {
            let target = TARGETS[seed as usize % 2];
            let case = in_memory(seed, target, Size::new(9, 3), 2);
            check(&case.design, target, &case.frames[..1], &case.name);
        }
    });
}
