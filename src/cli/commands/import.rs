//! `import`: reads a vendor's reports, and gives their figures to a sweep.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::Serialize;
use stencl_codegen::Design;

use crate::cli::builds::{self, Standing};
use crate::cli::failure::{Failure, Result};
use crate::cli::report::{self, ReportOptions};
use crate::import::{self, Figures, Resources};
use crate::sweep::{Evidence, Figure, Point, Sweep};

#[derive(clap::Args)]
pub(in crate::cli) struct Import {
    /// The reports of one build, or its folder; or a sweep's folder, for all its points' builds
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Give the figures to a point of the sweep in this folder
    #[arg(long, value_name = "DIR", requires = "point")]
    sweep: Option<PathBuf>,
    /// That point: its id, or settings such as vector=8,burst=16
    #[arg(long, requires = "sweep")]
    point: Option<String>,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    figures: Figures,
    /// The loops whose II is above 1.
    flags: Vec<String>,
}

impl Import {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        match (&self.paths[..], self.sweep.as_deref().zip(self.point.as_deref())) {
            ([folder], None) if Sweep::is_in(folder) => self.gather(folder, designs),
            (_, Some((folder, point))) => self.join(folder, point, designs),
            (paths, None) => {
                let figures = import::read(paths)?;
                let flags = figures.slow_loops(1).map(ToString::to_string).collect();
                self.report.print(&Report { figures, flags })
            }
        }
    }

    fn gather(&self, folder: &Path, designs: &[Design]) -> Result {
        let mut sweep = Sweep::open(folder)?;
        sweep.check_reports()?;
        builds::settle(&mut sweep)?;
        builds::gather(&mut sweep, designs)?;
        sweep.write_reports()?;
        let has_news = |point: &Point| {
            let is_reported = |&figure| point.get(Evidence::Reported, figure).is_some();
            !point.builds.is_empty()
                || !point.flags.is_empty()
                || Figure::ALL.iter().any(is_reported)
        };
        self.report.print(&Standing::of(&sweep, has_news))
    }

    fn join(&self, folder: &Path, words: &str, designs: &[Design]) -> Result {
        let mut sweep = Sweep::open(folder)?;
        sweep.check_reports()?;
        let point = match builds::matching(&sweep, words)?[..] {
            [point] => point.clone(),
            ref points => {
                let count = points.len();
                return Err(Failure::usage(format!("{count} points match {words:?}; name one")));
            }
        };
        let figures = import::read(&self.paths)?;
        let design = sweep.study().design_at(designs, &point)?;
        let manifest = design.generate(sweep.study().target)?.manifest;
        builds::join(&mut sweep, designs, &point.id, &figures)?;
        if let Some(board) = design.board()
            && let Some(built) = figures.other_platform(&board.platform)
        {
            let own = &board.platform;
            report::warn(format!("the reports are for {built:?}, and the sweep for {own:?}"));
        }
        sweep.write_reports()?;

        let own: Vec<_> = manifest.passes.iter().flat_map(|pass| &pass.kernels).collect();
        let mut names = figures.kernels.iter().map(|kernel| &kernel.name);
        if let Some(name) = names.find(|name| own.iter().all(|kernel| kernel.name != **name)) {
            let message = format!("the point has no kernel {name:?}; are these its reports?");
            report::warn(message);
        }
        self.report.print(&Standing::of(&sweep, |shown| shown.id == point.id))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Figures { vendor, version, part, platform, kernels, loops, .. } = &self.figures;
        let tools = format!("{vendor:?} {}", version.as_deref().unwrap_or_default());
        let origin = [Some(tools.trim()), part.as_deref(), platform.as_deref()];
        writeln!(f, "{}", report::list(origin.into_iter().flatten()))?;
        report::table(f, summary(&self.figures))?;

        if !kernels.is_empty() {
            let head = [
                "kernel, at synthesis",
                "MHz",
                "latency",
                "LUTs",
                "flip-flops",
                "block RAMs",
                "DSPs",
            ];
            let rows = kernels.iter().map(|kernel| {
                let [luts, flip_flops, block_rams, dsps] = [0, 1, 2, 3]
                    .map(|kind| cell(kernel.area.map(|area| area.usage.counts()[kind])));
                let (mhz, latency) = (cell(kernel.clock_mhz), cell(kernel.latency_cycles));
                [kernel.name.clone(), mhz, latency, luts, flip_flops, block_rams, dsps]
            });
            writeln!(f)?;
            report::table(f, [head.map(String::from)].into_iter().chain(rows))?;
        }
        if !loops.is_empty() {
            let head = ["loop", "of", "line", "II", "latency", "trips"];
            let rows = loops.iter().map(|this| {
                let [line, ii, latency, trips] =
                    [this.line, this.ii, this.latency_cycles, this.trips].map(cell);
                [this.name.clone(), this.function.clone(), line, ii, latency, trips]
            });
            writeln!(f)?;
            report::table(f, [head.map(String::from)].into_iter().chain(rows))?;
        }
        self.flags.iter().try_for_each(|flag| writeln!(f, "! {flag}"))
    }
}

fn summary(figures: &Figures) -> Vec<[String; 2]> {
    let mut rows = Vec::new();
    let mut add = |label: &str, text: String| rows.push([label.to_owned(), text]);
    if figures.clock_mhz.is_none() && figures.area.is_none() {
        let source = if figures.emulation { "an emulation build has" } else { "these files have" };
        add("figures", format!("{source} no clock or area"));
    } else if figures.emulation {
        add("build", "for emulation, so it was not routed".to_owned());
    }
    if let Some((mhz, stage)) = figures.clock_mhz.zip(figures.clock_stage) {
        let target = figures.target_mhz.map(|target| format!("; the target is {target}"));
        add("clock", format!("{mhz} MHz, {stage}{}", target.unwrap_or_default()));
    }
    figures.ii.iter().for_each(|ii| add("II", format!("{ii}, in the slowest innermost loop")));
    figures.latency_cycles.iter().for_each(|most| add("latency", format!("{most} cycles at most")));
    if let Some(area) = &figures.area {
        let shell = if area.includes_shell { "with" } else { "without" };
        add("area", format!("{}, {shell} the board's shell", area.stage));
        for (name, count) in area.used.named() {
            let mut available = area.available.into_iter().flat_map(Resources::named);
            let room = available.find(|&(own, room)| own == name && room > 0);
            let share =
                |(_, room)| format!(" of {room} ({:.1}%)", 100.0 * count as f64 / room as f64);
            add(&format!("  {name}"), format!("{count}{}", room.map(share).unwrap_or_default()));
        }
    }
    rows
}

fn cell(value: Option<impl Display>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}
