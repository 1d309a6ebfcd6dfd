//! The files that stand for a design's stream ports on Intel's emulator.
//!
//! It opens each once, and reads or writes on from launch to launch. So a frame is added to the end of
//! an input's file, and is found at the end of an output's.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;

use stencl_manifest::{Manifest, StreamPort};
use tempfile::TempDir;

use crate::{Error, ErrorKind};

pub(crate) struct IoFiles {
    folder: TempDir,
    /// Each port's name, and our own handle of its file.
    files: Vec<(String, File)>,
}

impl IoFiles {
    /// Makes an empty one for each port.
    pub(crate) fn new(manifest: &Manifest) -> Result<Self, Error> {
        let folder = crate::drafts::folder().map_err(failure)?;
        let mut options = fs::OpenOptions::new();
        options.read(true).append(true).create(true);
        let open = |StreamPort { name, .. }: &StreamPort| {
            Ok((name.clone(), options.open(folder.path().join(name)).map_err(failure)?))
        };
        let files = manifest.streams.iter().map(open).collect::<Result<_, Error>>()?;
        Ok(Self { folder, files })
    }

    /// The macros that tie the source's channels to them. The emulator takes no string in an option.
    pub(crate) fn definitions(&self) -> String {
        let mut text = String::new();
        for (name, _) in &self.files {
            let path = literal(self.folder.path().join(name));
            _ = writeln!(text, "#define {} {path}", name.to_uppercase());
        }
        text + "#line 1\n"
    }

    /// Adds `beats` to those that wait at an input.
    pub(crate) fn send(&self, port: &StreamPort, beats: &[u8]) -> Result<(), Error> {
        self.file(port).write_all(beats).map_err(failure)
    }

    /// The beats that have left an output since this was last asked.
    pub(crate) fn receive(&self, port: &StreamPort) -> Result<Vec<u8>, Error> {
        let mut beats = Vec::new();
        self.file(port).read_to_end(&mut beats).map_err(failure)?;
        Ok(beats)
    }

    fn file(&self, port: &StreamPort) -> &File {
        &self.files.iter().find(|(name, _)| *name == port.name).expect("each port has one").1
    }
}

/// `path` as a string of C.
fn literal(path: PathBuf) -> String {
    let escaped = path.into_os_string().into_encoded_bytes().into_iter().map(|byte| match byte {
        b'/' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn failure(cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot use a temporary file as a stream port: {cause}"))
}
