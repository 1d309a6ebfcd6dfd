//! Seeded random pipelines and inputs.

mod body;
mod data;
mod folds;
mod forms;
mod narrow;
mod pipeline;

#[allow(unused_imports, reason = "each test program uses only some of them")]
pub use data::{bindings, fitting, frame, inputs, scalar};
use fastrand::Rng;
#[allow(unused_imports, reason = "as above")]
pub use folds::{folds, folds_with};
#[allow(unused_imports, reason = "as above")]
pub use narrow::narrow;
use stencl::Design;
use stencl::ScalarType::{self, *};
use stencl_codegen::ir::Axis;

const TYPES: [ScalarType; 11] = [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F32, F64];

/// The capacity of every list.
pub const LIST_ROOM: u32 = 1 << 16;

/// How large a random pipeline may be.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub stages: usize,
    pub radius: i32,
    /// Random operations in a stage, beside those that mix its taps.
    pub operations: usize,
}

/// What a pipeline can have beyond flat windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// An input and an output of 2 to 5 channels. The caller sets `layout`.
    Channels,
    /// Coordinates, sides, and comparisons of the two near the edges.
    Coordinates,
    /// A table that is an input, read at constant and at computed indices.
    Tables,
    /// Stages on a table's entries, and patterns on those if they are chosen too.
    TableStages,
    Reductions,
    Histograms,
    Cumulative,
    /// An output with room for [`LIST_ROOM`] entries.
    Lists,
    /// Stages on a smaller or a larger image.
    Resampling,
    /// 0 to 7 steps on 1 to 3 images, with other chosen features inside. `unroll` is set to 1 to 4.
    Iterations,
    /// Inputs of several layers, and windows across those.
    Volumes,
    /// A loop marked `#[unroll]` in most stages on images. The caller sets `unroll`.
    Loops,
    /// No `wrap` border, and no image that depends on a total: what stream ports take.
    OnePass,
    /// Every window of a random stage wraps along this axis.
    Wraps(Axis),
}

impl Feature {
    /// All but [`Self::OnePass`], [`Self::Wraps`], and [`Self::Loops`], whose key `unroll` is the one that iterations take.
    pub const ALL: [Self; 11] = [
        Self::Channels,
        Self::Coordinates,
        Self::Tables,
        Self::TableStages,
        Self::Reductions,
        Self::Histograms,
        Self::Cumulative,
        Self::Lists,
        Self::Resampling,
        Self::Iterations,
        Self::Volumes,
    ];
}

/// What a pipeline can have beyond the [`Feature`]s. A seed that asks for none draws what it always did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A rule for each axis, `reflect` among them, on every window.
    MixedBorders,
    /// A recurrence on 1 to 3 images, through layers too if there are any, or a running sum or minimum.
    Scans,
    ReverseScans,
    /// An output of a fixed size, with other forms and features before it. The frame needs [`fitting`].
    Crops,
    /// The same by the resamplings of any filter.
    Resizing,
    /// A fetch with a reach.
    NearRemaps,
    /// An input that is downsampled, and one of a fixed size.
    OtherSizes,
    /// The ports of a `Previous::image`.
    KeptImages,
    /// An iteration inside another.
    Nesting,
    /// An iteration that reads `step()`.
    Counters,
    /// An iteration that ends when its data say so, within its limit, and whose rounds are read.
    Until,
    /// A fetch without a reach.
    Remaps,
    /// Sums into a volume, and samples of one.
    Bins,
}

impl Form {
    pub const ALL: [Self; 13] = {
        use Form::*;
        [
            MixedBorders,
            Scans,
            Crops,
            Resizing,
            NearRemaps,
            OtherSizes,
            KeptImages,
            Nesting,
            Counters,
            ReverseScans,
            Until,
            Remaps,
            Bins,
        ]
    };
    /// Those that need no second pass, and so go with [`Feature::OnePass`].
    pub const ONE_PASS: &[Self] = Self::ALL.split_at(9).0;
}

/// A pipeline of random types, windows, borders and arithmetic, whose results are exact everywhere.
/// Every tap reaches an output with its own weight, so that a misplaced one cannot go unseen.
pub fn design(rng: &mut Rng, limits: Limits) -> Design {
    design_with(rng, limits, &[])
}

/// The same, in which an output depends on each of `features`. Each adds a stage or a few.
pub fn design_with(rng: &mut Rng, limits: Limits, features: &[Feature]) -> Design {
    design_with_forms(rng, limits, features, &[])
}

/// The same with each of `forms` too.
pub fn design_with_forms(
    rng: &mut Rng,
    limits: Limits,
    features: &[Feature],
    forms: &[Form],
) -> Design {
    let graph = pipeline::graph(rng, limits, features, forms);
    let has_steps = graph.iterations().iter().any(|iteration| graph.can_unroll(iteration));
    let design = Design::from_graph(graph);
    if has_steps && !features.contains(&Feature::OnePass) {
        design.set("unroll", rng.u32(1..=4)).unwrap()
    } else {
        design
    }
}

/// `count` of `all`, in any order.
pub fn some<T: Copy>(rng: &mut Rng, all: &[T], count: usize) -> Vec<T> {
    rng.choose_multiple(all.iter().copied(), count)
}

pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

/// The seeds of a test; `STENCL_TEST_SEEDS=100..200` tries others.
pub fn seeds(default: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("STENCL_TEST_SEEDS") else { return default };
    let (from, to) = text.split_once("..").expect("a range such as 100..200");
    from.parse().unwrap()..to.parse().unwrap()
}
