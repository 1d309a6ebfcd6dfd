//! What narrow numbers cost: where one first overflows, and how far a design is from another version.

use std::fmt;

use serde::Serialize;
use stencl_codegen::interpret::FirstOverflow;
use stencl_codegen::ir::Watched;
use stencl_codegen::{Design, Interface};
use stencl_manifest::{Bindings, Buffer, Role};

use super::failure::{Failure, Result};
use super::options::Pair;
use super::ports::{self, Frames};
use super::report;
use crate::sweep::accuracy::Differences;

#[derive(clap::Args)]
pub(super) struct AccuracyOptions {
    /// Also say where an integer or a fixed-point number first overflows
    #[arg(long)]
    overflow: bool,
    /// Also give the error against the design with this parameter, such as its float version
    #[arg(long, value_name = "KEY=VALUE")]
    against: Vec<Pair>,
}

/// What the reference has found so far.
#[derive(Serialize)]
pub(super) struct Accuracy {
    /// Without `--overflow`, only those of integers are looked for, and only a note tells of one.
    #[serde(skip)]
    watched: Watched,
    overflow: Option<Overflow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Deviation>,
    #[serde(skip)]
    yardstick: Option<Design>,
}

/// The first overflow, and the kind of data that it took.
#[derive(Serialize)]
struct Overflow {
    #[serde(flatten)]
    first: FirstOverflow,
    data: String,
}

/// How far one output's numbers are from the yardstick's.
#[derive(Default, Serialize)]
struct Deviation {
    port: String,
    largest: f64,
    rms: f64,
    count: usize,
    #[serde(skip)]
    differences: Differences,
}

impl AccuracyOptions {
    pub(super) fn begin(&self, design: &Design) -> Result<Accuracy> {
        let with = |design: Design, Pair { name, value }: &Pair| design.set(name, value);
        let yardstick = || self.against.iter().try_fold(design.clone(), with);
        let yardstick = (!self.against.is_empty()).then(yardstick).transpose()?;
        let mut errors = Vec::new();
        if let Some(yardstick) = &yardstick {
            let (own, other) = (design.interface()?, yardstick.interface()?);
            let shape = |port: &Buffer| (port.name.clone(), port.extent, port.channels);
            if ports::with_role(&own, Role::Input) != ports::with_role(&other, Role::Input)
                || own.arguments != other.arguments
                || !own.ports.iter().map(shape).eq(other.ports.iter().map(shape))
            {
                return Err(Failure::usage(
                    "--against must keep the inputs, the arguments and the shapes of the outputs",
                ));
            }
            let none =
                |port: &Buffer| Deviation { port: port.name.clone(), ..Deviation::default() };
            errors = images_and_tables(&own).map(none).collect();
            for list in own.ports.iter().filter(|port| port.count.is_some()) {
                report::note(format!("`{}` is a list, and gets no error", list.name));
            }
        }
        let watched = if self.overflow { Watched::All } else { Watched::Integers };
        Ok(Accuracy { watched, overflow: None, errors, yardstick })
    }
}

impl Accuracy {
    /// Takes in one run on a kind of `data`, whose `results` are the reference's.
    pub(super) fn add(
        &mut self,
        design: &Design,
        data: impl fmt::Display,
        bindings: &Bindings<'_>,
        results: &Frames,
    ) -> Result {
        if self.overflow.is_none() {
            let first = design.first_overflow(bindings, self.watched)?;
            self.overflow = first.map(|first| Overflow { first, data: data.to_string() });
        }
        let Some(yardstick) = &self.yardstick else { return Ok(()) };
        let (own, other) = (design.interface()?, yardstick.interface()?);
        let expected = yardstick.run_reference(bindings)?;
        let pairs = images_and_tables(&own).zip(images_and_tables(&other));
        for (error, (own, other)) in self.errors.iter_mut().zip(pairs) {
            let Deviation { port, largest, rms, count, differences } = error;
            differences
                .add((other, ports::named(&expected, port)), (own, ports::named(results, port)));
            (*largest, *rms, *count) = (differences.largest, differences.rms(), differences.count);
        }
        Ok(())
    }

    /// Tells of an overflow that the report leaves out.
    pub(super) fn note(&self) {
        if let (Watched::Integers, Some(overflow)) = (self.watched, &self.overflow) {
            report::note(format!(
                "an integer overflowed and wrapped {overflow}; widen it, declare a `#[range]`, or \
                 write `wrapping_add` and its kin where that is meant"
            ));
        }
    }
}

/// The entries of two lists need not be about the same pixels.
fn images_and_tables(interface: &Interface) -> impl Iterator<Item = &Buffer> {
    ports::with_role(interface, Role::Output).into_iter().filter(|port| port.count.is_none())
}

impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Deviation { port, largest, rms, .. } in &self.errors {
            writeln!(
                f,
                "`{port}` against the other version: off by up to {largest:.4e}, and {rms:.4e} rms"
            )?;
        }
        match (self.watched, &self.overflow) {
            (Watched::Integers, _) => Ok(()),
            (Watched::All, None) => writeln!(f, "no integer and no fixed-point number overflows"),
            (Watched::All, Some(overflow)) => writeln!(f, "the first overflow is {overflow}"),
        }
    }
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { first: FirstOverflow { stage, place, pixel, step }, data } = self;
        let pixel = report::list(&pixel[..2 + usize::from(pixel[2] > 0)]);
        let step = step.map(|step| format!(" in step {step}")).unwrap_or_default();
        write!(f, "in `{stage}` at pixel ({pixel}){step}, on {data} data: {place}")
    }
}
