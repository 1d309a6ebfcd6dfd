//! Pipelines and schedules that the tests share.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Design, Frame, Size, Target, Tolerance};
use stencl_codegen::fpga::sim::Report;

use crate::support::random::{self, Feature, Limits, pick};

pub const TARGETS: [Target; 3] = [Target::Aoc, Target::Sdaccel, Target::Vitis];

/// A random pipeline with a random schedule, and frames to run it on.
pub struct Case {
    pub name: String,
    pub design: Design,
    pub frames: Vec<Vec<(String, Frame)>>,
}

impl Case {
    /// Narrow words and short line buffers give small frames several words, bursts and strips.
    pub fn random(seed: u64, target: Target, limits: Limits, largest: Size) -> Self {
        Self::with_features(seed, target, limits, largest, &[])
    }

    pub fn with_features(
        seed: u64,
        target: Target,
        limits: Limits,
        largest: Size,
        features: &[Feature],
    ) -> Self {
        let mut rng = Rng::with_seed(seed);
        let design = random::design_with(&mut rng, limits, features);
        Self::scheduled(design, (seed, &mut rng), target, largest, features)
    }

    /// The same for a given `design`, which has these `features`.
    pub fn scheduled(
        mut design: Design,
        (seed, rng): (u64, &mut Rng),
        target: Target,
        largest: Size,
        features: &[Feature],
    ) -> Self {
        let any = rng.u32(1..=64);
        let mut keys = vec![
            ("vector", pick(rng, &[1, 2, 3, 4, 5, 8, 16, any])),
            ("port_bits", pick(rng, &[64, 64, 128, 256, 512])),
            ("burst", pick(rng, &[1, 2, 3, 16])),
            ("compute_units", pick(rng, &[1, 1, 1, 2, 3])),
            ("max_width", pick(rng, &[1, 8, 20, 64, 4096])),
        ];
        if features.contains(&Feature::Volumes) {
            // A pipe cannot hold a layer of the widest.
            keys.last_mut().unwrap().1 = pick(rng, &[1, 8, 20, 64]);
            keys.push(("max_height", pick(rng, &[1, 2, 5, 64])));
        }
        if features.contains(&Feature::Lists) {
            keys.retain(|(key, _)| !key.starts_with("max_"));
            keys.push(("max_width", largest.width));
            keys.extend(
                features.contains(&Feature::Volumes).then_some(("max_height", largest.height)),
            );
        }
        design = with(design, &keys);
        // These frames have strips. `form_cases` has those that resample in the stream.
        if features.contains(&Feature::Resampling) {
            design = design.set("resampling", "memory").unwrap();
        }
        for (key, value) in
            [("layout", "interleaved"), ("line_buffer", "circular"), ("recompute", "true")]
        {
            let changed = design.clone().set(key, value).unwrap();
            // A design that the key would not change refuses it.
            if !features.is_empty()
                && rng.bool()
                && changed.generate_unchecked(Target::Vitis).is_ok()
            {
                design = changed;
            }
        }
        if target != Target::Vitis {
            let least = least_kernels(&design);
            keys.push(("max_kernels", least + pick(rng, &[0, 1, 2, 8])));
            design = with(design, &keys);
        }
        // A long bypass of the widest rows is too much for a pipe.
        if target == Target::Sdaccel
            && keys.contains(&("max_width", 4096))
            && is_refused_with(&design, target, "a pipe holds")
        {
            keys.push(("max_width", 256));
            design = with(design, &keys);
        }
        let mut size = |most: Size| {
            let plane = Size::new(rng.u32(1..=most.width), rng.u32(1..=most.height));
            let has_layers = features.contains(&Feature::Volumes);
            if has_layers { plane.with_layers(rng.u32(1..=most.layers)) } else { plane }
        };
        let mut sizes = vec![size(largest), size(Size::new(3, 3).with_layers(2)), size(largest)];
        if rng.u8(0..4) == 0 {
            sizes = vec![pick(rng, &sizes); 2];
            design = design.with_size(sizes[0]);
        }
        let frames = sizes.iter().map(|&size| random::inputs(rng, &design, size)).collect();
        Self {
            name: format!("seed {seed} for {target} with {keys:?} {features:?}"),
            design,
            frames,
        }
    }
}

pub fn is_refused_with(design: &Design, target: Target, words: &str) -> bool {
    let (graph, schedule) = design.build(Some(target)).unwrap();
    let plan = stencl_codegen::fpga::plan(&graph, &schedule, target);
    plan.is_err_and(|refusal| refusal.to_string().contains(words))
}

/// The budget that the refusal of a smaller one names.
pub fn least_kernels(design: &Design) -> u32 {
    let refusal = design.clone().set("max_kernels", 1).unwrap().generate(Target::Aoc).unwrap_err();
    let text = refusal.to_string();
    text.split("needs ").nth(1).and_then(|rest| rest.split(':').next()?.parse().ok()).expect(&text)
}

pub fn with(design: Design, keys: &[(&str, impl ToString)]) -> Design {
    keys.iter().fold(design, |design, (key, value)| design.set(key, value.to_string()).unwrap())
}

pub fn noise(design: &Design, size: Size) -> Vec<(String, Frame)> {
    random::inputs(&mut Rng::with_seed(1), design, size)
}

/// Simulates one frame, which must come out as the reference's and leave every FIFO empty.
#[track_caller]
pub fn simulated(
    design: &Design,
    target: Target,
    inputs: &[(String, Frame)],
    case: &str,
) -> Report {
    compared(design, target, inputs, case, std::iter::repeat(Tolerance::default()))
}

/// The same within the design's own tolerances, which a reduction of floats needs.
#[track_caller]
pub fn simulated_within(
    design: &Design,
    target: Target,
    inputs: &[(String, Frame)],
    case: &str,
) -> Report {
    compared(design, target, inputs, case, design.tolerances().unwrap())
}

#[track_caller]
fn compared(
    design: &Design,
    target: Target,
    inputs: &[(String, Frame)],
    case: &str,
    tolerances: impl IntoIterator<Item = Tolerance>,
) -> Report {
    let bindings = random::bindings(inputs);
    let simulation =
        design.simulate(target, &bindings).unwrap_or_else(|error| panic!("{case}: {error}"));
    let expected = design.run_reference(&bindings).unwrap();
    assert_eq!(simulation.outputs.len(), expected.len());
    for (((name, expected), (_, actual)), tolerance) in
        expected.iter().zip(&simulation.outputs).zip(tolerances)
    {
        assert_eq!(expected.size(), actual.size(), "{case}: the size of `{name}`");
        let first = tolerance.compare(expected, actual).first;
        assert_eq!(first, None, "{case}: `{name}` at {}", expected.size());
    }
    assert!(simulation.report.fifos.iter().all(|fifo| fifo.left == 0), "{case}");
    simulation.report
}

#[stencil(border = mirror)]
fn smooth(src: Window<u8, 2>) -> u8 {
    let corners = src.at(-2, -2) as u16 + 3 * src.at(2, 2) as u16;
    ((corners + 5 * src.at(1, -1) as u16 + 7 * src.at(-1, 0) as u16) / 16) as u8
}

#[stencil(border = constant(-3000))]
fn slope(src: Window<i32, 1>) -> i32 {
    src.at(1, 1) - 2 * src.at(-1, -1)
}

#[stencil]
fn minus(a: u8, b: u8) -> i32 {
    a as i32 - b as i32
}

#[stencil]
fn level(gain: f64) -> f64 {
    gain * 0.5
}

#[stencil]
fn is_above(a: i32, b: f64) -> bool {
    a as f64 > b
}

#[stencil]
fn scale(src: u8, by: u8) -> u8 {
    src.wrapping_mul(by)
}

/// A port named as a keyword, an unread input, a stage with no input, an image that is used twice
/// and is an output too, and a stream that is carried in fewer bits than its type has.
#[pipeline(outputs(out, soft, flat, mask))]
pub fn awkward(
    local: Image<u8>,
    _unread: Image<f32>,
    #[default(7.5)] gain: Arg<f64>,
) -> (Image<i32>, Image<u8>, Image<f64>, Image<bool>) {
    let soft = smooth(local);
    let edges = slope(minus(local, smooth(soft)));
    let flat = level(gain);
    (edges, soft, flat, is_above(edges, flat))
}

#[pipeline(outputs(red, green, blue))]
pub fn planes(src: Image<u8>) -> (Image<u8>, Image<u8>, Image<u8>) {
    (scale(src, 3), scale(src, 5), scale(src, 7))
}

#[stencil]
fn counts(src: u64) -> u32 {
    let wide = src.count_ones().clamp(3, 60) + 100 * (src >> (src % 64)).leading_zeros();
    wide + 10_000 * (src as i8).leading_zeros() + 1_000_000 * (src as i16).count_ones()
}

/// Needs what SDAccel has no built-in function for.
#[pipeline]
pub fn bits(src: Image<u64>) -> Image<u32> {
    counts(src)
}

#[stencil(border = wrap)]
fn roll(src: Window<u8, 2>) -> u8 {
    src.at(2, -1).wrapping_add(src.at(-1, 2).wrapping_mul(3))
}

/// Two periodic steps chain in one pass; a third has to wait for a mirrored image.
#[pipeline]
pub fn torus(src: Image<u8>) -> Image<u8> {
    roll(smooth(roll(roll(src))))
}

#[pipeline]
pub fn chain(src: Image<u8>) -> Image<i32> {
    minus(src, (0..60).fold(src, |image, _| smooth(image)))
}

#[stencil]
fn is_bright(src: u8) -> bool {
    src > 200
}

#[pipeline]
pub fn bright(src: Volume<u8>) -> List<u8> {
    src.compact(is_bright(src), 1000)
}

#[stencil]
fn drive(state: u8, source: u8) -> u8 {
    state ^ source
}

/// Every step needs `src` again, two rows later than the step before.
#[pipeline]
pub fn driven(src: Image<u8>) -> Image<u8> {
    (0..8).fold(src, |state, _| drive(smooth(state), src))
}
