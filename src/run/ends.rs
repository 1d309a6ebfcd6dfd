//! The two ends of a stream of frames.

use std::borrow::Cow;
use std::path::PathBuf;

use stencl_codegen::Interface;
use stencl_manifest::{Bindings, Buffer, Extent, Frame, Size};

use crate::failure::{Failure, Result};
use crate::files::Losses;
use crate::files::video::{
    Encoded, Encoder, FrameMemory, Planes, PortFile, Sink, Source, VideoOptions, is_video,
};
use crate::{notice, text};

/// A source for each input file.
pub(super) struct Sources {
    all: Vec<Source>,
    /// The size of the design's frame in each of its runs on a frame of the video.
    planes: Vec<Size>,
}

/// A sink for each output file, with the first of its ports.
pub(super) struct Sinks {
    ports: Vec<(String, Sink)>,
    /// What all of them lack of the inputs.
    losses: Losses,
}

/// For each sink, its port and its encoder, unless it is a video.
pub(super) struct Encoders(Vec<Option<(String, Encoder)>>);

/// Opens both ends. Nothing is written until the first frame is finished.
pub(super) fn open(
    (interface, arguments): (&Interface, &Bindings<'_>),
    inputs: &[PortFile],
    outputs: &[PortFile],
    moves: bool,
    options: &VideoOptions,
) -> Result<(Sources, Sinks)> {
    for file in outputs {
        Sink::check_name(file, moves, options.planes).map_err(Failure::usage)?;
    }
    let writes_video = outputs.iter().any(|file| is_video(&file.path));
    // Only a video has room for the results of further planes.
    let planes = if writes_video { options.planes } else { Planes::Luma };
    let open = |file| Source::open(file, &VideoOptions { planes, ..*options });
    let all: Vec<_> = inputs.iter().map(open).collect::<Result<_, _>>()?;
    let images = || all.iter().filter(|source| source.port().extent.fixed().is_none());
    let differs = |source: &Source| source.port().extent != Extent::FRAME;
    let lead = images().min_by_key(|source| (source.is_still(), differs(source)));
    let lead = lead.expect("a design has an image");

    let mut firsts: Vec<_> = images().map(|source| source.sizes()[0]).collect();
    firsts.sort_by_key(|&(port, _)| (port.extent != lead.port().extent, port != lead.port()));
    let (frame, _) = arguments.measure(&firsts, &interface.arguments)?;
    let planes = [frame].into_iter().chain(sizes_for(lead, lead.port()).into_iter().skip(1));
    let planes: Vec<_> = planes.collect();
    images().try_for_each(|source| check_sizes(source, lead, &planes))?;

    let sink =
        |file: &PortFile| Ok((file.port().name.clone(), Sink::open(file, lead, &planes, options)?));
    let ports = outputs.iter().map(sink).collect::<Result<_>>()?;
    let can_keep = writes_video && !outputs.iter().chain(inputs).any(PortFile::has_colour);
    let hint = if can_keep { "; --planes each keeps it" } else { "" };
    let is_greyed = |(file, source): &(&PortFile, &Source)| {
        options.planes == Planes::Luma && !file.has_colour() && source.components().len() > 1
    };
    let loss = |(_, source): (_, &Source)| {
        format!("{}: colour was turned to grey{hint}", source.path().display())
    };
    let losses = inputs.iter().zip(&all).filter(is_greyed).map(loss).collect();
    Ok((Sources { all, planes }, Sinks { ports, losses }))
}

/// What `source` gives `port` in each run of the design.
fn sizes_for(source: &Source, port: &Buffer) -> Vec<Size> {
    source.sizes().into_iter().filter(|(own, _)| *own == port).map(|(_, size)| size).collect()
}

/// Refuses a `source` whose planes are not those that its ports take beside those of `lead`.
fn check_sizes(source: &Source, lead: &Source, frames: &[Size]) -> Result {
    for (port, _) in source.sizes() {
        let wanted: Vec<_> = frames.iter().map(|&frame| port.extent.at(frame)).collect();
        let found = sizes_for(source, port);
        if found == wanted {
            continue;
        }
        let ([wanted, found], name) = ([wanted, found].map(text::list), &port.name);
        let [first, path] = [lead, source].map(|source| source.path().display());
        return Err(Failure::job(match port.extent == lead.port().extent && port != lead.port() {
            true => format!(
                "inputs must have the same planes, but {first} has {wanted} and {path} has {found}"
            ),
            false => format!("{path}: `{name}` takes {wanted}, and this has {found} for it"),
        }));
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

    /// Reads frame `index` into `memory`, if there is one.
    pub(super) fn read(&mut self, index: u64, memory: &mut impl FrameMemory) -> Result<bool> {
        if !self.start_frame(index)? {
            return Ok(false);
        }
        for source in &mut self.all {
            source.read(self.planes.len(), memory)?;
            source.new_losses().iter().for_each(notice::note);
        }
        Ok(true)
    }

    fn start_frame(&mut self, index: u64) -> Result<bool> {
        let (mut ended, mut goes_on) = (None, None);
        for source in self.all.iter_mut().filter(|source| !source.is_still()) {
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
        self.all.iter().filter(|source| !source.is_still())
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
        let encode = |sink: &Option<(String, Encoder)>| match sink {
            Some((port, encoder)) => Ok(encoder.encode(index, picture(port)?)?),
            None => Ok(Encoded::default()),
        };
        self.0.iter().map(encode).collect()
    }
}

impl Sinks {
    pub(super) fn encoders(&self) -> Encoders {
        Encoders(
            self.ports.iter().map(|(port, sink)| Some((port.clone(), sink.encoder()?))).collect(),
        )
    }

    /// Writes frame `index`, given each plane by port and number, and what the encoders made.
    pub(super) fn write<'a>(
        &mut self,
        index: u64,
        plane: impl Fn(&str, usize) -> Result<Cow<'a, [u8]>>,
        encoded: Vec<Encoded>,
    ) -> Result {
        for ((_, sink), encoded) in self.ports.iter_mut().zip(encoded) {
            sink.write(index, &plane, encoded)?;
        }
        Ok(())
    }

    /// The file that holds the first frame of `port`, if each frame has its own.
    pub(super) fn first_file(&self, port: &str) -> Option<PathBuf> {
        self.ports.iter().find(|(name, _)| name == port)?.1.first_file()
    }

    /// Lets what has been written replace the older files.
    pub(super) fn close(&mut self) -> Result {
        let close = || self.ports.iter_mut().try_for_each(|(_, sink)| sink.close());
        Ok(stencl_host::drafts::uninterrupted(close)?)
    }

    /// Tells what the conversions lost, once the run has succeeded.
    pub(super) fn finish(self) {
        let of_sinks = self.ports.into_iter().flat_map(|(_, sink)| sink.losses());
        self.losses.into_iter().chain(of_sinks).for_each(notice::note);
    }
}
