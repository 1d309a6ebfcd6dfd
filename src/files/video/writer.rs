//! Writing a video, so that whatever stops it leaves whole frames.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;

use stencl_host::drafts;

use super::encoding::Encoding;
use super::format::VideoFormat;
use super::names::PIPE;
use crate::files::{Destination, Fault, FileError, Growing};

/// Where a video goes.
pub(super) enum VideoOutput {
    Stdout,
    /// A named pipe or a device.
    Special(File),
    /// A file that has no frame yet.
    Planned(Destination),
    /// With the length of its whole frames.
    File(File, Growing, u64),
}

impl VideoOutput {
    pub fn check(path: &Path) -> Result<Self, FileError> {
        if path == Path::new(PIPE) {
            let terminal =
                || FileError::new(Path::new("stdout"), "it is a terminal; pipe the video out");
            return (!io::stdout().is_terminal()).then_some(Self::Stdout).ok_or_else(terminal);
        }
        if path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir()) {
            let file = File::options().write(true).open(path);
            return file.map(Self::Special).map_err(|error| FileError::new(path, error));
        }
        Destination::check(path).map(Self::Planned)
    }

    /// Writes all of a frame's parts; a file gets all or none.
    pub fn write(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        let write = |to: &mut dyn Write| {
            parts.iter().try_for_each(|part| to.write_all(part)).and_then(|()| to.flush())
        };
        let bytes = parts.iter().map(|part| part.len() as u64).sum();
        match self {
            Self::Stdout => write(&mut io::stdout().lock()),
            Self::Special(file) => write(file),
            Self::Planned(destination) => {
                let (file, growing) = destination.start(|file| write(file))?;
                *self = Self::File(file, growing, bytes);
                Ok(())
            }
            Self::File(file, _, whole) => {
                drafts::uninterrupted(|| write(file).inspect_err(|_| _ = file.set_len(*whole)))?;
                *whole += bytes;
                Ok(())
            }
        }
    }

    /// Lets the frames so far, if there are any, replace an older file.
    pub fn place(&mut self) -> io::Result<()> {
        if let Self::File(_, growing, _) = self { growing.place() } else { Ok(()) }
    }
}

pub(super) struct Writer {
    pub outlet: VideoOutput,
    pub encoding: Encoding,
    /// What precedes the next frame.
    lead: Vec<u8>,
    marker: &'static [u8],
}

impl Writer {
    pub fn new(
        outlet: VideoOutput,
        encoding: Encoding,
        format: &VideoFormat,
        is_y4m: bool,
    ) -> Self {
        let (lead, marker) =
            if is_y4m { (format.header(), &b"FRAME\n"[..]) } else { (Vec::new(), &b""[..]) };
        Self { outlet, encoding, lead, marker }
    }

    /// Writes the frame for which the encoding's ports hold `results`.
    pub fn write(&mut self, results: &[Cow<[u8]>]) -> Result<(), Fault> {
        let lead = std::mem::take(&mut self.lead);
        let parts = [vec![&lead, self.marker], self.encoding.encode(results)?].concat();
        match self.outlet.write(&parts) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                Err("the pipe was closed by its reader".into())
            }
            other => Ok(other?),
        }
    }
}
