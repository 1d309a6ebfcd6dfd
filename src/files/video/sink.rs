//! Where the frames of an output port go, or those of the luma and chroma ports of one video.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use stencl_manifest::{Buffer, Frame, Size};

use super::choice::output_format;
use super::encoding::Encoding;
use super::names::{PIPE, VIDEO_NAMES, has_extension, is_video};
use super::options::{Planes, VideoOptions};
use super::pattern::Pattern;
use super::ports::PortFile;
use super::source::Source;
use super::writer::{VideoOutput, Writer};
use crate::files::{Batch, Destination, FileError, Format, Losses, White, fixed, outcome, text};

pub(crate) struct Sink {
    /// For messages.
    path: PathBuf,
    kind: Kind,
    losses: Losses,
    /// Those of the first encoded frame that had any.
    picture_losses: Losses,
}

enum Kind {
    Video(Box<Writer>),
    /// One CSV file for all frames, whose first column is the frame's number.
    Rows(VideoOutput, Buffer),
    Pictures(Pictures),
}

/// One file if there is no pattern. Each takes the number of its input, or else counts from 1.
#[derive(Clone)]
pub(crate) struct Pictures {
    path: PathBuf,
    pattern: Option<Pattern>,
    numbers: Vec<u64>,
    format: Format,
    port: Buffer,
    white: Option<White>,
}

/// Turns frames into bytes for a sink that is no video. Many threads can use it at once.
pub(crate) enum Encoder {
    Rows(PathBuf, Buffer),
    Pictures(Pictures),
}

/// The bytes of one frame, and what they lost.
pub(crate) type Encoded = (Vec<u8>, Losses);

impl Sink {
    /// Refuses a name that cannot take the results of its ports.
    pub(crate) fn check_name(
        file: &PortFile,
        input_moves: bool,
        taken: Planes,
    ) -> Result<(), FileError> {
        let (path, port) = (&*file.path, file.port());
        if is_video(path) {
            return file.check(path, taken);
        }
        if input_moves && Pattern::of(path).is_none() && !takes_rows(path, port) {
            let names = match port.extent.fixed() {
                Some(_) => ".csv, or a pattern such as out%04d.npy".to_owned(),
                None => format!("{VIDEO_NAMES}, a pattern such as out%04d.png, or -"),
            };
            return Err(FileError::new(
                path,
                format!("many frames need a name that ends in {names}"),
            ));
        }
        Format::for_output(path, port).map(drop)
    }

    /// A sink for results like `input`, of a design that runs once for each of `frames`. Nothing is
    /// written yet.
    pub(crate) fn open(
        file: &PortFile,
        input: &Source,
        frames: &[Size],
        options: &VideoOptions,
    ) -> Result<Self, FileError> {
        let (path, port, mut losses) = (&*file.path, file.port(), Losses::new());
        let shown = if path == Path::new(PIPE) { Path::new("stdout") } else { path };
        let kind = if is_video(path) {
            let lead = input.lead();
            let (format, is_y4m) = output_format(file, frames, &lead, options)
                .map_err(|fault| FileError::new(shown, fault))?;
            let (size, pixels) = (format.size, format.pixels);
            let is_expected = options.out_pixel_format.unwrap_or(lead.format.pixels) == pixels
                && size == lead.format.size;
            if !is_y4m && !is_expected {
                losses.push(format!("its frames are {size} in {pixels}"));
            }
            let (outlet, encoding) =
                (VideoOutput::check(path)?, Encoding::new(file, &format, options));
            Kind::Video(Box::new(Writer::new(outlet, encoding, &format, is_y4m)))
        } else if !input.is_still() && takes_rows(path, port) {
            Kind::Rows(VideoOutput::check(path)?, port.clone())
        } else {
            let pictures = Pictures {
                path: path.to_owned(),
                pattern: Pattern::of_output(path, !input.is_still()),
                numbers: input.numbers().to_vec(),
                format: Format::for_output(path, port)?,
                port: port.clone(),
                white: input.white(),
            };
            Destination::check(&pictures.path(0))?;
            if options.planes == Planes::Each && input.components().len() > 1 {
                let first = if frames.len() > 1 { &input.components()[..1] } else { "y" };
                losses.push(format!(
                    "it holds only the result for the {} plane",
                    first.to_uppercase()
                ));
            }
            Kind::Pictures(pictures)
        };
        Ok(Self { path: shown.to_owned(), kind, losses, picture_losses: Losses::new() })
    }

    /// The file of the first frame, if each has its own.
    pub(crate) fn first_file(&self) -> Option<PathBuf> {
        if let Kind::Pictures(pictures) = &self.kind { Some(pictures.path(0)) } else { None }
    }

    pub(crate) fn encoder(&self) -> Option<Encoder> {
        match &self.kind {
            Kind::Video(_) => None,
            Kind::Rows(_, port) => Some(Encoder::Rows(self.path.clone(), port.clone())),
            Kind::Pictures(pictures) => Some(Encoder::Pictures(pictures.clone())),
        }
    }

    /// Writes frame `index`: a video from the `result` of each port in each run, and other files from
    /// what its encoder made.
    pub(crate) fn write<'a, E: From<FileError>>(
        &mut self,
        index: u64,
        result: impl Fn(&str, usize) -> Result<Cow<'a, [u8]>, E>,
        (bytes, losses): Encoded,
    ) -> Result<(), E> {
        if self.picture_losses.is_empty() {
            self.picture_losses = losses;
        }
        match &mut self.kind {
            Kind::Video(writer) => {
                let results = writer.encoding.ports().map(|(port, plane)| result(port, plane));
                let results: Vec<_> = results.collect::<Result<_, _>>()?;
                writer.write(&results).map_err(|fault| FileError::new(&self.path, fault))?;
            }
            Kind::Rows(outlet, _) => {
                outlet.write(&[&bytes]).map_err(|error| FileError::new(&self.path, error))?;
            }
            Kind::Pictures(pictures) => {
                let mut batch = Batch::default();
                batch.add(&Destination::check(&pictures.path(index))?, &bytes)?;
                batch.commit()?;
            }
        }
        Ok(())
    }

    /// For when no frame is to follow, also after a failure.
    pub(crate) fn close(&mut self) -> Result<(), FileError> {
        let outlet = match &mut self.kind {
            Kind::Video(writer) => &mut writer.outlet,
            Kind::Rows(outlet, _) => outlet,
            Kind::Pictures(_) => return Ok(()),
        };
        outlet.place().map_err(|error| FileError::new(&self.path, error))
    }

    pub(crate) fn losses(mut self) -> Losses {
        if let Kind::Video(writer) = self.kind {
            self.losses.extend(writer.encoding.losses());
        }
        let named = self.losses.iter().map(|loss| format!("{}: {loss}", self.path.display()));
        named.chain(self.picture_losses).collect()
    }
}

impl Encoder {
    pub(crate) fn encode(&self, index: u64, frame: Frame) -> Result<Encoded, FileError> {
        match self {
            Self::Rows(path, port) => {
                let mut losses = Losses::new();
                let mut bytes =
                    if index == 0 { text::csv_heading(Some("frame"), port) } else { Vec::new() };
                let numbers = fixed::for_a_file(&frame, port, &mut losses);
                bytes.extend(text::csv_rows(&format!("{index},"), &numbers.unwrap_or(frame), port));
                outcome(path, Ok(bytes), losses)
            }
            Self::Pictures(pictures) => pictures.format.encode(
                &pictures.path(index),
                &frame,
                &pictures.port,
                pictures.white,
            ),
        }
    }
}

impl Pictures {
    fn path(&self, index: u64) -> PathBuf {
        let number = self.numbers.get(index as usize).copied().unwrap_or(index + 1);
        self.pattern.as_ref().map_or(self.path.clone(), |pattern| pattern.path(number))
    }
}

/// Whether the frames of a list, a table or a reduction are to share one file.
fn takes_rows(path: &Path, port: &Buffer) -> bool {
    has_extension(path, "csv") && Pattern::of(path).is_none() && port.extent.fixed().is_some()
}
