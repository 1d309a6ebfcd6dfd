//! `verify`: a device against the reference.

use std::fmt;

use indexmap::IndexSet;
use serde::Serialize;
use stencl_codegen::{Design, Interface, Tolerance};
use stencl_manifest::{Argument, Axis, Bindings, Frame, Manifest, Shape, Size};

use crate::cli::accuracy::{Accuracy, AccuracyOptions};
use crate::cli::device::{Runner, Setup};
use crate::cli::failure::{Failure, Result};
use crate::cli::job::JobOptions;
use crate::cli::options::Pair;
use crate::cli::ports::{self, ArgumentOptions, Inputs, Read};
use crate::cli::report::{self, ReportOptions};
use crate::files;

/// Thinner than a window, thinner than a vector, and a multiple of nothing.
const AWKWARD_SIZES: [Size; 5] =
    [Size::new(1, 1), Size::new(1, 7), Size::new(7, 1), Size::new(5, 3), Size::new(67, 19)];

/// A list may stay empty on small frames, as one of keypoints does, and a scatter has few tiles.
const FOR_LISTS: Size = Size::new(203, 151);

/// The depths that those sizes take in turn, in a design with layers.
const LAYERS: [u32; 5] = [1, 2, 37, 5, 11];

/// Room for the halos on both sides of a tile, and odd so that the last tile is partial.
const MARGIN: u32 = 67;

/// A tile with a longer side spans the frame, and has no interior to reach.
const LONGEST_TILE: u32 = 1 << 14;

/// The longest side, flat and with layers, where the work for each pixel grows with the frame.
const LONGEST_WITH_LENGTHS: [u32; 2] = [331, 67];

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
        self.size.iter().try_for_each(|&size| ports::check_size(&interface, size))?;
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
        let runner = job.load(None)?;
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
        let mut sizes = default_sizes(interface, manifest);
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

/// The sizes that are compared unless others are asked for.
pub(in crate::cli) fn default_sizes(
    interface: &Interface,
    manifest: Option<&Manifest>,
) -> Vec<Size> {
    if let Some(baked) = manifest.and_then(|manifest| manifest.size) {
        return vec![baked];
    }
    let layers = if ports::has_layers(interface) { &LAYERS[..] } else { &[1] };
    let mut planes = manifest.map_or(AWKWARD_SIZES.to_vec(), sizes_for);
    if (interface.ports.iter().any(|port| port.count.is_some()) || ports::has_lengths(interface))
        && layers.len() == 1
    {
        let widest = manifest.and_then(|own| own.max_width).unwrap_or(u32::MAX);
        planes.push(Size { width: FOR_LISTS.width.min(widest), ..FOR_LISTS });
    }
    if ports::has_lengths(interface) {
        let most = LONGEST_WITH_LENGTHS[usize::from(layers.len() > 1)];
        planes
            .iter_mut()
            .for_each(|own| *own = Size::new(own.width.min(most), own.height.min(most)));
    }
    let nearest = |(plane, &layers): (Size, _)| {
        Argument::nearest_size(&interface.arguments, plane.with_layers(layers))
    };
    let sizes: IndexSet<_> = planes.into_iter().zip(layers.iter().cycle()).map(nearest).collect();
    sizes.into_iter().collect()
}

/// Sizes that reach every path of the kernels: for each shape of tile, exactly one, and enough
/// that some tile touches no border.
fn sizes_for(manifest: &Manifest) -> Vec<Size> {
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
