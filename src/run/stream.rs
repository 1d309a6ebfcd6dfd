//! A run on many frames: the host's stream, or a plain loop on a device that is not OpenCL.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use stencl_codegen::Interface;
use stencl_host::{Inputs, Options, Outputs, Policy, Program, Stream, Trace};
use stencl_manifest::{Bindings, Buffer, Frame, Role, Size};

use super::ends::{Sinks, Sources};
use crate::failure::{Failure, Result};
use crate::files::video::FrameMemory;
use crate::files::{Destination, Growing};
use crate::job::{Backend, History};
use crate::notice::Progress;
use crate::ports::{self, Frames};

#[derive(Clone, Debug)]
pub(super) struct StreamOptions {
    pub policy: Policy,
    pub in_flight: u8,
    pub also: Vec<String>,
    pub time_limit: Option<Duration>,
    pub trace: Option<PathBuf>,
}

impl Default for StreamOptions {
    fn default() -> Self {
        Self {
            policy: Policy::Asynchronous,
            in_flight: 4,
            also: Vec::new(),
            time_limit: None,
            trace: None,
        }
    }
}

/// What flows through a design, and where to.
pub(super) struct Flow<'a> {
    pub sources: Sources,
    pub sinks: &'a mut Sinks,
    pub interface: &'a Interface,
    pub arguments: &'a Bindings<'static>,
}

impl StreamOptions {
    /// An option that was given, and that only a stream on OpenCL can honour.
    pub(super) fn opencl_option(&self) -> Option<&'static str> {
        let given = [
            ("--trace", self.trace.is_some()),
            ("--time-limit", self.time_limit.is_some()),
            ("--also", !self.also.is_empty()),
        ];
        given.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
    }

    /// Runs every frame on `backend` and the `others`, and gives the number of frames.
    pub(super) fn run(&self, backend: &Backend, others: &[Program], flow: Flow) -> Result<u64> {
        let mut progress = Progress::new("frames", flow.sources.frames());
        match (backend, self.opencl_option()) {
            (Backend::OpenCl(first), option)
                if first.manifest().streams.is_empty() || option.is_some() =>
            {
                self.stream(&[std::slice::from_ref(first), others].concat(), flow, &mut progress)
            }
            (_, Some(option)) => Err(Failure::usage(format!("{option} needs an OpenCL device"))),
            (_, None) => flow.one_by_one(backend, &mut progress).map(|()| progress.done()).map_err(
                |failure| {
                    let written = progress.done();
                    Failure::job(format!(
                        "after {written} frame{}: {failure}",
                        if written == 1 { "" } else { "s" }
                    ))
                },
            ),
        }
    }

    fn stream(&self, programs: &[Program], flow: Flow, progress: &mut Progress) -> Result<u64> {
        let Flow { mut sources, sinks, interface, arguments } = flow;
        let names = interface.arguments.iter().map(|argument| argument.name.clone());
        let arguments: Vec<_> =
            names.zip(arguments.bind_arguments(&interface.arguments)?).collect();
        let (options, trace) = self.options()?;
        let encoders = sinks.encoders();

        let stream = Stream::new(programs, sources.planes(), self.in_flight.into(), &options);
        let read = move |frame: &mut Inputs| {
            arguments.iter().for_each(|(name, value)| frame.argument(name, *value));
            Ok(sources.read(frame.index(), frame)?)
        };
        let encode = |frame: &Outputs| {
            let mut host = interface.host.on(|port| Ok(frame.frame(port, 0)?));
            Ok(encoders.encode(frame.index(), |port| host.output(port))?)
        };
        let mut write = |frame: &Outputs, encoded| {
            // The host makes some outputs, and the channels of others lie apart.
            let made = |port: &str, plane| {
                let mut host =
                    interface.host.on(|port| Ok::<_, Failure>(frame.frame(port, plane)?));
                Ok(Cow::Owned(host.output(port)?.bytes().to_vec()))
            };
            let bytes = |port: &str, plane| {
                frame.bytes(port, plane).map_or_else(|_| made(port, plane), |own| Ok(own.into()))
            };
            sinks.write(frame.index(), bytes, encoded)?;
            progress.set_done(progress.done() + 1);
            Ok(())
        };
        let outcome = stream.and_then(|stream| match encoders.have_work() {
            true => stream.run_prepared(read, encode, write),
            false => stream.run(read, |frame| write(frame, encode(frame)?)),
        });
        // A timeline is most wanted after a failure.
        let traced =
            trace.map_or(Ok(()), |(trace, mut file)| trace.finish().and_then(|()| file.place()));
        let frames = outcome?;
        traced.map_err(|error| Failure::job(format!("the trace could not be written: {error}")))?;
        Ok(frames)
    }

    fn options(&self) -> Result<(Options, Option<(Trace, Growing)>)> {
        let mut options = Options::new().policy(self.policy);
        if let Some(limit) = self.time_limit {
            options = options.time_limit(limit);
        }
        let Some(path) = &self.trace else { return Ok((options, None)) };
        let started = Destination::check(path)?.start(|_| Ok(()));
        let (file, growing) =
            started.map_err(|error| Failure::job(format!("{}: {error}", path.display())))?;
        let trace = Trace::new(file);
        Ok((options.trace(&trace), Some((trace, growing))))
    }
}

impl Flow<'_> {
    fn one_by_one(mut self, backend: &Backend, progress: &mut Progress) -> Result {
        let ports = ports::for_files(self.interface, Role::Input);
        let blank = |&size: &Size| {
            let zeros = |port: &Buffer| {
                Frame::zeroed_channels(port.element, port.extent.at(size), port.channels)
            };
            ports.iter().map(|port| (port.name.clone(), zeros(port))).collect()
        };
        let mut planes: Vec<Frames> = self.sources.planes().iter().map(blank).collect();
        let mut histories: Vec<_> = planes.iter().map(|_| History::new(self.interface)).collect();
        let encoders = self.sinks.encoders();
        for index in 0.. {
            if !self.sources.read(index, &mut planes)? {
                break;
            }
            let run = |(frames, history): (_, &mut History)| {
                history.run(backend, &ports::bind(self.arguments, frames))
            };
            let results: Vec<_> =
                planes.iter().zip(&mut histories).map(run).collect::<Result<_>>()?;
            let host = |plane: usize| {
                self.interface.host.on_frames(results[plane].iter().chain(&planes[plane]))
            };
            let bytes = |port: &str, plane| Ok(host(plane).output(port)?.bytes().to_vec().into());
            let mut first = host(0);
            let encoded = encoders.encode(index, |port| Ok(first.output(port)?))?;
            self.sinks.write(index, bytes, encoded)?;
            progress.set_done(progress.done() + 1);
        }
        Ok(())
    }
}

fn position(frames: &Frames, port: &str) -> usize {
    frames.iter().position(|(name, _)| name == port).expect("the ports were checked")
}

impl FrameMemory for Vec<Frames> {
    fn plane(&mut self, port: &str, plane: usize) -> Option<&mut [u8]> {
        let index = position(&self[plane], port);
        Some(self[plane][index].1.bytes_mut())
    }

    fn set(&mut self, port: &str, plane: usize, frame: &Frame) -> Result {
        let index = position(&self[plane], port);
        self[plane][index].1.clone_from(frame);
        Ok(())
    }
}

impl FrameMemory for Inputs<'_> {
    fn plane(&mut self, port: &str, plane: usize) -> Option<&mut [u8]> {
        self.bytes(port, plane).ok()
    }

    fn set(&mut self, port: &str, plane: usize, frame: &Frame) -> Result {
        Ok(self.frame(port, plane, frame)?)
    }
}
