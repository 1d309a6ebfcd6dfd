//! Under Oclgrind, generated kernels make no access out of range and have no race.

use fastrand::Rng;
use stencl::{Generated, Size, Target};

use crate::features::{STRATEGIES, features_of};
use crate::random_pipelines::scheduled;
use crate::support::agreement::{assert_agrees, build};
use crate::support::assert_has;
use crate::support::oclgrind::{findings, unoptimised};
use crate::support::random::seeds;
use crate::support::random::{self, Limits};

#[test]
fn random_pipelines_have_no_finding() {
    let found = findings(|| {
        for (seed, strategy) in (0..12).zip(STRATEGIES.into_iter().cycle()) {
            let mut rng = Rng::with_seed(seed);
            let (design, generated) = scheduled(
                &mut rng,
                Some(strategy),
                Limits { stages: 3, radius: 2, operations: 2 },
                &[],
            );
            let program = build(&unoptimised(generated));
            for size in [Size::new(1, 1), Size::new(3, 2), Size::new(53, 37)] {
                let inputs = random::inputs(&mut rng, &design, size);
                assert_agrees(
                    &design,
                    &program,
                    &random::bindings(&inputs),
                    &format!("seed {seed}"),
                );
            }
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[test]
fn random_features_have_no_finding() {
    let found = findings(|| {
        for (seed, strategy) in seeds(0..12).zip(STRATEGIES.into_iter().cycle()) {
            let mut rng = Rng::with_seed(seed);
            let (limits, features) =
                (Limits { stages: 1, radius: 1, operations: 1 }, features_of(&mut rng, seed / 4));
            let (design, generated) = scheduled(&mut rng, Some(strategy), limits, &features);
            let program = build(&unoptimised(generated));
            for size in [Size::new(1, 1), Size::new(19, 11).with_layers(3)] {
                let (inputs, case) =
                    (random::inputs(&mut rng, &design, size), format!("seed {seed}"));
                assert_agrees(&design, &program, &random::bindings(&inputs), &case);
            }
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

/// Runs `harris` with `strategy=local` after replacing `sound` by `faulty` in its source.
fn run_with_fault(sound: &str, faulty: &str) {
    let design = stencl::designs::harris::design().set("strategy", "local").unwrap();
    let mut generated: Generated =
        design.clone().set("work_group", "4x4").unwrap().generate(Target::Gpu).unwrap();
    assert_has(&generated.source, &[sound]);
    generated.source = generated.source.replace(sound, faulty);
    let inputs = random::inputs(&mut Rng::with_seed(0), &design, Size::new(5, 5));
    build(&unoptimised(generated)).run(&random::bindings(&inputs)).unwrap();
}

#[test]
fn a_planted_race_is_found() {
    if let Some(found) = findings(|| run_with_fault("barrier(CLK_LOCAL_MEM_FENCE);", "")) {
        assert_has(&found, &["data race"]);
    }
}

#[test]
fn a_planted_read_out_of_range_is_found() {
    if let Some(found) = findings(|| run_with_fault("min(max(i, 0), n - 1)", "max(i, 0) * 99")) {
        assert_has(&found, &["Invalid read"]);
    }
}
