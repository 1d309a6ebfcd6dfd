//! The frames for one input port.

use std::path::{Path, PathBuf};

use stencl_manifest::{Frame, ScalarType};

use super::format::{PixelFormat, VideoFormat};
use super::pattern::Pattern;
use super::reader::Reader;
use super::samples::is_narrower;
use super::{PIPE, is_video};
use crate::files::{self, FileError, Losses};

pub(crate) struct Source {
    /// For messages.
    path: PathBuf,
    kind: Kind,
    losses: Losses,
    /// Only the first frame that loses something is told of.
    has_told: bool,
}

enum Kind {
    Video(Reader),
    Sequence {
        pattern: Pattern,
        numbers: Vec<u64>,
        next: usize,
        picture: Frame,
    },
    /// The same picture for every frame.
    Still(Frame),
}

impl Source {
    /// Reads as far as the first frame. `raw` describes a video that has no header.
    pub(crate) fn open(
        path: &Path,
        port: ScalarType,
        raw: Option<&VideoFormat>,
    ) -> Result<Self, FileError> {
        let shown = if path == Path::new(PIPE) { Path::new("stdin") } else { path };
        let (kind, losses) = if is_video(path) {
            let reader =
                Reader::open(path, port, raw).map_err(|fault| FileError::new(shown, fault))?;
            let bits = reader.format.pixels.bits;
            let loss = || format!("{}: {bits}-bit samples were cut to {port}", shown.display());
            (Kind::Video(reader), is_narrower(bits, port).then(loss).into_iter().collect())
        } else if let Some(pattern) = Pattern::of(path) {
            let numbers = pattern.numbers().map_err(|error| FileError::new(path, error))?;
            let first =
                numbers.first().ok_or_else(|| FileError::new(path, "no file fits the pattern"))?;
            let (picture, losses) = files::read(&pattern.path(*first), port)?;
            (Kind::Sequence { pattern, numbers, next: 0, picture }, losses)
        } else {
            let (picture, losses) = files::read(path, port)?;
            (Kind::Still(picture), losses)
        };
        Ok(Self { path: shown.to_owned(), kind, losses, has_told: false })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Pictures are grey video.
    pub(crate) fn format(&self) -> VideoFormat {
        match &self.kind {
            Kind::Video(reader) => reader.format.clone(),
            Kind::Sequence { picture, .. } | Kind::Still(picture) => {
                VideoFormat::new(picture.size(), PixelFormat::GRAY)
            }
        }
    }

    pub(crate) fn is_still(&self) -> bool {
        matches!(self.kind, Kind::Still(_))
    }

    pub(super) fn is_raw(&self) -> bool {
        matches!(&self.kind, Kind::Video(reader) if !reader.is_y4m)
    }

    /// The numbers in the names of a sequence.
    pub(super) fn numbers(&self) -> &[u64] {
        if let Kind::Sequence { numbers, .. } = &self.kind { numbers } else { &[] }
    }

    /// How many frames to expect, if that is known.
    pub(crate) fn frames(&self) -> Option<u64> {
        match &self.kind {
            Kind::Video(reader) => reader.frames,
            Kind::Sequence { numbers, .. } => Some(numbers.len() as u64),
            Kind::Still(_) => Some(1),
        }
    }

    /// Moves to the next frame, if there is one.
    pub(crate) fn start_frame(&mut self) -> Result<bool, FileError> {
        match &mut self.kind {
            Kind::Video(reader) => {
                reader.start_frame().map_err(|fault| FileError::new(&self.path, fault))
            }
            Kind::Sequence { pattern, numbers, next, picture } => {
                let Some(&number) = numbers.get(*next) else { return Ok(false) };
                if *next > 0 {
                    let path = pattern.path(number);
                    let (read, losses) = files::read(&path, picture.element())?;
                    if read.size() != picture.size() {
                        let cause = format!(
                            "it is {}, and the pictures before it are {}",
                            read.size(),
                            picture.size()
                        );
                        return Err(FileError::new(&path, cause));
                    }
                    (*picture, self.losses) = (read, losses);
                }
                *next += 1;
                Ok(true)
            }
            Kind::Still(_) => Ok(true),
        }
    }

    /// Fills `pixels` with the frame's next plane, which has `count` of them.
    pub(crate) fn read_plane(&mut self, count: usize, pixels: &mut [u8]) -> Result<(), FileError> {
        match &mut self.kind {
            Kind::Video(reader) => reader
                .read_plane(count, pixels)
                .map_err(|fault| FileError::new(&self.path, fault))?,
            Kind::Sequence { picture, .. } | Kind::Still(picture) => {
                pixels.copy_from_slice(picture.bytes())
            }
        }
        Ok(())
    }

    /// What converting the current frame lost, unless an earlier one lost something too.
    pub(crate) fn new_losses(&mut self) -> &[String] {
        let has_told = self.has_told;
        self.has_told |= !self.losses.is_empty();
        if has_told { &[] } else { &self.losses }
    }

    /// Passes over the rest of the frame.
    pub(crate) fn end_frame(&mut self) -> Result<(), FileError> {
        let Kind::Video(reader) = &mut self.kind else { return Ok(()) };
        reader.end_frame().map_err(|fault| FileError::new(&self.path, fault))
    }
}
