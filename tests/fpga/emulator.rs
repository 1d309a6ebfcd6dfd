//! `aoc` and `sdaccel` sources on Intel's emulator, with strict channel depths.
//!
//! The emulator reads its mode from the environment and spins when it hangs, so each test runs itself
//! again as a child with a time limit.

use std::env;
use std::process::Command;

use stencl::designs::{gaussian5, harris, sobel, unsharp};
use stencl::host::{Device, Program};
use stencl::{Design, Frame, Generated, Size, Target};

use crate::cases::{Case, awkward, noise, seeds, with};
use crate::support::agreement::assert_agrees;
use crate::support::random::{self, Limits};
use crate::support::{STRICT_DEPTHS, assert_has, run, this_test};

/// Turns Xilinx's pipes into Intel's channels.
const PIPES_AS_CHANNELS: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
#define pipe channel
#define xcl_reqd_pipe_depth(entries) depth(entries)
#define read_pipe_block(name, pointer) (*(pointer) = read_channel_intel(name))
#define write_pipe_block(name, pointer) write_channel_intel(name, *(pointer))
";

/// The command that runs the current test again with strict depths; none in that child.
pub fn child() -> Option<Command> {
    if env::var(STRICT_DEPTHS.0).is_ok_and(|mode| mode == STRICT_DEPTHS.1) {
        return None;
    }
    let mut command = this_test();
    command.env(STRICT_DEPTHS.0, STRICT_DEPTHS.1).env("CL_CONFIG_CPU_TBB_NUM_WORKERS", "64");
    Some(command)
}

pub fn strictly(work: impl FnOnce()) {
    match child() {
        Some(mut child) => assert_has(&run(&mut child).succeeds().stdout, &["1 passed"]),
        None => work(),
    }
}

pub fn build(Generated { manifest, source, .. }: &Generated) -> Program {
    let shim = if manifest.target == Target::Sdaccel { PIPES_AS_CHANNELS } else { "" };
    Program::from_source(&Device::find("intel-emu").unwrap(), manifest, &format!("{shim}{source}"))
        .unwrap_or_else(|error| panic!("{error:?}\n{source}"))
}

/// The frames go through one program in a row, so what one leaves in a FIFO spoils the next.
pub fn check(design: &Design, target: Target, frames: &[Vec<(String, Frame)>], case: &str) {
    eprintln!("{case}");
    let program = build(&design.generate(target).unwrap());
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
