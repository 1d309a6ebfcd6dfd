//! Refuses a command that would write what it reads, or write one file twice.

use std::path::{Path, PathBuf};

use super::failure::{Failure, Result};
use super::options::DesignOptions;
use crate::files::Originals;
use crate::files::video::Name;

/// Checks `outputs` against each other, and against the files that are `read`.
pub(super) fn check(read: impl IntoIterator<Item = PathBuf>, outputs: &[Name]) -> Result {
    let originals: Originals = read.into_iter().collect();
    for (index, output) in outputs.iter().enumerate() {
        output.files().iter().try_for_each(|file| originals.check(file)).map_err(Failure::usage)?;
        if let Some(file) = outputs[..index].iter().find_map(|own| own.shared_with(output)) {
            return Err(Failure::usage(format!("two outputs go to {}", file.display())));
        }
    }
    Ok(())
}

/// Checks the `outputs` of a command that reads nothing but the files of its `design`.
pub(super) fn check_design(
    design: &DesignOptions,
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result {
    let originals: Originals = design_files(design)?.into_iter().collect();
    outputs.into_iter().try_for_each(|file| originals.check(file.as_ref())).map_err(Failure::usage)
}

/// The schedule and the board, where they are files.
pub(super) fn design_files(design: &DesignOptions) -> Result<Vec<PathBuf>> {
    let board = design.resolved()?.board.map(PathBuf::from);
    Ok(design.schedule.iter().cloned().chain(board).collect())
}
