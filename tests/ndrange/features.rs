//! Channels, tables, patterns, time steps and volumes give the reference's bits.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Bindings, Design, Frame, Size, Target, designs};

use crate::feature_designs;
use crate::random_pipelines::{check, scheduled};
use crate::support::agreement::{assert_agrees, build};
use crate::support::assert_has;
use crate::support::random::seeds;
use crate::support::random::{self, Feature, Limits};

pub const STRATEGIES: [&str; 4] = ["direct", "block", "local", "slide"];

/// Four features in a row, so that three turns have them all, and one at random.
pub fn features_of(rng: &mut Rng, turn: u64) -> Vec<Feature> {
    let mut features: Vec<_> =
        Feature::ALL.into_iter().cycle().skip(4 * (turn % 11) as usize).take(4).collect();
    let extra = random::pick(rng, &Feature::ALL);
    features.extend((!features.contains(&extra)).then_some(extra));
    features
}

fn agree(strategy: Option<&str>, first_seed: u64) {
    for seed in seeds(0..3) {
        let mut rng = Rng::with_seed(first_seed + seed);
        let limits = Limits { stages: 1, radius: random::pick(&mut rng, &[1, 2]), operations: 1 };
        let features = features_of(&mut rng, seed);
        let (design, generated) = scheduled(&mut rng, strategy, limits, &features);
        check(&mut rng, &design, &generated, seed);
    }
}

#[test]
fn direct() {
    agree(Some("direct"), 6 << 32);
}

#[test]
fn block() {
    agree(Some("block"), 7 << 32);
}

#[test]
fn local() {
    agree(Some("local"), 8 << 32);
}

#[test]
fn slide() {
    agree(Some("slide"), 9 << 32);
}

#[test]
fn default_schedules() {
    agree(None, 10 << 32);
}

#[test]
fn each_small_design_runs_with_its_defaults() {
    for design in feature_designs::all() {
        for target in [Target::Gpu, Target::Cpu] {
            let program = build(&design.generate(target).unwrap());
            for size in [Size::new(1, 1), Size::new(131, 70).with_layers(5)] {
                let (inputs, case) = (feature_designs::inputs(&design, size), design.name());
                let bindings = feature_designs::bindings(&inputs);
                assert_agrees(&design, &program, &bindings, &format!("{case} for {target}"));
            }
        }
    }
}

#[test]
fn a_list_without_room_is_an_error_that_counts_all() {
    let design = feature_designs::spots::design().set("room", 100).unwrap();
    let src = Frame::from_pixels(Size::new(31, 20), &[255u8; 620]);
    for target in [Target::Gpu, Target::Cpu] {
        let outcome =
            build(&design.generate(target).unwrap()).run(&Bindings::new().input("src", &src));
        assert_has(&outcome.unwrap_err().to_string(), &["620 entries", "room for 100"]);
    }
}

#[stencil]
fn as_float(src: u8) -> f32 {
    src as f32 * 0.1
}

#[pipeline(outputs(counts, total))]
fn statistics(src: Image<[u8; 2]>) -> (Image<[u32; 2]>, Arg<f32>) {
    let channels = src.channels();
    (channels.map(|own| own.histogram(200).entries()).into(), as_float(channels[0]).sum())
}

#[test]
fn a_table_may_have_channels_and_a_float_sum_of_equal_pixels_keeps_its_tolerance() {
    let design = statistics::design();
    let src = Frame::from_channels(Size::new(1501, 700), &vec![[7u8, 199]; 1501 * 700]);
    for target in [Target::Gpu, Target::Cpu] {
        let program = build(&design.generate(target).unwrap());
        assert_agrees(&design, &program, &Bindings::new().input("src", &src), target.name());
    }
}

/// Floats from 0 to 1, or any integers.
fn picture(rng: &mut Rng, design: &Design, size: Size) -> Vec<(String, Frame)> {
    let mut inputs = random::inputs(rng, design, size);
    for pixels in inputs.iter_mut().filter_map(|(_, frame)| frame.pixels_mut::<f32>()) {
        pixels.fill_with(|| rng.f32());
    }
    inputs
}

/// Runs a design on a frame with interior tiles and on a tiny one, for each number of `steps`.
fn built_in(design: &Design, size: Size, steps: &[u32]) {
    for target in [Target::Gpu, Target::Cpu] {
        let program = build(&design.generate(target).unwrap());
        for size in [size, Size::new(3, 2)] {
            let inputs = picture(&mut Rng::with_seed(1), design, size);
            let (bindings, case) = (random::bindings(&inputs), format!("{design:?} for {target}"));
            if steps.is_empty() {
                assert_agrees(design, &program, &bindings, &case);
            }
            for &steps in steps {
                assert_agrees(design, &program, &bindings.clone().argument("steps", steps), &case);
            }
        }
    }
}

#[test]
fn demosaic() {
    let design = designs::demosaic::design().set("pattern", "grbg").unwrap();
    built_in(&design, Size::new(601, 101), &[]);
}

#[test]
fn conv2d() {
    for radius in [1, 5] {
        built_in(
            &designs::conv2d::design().set("radius", radius).unwrap(),
            Size::new(301, 290),
            &[],
        );
    }
}

#[test]
fn hotspot() {
    built_in(&designs::hotspot::design(), Size::new(301, 290), &[0, 3, 8, 9]);
}

#[test]
fn hotspot3d() {
    built_in(&designs::hotspot3d::design(), Size::new(270, 37).with_layers(35), &[0, 1, 2, 4]);
}

#[test]
fn a_baked_size_holds_for_every_scale_and_edge() {
    let size = Size::new(301, 75);
    let designs = [feature_designs::scales::design(), designs::demosaic::design()];
    for (design, target) in designs.into_iter().zip([Target::Gpu, Target::Cpu]) {
        let program = build(&design.clone().with_size(size).generate(target).unwrap());
        let inputs = picture(&mut Rng::with_seed(1), &design, size);
        assert_agrees(&design, &program, &random::bindings(&inputs), design.name());
    }
}
