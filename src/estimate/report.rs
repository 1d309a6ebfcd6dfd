//! The model's figures for one design, and how they are printed.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use stencl_codegen::Saving;
use stencl_codegen::fpga::dialect::Dialect;
use stencl_codegen::fpga::model::{Estimate as Figures, Usage};
use stencl_codegen::fpga::plan::PlannedLoop;
use stencl_manifest::{Size, Target};

use crate::text;

/// What an [`Estimate`](super::Estimate) has found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The design's name.
    pub design: String,
    /// The FPGA target.
    pub target: Target,
    /// The size of the frame.
    pub size: Size,
    /// The schedule keys that held.
    pub settings: BTreeMap<String, String>,
    pub(super) evidence: &'static str,
    /// The times, the rates and the area.
    #[serde(flatten)]
    pub figures: Figures,
    /// The II and the latency of each pipelined loop.
    pub loops: Vec<PlannedLoop>,
    /// What its stages share with their neighbours.
    pub reuse: Vec<Saving>,
    /// The setting to try next, in a sentence.
    pub advice: String,
    /// The time with the banks at their peak rate, as the simulator has them.
    pub nominal_seconds: f64,
    /// How far each kind of figure can be trusted.
    pub basis: BTreeMap<&'static str, &'static str>,
}

impl Report {
    fn times(&self) -> Vec<[String; 4]> {
        let e = &self.figures;
        let row = |label: &str, seconds: f64, text: String| {
            [
                label.to_owned(),
                format!("{:.4}", seconds * 1e3),
                format!("{:.1}", seconds.recip()),
                text,
            ]
        };
        let ideal =
            row("ideal", e.ideal_seconds, format!("{} cycles at {} MHz", e.cycles, e.clock_mhz));
        let mut rows = vec![["", "MS", "FRAMES/S", "WITH"].map(str::to_owned), ideal];
        let (nominal, banks) = match self.settings.contains_key("tlast") {
            true => ("stream ports that never wait, as `sim` has them", String::new()),
            false => (
                "the banks at their peak, as `sim` has them",
                format!("banks at {:.1} GB/s, ", e.bank_gb_per_s),
            ),
        };
        let (mhz, micros) = (e.expected_clock_mhz, e.launch_seconds * 1e6);
        let derated = format!("{mhz:.0} MHz, {banks}{micros:.0} µs of launches");
        if !self.is_core() {
            rows.push(row("nominal", self.nominal_seconds, nominal.into()));
            rows.push(row("on the card", e.device_seconds, derated));
        }
        if e.link_seconds > 0.0 {
            rows.push(row(
                "link",
                e.link_seconds,
                "both directions at once, beside the kernels".into(),
            ));
        }
        let clock = if self.is_core() { format!("{mhz:.0} MHz, and ") } else { String::new() };
        rows.push(row("expected", e.seconds, format!("{clock}{} as the bound", e.bound.name())));
        rows
    }

    /// A core has no memory, no link and no launches.
    fn is_core(&self) -> bool {
        Dialect::of(self.target).is_some_and(Dialect::is_rtl)
    }

    fn loops(&self) -> impl Iterator<Item = [String; 4]> {
        let rows =
            self.loops.iter().map(|PlannedLoop { function, part, label, timing, .. }| {
                let part = part.as_ref().map(|part| format!(" ({part})")).unwrap_or_default();
                let limit = timing.limit.as_ref().map(ToString::to_string).unwrap_or_default();
                [
                    format!("{function}{part}: {label}"),
                    timing.interval.to_string(),
                    timing.latency.to_string(),
                    limit,
                ]
            });
        [["LOOP", "II", "LATENCY", "LIMITED BY"].map(str::to_owned)].into_iter().chain(rows)
    }

    fn areas(&self) -> Vec<[String; 5]> {
        let Figures { stages, resources, available, .. } = &self.figures;
        let row = |name: &str, [a, b, c, d]: [String; 4]| [name.to_owned(), a, b, c, d];
        let counts = |usage: &Usage| usage.counts().map(|count| count.to_string());
        let share = |at: usize| {
            format!(
                "{:.1}%",
                100.0 * resources.counts()[at] as f64 / available.counts()[at].max(1) as f64
            )
        };
        let mut rows = vec![row("PART", Usage::NAMES.map(str::to_uppercase))];
        rows.extend(stages.iter().map(|part| row(&part.name, counts(&part.usage))));
        rows.push(row("total", counts(resources)));
        rows.push(row(
            if self.figures.fits { "fits, with" } else { "DOES NOT FIT" },
            std::array::from_fn(share),
        ));
        rows
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { design, target, size, figures, .. } = self;
        let settings =
            text::list(self.settings.iter().map(|(key, value)| format!("{key}={value}")));
        writeln!(f, "{design} at {size}, estimated (target {target}, {settings})\n")?;
        text::table(f, self.times())?;
        writeln!(f)?;
        text::table(f, self.loops())?;
        writeln!(f)?;
        text::table(f, self.areas())?;
        writeln!(f)?;
        let price = figures.price_per_fps.zip(figures.cost_per_frame).map(|(rate, frame)| {
            (
                "cost",
                format!(
                    "{rate:.2} for each frame/s; {:.4} a million frames over three years",
                    frame * 1e6
                ),
            )
        });
        let energy = figures
            .joules_per_frame
            .map(|joules| ("energy", format!("{:.1} mJ a frame", joules * 1e3)));
        let is_idle =
            |figure: &str| self.is_core() && ["launches", "link", "memory"].contains(&figure);
        let basis = self
            .basis
            .iter()
            .filter(|(figure, _)| !is_idle(figure))
            .map(|(figure, basis)| (*figure, (*basis).to_owned()));
        let savings =
            self.reuse.iter().map(|saving| ("reuse", format!("{saving}, for each pixel")));
        let notes = savings.chain(price).chain(energy).chain(basis);
        text::table(f, notes.map(|(label, text)| [label.to_owned(), text]))?;
        writeln!(f, "\nnext: {}", self.advice)
    }
}
