//! `verify`: a device against the reference.

use std::fmt;

use serde::Serialize;
use stencl_codegen::{Design, Tolerance};
use stencl_manifest::{Bindings, Frame, Manifest, Shape, Size};

use crate::cli::device::{Runner, Setup};
use crate::cli::failure::{Failure, Result};
use crate::cli::job::JobOptions;
use crate::cli::options::Pair;
use crate::cli::ports::{self, ArgumentOptions, Inputs};
use crate::cli::report::{self, ReportOptions};
use crate::cli::samples;

/// Thinner than a window, thinner than a vector, and a multiple of nothing.
const AWKWARD_SIZES: [Size; 5] =
    [Size::new(1, 1), Size::new(1, 7), Size::new(7, 1), Size::new(5, 3), Size::new(67, 19)];

/// Room for the halos on both sides of a tile, and odd so that the last tile is partial.
const MARGIN: u32 = 67;

/// A tile with a longer side spans the frame, and has no interior to reach.
const LONGEST_TILE: u32 = 1 << 14;

#[derive(clap::Args)]
pub(in crate::cli) struct Verify {
    #[command(flatten)]
    job: JobOptions,
    /// Compare on this file [default: random data]
    #[arg(long = "in", value_name = "PORT=FILE", num_args = 1.., conflicts_with_all = ["size", "seed"])]
    inputs: Vec<Pair>,
    /// The size of the random data [default: several, from 1x1 up]
    #[arg(long, value_name = "WxH")]
    size: Vec<Size>,
    /// The seed of the random data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setup: Setup,
    passed: bool,
    mismatches: usize,
    checks: Vec<Check>,
}

/// One output at one size.
#[derive(Serialize)]
struct Check {
    port: String,
    size: Size,
    tolerance: f64,
    mismatches: usize,
    first: Option<Mismatch>,
    largest_difference: f64,
}

/// The values are text, since JSON numbers cannot hold them all.
#[derive(Serialize)]
struct Mismatch {
    x: u32,
    y: u32,
    expected: String,
    actual: String,
}

impl Verify {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.job.choose(designs)?;
        let interface = job.design.interface()?;
        let arguments = self.arguments.bind(&interface)?;
        let read = || Inputs::check(&interface, &self.inputs)?.read();
        let files = (!self.inputs.is_empty()).then(read).transpose()?;
        let runner = job.load(None)?;
        if matches!(runner, Runner::Reference(_)) {
            report::note("the reference is compared with itself, which checks no generated code");
        }

        let mut checks = Vec::new();
        if let Some((frames, losses)) = files {
            losses.iter().for_each(report::note);
            checks = compare(&job.design, &runner, &ports::bind(&arguments, &frames))?;
        } else {
            for size in self.sizes(runner.manifest()) {
                let frames = samples::noise(&interface, size, self.seed);
                checks.extend(compare(&job.design, &runner, &ports::bind(&arguments, &frames))?);
            }
        }

        let mismatches = checks.iter().map(|check| check.mismatches).sum();
        let passed = mismatches == 0;
        self.report.print(&Report { setup: runner.setup(), passed, mismatches, checks })?;
        let differ = || Failure::job(format!("{mismatches} pixels differ from the reference"));
        passed.then_some(()).ok_or_else(differ)
    }

    fn sizes(&self, manifest: Option<&Manifest>) -> Vec<Size> {
        match manifest {
            _ if !self.size.is_empty() => self.size.clone(),
            Some(manifest) => sizes_for(manifest),
            None => AWKWARD_SIZES.to_vec(),
        }
    }
}

/// Sizes that reach every path of the kernels: for each shape of tile, exactly one, and enough
/// that some tile touches no border.
fn sizes_for(manifest: &Manifest) -> Vec<Size> {
    if let Some(baked) = manifest.size {
        return vec![baked];
    }
    let mut sizes = AWKWARD_SIZES.to_vec();
    for kernel in manifest.kernels() {
        let Shape::Grid { tile, .. } = kernel.shape else { continue };
        let [width, height] = tile.map(|side| if side > LONGEST_TILE { MARGIN } else { side });
        sizes.push(Size::new(width, height));
        sizes.push(Size::new(3 * width + MARGIN, 3 * height + MARGIN));
    }
    for size in &mut sizes {
        size.width = size.width.min(manifest.max_width.unwrap_or(u32::MAX));
    }
    sizes.sort_by_key(|size| (size.pixels(), size.width));
    sizes.dedup();
    sizes
}

fn compare(design: &Design, runner: &Runner, bindings: &Bindings<'_>) -> Result<Vec<Check>> {
    let actual = runner.run(bindings)?;
    let outputs = design.run_reference(bindings)?.into_iter().zip(actual).zip(design.tolerances()?);
    let check = |(((port, expected), (_, actual)), tolerance)| {
        Check::new(port, tolerance, &expected, &actual)
    };
    Ok(outputs.map(check).collect())
}

impl Check {
    fn new(port: String, tolerance: Tolerance, expected: &Frame, actual: &Frame) -> Self {
        let comparison = tolerance.compare(expected, actual);
        let first = comparison.first.map(|(x, y)| {
            let [expected, actual] = [expected, actual].map(|frame| frame.get(x, y).to_string());
            Mismatch { x, y, expected, actual }
        });
        Self {
            port,
            size: expected.size(),
            tolerance: tolerance.share(),
            mismatches: comparison.mismatches,
            first,
            largest_difference: comparison.largest_difference,
        }
    }

    fn verdict(&self) -> String {
        let Self { mismatches, largest_difference: largest, tolerance, .. } = self;
        match &self.first {
            Some(Mismatch { x, y, expected, actual }) => format!(
                "{mismatches} differ, by up to {largest:.3e}; \
                 the first, at ({x}, {y}), is {actual} and should be {expected}"
            ),
            None if *largest == 0.0 => "identical".to_owned(),
            None => {
                format!("off by up to {largest:.3e}, within {tolerance:e} of the largest value")
            }
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.setup)?;
        let row = |c: &Check| [format!("  {}", c.port), c.size.to_string(), c.verdict()];
        report::table(f, self.checks.iter().map(row))?;
        writeln!(f, "{}", if self.passed { "passed" } else { "FAILED" })
    }
}
