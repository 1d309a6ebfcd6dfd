//! `aoc` and `sdaccel` sources on Intel's emulator, with strict channel depths.

use stencl::designs::{gaussian5, harris, sobel, unsharp};
use stencl::{Design, Frame, Size, Target};

use crate::cases::{Case, awkward, noise, with};
use crate::support::agreement::assert_agrees;
pub use crate::support::emulator::{build, child, strictly};
use crate::support::random::seeds;
use crate::support::random::{self, Limits};

/// The frames go through one program in a row, so what one leaves in a FIFO spoils the next.
pub fn check(design: &Design, target: Target, frames: &[Vec<(String, Frame)>], case: &str) {
    eprintln!("{case}");
    let program = build(&design.generate_unchecked(target).unwrap());
    for inputs in frames {
        assert_agrees(design, &program, &random::bindings(inputs), case);
    }
}

fn check_sizes(design: &Design, target: Target, sizes: &[(u32, u32)]) {
    let frames = sizes.iter().map(|&(width, height)| noise(design, Size::new(width, height)));
    check(design, target, &frames.collect::<Vec<_>>(), design.name());
}

fn check_random(target: Target, default_seeds: std::ops::Range<u64>) {
    strictly(|| {
        for seed in seeds(default_seeds) {
            let limits = Limits { stages: 4, radius: 1 + seed as i32 % 3, operations: 2 };
            let case = Case::random(seed, target, limits, Size::new(40, 5));
            check(&case.design, target, &case.frames, &case.name);
        }
    });
}

#[test]
fn random_pipelines_run_as_aoc_source() {
    check_random(Target::Aoc, 0..8);
}

#[test]
fn random_pipelines_run_as_sdaccel_source() {
    check_random(Target::Sdaccel, 8..16);
}

#[test]
fn the_built_in_designs_run_with_their_default_schedules() {
    strictly(|| {
        for design in [gaussian5::design(), sobel::design(), unsharp::design(), harris::design()] {
            check_sizes(&design, Target::Aoc, &[(70, 5), (1, 1)]);
        }
    });
}

#[test]
fn an_awkward_pipeline_runs_at_widths_around_the_vector() {
    strictly(|| {
        let design = with(awkward::design(), &[("vector", 4)]);
        check_sizes(&design, Target::Aoc, &[(1, 2), (3, 1), (5, 3), (2, 2)]);
    });
}

#[test]
fn shift_registers_hold_the_lines_of_a_baked_size() {
    strictly(|| {
        let design = harris::design().with_size(Size::new(21, 6));
        assert!(!design.generate(Target::Aoc).unwrap().source.contains("ivdep"));
        check_sizes(&design, Target::Aoc, &[(21, 6), (21, 6)]);
    });
}

#[test]
fn autorun_kernels_take_each_frames_size_and_arguments() {
    strictly(|| {
        let design = with(awkward::design(), &[("autorun", "true"), ("max_kernels", "8")]);
        let program = build(&design.generate(Target::Aoc).unwrap());
        for (width, gain) in [(9, -40.0), (4, 90.0)] {
            let inputs = noise(&design, Size::new(width, 3));
            let bindings = random::bindings(&inputs).argument("gain", gain);
            assert_agrees(&design, &program, &bindings, "autorun");
        }
    });
}
