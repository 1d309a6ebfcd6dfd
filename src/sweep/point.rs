//! One combination of settings, and all that is known of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stencl_codegen::fpga::model::Bound;

use crate::settings::Settings;

/// Declares an enum whose variants have one spelling, in files and in reports.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$inner:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the manual defines each")]
        pub enum $name {
            $($(#[$inner])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its spelling in files and reports.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }
    };
}

spelled! {
    /// What became of a point. All but `Ok` come with a reason.
    Status {
        Ok = "ok",
        /// The design refuses its settings.
        Invalid = "invalid",
        /// It does not fit the board, or takes more of a resource than its cap.
        Oversized = "oversized",
        /// A compiler or the device refused it.
        Failed = "failed",
        /// Its results differ from the reference's.
        Wrong = "wrong",
        Crashed = "crashed",
        TimedOut = "timed out",
    }
}

spelled! {
    /// Where a figure comes from. A later kind replaces an earlier one in the reports.
    Evidence {
        /// From the graph.
        Counted = "counted",
        /// Timed on a vendor's software emulator, which says nothing of an FPGA's speed.
        Emulated = "emulated",
        /// By the model.
        Estimated = "estimated",
        /// From the reference's results.
        Computed = "computed",
        /// By Yosys.
        Synthesised = "synthesised",
        /// By nextpnr.
        Routed = "routed",
        /// By a vendor's tool.
        Reported = "reported",
        /// On the device.
        Measured = "measured",
    }
}

spelled! {
    /// A column of the reports. `docs/sweeps.md` defines each.
    Figure {
        Fps = "fps",
        Seconds = "seconds",
        MedianMs = "median_ms",
        ShareOfCopy = "share_of_copy",
        Runs = "runs",
        IdealFps = "ideal_fps",
        Cycles = "cycles",
        ClockMhz = "clock_mhz",
        Interval = "ii",
        Latency = "latency",
        Area = "area",
        Footprint = "footprint",
        Luts = "luts",
        FlipFlops = "flip_flops",
        BlockRams = "block_rams",
        Dsps = "dsps",
        RmsError = "rms_error",
        MaxError = "max_error",
        Operations = "operations",
        Bytes = "bytes",
        PricePerFps = "price_per_fps",
        CostPerFrame = "cost_per_frame",
        JoulesPerFrame = "joules_per_frame",
    }
}

impl Evidence {
    /// Those that come from a build's reports, each with the words for it.
    pub(crate) const OF_BUILDS: [(Self, &str); 3] = [
        (Self::Synthesised, "synthesised by Yosys"),
        (Self::Routed, "placed and routed by nextpnr"),
        (Self::Reported, "reported by the vendor's tools"),
    ];
}

impl Figure {
    /// The counts of a chip's building blocks, in the order of an estimate's.
    pub const RESOURCES: [Self; 4] = [Self::Luts, Self::FlipFlops, Self::BlockRams, Self::Dsps];
}

/// One combination of settings, and all that is known of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// A digest of all that the figures depend on, so it changes when the design does.
    pub id: String,
    /// The keys that the sweep varies.
    pub settings: Settings,
    /// What became of it.
    pub status: Status,
    /// Why it is not [`Status::Ok`].
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// What sets its estimated rate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<Bound>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    figures: BTreeMap<Evidence, BTreeMap<Figure, f64>>,
    /// For each kind of figure, a digest of what it was made from that the id leaves out.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) basis: BTreeMap<Evidence, u64>,
    /// How each vendor build stands, by its mode.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub builds: BTreeMap<String, String>,
    /// What a vendor's reports give cause to look at, one line each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// Whether the reported counts are the whole chip's, with the board's own logic.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub includes_shell: bool,
    /// Whether the reported counts are of a circuit that has been routed, which no cap applies to.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_routed: bool,
}

impl Point {
    pub(crate) fn new(id: String, settings: Settings) -> Self {
        Self {
            id,
            settings,
            status: Status::Ok,
            reason: String::new(),
            bound: None,
            figures: BTreeMap::new(),
            basis: BTreeMap::new(),
            builds: BTreeMap::new(),
            flags: Vec::new(),
            includes_shell: false,
            is_routed: false,
        }
    }

    /// The figure with the best evidence.
    pub fn figure(&self, figure: Figure) -> Option<(f64, Evidence)> {
        let mut best_first = Evidence::ALL.iter().rev();
        best_first.find_map(|&evidence| Some((self.get(evidence, figure)?, evidence)))
    }

    /// The same without its evidence.
    pub fn value(&self, figure: Figure) -> Option<f64> {
        self.figure(figure).map(|(value, _)| value)
    }

    /// The figure as a build's reports have it.
    pub(crate) fn built(&self, figure: Figure) -> Option<(f64, Evidence)> {
        let mut best_first = Evidence::OF_BUILDS.into_iter().rev();
        best_first.find_map(|(evidence, _)| Some((self.get(evidence, figure)?, evidence)))
    }

    pub(crate) fn get(&self, evidence: Evidence, figure: Figure) -> Option<f64> {
        self.figures.get(&evidence)?.get(&figure).copied()
    }

    /// JSON has no infinity, so the largest number stands for it.
    pub(crate) fn set(&mut self, evidence: Evidence, figure: Figure, value: f64) {
        let finite = if value.is_finite() { value } else { f64::MAX };
        self.figures.entry(evidence).or_default().insert(figure, finite);
    }

    /// Drops all the figures of one kind.
    pub(crate) fn forget(&mut self, evidence: Evidence) {
        self.figures.remove(&evidence);
    }

    pub(crate) fn mark(&mut self, status: Status, reason: impl ToString) {
        (self.status, self.reason) = (status, reason.to_string());
    }

    /// The settings as `KEY=VALUE KEY=VALUE`. `vector` matters most, and comes first.
    pub fn label(&self) -> String {
        let mut pairs: Vec<_> = self.settings.iter().map(|(k, v)| format!("{k}={v}")).collect();
        pairs.sort_by_key(|pair| !pair.starts_with("vector="));
        if pairs.is_empty() { "the defaults".to_owned() } else { pairs.join(" ") }
    }
}
