//! Options that several commands share.

use std::str::FromStr;

use stencl_codegen::Design;
use stencl_manifest::Target;

use super::failure::{Failure, Result};

/// `NAME=VALUE`, split at the first `=`.
#[derive(Clone, Debug)]
pub(super) struct Pair {
    pub name: String,
    pub value: String,
}

impl FromStr for Pair {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.split_once('=') {
            Some((name, value)) if !name.trim().is_empty() && !value.is_empty() => {
                Ok(Self { name: name.trim().to_owned(), value: value.to_owned() })
            }
            _ => Err("it takes a name, `=` and a value"),
        }
    }
}

/// Pairs each of `given` with the one of `known` that it names. No name may come twice.
pub(super) fn match_names<'a, T>(
    kind: &str,
    given: &'a [Pair],
    known: &[&'a T],
    name_of: fn(&T) -> &str,
) -> Result<Vec<(&'a T, &'a str)>> {
    let find = |(index, Pair { name, value }): (usize, &'a Pair)| {
        if given[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(Failure::usage(format!("the {kind} `{name}` was given twice")));
        }
        let unknown = || Failure::unknown(kind, name, known.iter().map(|item| name_of(item)));
        let item = known.iter().find(|item| name_of(item) == name).ok_or_else(unknown)?;
        Ok((*item, value.as_str()))
    };
    given.iter().enumerate().map(find).collect()
}

/// A design and its settings.
#[derive(clap::Args)]
pub(super) struct DesignOptions {
    /// The design, as `list` names it
    pub design: String,
    /// Set a design parameter, a schedule key, or STAGE.KEY for one stage
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Pair>,
    /// The FPGA card: one that `boards` lists, or a .toml file
    #[arg(long)]
    pub board: Option<String>,
}

impl DesignOptions {
    pub(super) fn choose(&self, designs: &[Design]) -> Result<Design> {
        let design =
            designs.iter().find(|design| design.name() == self.design).ok_or_else(|| {
                Failure::unknown("design", &self.design, designs.iter().map(Design::name))
            })?;
        let design = self.board.iter().try_fold(design.clone(), |d, board| d.with_board(board))?;
        Ok(self.set.iter().try_fold(design, |d, pair| d.set(&pair.name, &pair.value))?)
    }
}

/// The FPGA target that was asked for, or else the one that suits the design's board, or else `aoc`.
pub(super) fn fpga_target(asked: Option<Target>, design: &Design) -> Result<Target> {
    match asked.or(design.board().map(|board| board.targets[0])).unwrap_or(Target::Aoc) {
        target if target.is_fpga() => Ok(target),
        other => {
            let targets = super::report::list(Target::ALL.iter().filter(|target| target.is_fpga()));
            Err(Failure::usage(format!("`{other}` is no FPGA target; those are {targets}")))
        }
    }
}
