//! Which format a file's contents are in, and the frame that they give a port.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::Path;

use image::ImageReader;
use stencl_manifest::{Buffer, Frame, ScalarType, Size};

use super::claims::{claimed_for, claimed_size};
use super::levels::{Wanted, White};
use super::video::VIDEO_NAMES;
use super::{Fault, FileError, Losses, cube, fixed, npy, outcome, picture, pnm, text, video};

const FORMATS: &str = "a PNG, TIFF, PGM, PPM, JPEG, .npy, .cube or text of numbers";
/// The longest header of a `.npy` file that NumPy itself opens, and what precedes it.
const NPY_HEADER: u64 = 10_012;
/// The bytes up to which a picture is read before its size is known.
const LONG_PICTURE: u64 = 1 << 26;

/// What a file gives a port.
pub(crate) struct Contents {
    pub frame: Frame,
    /// None unless it is a picture of levels.
    pub white: Option<White>,
}

/// Reads a frame for `port`. The contents say which format it is, not the name. `size` is that of
/// the design's frame, for a file that does not state its own.
pub(crate) fn read_file(
    path: &Path,
    port: &Buffer,
    size: Option<Size>,
) -> Result<(Contents, Losses), FileError> {
    let bytes = bytes_of(path, port).map_err(|fault| FileError::new(path, fault))?;
    read_from(path, &bytes, port, size)
}

/// The same for a file whose `bytes` are at hand.
pub(crate) fn read_from(
    path: &Path,
    bytes: &[u8],
    port: &Buffer,
    size: Option<Size>,
) -> Result<(Contents, Losses), FileError> {
    let mut losses = Losses::new();
    let contents =
        decode(bytes, port, size, &mut losses).and_then(|read| match port.values.point {
            Some(_) if read.frame.element().is_float() => {
                Ok(Contents { frame: fixed::to_steps(&read.frame, port, &mut losses)?, ..read })
            }
            _ => Ok(read),
        });
    outcome(path, contents, losses)
}

/// The type of the values in an array or a picture, if `path` is one.
pub(super) fn stored_type(path: &Path) -> Option<ScalarType> {
    npy::stored_type(&start_of(path)?).or_else(|| {
        check_picture_size(path).ok()?;
        picture::sample_type(&fs::read(path).ok()?)
    })
}

/// What is past the limits is refused by its header alone, since the rest may be gigabytes.
fn bytes_of(path: &Path, port: &Buffer) -> Result<Vec<u8>, Fault> {
    if let Some(start) = start_of(path) {
        match npy::stated_sides(&start, port) {
            Some(sides) => drop(claimed_for(port.extent, sides, usize::MAX)?),
            None => check_picture_size(path)?,
        }
    }
    Ok(fs::read(path)?)
}

/// A pipe gives none, since it could not be read again.
fn start_of(path: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    file.take(NPY_HEADER).read_to_end(&mut start).ok().and(Some(start))
}

fn check_picture_size(path: &Path) -> Result<(), Fault> {
    let file = File::open(path)?;
    if file.metadata()?.len() > LONG_PICTURE
        && let Ok((width, height)) =
            ImageReader::new(BufReader::new(file)).with_guessed_format()?.into_dimensions()
    {
        claimed_size([width.into(), height.into(), 1], usize::MAX)?;
    }
    Ok(())
}

pub(super) fn decode(
    bytes: &[u8],
    port: &Buffer,
    size: Option<Size>,
    losses: &mut Losses,
) -> Result<Contents, Fault> {
    let numbers = |frame| Contents { frame, white: None };
    let ty = if port.values.point.is_some() { ScalarType::F64 } else { port.element };
    if bytes.starts_with(npy::MAGIC) {
        return npy::decode(bytes, port).map(numbers);
    }
    let unmarked = pnm::without_mark(bytes)?;
    let bytes = unmarked.as_deref().unwrap_or(bytes);
    if picture::format_of(bytes).is_some() {
        if ![1, 3, 4].contains(&port.channels) {
            return Err(format!(
                "`{}` has {} channels, which no picture has",
                port.name, port.channels
            )
            .into());
        }
        let wanted = Wanted { ty, channels: port.channels, has_layers: port.extent.is_volume() };
        let picture = picture::decode(bytes, wanted, losses)?;
        return Ok(Contents {
            white: picture.white_on(ty),
            frame: picture.into_port(wanted, losses)?,
        });
    }
    if bytes.starts_with(video::MAGIC) {
        return Err("it is a video, and such a video's name ends in .y4m".into());
    }
    let text = text::plain_text(bytes);
    if cube::is_cube(&text) {
        return cube::decode(&text, port, losses).map(numbers);
    }
    if !text.contains('\0') && text.contains(|c: char| c.is_ascii_digit()) {
        return text::decode(&text, port, ty, size, losses).map(numbers);
    }
    Err(match image::guess_format(bytes).ok().and_then(|format| format.extensions_str().first()) {
        Some(kind) => format!("it is a .{kind} picture, which is not read; save it as PNG"),
        None if text.trim().is_empty() => format!("it is empty, and so not {FORMATS}"),
        None if bytes.starts_with(b"PK\x03\x04") => {
            "it is an archive, as .npz and .xlsx are; save one array as .npy or CSV".to_owned()
        }
        None => format!("it is not {FORMATS}, and a video's name ends in {VIDEO_NAMES}"),
    }
    .into())
}
