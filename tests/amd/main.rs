//! The `gpu` source of every design compiles for two of AMD's GPUs, and keeps its variables
//! in registers. Nothing runs here.

#![expect(dead_code, reason = "each example has its own `main`")]

#[path = "../../examples/background.rs"]
mod background;
#[path = "../../examples/bilateral.rs"]
mod bilateral;
#[path = "../../examples/camera.rs"]
mod camera;
#[path = "../../benches/contender/catalogue.rs"]
mod catalogue;
#[path = "../../examples/colour_camera.rs"]
mod colour_camera;
#[path = "../../examples/deposit.rs"]
mod deposit;
#[path = "../../examples/equalise.rs"]
mod equalise;
#[path = "../../examples/inpaint.rs"]
mod inpaint;
#[path = "../../examples/median.rs"]
mod median;
#[path = "../../examples/optical_flow.rs"]
mod optical_flow;
#[path = "../../examples/pyramid.rs"]
mod pyramid;
#[path = "../../examples/recursive_gaussian.rs"]
mod recursive_gaussian;
#[path = "../../examples/shortest_paths.rs"]
mod shortest_paths;
#[path = "../../examples/stereo.rs"]
mod stereo;
#[path = "../support/mod.rs"]
mod support;
#[path = "../../examples/undistort.rs"]
mod undistort;
#[path = "../../examples/wave.rs"]
mod wave;

use std::sync::LazyLock;

use stencl::{Generated, Target};
use support::{Scratch, run};

/// An Instinct MI200 with wavefronts of 64, and a Radeon RX 6800 with wavefronts of 32.
const CHIPS: [&str; 2] = ["gfx90a", "gfx1030"];
const OPTIONS: &str = "-x cl -target amdgcn-amd-amdhsa -mcode-object-version=4 -O3 -S \
                       --rocm-device-lib-path=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode";
/// The most that a kernel's metadata may say. Scalar registers spill only into the lanes of a vector register.
const NO_SPILLS: [(&str, u32); 2] =
    [(".private_segment_fixed_size:", 0), (".vgpr_spill_count:", 0)];

/// Each of the `limits` that a kernel of `source` passes.
fn faults(chip: &str, source: &str, options: &[String], limits: &[(&str, u32)]) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("kernels.cl", source);
    let line = format!("{OPTIONS} -mcpu={chip} {} kernels.cl -o kernels.s", options.join(" "));
    run(&mut scratch.command("clang-19", &line)).succeeds();
    let assembly = String::from_utf8(scratch.read("kernels.s")).unwrap();
    let (mut kernel, mut figures, mut found) = ("", 0, Vec::new());
    for (key, value) in assembly.lines().filter_map(|line| line.trim().split_once(' ')) {
        if key == ".name:" {
            kernel = value.trim();
        } else if let Some(&(_, most)) = limits.iter().find(|(limited, _)| *limited == key) {
            let value: u32 = value.trim().parse().unwrap();
            found.extend((value > most).then(|| format!("{kernel}{key} {value}")));
            figures += 1;
        }
    }
    assert_eq!(figures, limits.len() * source.matches("__kernel").count(), "a figure is missing");
    found
}

static SOURCES: LazyLock<Vec<Generated>> = LazyLock::new(|| {
    let examples = [
        background::background::design(),
        bilateral::bilateral::design(),
        camera::camera::design(),
        colour_camera::colour_camera::design(),
        deposit::deposit::design(),
        equalise::equalise::design(),
        inpaint::inpaint::design(),
        median::median::design(),
        optical_flow::optical_flow::design(),
        pyramid::pyramid::design(),
        recursive_gaussian::recursive_gaussian::design(),
        shortest_paths::shortest_paths::design(),
        stereo::stereo::design(),
        undistort::undistort::design(),
        wave::wave::design(),
    ];
    let designs = catalogue::designs().into_iter().chain(examples);
    designs.map(|design| design.generate(Target::Gpu).unwrap()).collect()
});

fn nothing_spills(chip: &str) {
    let found = SOURCES.iter().flat_map(|Generated { source, manifest, .. }| {
        faults(chip, source, &manifest.build_options, &NO_SPILLS)
    });
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn nothing_spills_on_gfx90a() {
    nothing_spills(CHIPS[0]);
}

#[test]
fn nothing_spills_on_gfx1030() {
    nothing_spills(CHIPS[1]);
}

/// With its steps unrolled, it would take all 256 registers.
#[test]
fn a_contraction_leaves_room_for_more_wavefronts() {
    let Generated { source, manifest, .. } =
        stencl::designs::matpow::design().generate(Target::Gpu).unwrap();
    for chip in CHIPS {
        assert_eq!(
            faults(chip, &source, &manifest.build_options, &[(".vgpr_count:", 168)]),
            [""; 0]
        );
    }
}

/// No runtime here reads the branches for NVIDIA, so this is their only check without such a GPU.
#[test]
fn the_branches_for_nvidia_are_well_formed() {
    let scratch = Scratch::new();
    let line = "-x cl -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -D__NV_CL_C_VERSION=120 -fsyntax-only -w kernels.cl";
    for generated in SOURCES.iter() {
        scratch.write("kernels.cl", &generated.source);
        run(&mut scratch.command("clang-19", line)).succeeds();
    }
}

#[test]
fn a_planted_spill_and_a_planted_array_in_memory_are_found() {
    let kernel = |count: u32, index: &str| {
        format!(
            "__kernel void planted(volatile __global float *data, const int at) {{
                float held[{count}];
                data += get_global_id(0);
                #pragma unroll
                for (int i = 0; i < {count}; i++) held[i] = data[i];
                #pragma unroll
                for (int i = 0; i < {count}; i++) data[i] = held[{index}];
            }}"
        )
    };
    for chip in CHIPS {
        let found = |count, index| faults(chip, &kernel(count, index), &[], &NO_SPILLS).join(" ");
        assert_eq!(found(100, "i"), "");
        support::assert_has(&found(600, "i"), &["planted.vgpr_spill_count"]);
        support::assert_has(&found(100, "at ^ i"), &["planted.private_segment_fixed_size"]);
    }
}
