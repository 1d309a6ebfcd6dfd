//! No graph pass changes a result.

use fastrand::Rng;
use stencl::designs::hotspot;
use stencl::prelude::*;
use stencl::{Design, Size, Target};
use stencl_codegen::schedule::Layout;
use stencl_codegen::{interpret, passes};

use crate::support::random::{self, Feature, Limits};
use crate::support::{Scratch, assert_has, run};

/// Runs the graph after each pass, and gives which of the passes changed it.
fn check(design: &Design, target: Target, size: Size, rng: &mut Rng) -> Vec<bool> {
    let inputs = random::inputs(rng, design, size);
    let bindings = random::bindings(&inputs);
    let bits = |outputs: Vec<(String, stencl::Frame)>| -> Vec<_> {
        outputs.into_iter().map(|(port, frame)| (port, frame.bytes().to_vec())).collect()
    };
    let expected = design.run_reference(&bindings).map(bits);
    let mut before = design.ir().unwrap();
    let each = passes::ALL.iter().map(|pass| {
        let so_far = passes::through(pass.name).unwrap();
        let (graph, _) = design.build_through(Some(target), so_far).unwrap();
        let bound = bindings.bind(&graph.buffers(Layout::Planar), &graph.given_arguments());
        let outputs = interpret::run(&graph, &bound.unwrap(), &mut |_| ()).map(bits);
        assert!(outputs == expected, "`{}` changed a result of\n{before}", pass.name);
        std::mem::replace(&mut before, graph.to_string()) != before
    });
    each.collect()
}

#[test]
fn random_pipelines_give_the_same_bits_after_every_pass() {
    // No random divisor has few enough values for a table of reciprocals.
    let divided = check(&shares::design(), Target::Cpu, Size::new(64, 64), &mut Rng::with_seed(0));
    let mut changes: Vec<_> = divided.into_iter().map(u32::from).collect();
    // These pipelines have no scan and no resize; those of the suite `forms` do.
    for target in [Target::Cpu, Target::Gpu, Target::VitisHls] {
        let changed = check(&swept::design(), target, Size::new(9, 6), &mut Rng::with_seed(0));
        changes.iter_mut().zip(changed).for_each(|(count, changed)| *count += u32::from(changed));
    }
    let changed = check(&scaled::design(), Target::Gpu, Size::new(5, 4), &mut Rng::with_seed(0));
    changes.iter_mut().zip(changed).for_each(|(count, changed)| *count += u32::from(changed));
    // A chain between stream ports does not take every count of steps.
    let targets: Vec<_> =
        Target::ALL.iter().copied().filter(|target| !target.only_streams()).collect();
    for seed in random::seeds(0..150) {
        let rng = &mut Rng::with_seed(seed);
        let features = random::some(rng, &Feature::ALL, 3);
        let design =
            random::design_with(rng, Limits { stages: 3, radius: 2, operations: 8 }, &features);
        let layers = if features.contains(&Feature::Volumes) { 3 } else { 1 };
        let size = Size::new(rng.u32(1..12), rng.u32(1..7)).with_layers(layers);
        let changed = check(&design.with_size(size), random::pick(rng, &targets), size, rng);
        changes.iter_mut().zip(changed).for_each(|(count, changed)| *count += u32::from(changed));
    }
    assert!(changes.iter().all(|&count| count > 0), "a pass never had work: {changes:?}");
}

#[stencil]
fn share(total: u8, among: u8) -> u8 {
    total / (among % 9 + 1)
}

#[pipeline]
fn shares(totals: Image<u8>, among: Image<u8>) -> Image<u8> {
    share(totals, among)
}

#[stencil]
fn times(src: f32, gain: f32) -> f32 {
    src * gain
}

#[pipeline]
fn scaled(src: Image<f32>, #[default(0.3)] sigma: Arg<f32>) -> Image<f32> {
    times(src, 1.0 / (sigma * sigma))
}

#[stencil]
fn add_behind(src: u8, done: Window<u32, 1>, side: i32) -> u32 {
    done.at(side, 0) + src as u32 + done.at(0, side) / 2 + 1
}

#[stencil]
fn add_above(src: u8, done: Window<u32, 1>) -> u32 {
    done.at(0, -1) + src as u32
}

#[pipeline]
fn swept(src: Image<u8>) -> (Image<u32>, Image<u32>) {
    let src = src.resize([12, 7], Filter::Bilinear);
    let [a, b] =
        scan(Order::Raster, [0u32; 2], |[a, b]| [add_behind(src, a, -1), add_above(src, b)]);
    (a + b, scan(Order::Reverse, 0u32, |done| add_behind(!src, done, 1)))
}

#[test]
fn list_shows_the_graph_after_a_pass() {
    let scratch = Scratch::new();
    let after = |pass: &str| {
        let line =
            format!("list hotspot --set unroll=3 --ir --after {pass} --target aoc --size 77x9");
        run(&mut scratch.command(env!("CARGO_BIN_EXE_stencl"), &line)).succeeds().stdout
    };
    assert!(!after("reciprocals").contains("_step3"));
    assert_has(&after("time-steps"), &["_step3", "steps_left"]);
    assert_ne!(after("time-steps"), after("frame-size"));
    let error = hotspot::design().ir_after("unroll", Target::Gpu).unwrap_err();
    assert_has(&error.to_string(), &["no pass", "time-steps"]);
}
