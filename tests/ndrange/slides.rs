//! The forms that `slide` takes for long chains, large windows and volumes.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Design, Generated, Size, Target, designs};

use crate::forms::agree_at;
use crate::random_pipelines::check;
use crate::support::agreement::{assert_agrees, build};
use crate::support::assert_has;
use crate::support::oclgrind::{findings, unoptimised};
use crate::support::random::seeds;
use crate::support::random::{self, Feature, Limits, pick};

/// A form, by a word that only its source has, and what makes it likely.
struct Form {
    word: &'static str,
    limits: Limits,
    features: &'static [Feature],
    vectors: &'static [u32],
    work_groups: &'static [&'static str],
}

const EXCHANGING: Form = Form {
    word: "borrow(",
    limits: Limits { stages: 3, radius: 2, operations: 1 },
    features: &[Feature::Coordinates, Feature::Channels, Feature::Reductions, Feature::Iterations],
    vectors: &[1, 2, 3],
    work_groups: &["8", "16", "8x2"],
};

const STAGGERED: Form = Form {
    word: "_partial",
    limits: Limits { stages: 1, radius: 7, operations: 2 },
    features: &[Feature::Tables, Feature::Channels],
    vectors: &[3, 4],
    work_groups: &["1", "2x2"],
};

const THROUGH_LAYERS: Form = Form {
    word: "_planes[",
    limits: Limits { stages: 2, radius: 1, operations: 1 },
    features: &[Feature::Volumes],
    vectors: &[1, 2, 3],
    work_groups: &["1", "2x2"],
};

impl Form {
    /// The first random pipeline that takes it.
    fn example(&self, rng: &mut Rng) -> (Design, Generated) {
        let mut attempts = (0..500).filter_map(|_| {
            let features = random::some(rng, self.features, 1);
            let design = random::design_with(rng, self.limits, &features)
                .set("strategy", "slide")
                .and_then(|design| design.set("vector", pick(rng, self.vectors)))
                .and_then(|design| design.set("rows", pick(rng, &[1, 2, 5, 30])))
                .and_then(|design| design.set("work_group", pick(rng, self.work_groups)));
            let generated = design.as_ref().unwrap().generate(Target::Gpu).ok()?;
            generated.source.contains(self.word).then_some((design.unwrap(), generated))
        });
        attempts.next().unwrap_or_else(|| panic!("no source has {:?}", self.word))
    }

    fn agrees(&self) {
        for seed in seeds(0..2) {
            let mut rng = Rng::with_seed(seed);
            let (design, generated) = self.example(&mut rng);
            check(&mut rng, &design, &generated, seed);
        }
    }
}

#[test]
fn work_items_that_exchange_their_halos() {
    EXCHANGING.agrees();
}

#[test]
fn staggered_windows() {
    STAGGERED.agrees();
}

#[test]
fn planes_in_registers() {
    THROUGH_LAYERS.agrees();
}

#[test]
fn no_form_has_a_finding_under_oclgrind() {
    let found = findings(|| {
        for (form, seed) in [EXCHANGING, STAGGERED, THROUGH_LAYERS].iter().cycle().zip(seeds(0..3))
        {
            let mut rng = Rng::with_seed(100 + seed);
            let (design, generated) = form.example(&mut rng);
            let program = build(&unoptimised(generated));
            let inputs = random::inputs(&mut rng, &design, Size::new(29, 7).with_layers(3));
            assert_agrees(&design, &program, &random::bindings(&inputs), form.word);
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[test]
fn the_built_in_designs_take_them_by_default() {
    let large = designs::conv2d::design().set("radius", 7).unwrap();
    let one_step = designs::hotspot3d::design().set("unroll", 1).unwrap();
    let designs = [designs::hotspot::design(), large, one_step];
    for (design, form) in designs.iter().zip([EXCHANGING, STAGGERED, THROUGH_LAYERS]) {
        let generated = design.generate(Target::Gpu).unwrap();
        assert_has(&generated.source, &[form.word]);
        let grids = generated.manifest.kernels().filter(|kernel| kernel.name == design.name());
        assert_eq!(grids.count(), 1, "{} is one kernel on images", design.name());
    }
}

macro_rules! discs {
    ($($name:ident $border:expr),*) => {$(
        #[stencil(border = $border)]
        fn $name(src: Window<i32, 12>) -> i32 {
            let mut most = i32::MIN;
            for dy in -12..=12 {
                for dx in -12..=12 {
                    if dx * dx + dy * dy <= 150 {
                        most = most.max(src.at(dx, dy));
                    }
                }
            }
            most
        }
    )*};
}
discs!(clamped clamp, mirrored mirror, padded constant(7));

#[pipeline]
fn disc(src: Image<i32>, #[default(0)] border: usize) -> Image<i32> {
    match border {
        0 => clamped(src),
        1 => mirrored(src),
        _ => padded(src),
    }
}

#[test]
fn a_stage_is_staggered_behind_one_that_folds_rows() {
    for border in 0..3 {
        let design = disc::design().set("border", border).unwrap().set("vector", 2).unwrap();
        let generated = design.generate(Target::Gpu).unwrap();
        assert_has(&generated.source, &["_rows, ", STAGGERED.word]);
        agree_at(&design, &generated, &[Size::new(3, 2), Size::new(140, 30)]);
    }
}

#[stencil]
fn far_rows(src: Window<i32, 1, 10>) -> i32 {
    src.iter().fold(0i32, |all, pixel| all.wrapping_mul(3) ^ pixel)
}

#[stencil]
fn across(src: Window<i32, 1, 0>) -> i32 {
    src.at(-1, 0).wrapping_sub(src.at(1, 0))
}

#[pipeline]
fn tall(src: Image<i32>) -> (Image<i32>, Arg<i32>) {
    let result = across(far_rows(src));
    (result, result.max())
}

#[test]
fn a_larger_frame_gets_taller_strips() {
    let design = tall::design().set("work_group", "8").unwrap().set("vector", 1).unwrap();
    let generated = design.generate(Target::Gpu).unwrap();
    // With 21 rows of lead, and tiles of 6 columns.
    assert_has(&generated.source, &["all_rows < 16091 ? 8 : all_rows < 64365 ? 16 : "]);
    agree_at(&design, &generated, &[5000, 5400, 21_500].map(|rows| Size::new(13, rows)));
}

#[stencil(border = mirror)]
fn in_a_row(src: Window<u32, 1, 0>) -> u32 {
    (src.at(-1, 0) >> 2) ^ src.at(1, 0)
}

#[stencil(border = mirror)]
fn in_a_column(src: Window<u32, 0, 1>) -> u32 {
    (src.at(0, -1) >> 1) ^ src.at(0, 1)
}

#[stencil(border = mirror)]
fn in_depth(own: u32, src: Window<u32, 0, 1, 1>, dy: i32) -> u32 {
    own ^ (src.at3(0, 0, -1) >> 3) ^ src.at3(0, dy, 1)
}

#[pipeline]
fn stacked(src: Volume<u32>, #[default(0)] dy: i32) -> Volume<u32> {
    in_depth(in_a_column(in_a_row(src)), src, dy)
}

#[test]
fn planes_keep_the_border_of_whichever_layer_looks_up_or_down() {
    for dy in [0, 1] {
        let design = stacked::design().set("dy", dy).unwrap().set("strategy", "slide").unwrap();
        let generated = design.generate(Target::Gpu).unwrap();
        assert_has(&generated.source, &[THROUGH_LAYERS.word]);
        agree_at(&design, &generated, &[Size::new(9, 7).with_layers(3)]);
    }
}

#[stencil(border = (mirror, wrap, reflect))]
fn star(src: Window<u32, 1, 1, 1>) -> u32 {
    let arms = [[0, 0, -1], [0, 0, 1], [-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0]];
    arms.into_iter().fold(0u32, |all, [dx, dy, dz]| all.wrapping_mul(3) ^ src.at3(dx, dy, dz))
}

#[pipeline]
fn seven_points(src: Volume<u32>) -> Volume<u32> {
    star(src)
}

#[test]
fn a_star_keeps_the_border_of_its_middle_layer() {
    let design = seven_points::design();
    let generated = design.generate(Target::Gpu).unwrap();
    assert_has(&generated.source, &[THROUGH_LAYERS.word]);
    agree_at(&design, &generated, &[Size::new(9, 7).with_layers(3)]);
}
