//! From `--in` and `--out` to the two ends of a stream of frames.

use std::path::{Path, PathBuf};

use stencl_manifest::{Buffer, Frame, Size};

use super::failure::{Failure, Result};
use super::report;
use crate::files::video::{Encoded, Encoder, PIPE, Sink, Source, VideoFormat};

/// Each port with the file that was named for it.
pub(super) type Files<'a> = [(&'a Buffer, &'a str)];

/// Memory for one frame of every input port.
pub(super) trait Planes {
    fn plane(&mut self, port: &str, plane: usize) -> Result<&mut [u8]>;
    fn set(&mut self, port: &str, plane: usize, frame: &Frame) -> Result;
}

/// A source for each input port.
pub(super) struct Sources {
    ports: Vec<(String, Source)>,
    /// Those that some output wants.
    planes: Vec<Size>,
}

/// A sink for some of the output ports.
pub(super) struct Sinks(Vec<(String, Sink)>);

/// For each sink, its port and its encoder, unless it is a video.
pub(super) struct Encoders(Vec<Option<(String, Encoder)>>);

/// Opens both ends. Nothing is written until the first frame is finished.
pub(super) fn open(
    inputs: &Files,
    outputs: &Files,
    moves: bool,
    raw: Option<&VideoFormat>,
) -> Result<(Sources, Sinks)> {
    for (port, path) in outputs {
        Sink::check_name(Path::new(path), port, moves).map_err(Failure::usage)?;
    }
    let source = |&(port, path): &(&Buffer, &str)| {
        Ok((port.name.clone(), Source::open(Path::new(path), port, raw)?))
    };
    let ports: Vec<_> = inputs.iter().map(source).collect::<Result<_>>()?;
    let images = || {
        ports
            .iter()
            .map(|(_, source)| source)
            .filter(|source| source.port().extent.fixed().is_none())
    };
    let lead = images().min_by_key(|source| source.is_still()).expect("a design has an image");
    let mut planes = lead.format().planes();
    if let Some(other) = images().find(|source| source.format().planes() != planes) {
        let [first, other] = [lead, other].map(|source| {
            format!("{} has {}", source.path().display(), report::list(source.format().planes()))
        });
        return Err(Failure::job(format!(
            "inputs must have the same planes, but {first} and {other}"
        )));
    }
    let sink = |&(port, path): &(&Buffer, &str)| {
        Ok((port.name.clone(), Sink::open(Path::new(path), port, lead)?))
    };
    let sinks: Vec<_> = outputs.iter().map(sink).collect::<Result<_>>()?;
    if !sinks.iter().any(|(_, sink)| sink.is_video()) {
        planes.truncate(1);
    }
    Ok((Sources { ports, planes }, Sinks(sinks)))
}

/// Refuses two writers of one file, two readers of stdin, and a file that is written while it is
/// still being read, since a failure would then lose the rest of it.
pub(super) fn check_distinct(inputs: &Files, outputs: &Files, trace: Option<&Path>) -> Result {
    let place = |path: &Path| -> PathBuf {
        let in_folder = || {
            Some(
                std::path::absolute(path)
                    .ok()?
                    .parent()?
                    .canonicalize()
                    .ok()?
                    .join(path.file_name()?),
            )
        };
        path.canonicalize().ok().or_else(in_folder).unwrap_or(path.to_owned())
    };
    let read: Vec<_> = inputs
        .iter()
        .filter(|(_, path)| *path != PIPE)
        .map(|(_, path)| place(Path::new(path)))
        .collect();
    if inputs.len() - read.len() > 1 {
        return Err(Failure::usage("only one input can come from stdin"));
    }
    let written: Vec<_> = outputs.iter().map(|(_, path)| Path::new(path)).chain(trace).collect();
    for (index, path) in written.iter().enumerate() {
        if written[..index].iter().any(|earlier| place(earlier) == place(path)) {
            return Err(Failure::usage(format!("two outputs go to {}", path.display())));
        }
        if read.contains(&place(path)) {
            return Err(Failure::usage(format!("{} is both read and written", path.display())));
        }
    }
    Ok(())
}

impl Sources {
    pub(super) fn planes(&self) -> &[Size] {
        &self.planes
    }

    /// How many frames to expect, if that is known.
    pub(super) fn frames(&self) -> Option<u64> {
        self.moving().next().map_or(Some(1), Source::frames)
    }

    /// Reads frame `index` into `planes`, if there is one.
    pub(super) fn read(&mut self, index: u64, planes: &mut impl Planes) -> Result<bool> {
        if !self.start_frame(index)? {
            return Ok(false);
        }
        for (port, source) in &mut self.ports {
            for (plane, size) in self.planes.iter().enumerate() {
                match source.picture() {
                    Some(picture) => planes.set(port, plane, picture)?,
                    None => source.read_plane(size.pixels(), planes.plane(port, plane)?)?,
                }
            }
            source.end_frame()?;
            source.new_losses().iter().for_each(report::note);
        }
        Ok(true)
    }

    fn start_frame(&mut self, index: u64) -> Result<bool> {
        let (mut ended, mut goes_on) = (None, None);
        for (_, source) in self.ports.iter_mut().filter(|(_, source)| !source.is_still()) {
            let side = if source.start_frame()? { &mut goes_on } else { &mut ended };
            *side = Some(source.path().display());
        }
        match (ended, goes_on) {
            (Some(ended), Some(goes_on)) => {
                Err(Failure::job(format!("{ended} has ended, but {goes_on} has more frames")))
            }
            (None, None) => Ok(index == 0),
            (ended, _) => Ok(ended.is_none()),
        }
    }

    fn moving(&self) -> impl Iterator<Item = &Source> {
        self.ports.iter().map(|(_, source)| source).filter(|source| !source.is_still())
    }
}

impl Encoders {
    pub(super) fn have_work(&self) -> bool {
        self.0.iter().any(Option::is_some)
    }

    /// What each sink needs of frame `index`, given the first plane of each port.
    pub(super) fn encode(
        &self,
        index: u64,
        mut picture: impl FnMut(&str) -> Result<Frame>,
    ) -> Result<Vec<Encoded>> {
        let encode = |own: &Option<(String, Encoder)>| match own {
            Some((port, encoder)) => Ok(encoder.encode(index, picture(port)?)?),
            None => Ok(Encoded::default()),
        };
        self.0.iter().map(encode).collect()
    }
}

impl Sinks {
    pub(super) fn encoders(&self) -> Encoders {
        Encoders(self.0.iter().map(|(port, sink)| Some((port.clone(), sink.encoder()?))).collect())
    }

    /// Writes frame `index`, given each plane by port and number, and what the encoders made.
    pub(super) fn write<'a>(
        &mut self,
        index: u64,
        planes: usize,
        plane: impl Fn(&str, usize) -> Result<&'a [u8]>,
        encoded: Vec<Encoded>,
    ) -> Result {
        for ((port, sink), encoded) in self.0.iter_mut().zip(encoded) {
            sink.write(index, || (0..planes).map(|number| plane(port, number)).collect(), encoded)?;
        }
        Ok(())
    }

    /// Tells what the conversions lost.
    pub(super) fn finish(self) {
        self.0.into_iter().flat_map(|(_, sink)| sink.losses()).for_each(report::note);
    }
}
