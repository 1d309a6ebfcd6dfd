//! From `--arg` to a design's run-time arguments.

use stencl_codegen::{Design, Interface, MadeUp, Parameter};
use stencl_manifest::{Argument, Bindings, Scalar, ScalarType, Size};

use super::failure::{Failure, Result};
use super::options::{Pair, match_names};
use super::{report, sizes};
use crate::files::fixed;
use crate::sweep::is_parameter;

#[derive(clap::Args)]
pub(super) struct ArgumentOptions {
    /// Give a run-time argument
    #[arg(long, value_name = "NAME=VALUE")]
    arg: Vec<Pair>,
}

impl ArgumentOptions {
    /// The settings that bring in the optional arguments that are given here.
    pub(super) fn implied(&self, design: &Design) -> Vec<Pair> {
        let optional = design.parameters().iter().filter(|own| own.ty == Parameter::OPTIONAL);
        let given = optional.filter(|own| self.arg.iter().any(|pair| pair.name == own.name));
        given.map(|own| Pair { name: own.name.to_owned(), value: "given".to_owned() }).collect()
    }

    pub(super) fn pairs(&self) -> &[Pair] {
        &self.arg
    }

    /// `design` with those settings.
    pub(super) fn fit(&self, design: Design) -> Result<Design> {
        let implied = self.implied(&design);
        let is_misplaced = |Pair { name, .. }: &&Pair| {
            is_parameter(&design, name) && implied.iter().all(|own| own.name != *name)
        };
        if let Some(Pair { name, value }) = self.arg.iter().find(is_misplaced) {
            return Err(Failure::usage(format!(
                "`{name}` is fixed when the design is built; give it as --set {name}={value}"
            )));
        }
        Ok(implied.iter().try_fold(design, |own, pair| own.set(&pair.name, &pair.value))?)
    }

    /// Bindings with no frames yet, and a value for each argument that needs one.
    pub(super) fn bind(&self, interface: &Interface) -> Result<Bindings<'static>> {
        let bindings = self.partial(interface)?;
        bindings.bind_arguments(&interface.arguments)?;
        Ok(bindings)
    }

    /// The same where made-up inputs may bring the others.
    pub(super) fn partial(&self, interface: &Interface) -> Result<Bindings<'static>> {
        let given = self.given(interface)?.into_iter();
        Ok(given.fold(Bindings::new(), |all, (name, value)| all.argument(name, value)))
    }

    /// A frame for each input, for a design's frame of `size`.
    pub(super) fn made_up(&self, interface: &Interface, size: Size, seed: u64) -> Result<MadeUp> {
        let given = self.partial(interface)?;
        sizes::check_memory(interface, &given, size)?;
        Ok(interface.made_up(&given, (size, seed), |_| true)?)
    }

    /// The arguments on the command line, with their values.
    pub(super) fn given<'a>(&'a self, interface: &'a Interface) -> Result<Vec<(&'a str, Scalar)>> {
        let known: Vec<_> = interface.arguments.iter().collect();
        let mut given = Vec::new();
        for (argument, text) in match_names("argument", &self.arg, &known, |known| &known.name)? {
            let value = parse_argument(argument, text)
                .map_err(|error| Failure::usage(format!("--arg {}: {error}", argument.name)))?;
            given.push((argument.name.as_str(), value));
        }
        Ok(given)
    }
}

/// A fixed-point argument is written as the number that it stands for.
fn parse_argument(argument: &Argument, text: &str) -> Result<Scalar> {
    let &Argument { ref name, ty, values, .. } = argument;
    let Some(point) = values.point else { return Scalar::parse(ty, text).map_err(Failure::usage) };
    let given = Scalar::parse(ScalarType::F64, text).map_err(Failure::usage)?.to_f64();
    let steps = fixed::nearest(given, ty, values);
    let nearest = fixed::number(steps, values);
    if given.is_nan() || (nearest - given).abs() > 2f64.powi(-point - 1) {
        return Err(Failure::usage(format!(
            "{given} is beyond its format, which ends at {nearest}"
        )));
    }
    if nearest != given {
        report::note(format!("`{name}` was rounded to {nearest}"));
    }
    Ok(steps)
}
