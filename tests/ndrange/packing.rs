//! Slides that hold two narrow pixels in a register.

use fastrand::Rng;
use stencl::{Design, Generated, Size, Target, designs};

use crate::forms::agree_at;
use crate::random_pipelines::check;
use crate::support::oclgrind::{findings, unoptimised};
use crate::support::random::{self, pick, seeds};

/// Whether its loops take two columns at a time.
fn is_packed(generated: &Generated) -> bool {
    generated.source.contains("[i / 2")
}

/// The first random pipeline that is packed.
fn example(rng: &mut Rng, size: Option<Size>) -> (Design, Generated) {
    let mut attempts = (0..100).filter_map(|_| {
        let design = random::narrow(rng)
            .set("strategy", "slide")
            .and_then(|design| design.set("vector", pick(rng, &[4, 4, 8, 16])))
            .and_then(|design| design.set("rows", pick(rng, &[1, 2, 3])))
            .and_then(|design| design.set("work_group", pick(rng, &["2", "8", "8x2"])))
            .unwrap();
        let design = size.into_iter().fold(design, Design::with_size);
        let generated = design.generate(Target::Gpu).unwrap();
        is_packed(&generated).then_some((design, generated))
    });
    attempts.next().expect("no pipeline is packed")
}

#[test]
fn random_pipelines_agree() {
    for seed in seeds(0..4) {
        let rng = &mut Rng::with_seed(seed);
        let (design, generated) = example(rng, None);
        check(rng, &design, &generated, seed);
    }
}

#[test]
fn a_baked_width_may_end_anywhere_in_a_word() {
    for seed in seeds(0..2) {
        let rng = &mut Rng::with_seed(1 << 32 | seed);
        let size = Size::new(64 + seed as u32 % 16 * 5 % 16, 9);
        let (design, generated) = example(rng, Some(size));
        agree_at(&design, &generated, &[size]);
    }
}

#[test]
fn oclgrind_has_no_finding() {
    let found = findings(|| {
        let (design, generated) = example(&mut Rng::with_seed(7), None);
        agree_at(&design, &unoptimised(generated), &[Size::new(37, 5)]);
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[test]
fn bytes_are_packed_by_default_and_floats_never() {
    let packs = |design: Design| is_packed(&design.generate(Target::Gpu).unwrap());
    assert!(packs(designs::sobel::design()));
    assert!(!packs(designs::gaussian5::design()));
}
