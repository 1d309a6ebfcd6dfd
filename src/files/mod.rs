//! Frames in files: pictures, arrays, text, scans and video.

mod claims;
#[cfg(test)]
mod damage;
pub(crate) mod drafts;
pub(crate) mod fixed;
mod format;
mod frames;
mod input;
mod ledger;
mod levels;
mod marks;
mod npy;
mod originals;
mod output;
mod picture;
mod pnm;
pub(crate) mod rctd;
mod text;
mod tiff;
pub(crate) mod video;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(crate) use format::Format;
pub(crate) use frames::{elements, frame_of, mapped};
pub(crate) use input::{Contents, read, read_from, read_scan};
pub(crate) use ledger::check_replaceable;
pub(crate) use levels::White;
pub(crate) use originals::Originals;
pub(crate) use output::{Batch, Destination};
pub(crate) use text::plain_text;

const SEVERAL_PICTURES: &str = "it holds several pictures, and the port takes one; save each as a file of \
                                its own, which a pattern such as f%03d.png then runs through";

/// What is wrong with a file's contents; [`FileError`] adds which file it is.
pub(crate) type Fault = Box<dyn std::error::Error>;

/// A file that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub(crate) struct FileError {
    path: PathBuf,
    cause: String,
}

impl FileError {
    pub(crate) fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// The ways in which a conversion changed the data, for the user to hear of.
pub(crate) type Losses = Vec<String>;

/// Names the file in a fault, or in each loss.
fn outcome<T>(
    path: &Path,
    result: Result<T, Fault>,
    losses: Losses,
) -> Result<(T, Losses), FileError> {
    let value = result.map_err(|fault| FileError::new(path, fault))?;
    Ok((value, losses.iter().map(|loss| format!("{}: {loss}", path.display())).collect()))
}
