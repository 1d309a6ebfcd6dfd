//! Frames in files: which format a name means, and reading and writing it.

mod levels;
mod npy;
mod output;
mod picture;
mod tiff;
pub(crate) mod video;

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use image::ImageFormat;
pub(crate) use output::{Batch, Destination};
use stencl_manifest::{Frame, ScalarType, Size};

/// What is wrong with a file's contents; [`FileError`] adds which file it is.
type Fault = Box<dyn std::error::Error>;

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

/// A way to store a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Npy,
    Picture(ImageFormat),
}

impl Format {
    /// The format that a name's extension asks for, in any case.
    fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "npy" => Self::Npy,
            "png" => Self::Picture(ImageFormat::Png),
            "tif" | "tiff" => Self::Picture(ImageFormat::Tiff),
            "pgm" => Self::Picture(ImageFormat::Pnm),
            "jpg" | "jpeg" => Self::Picture(ImageFormat::Jpeg),
            _ => return None,
        })
    }

    /// The format in which to write `path`.
    pub(crate) fn for_output(path: &Path) -> Result<Self, FileError> {
        let format = Self::of(path).filter(|&format| format != Self::Picture(ImageFormat::Jpeg));
        let hint = "the name of an output must end in .npy, .png, .tif, .tiff or .pgm";
        format.ok_or_else(|| FileError::new(path, hint))
    }

    /// The bytes of a file at `path` that holds `frame`.
    pub(crate) fn encode(self, path: &Path, frame: &Frame) -> Result<(Vec<u8>, Losses), FileError> {
        let mut losses = Losses::new();
        let bytes = match self {
            Self::Npy => npy::encode(frame),
            Self::Picture(ImageFormat::Tiff) if frame.element().is_float() => tiff::encode(frame),
            Self::Picture(format) => {
                picture::encode(&levels::from_port(frame, &mut losses), format)
            }
        };
        outcome(path, bytes, losses)
    }
}

/// Reads a frame for a port of type `element`. The contents say which format it is, not the name.
pub(crate) fn read(path: &Path, element: ScalarType) -> Result<(Frame, Losses), FileError> {
    let bytes = fs::read(path).map_err(|error| FileError::new(path, error))?;
    let mut losses = Losses::new();
    let frame = if bytes.starts_with(npy::MAGIC) {
        npy::decode(&bytes, element)
    } else {
        picture::decode(&bytes, &mut losses)
            .map(|picture| levels::to_port(&picture, element, &mut losses))
    };
    outcome(path, frame, losses)
}

/// Names the file in a fault, or in each loss.
fn outcome<T>(
    path: &Path,
    result: Result<T, Fault>,
    losses: Losses,
) -> Result<(T, Losses), FileError> {
    let value = result.map_err(|fault| FileError::new(path, fault))?;
    Ok((value, losses.iter().map(|loss| format!("{}: {loss}", path.display())).collect()))
}

/// The size that a header states, if it is supported and no more than `room` pixels.
fn claimed_size(width: u64, height: u64, room: usize) -> Result<Size, Fault> {
    let side = |side| u32::try_from(side).unwrap_or(u32::MAX);
    let size = Size::new(side(width), side(height));
    if !size.is_supported() {
        Err(format!("it is {width}x{height}, and frames have {}", Size::limits()).into())
    } else if size.pixels() > room {
        Err(format!("it is cut short: too small for the {size} pixels that it claims").into())
    } else {
        Ok(size)
    }
}
