//! `verify`: a device against the reference.

use std::fmt;

use serde::Serialize;
use stencl_codegen::{Design, Interface, Tolerance};
use stencl_manifest::{Axis, Bindings, Frame, Manifest, Size};

use crate::cli::accuracy::{Accuracy, AccuracyOptions};
use crate::cli::arguments::ArgumentOptions;
use crate::cli::device::{Runner, Setup};
use crate::cli::failure::{Failure, Result};
use crate::cli::job::JobOptions;
use crate::cli::options::Pair;
use crate::cli::port_files::{Inputs, Read};
use crate::cli::ports;
use crate::cli::report::{self, ReportOptions};
use crate::cli::sizes;
use crate::files;

#[derive(clap::Args)]
pub(in crate::cli) struct Verify {
    #[command(flatten)]
    job: JobOptions,
    /// Compare on this file [default: random data]
    #[arg(long = "in", value_name = "PORT=FILE", num_args = 1.., conflicts_with = "seed")]
    inputs: Vec<Pair>,
    /// The size of the random data or of text files [default: several, from 1x1 up]
    #[arg(long, value_name = "WxH")]
    size: Vec<Size>,
    /// The seed of the random data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    accuracy: AccuracyOptions,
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
    #[serde(flatten)]
    accuracy: Accuracy,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    z: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<u32>,
    expected: String,
    actual: String,
}

impl Verify {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.job.choose_for(designs, &self.arguments, &self.inputs, None)?;
        let interface = job.design.interface()?;
        let arguments = self.arguments.partial(&interface)?;
        self.size.iter().try_for_each(|&size| sizes::check(&interface, size))?;
        let read = || {
            Inputs::check(&interface, &self.inputs)?.read(
                &interface,
                &arguments,
                self.size.first().copied(),
            )
        };
        let files = (!self.inputs.is_empty()).then(read).transpose()?;
        if let Some(Read { size: found, .. }) = &files
            && let Some(size) = self.size.iter().find(|&size| size != found)
        {
            return Err(Failure::usage(format!(
                "--size {size} resizes nothing, but the input is {found}"
            )));
        }
        let mut accuracy = self.accuracy.begin(&job.design)?;
        let sizes = files.as_ref().map_or(self.size.clone(), |read| vec![read.size]);
        let runner = job.load(&sizes, None)?;
        if matches!(runner, Runner::Reference(_)) {
            report::note("the reference is compared with itself, which checks no generated code");
        }

        let mut checks = Vec::new();
        let mut check = |bindings: Bindings<'_>| -> Result {
            let expected = job.design.run_reference(&bindings)?;
            accuracy.add(&job.design, &bindings, &expected)?;
            let outputs = expected.into_iter().zip(runner.run(&bindings)?);
            for (((port, expected), (_, actual)), tolerance) in
                outputs.zip(job.design.tolerances()?)
            {
                checks.push(Check::new(port, tolerance, &expected, &actual));
            }
            Ok(())
        };
        if let Some(Read { mut frames, size, losses, .. }) = files {
            losses.iter().for_each(report::note);
            let is_kept = |port: &str| interface.feedback.iter().any(|own| own.input == port);
            frames.extend(interface.made_up(&arguments, (size, self.seed), is_kept)?.frames);
            check(ports::bind(&arguments, &frames))?;
        } else {
            for size in self.sizes(&interface, runner.manifest(), &arguments) {
                check(self.arguments.made_up(&interface, size, self.seed)?.bindings())?;
            }
        }

        let mismatches = checks.iter().map(|check| check.mismatches).sum();
        let passed = mismatches == 0;
        self.report.print(&Report {
            setup: runner.setup(),
            passed,
            mismatches,
            checks,
            accuracy,
        })?;
        let differ = || Failure::job(format!("{mismatches} pixels differ from the reference"));
        passed.then_some(()).ok_or_else(differ)
    }

    fn sizes(
        &self,
        interface: &Interface,
        manifest: Option<&Manifest>,
        arguments: &Bindings<'_>,
    ) -> Vec<Size> {
        if !self.size.is_empty() {
            return self.size.clone();
        }
        let mut sizes = sizes::to_verify(interface, manifest);
        // An argument may settle some sides, or all.
        for size in &mut sizes {
            let given = |axis: Axis| {
                let tied = interface.arguments.iter().find(|own| own.sides.contains(&axis));
                tied.and_then(|own| arguments.given(&own.name)?.get()).unwrap_or(axis.length(*size))
            };
            *size = Size { width: given(Axis::X), height: given(Axis::Y), layers: given(Axis::Z) };
        }
        sizes.dedup();
        sizes
    }
}

impl Check {
    fn new(port: String, tolerance: Tolerance, expected: &Frame, actual: &Frame) -> Self {
        let comparison = tolerance.compare(expected, actual);
        let first = comparison.first.zip(comparison.first_element).map(|((x, y), at)| {
            let (size, channels) = (expected.size(), expected.channels() as usize);
            let z =
                (size.layers > 1).then(|| (at / channels / size.with_layers(1).pixels()) as u32);
            let channel = (channels > 1).then_some((at % channels) as u32);
            let [expected, actual] = [expected, actual].map(|frame| {
                files::elements(frame).nth(at).map_or("missing".to_owned(), |own| own.to_string())
            });
            Mismatch { x, y, z, channel, expected, actual }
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
            Some(Mismatch { x, y, z, channel, expected, actual }) => format!(
                "{mismatches} differ, by up to {largest:.3e}; \
                 the first, at ({}){}, is {actual} and should be {expected}",
                report::list([x, y].into_iter().chain(z)),
                channel.map(|channel| format!(" in channel {channel}")).unwrap_or_default(),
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
        write!(f, "{}", self.accuracy)?;
        writeln!(f, "{}", if self.passed { "passed" } else { "FAILED" })
    }
}
