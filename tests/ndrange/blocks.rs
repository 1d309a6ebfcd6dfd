//! The forms that a block takes on `cpu`: several rows in a turn, stages that share a loop, and regular loads.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Design, Generated, Size, Target, designs};

use crate::support::agreement::{assert_agrees, build};
use crate::support::assert_has;
use crate::support::oclgrind::{findings, unoptimised};
use crate::support::random::{self, Feature, Form, Limits, pick, seeds};

const SIZES: [[u32; 2]; 5] = [[1, 1], [3, 2], [2, 9], [64, 7], [147, 22]];

#[stencil(border = mirror)]
fn blur(src: Window<[u8; 3], 1, 2>, y: i32) -> [u8; 3] {
    std::array::from_fn(|channel| {
        let mut sum = 0;
        for dy in -2..=2 {
            sum += src.at(-1, dy)[channel] as u16 + 2 * src.at(1, dy)[(channel + 1) % 3] as u16;
        }
        (if y & 1 == 0 { sum / 15 } else { sum >> 4 }) as u8
    })
}

#[pipeline]
fn colour(src: Image<[u8; 3]>) -> Image<[u8; 3]> {
    blur(src, src.y()).into()
}

#[stencil(border = constant(7))]
fn slope(src: Window<i16, 1>) -> i16 {
    src.at(-1, -1) - src.at(1, 1) + src.at(1, 0)
}

#[pipeline]
fn scales(src: Image<i16>) -> (Image<i16>, Image<i16>) {
    let small = slope(src.downsample(3, 2));
    (slope(small.upsample_like(src)) + src, slope(small.upsample(4, 1)))
}

fn agree(design: &Design, generated: &Generated, rng: &mut Rng, case: &str) {
    let program = build(generated);
    let is_volume = generated.manifest.buffers.iter().any(|buffer| buffer.extent.is_volume());
    for [width, height] in SIZES {
        let size = Size::new(width, height).with_layers(if is_volume { 2 } else { 1 });
        let inputs = random::inputs(rng, design, random::fitting(design, size));
        assert_agrees(design, &program, &random::bindings(&inputs), case);
    }
}

/// A design with a turn of several rows, in blocks whose seams fall anywhere among those.
fn jammed(rng: &mut Rng, draw: impl Fn(&mut Rng) -> Design) -> (Design, Generated) {
    loop {
        let design = draw(rng).set("rows", pick(rng, &[1, 3, 4, 6, 8, 64])).unwrap();
        let generated = design.generate(Target::Cpu).unwrap();
        if [" += 2) {", " += 4) {"].iter().any(|step| {
            generated.source.contains(&format!("t{step}"))
                || generated.source.contains(&format!("t0{step}"))
        }) {
            return (design, generated);
        }
    }
}

fn with_features(rng: &mut Rng) -> Design {
    let limits = Limits { stages: 3, radius: pick(rng, &[1, 2]), operations: 2 };
    let features = random::some(rng, &Feature::ALL, 2);
    random::design_with_forms(rng, limits, &features, &[Form::MixedBorders])
}

#[test]
fn random_pipelines_agree_with_several_rows_in_a_turn() {
    for seed in seeds(0..4) {
        let rng = &mut Rng::with_seed((21 << 32) + seed);
        let (design, generated) = jammed(rng, with_features);
        agree(&design, &generated, rng, &format!("seed {seed}\n{}", design.ir().unwrap()));
    }
}

#[test]
fn the_rows_of_a_turn_share_random_folds() {
    for seed in seeds(0..4) {
        let rng = &mut Rng::with_seed((22 << 32) + seed);
        let (design, generated) = jammed(rng, |rng| random::folds_with(rng, 3, true));
        agree(&design, &generated, rng, &format!("seed {seed}\n{}", design.ir().unwrap()));
    }
}

#[test]
fn rows_beyond_a_block_touch_nothing_out_of_range() {
    let found = findings(|| {
        for design in [colour::design(), scales::design(), designs::unsharp::design()] {
            let design = design.set("rows", 5).unwrap();
            let program = build(&unoptimised(design.generate(Target::Cpu).unwrap()));
            for size in [Size::new(1, 1), Size::new(19, 11)] {
                let inputs = random::inputs(&mut Rng::with_seed(0), &design, size);
                assert_agrees(&design, &program, &random::bindings(&inputs), design.name());
            }
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[test]
fn colours_are_parted_and_joined_and_a_rows_phase_is_known() {
    for (rows, has_phase) in [(8, false), (3, true)] {
        let design = colour::design().set("rows", rows).unwrap().set("reuse", "off").unwrap();
        let generated = design.generate(Target::Cpu).unwrap();
        assert_has(&generated.source, &["Join3Bytes(is_large", "line[x * 3 + 2]"]);
        assert_eq!(generated.source.contains("(y) & 1"), has_phase, "{}", generated.source);
        agree(&design, &generated, &mut Rng::with_seed(0), "colour");
    }
}

#[test]
fn scaled_rows_agree_across_the_seams_of_narrow_blocks() {
    let design = scales::design();
    let generated = design.generate(Target::Cpu).unwrap();
    assert_has(&generated.source, &["line[j * 3]", "[j * 4 - x0 + d]"]);
    agree(&design, &generated, &mut Rng::with_seed(0), "scales");
    let inputs = random::inputs(&mut Rng::with_seed(0), &design, Size::new(3 * 4096 + 50, 3));
    assert_agrees(&design, &build(&generated), &random::bindings(&inputs), "wide");
}

#[test]
fn a_bare_pixel_of_the_stage_before_stays_in_a_register() {
    let source = designs::unsharp::design().generate(Target::Cpu).unwrap().source;
    assert!(source.contains("// blur, sharpen") && !source.contains("blur_rows"), "{source}");
}

#[test]
fn a_pipelines_vector_is_left_to_the_fpga_and_a_requested_one_is_not() {
    let vector =
        |design: Design| design.generate(Target::Cpu).unwrap().manifest.settings["vector"].clone();
    assert_eq!(vector(designs::unsharp::design()), "64");
    assert_eq!(vector(designs::unsharp::design().set("vector", 8).unwrap()), "8");
}
