//! Frames in files: which format a name means, and reading and writing it.

pub(crate) mod fixed;
mod levels;
mod npy;
mod output;
mod picture;
pub(crate) mod rctd;
mod text;
mod tiff;
pub(crate) mod video;

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use image::ImageFormat;
pub(crate) use output::{Batch, Destination};
use stencl_manifest::{Buffer, Element, Extent, Frame, Scalar, ScalarType, Size, with_element};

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
    Csv,
    /// One number to a line.
    Lines,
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
            "csv" => Self::Csv,
            "txt" => Self::Lines,
            _ => return None,
        })
    }

    /// The format in which to write `port` to `path`.
    pub(crate) fn for_output(path: &Path, port: &Buffer) -> Result<Self, FileError> {
        let format = Self::of(path).filter(|&format| format != Self::Picture(ImageFormat::Jpeg));
        let hint = "the name of an output must end in .npy, .png, .tif, .tiff, .pgm, .csv or .txt";
        let format = format.ok_or_else(|| FileError::new(path, hint))?;
        let misfit = match format {
            Self::Picture(ImageFormat::Pnm) if port.channels > 1 => {
                Some("has several channels".into())
            }
            Self::Picture(_) => unlike_a_picture(port),
            _ => None,
        };
        match misfit {
            Some(why) => {
                Err(FileError::new(path, format!("`{}` {why}; write it as .npy", port.name)))
            }
            None => Ok(format),
        }
    }

    /// The bytes of a file at `path` that holds a `frame` of `port`.
    pub(crate) fn encode(
        self,
        path: &Path,
        frame: &Frame,
        port: &Buffer,
    ) -> Result<(Vec<u8>, Losses), FileError> {
        let mut losses = Losses::new();
        let numbers = port.values.point.and_then(|point| {
            let numbers = fixed::to_numbers(frame, port);
            let note =
                || format!("f64 would round its numbers, so it holds their steps of 2^{}", -point);
            losses.extend(numbers.is_none().then(note));
            numbers
        });
        let frame = numbers.as_ref().unwrap_or(frame);
        let bytes = match self {
            Self::Npy => npy::encode(frame, port),
            Self::Csv => {
                Ok([text::csv_heading(None, port), text::csv_rows("", frame, port)].concat())
            }
            Self::Lines => Ok(text::encode_lines(frame)),
            Self::Picture(ImageFormat::Tiff) if frame.element().is_float() => tiff::encode(frame),
            Self::Picture(format) => {
                picture::encode(&levels::from_port(frame, &mut losses), format)
            }
        };
        outcome(path, bytes, losses)
    }
}

/// Reads a frame for `port`. The contents say which format it is, not the name. `size` is that of
/// the design's frame, for a file that does not state its own.
pub(crate) fn read(
    path: &Path,
    port: &Buffer,
    size: Option<Size>,
) -> Result<(Frame, Losses), FileError> {
    let bytes = fs::read(path).map_err(|error| FileError::new(path, error))?;
    let mut losses = Losses::new();
    let frame = decode(&bytes, port, size, &mut losses).map(|frame| match port.values.point {
        Some(_) if frame.element().is_float() => fixed::to_steps(&frame, port, &mut losses),
        _ => frame,
    });
    outcome(path, frame, losses)
}

/// Reads a RabbitCT scan.
pub(crate) fn read_scan(path: &Path) -> Result<rctd::Scan, FileError> {
    rctd::read(path).map_err(|fault| FileError::new(path, fault))
}

/// The type of the values in an array or a picture, if `path` is one.
pub(crate) fn stored_type(path: &Path) -> Option<ScalarType> {
    // A pipe could not be read again.
    let bytes = fs::read(Some(path).filter(|path| path.is_file())?).ok()?;
    npy::stored_type(&bytes)
        .or_else(|| Some(picture::decode(&bytes, &mut Losses::new()).ok()?.element()))
}

fn decode(
    bytes: &[u8],
    port: &Buffer,
    size: Option<Size>,
    losses: &mut Losses,
) -> Result<Frame, Fault> {
    let ty = if port.values.point.is_some() { ScalarType::F64 } else { port.element };
    if bytes.starts_with(npy::MAGIC) {
        return npy::decode(bytes, port);
    }
    if picture::format_of(bytes).is_some() {
        if ![1, 3, 4].contains(&port.channels) {
            return Err(format!(
                "`{}` has {} channels, which no picture has",
                port.name, port.channels
            )
            .into());
        }
        let kept =
            (ty.is_integer() && ty.bits() > 8).then(|| picture::unstretched(bytes)).flatten();
        let picture = picture::decode(kept.as_deref().unwrap_or(bytes), losses)?;
        return Ok(levels::to_port(&picture, ty, port.channels, losses));
    }
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') && text.contains(|c: char| c.is_ascii_digit()) && !bytes.starts_with(video::MAGIC) => text::decode(&text, port, ty, size),
        _ => Err("it is not a PNG, TIFF, PGM, JPEG, .npy or text of numbers, and a video's name ends in .y4m or .yuv".into()),
    }
}

/// Why no picture can hold `port`.
fn unlike_a_picture(port: &Buffer) -> Option<String> {
    match port.channels {
        _ if port.count.is_some() => Some("is a list".to_owned()),
        _ if port.extent.is_sequence() => Some("has one axis".to_owned()),
        _ if port.values.complex => Some("is complex".to_owned()),
        _ if port.extent.is_volume() => Some("has layers".to_owned()),
        1 | 3 | 4 => None,
        channels => Some(format!("has {channels} channels")),
    }
}

/// A frame's elements, as they lie in memory.
pub(crate) fn elements(frame: &Frame) -> impl Iterator<Item = Scalar> {
    (0..frame.size().pixels() * frame.channels() as usize).map(|at| frame.element_at(at))
}

/// The frame with these elements, which are of type `ty`.
pub(crate) fn frame_of(
    ty: ScalarType,
    size: Size,
    channels: u32,
    elements: impl Iterator<Item = Scalar>,
) -> Frame {
    let mut frame = Frame::zeroed_channels(ty, size, channels);
    with_element!(ty, T => {
        let own = frame.pixels_mut::<T>().expect("the type is the frame's own");
        own.iter_mut().zip(elements).for_each(|(own, given)| *own = T::from_raw(given.raw()));
    });
    frame
}

pub(crate) fn mapped(
    frame: &Frame,
    ty: ScalarType,
    convert: impl FnMut(Scalar) -> Scalar,
) -> Frame {
    frame_of(ty, frame.size(), frame.channels(), elements(frame).map(convert))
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
fn claimed_size(sides: [u64; 3], room: usize) -> Result<Size, Fault> {
    claimed_for(Extent::VOLUME, sides, room)
}

/// The same for something of `extent`.
fn claimed_for(extent: Extent, sides: [u64; 3], room: usize) -> Result<Size, Fault> {
    let [width, height, layers] = sides.map(|side| u32::try_from(side).unwrap_or(u32::MAX));
    let size = Size::new(width, height).with_layers(layers);
    if extent.is_sequence() && !extent.supports(size) {
        Err(format!("it has {} entries, and 1 to {} are supported", sides[0], Size::MAX_PIXELS)
            .into())
    } else if !extent.supports(size) {
        let sides: Vec<_> =
            sides[..2 + usize::from(layers != 1)].iter().map(u64::to_string).collect();
        Err(format!("it is {}, and frames have {}", sides.join("x"), Size::limits()).into())
    } else if size.pixels() > room {
        Err(format!("it is cut short: too small for the {size} pixels that it claims").into())
    } else {
        Ok(size)
    }
}
