//! Under Oclgrind, no input makes a kernel reach outside a buffer, and no two work-items race.

use stencl::designs::{backproject, gridding};
use stencl::{Design, Frame, Target};
use stencl_codegen::MadeUp;

use crate::designs::{inputs, oblong, stamps, wild, with};
use crate::support::agreement::{assert_agrees, build};
use crate::support::assert_has;
use crate::support::oclgrind::{findings, unoptimised};

fn check(design: &Design, target: Target, inputs: &MadeUp, fault: [&str; 2]) {
    let mut generated = unoptimised(design.generate(target).unwrap());
    assert_has(&generated.source, &[fault[0]]);
    generated.source = generated.source.replace(fault[0], fault[1]);
    // Oclgrind takes a while for each work-group, even one with nothing to do.
    for kernel in generated.manifest.passes.iter_mut().flat_map(|pass| &mut pass.kernels) {
        if let stencl_manifest::Shape::Groups { count, .. } = &mut kernel.shape {
            *count = 2;
        }
    }
    match fault {
        ["", _] => assert_agrees(design, &build(&generated), &inputs.bindings(), design.name()),
        _ => drop(build(&generated).run(&inputs.bindings())),
    }
}

fn port<'a>(inputs: &'a mut MadeUp, name: &str) -> &'a mut Frame {
    &mut inputs.frames.iter_mut().find(|(port, _)| port == name).unwrap().1
}

/// Coordinates that are no numbers or far away, and supports below zero and beyond their kernels.
fn spoiled_observation() -> MadeUp {
    let mut made = inputs(&gridding::design(), "37x37", "count=40 planes=5");
    let uvw = port(&mut made, "uvw").pixels_mut::<f32>().unwrap();
    for (at, value) in
        [f32::NAN, f32::INFINITY, -3e38, 2e12, f32::NAN, -f32::INFINITY].into_iter().enumerate()
    {
        uvw[7 * at] = value;
    }
    port(&mut made, "support").pixels_mut().unwrap()[1..].copy_from_slice(&[
        i32::MAX,
        7,
        i32::MIN,
        97,
    ]);
    made
}

#[test]
fn gathers_stay_inside_their_views() {
    let found = findings(|| {
        let mut scan = inputs(&backproject::design(), "5x5x5", "count=4");
        let matrices = port(&mut scan, "matrices").pixels_mut::<f64>().unwrap();
        matrices[..12].fill(0.0);
        (matrices[12], matrices[35]) = (1e300, 1e-9);
        for (target, keys) in
            [(Target::Gpu, "work_group=4x4"), (Target::Vitis, "tile=4x2x2 cache=32x4")]
        {
            check(&with(&backproject::design(), keys), target, &scan, ["", ""]);
            check(
                &with(&wild::design(), keys),
                target,
                &inputs(&wild::design(), "5x3x2", "count=2 rows=7"),
                ["", ""],
            );
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[test]
fn contractions_stay_inside_their_factors() {
    let found = findings(|| {
        for (target, keys) in
            [(Target::Gpu, "tile=8x8x4 work_group=2x2"), (Target::Vitis, "tile=8")]
        {
            check(
                &with(&oblong::design(), keys),
                target,
                &inputs(&oblong::design(), "9x5", "k=11"),
                ["", ""],
            );
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[test]
fn scatters_stay_inside_their_grids_and_kernels() {
    let found = findings(|| {
        for (target, keys) in
            [(Target::Gpu, "tile=32"), (Target::Vitis, "tile=16 cache=32 max_width=64")]
        {
            check(&with(&gridding::design(), keys), target, &spoiled_observation(), ["", ""]);
            check(
                &with(&stamps::design(), keys),
                target,
                &inputs(&stamps::design(), "35x19", "count=60"),
                ["", ""],
            );
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

/// The unfolded weights are then nearly all margin, and one tile is many shares.
#[test]
fn a_crowd_on_the_smallest_weights_stays_inside_its_scratch() {
    let found = findings(|| {
        let mut crowd = inputs(&stamps::design(), "3x19", "count=600 planes=1 rows=1 columns=1");
        let items = port(&mut crowd, "items").pixels_mut::<u16>().unwrap().as_chunks_mut().0;
        for (row, item) in (3..22).cycle().zip(items) {
            // This kind has a radius, a plane and shifts of 0.
            *item = [4, row, 272];
        }
        check(&stamps::design(), Target::Gpu, &crowd, ["", ""]);
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[test]
fn a_planted_fault_is_found() {
    let design = with(&wild::design(), "work_group=4x4");
    let fault = ["is_inside =", "is_inside = true ||"];
    let found = findings(|| {
        check(&design, Target::Gpu, &inputs(&design, "9x5x3", "count=1 rows=7"), fault)
    });
    found.iter().for_each(|found| assert_has(found, &["Invalid read"]));
}
