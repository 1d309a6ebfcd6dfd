//! `verify`: a device against the reference.

mod check;
mod data;

use std::fmt;

use clap::ValueEnum;
use fastrand::Rng;
use serde::Serialize;
use stencl_codegen::{Design, Error, Interface, MadeUp, Tolerance};
use stencl_manifest::{Axis, BindingError, Bindings, Buffer, Manifest, Size};

use self::check::Check;
use self::data::Data;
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

/// Data other than noise is about values and not about places, so a frame of up to this many pixels does.
const ENOUGH_PIXELS: usize = 1 << 13;

#[derive(clap::Args)]
pub(in crate::cli) struct Verify {
    #[command(flatten)]
    job: JobOptions,
    /// Compare on this file [default: made-up data]
    #[arg(long = "in", value_name = "PORT=FILE", num_args = 1.., conflicts_with_all = ["seed", "data"])]
    inputs: Vec<Pair>,
    /// The size of the made-up data or of text files [default: several, from 1x1 up]
    #[arg(long, value_name = "WxH")]
    size: Vec<Size>,
    /// The kinds of made-up data [default: all]
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    data: Vec<Data>,
    /// The seed of the made-up data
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refusals: Vec<Refusal>,
    #[serde(flatten)]
    accuracy: Accuracy,
}

/// Made-up data on which the reference fails, and the device fails alike.
#[derive(Serialize)]
struct Refusal {
    data: Data,
    size: Size,
    message: String,
}

/// A design on its device, and what has been found so far.
struct Trial<'a> {
    design: &'a Design,
    runner: &'a Runner,
    checks: Vec<Check>,
    refusals: Vec<Refusal>,
    accuracy: Accuracy,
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
        let accuracy = self.accuracy.begin(&job.design)?;
        let sizes = files.as_ref().map_or(self.size.clone(), |read| vec![read.size]);
        let runner = job.load(&sizes, None)?;
        if matches!(runner, Runner::Reference(_)) {
            report::note("the reference is compared with itself, which checks no generated code");
        }

        let (design, tolerances) = (&job.design, job.design.tolerances()?);
        let mut trial =
            Trial { design, runner: &runner, checks: Vec::new(), refusals: Vec::new(), accuracy };
        if let Some(Read { mut frames, size, losses, .. }) = files {
            losses.iter().for_each(report::note);
            let is_kept = |port: &str| interface.feedback.iter().any(|own| own.input == port);
            frames.extend(interface.made_up(&arguments, (size, self.seed), is_kept)?.frames);
            trial.compare((Data::File, size), &ports::bind(&arguments, &frames), &tolerances)?;
        } else {
            for (data, size) in self.cases(self.sizes(&interface, runner.manifest(), &arguments)) {
                let inputs = self.arguments.made_up(&interface, size, self.seed)?;
                match data {
                    Data::Noise => trial.compare((data, size), &inputs.bindings(), &tolerances)?,
                    _ => trial.compare_painted((data, size), inputs, self.seed)?,
                }
            }
        }

        let Trial { checks, refusals, accuracy, .. } = trial;
        if checks.is_empty() {
            let why =
                refusals.first().map_or("the design makes up its own images", |own| &own.message);
            return Err(Failure::job(format!(
                "nothing could be compared: {why}; give other data with --in"
            )));
        }
        accuracy.note();
        let mismatches = checks.iter().map(|check| check.mismatches).sum();
        let passed = mismatches == 0;
        self.report.print(&Report {
            setup: runner.setup(),
            passed,
            mismatches,
            checks,
            refusals,
            accuracy,
        })?;
        let differ = || Failure::job(format!("{mismatches} pixels differ from the reference"));
        passed.then_some(()).ok_or_else(differ)
    }

    /// Noise at each of `sizes`, and each other kind of data at one: the largest that was asked for, or
    /// else a small one.
    fn cases(&self, sizes: Vec<Size>) -> Vec<(Data, Size)> {
        let suits = |size: &&Size| !self.size.is_empty() || size.pixels() <= ENOUGH_PIXELS;
        let one = *sizes.iter().filter(suits).max_by_key(|size| size.pixels()).unwrap_or(&sizes[0]);
        let kinds = Data::value_variants().iter().copied();
        let of_kind = |data| {
            let sizes = if data == Data::Noise { sizes.clone() } else { vec![one] };
            sizes.into_iter().map(move |size| (data, size))
        };
        kinds
            .filter(|data| self.data.is_empty() || self.data.contains(data))
            .flat_map(of_kind)
            .collect()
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

impl Trial<'_> {
    /// Runs both on the inputs of a frame of `size`, and compares each output within its tolerance.
    fn compare(
        &mut self,
        (data, size): (Data, Size),
        bindings: &Bindings<'_>,
        tolerances: &[Tolerance],
    ) -> Result {
        let expected = match self.design.run_reference(bindings) {
            Err(error) if is_due_to(data, &error) => {
                return self
                    .fails_alike(Refusal { data, size, message: error.to_string() }, bindings);
            }
            outcome => outcome?,
        };
        self.accuracy.add(self.design, data, bindings, &expected)?;
        let outputs = expected.into_iter().zip(self.runner.run(bindings)?);
        for (((port, expected), (_, actual)), &tolerance) in outputs.zip(tolerances) {
            self.checks.push(Check::new(port, data, tolerance, &expected, &actual));
        }
        Ok(())
    }

    fn fails_alike(&mut self, refusal: Refusal, bindings: &Bindings<'_>) -> Result {
        let Refusal { data, size, message } = &refusal;
        match self.runner.run(bindings) {
            Err(failure) if failure.to_string().contains(message) => {
                self.refusals.push(refusal);
                Ok(())
            }
            outcome => Err(Failure::job(format!(
                "on {data} data of {size} the reference fails because {message}, but the device {}",
                outcome.map_or_else(|other| format!("because {other}"), |_| "does not".to_owned())
            ))),
        }
    }

    /// Compares on `data` in place of the images that are noise in `inputs`, if any are.
    fn compare_painted(
        &mut self,
        (data, size): (Data, Size),
        mut inputs: MadeUp,
        seed: u64,
    ) -> Result {
        let (interface, mut tolerances) = (self.design.interface()?, self.design.tolerances()?);
        let is_exact = tolerances.iter().all(|own| own.share() == 0.0);
        if !is_exact && let Ok(usual) = self.design.run_reference(&inputs.bindings()) {
            tolerances
                .iter_mut()
                .zip(usual)
                .for_each(|(own, (_, usual))| *own = own.scaled_like(&usual));
        }
        let (mut rng, mut is_painted) = (Rng::with_seed(seed), false);
        for (name, frame) in inputs.noise_mut() {
            let is_image = |port: &&Buffer| port.name == *name && port.extent.follows_frame();
            if let Some(port) = interface.ports.iter().find(is_image) {
                data.paint(port, frame, is_exact, &mut rng);
                is_painted = true;
            }
        }
        if is_painted {
            self.compare((data, size), &inputs.bindings(), &tolerances)
        } else {
            Ok(())
        }
    }
}

/// Whether a run has failed only because its data was made up with no regard to the design. A list
/// that noise fills is too short to be tested, so that stays a failure.
fn is_due_to(data: Data, error: &Error) -> bool {
    match error {
        Error::Binding(BindingError::SumOverflow { .. }) => data != Data::File,
        Error::Binding(BindingError::ListOverflow { .. }) => {
            ![Data::File, Data::Noise].contains(&data)
        }
        _ => false,
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.setup)?;
        report::table(f, self.checks.iter().map(Check::row))?;
        for Refusal { data, size, message } in &self.refusals {
            writeln!(
                f,
                "on {data} data of {size} the device fails as the reference does: {message}"
            )?;
        }
        write!(f, "{}", self.accuracy)?;
        writeln!(f, "{}", if self.passed { "passed" } else { "FAILED" })
    }
}
