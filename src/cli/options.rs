//! Options that several commands share.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use stencl_codegen::Design;
use stencl_manifest::Target;

use super::failure::{Failure, Result};
use crate::sweep::ScheduleFile;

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
#[derive(Clone, clap::Args)]
pub(super) struct DesignOptions {
    /// The design, as `list` names it
    pub design: String,
    /// Set a design parameter, a schedule key, or STAGE.KEY for one stage
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Pair>,
    /// The FPGA card: one that `boards` lists, or a .toml file
    #[arg(long)]
    pub board: Option<String>,
    /// Take settings from this file, such as a sweep's best.toml; --set and --board win over it
    #[arg(long, value_name = "FILE")]
    pub schedule: Option<PathBuf>,
}

impl DesignOptions {
    pub(super) fn choose(&self, designs: &[Design]) -> Result<Design> {
        let design =
            designs.iter().find(|design| design.name() == self.design).ok_or_else(|| {
                Failure::unknown("design", &self.design, designs.iter().map(Design::name))
            })?;
        let Self { set, board, .. } = self.resolved()?;
        let design = board.iter().try_fold(design.clone(), |d, board| d.with_board(board))?;
        Ok(set.iter().try_fold(design, |d, pair| d.set(&pair.name, &pair.value))?)
    }

    /// The same options, with what `--schedule` holds spelled out.
    pub(super) fn resolved(&self) -> Result<Self> {
        let Some(path) = &self.schedule else { return Ok(self.clone()) };
        let ScheduleFile { design, board, mut settings } = ScheduleFile::read(path)?;
        if design != self.design {
            let (path, asked) = (path.display(), &self.design);
            return Err(Failure::job(format!("{path} is for `{design}`, not for `{asked}`")));
        }
        settings.retain(|key, _| self.set.iter().all(|pair| pair.name != *key));
        let pairs = settings.into_iter().map(|(name, value)| Pair { name, value });
        let set = pairs.chain(self.set.iter().cloned()).collect();
        Ok(Self { design, set, board: self.board.clone().or(board), schedule: None })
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

pub(super) fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds =
        text.trim().trim_end_matches('s').parse().ok().filter(|s| (1e-9..=1e8).contains(s));
    seconds.map(Duration::from_secs_f64).ok_or("it takes a number of seconds above 0")
}
