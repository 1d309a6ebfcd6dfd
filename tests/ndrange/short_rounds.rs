//! A last round with few steps has kernels of its own, which a host may take or leave.

use fastrand::Rng;
use stencl::host::Manifest;
use stencl::prelude::*;
use stencl::{Design, Generated, Size, Target};

use crate::marches::{heat, torus};
use crate::support::agreement::{assert_agrees, build};
use crate::support::{assert_has, random};

#[stencil]
fn squared(speed: i32) -> i32 {
    speed.wrapping_mul(speed)
}

#[stencil]
fn swing(now: Window<i32, 1>, before: i32, gain: i32) -> i32 {
    now.at(-1, 0).wrapping_add(now.at(0, 1)).wrapping_mul(gain).wrapping_sub(before)
}

/// Its state is two images, and all its steps share the square.
#[pipeline]
fn ripple(src: Image<i32>, speed: Image<i32>, #[default(9)] steps: Arg<u32>) -> Image<i32> {
    iterate(steps, (src, speed), |(now, before)| (swing(now, before, squared(speed)), now)).0
}

#[pipeline]
fn fixed(src: Image<i32>, #[default(7)] steps: u32) -> Image<i32> {
    iterate(steps, src, |now| swing(now, src, src))
}

fn generate(design: &Design, target: Target) -> Generated {
    design.clone().set("unroll", 4).unwrap().generate(target).unwrap()
}

fn lengths(manifest: &Manifest) -> Vec<u32> {
    manifest.iterations[0].short_rounds.iter().map(|round| round.steps).collect()
}

#[test]
fn every_count_of_steps_agrees() {
    let cases = [
        (heat::design(), Target::Gpu, Size::new(9, 5).with_layers(6), &[1, 2, 3][..]),
        (torus::design(), Target::Gpu, Size::new(13, 7), &[2]),
        (ripple::design(), Target::Gpu, Size::new(13, 7), &[1, 2]),
        (ripple::design(), Target::Cpu, Size::new(13, 7), &[1, 2]),
    ];
    for (design, target, size, expected) in cases {
        let generated = generate(&design, target);
        assert_eq!(lengths(&generated.manifest), expected, "{}", design.name());
        assert_eq!(generated.manifest.format, 1, "an older host can do without them");
        let (program, inputs) =
            (build(&generated), random::inputs(&mut Rng::with_seed(0), &design, size));
        for steps in [0u32, 1, 2, 3, 5, 10] {
            let bindings = random::bindings(&inputs).argument("steps", steps);
            assert_agrees(&design, &program, &bindings, &format!("{steps} steps on {target}"));
        }
    }
}

#[test]
fn a_fixed_count_gets_only_its_own_last_round() {
    for (steps, expected) in [(3, &[][..]), (7, &[3]), (8, &[]), (9, &[1])] {
        let design = fixed::design().set("steps", steps).unwrap();
        assert_eq!(lengths(&generate(&design, Target::Gpu).manifest), expected, "{steps}");
    }
}

/// The kernel of one step is passed off as one of three, so the result shows which kernel ran.
#[test]
fn the_host_takes_the_short_round() {
    let (design, size) = (ripple::design(), Size::new(13, 7));
    let mut generated = generate(&design, Target::Cpu);
    generated.manifest.iterations[0].short_rounds[0].steps = 3;
    let inputs = random::inputs(&mut Rng::with_seed(0), &design, size);
    let with = |steps: u32| random::bindings(&inputs).argument("steps", steps);
    assert!(build(&generated).run(&with(7)).unwrap() == design.run_reference(&with(5)).unwrap());
}

#[test]
fn a_short_round_that_cannot_stand_in_is_refused() {
    let faults: [fn(&mut Manifest); 3] = [
        |manifest| manifest.iterations[0].short_rounds[0].steps = 4,
        |manifest| manifest.iterations[0].short_rounds[0].pass.kernels.clear(),
        |manifest| manifest.passes.last_mut().unwrap().kernels[0].parameters.clear(),
    ];
    for fault in faults {
        let mut manifest = generate(&heat::design(), Target::Gpu).manifest;
        fault(&mut manifest);
        assert_has(&manifest.check().unwrap_err().to_string(), &["iteration 0 has a short round"]);
    }
}
