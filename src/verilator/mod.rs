//! The device `verilator`, which simulates a Verilog core cycle by cycle.
//!
//! The core is reset once, and then takes frame after frame. Its registers and RAMs start with random bits.

mod compile;
mod session;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use stencl_codegen::Generated;
use stencl_manifest::{
    Access, Beats, Bindings, Bound, Buffer, Frame, Manifest, Parameter, Passed, Role, Run, Within,
};
use tempfile::TempDir;

use self::compile::{Purpose, no_room};
use self::session::Session;
use crate::cache;
use crate::failure::{Failure, Result};
use crate::files::{Destination, FileError, Growing};

const LOG: &str = "simulation.log";

/// A design's Verilog, compiled by Verilator.
#[derive(Debug)]
pub struct Verilated {
    manifest: Manifest,
    waveform: Option<PathBuf>,
    stalls: u64,
    /// A failure ends it, and the next frame starts another.
    session: Mutex<Option<Session>>,
    folder: TempDir,
}

/// What a core has made of one frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Each output with its port's name.
    pub outputs: Vec<(String, Frame)>,
    /// The cycles from its start until it was done. Without a control port, those from the last beat of
    /// the frame before, or from its first beat in, to its last beat out.
    pub cycles: u64,
}

/// Gives the beats of an input from its frame, and from the number of that.
type Encode<'a> = &'a dyn Fn(Beats<'_>, &Frame, usize) -> Vec<u8>;
/// The frame of each buffer that has been read, and the cycles.
type Results = (Vec<Option<Frame>>, u64);

impl Verilated {
    /// Compiles `generated` with `verilator`, and with the C++ compiler that `CXX` names, or else `c++`.
    pub fn new(generated: &Generated) -> Result<Self> {
        Self::compile(generated, None, Purpose::Run)
    }

    /// The same for a test on a few small frames. Any warning of `-Wall` is a failure. It compiles several
    /// times as fast, and runs as much slower.
    pub fn strict(generated: &Generated) -> Result<Self> {
        Self::compile(generated, None, Purpose::Test)
    }

    /// The same, where every signal of every cycle goes into a VCD `file`.
    pub fn with_waveform(generated: &Generated, file: &Path) -> Result<Self> {
        Self::compile(generated, Some(file.to_owned()), Purpose::Trace)
    }

    /// Lets the other side of each port wait at random.
    #[must_use]
    pub fn stalling(self, seed: u64) -> Self {
        Self { stalls: seed << 1 | 1, ..self }
    }

    /// Lets none wait, as at first.
    #[must_use]
    pub fn without_stalls(self) -> Self {
        Self { stalls: 0, ..self }
    }

    /// Its ports, arguments and registers.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Runs one frame. A core that hangs, or that breaks the rules of a port, is a failure.
    pub fn run(&self, bindings: &Bindings<'_>) -> Result<Outcome> {
        Ok(self.run_frames(&[bindings])?.remove(0))
    }

    /// Runs several frames, whose beats follow each other without a gap.
    pub fn run_frames(&self, frames: &[&Bindings<'_>]) -> Result<Vec<Outcome>> {
        self.run_encoded(frames, &|beats, frame, _| beats.encode(frame))
    }

    /// Runs so many `frames`, where `beats` gives all that comes into a port. That need not be sound frames.
    #[doc(hidden)]
    pub fn run_with_beats(
        &self,
        bindings: &Bindings<'_>,
        frames: usize,
        beats: &dyn Fn(Beats<'_>, &Frame) -> Vec<u8>,
    ) -> Result<Vec<Outcome>> {
        let encode = |port: Beats<'_>, frame: &Frame, at| {
            if at == 0 { beats(port, frame) } else { Vec::new() }
        };
        self.run_encoded(&vec![bindings; frames], &encode)
    }

    fn run_encoded<'b>(
        &self,
        frames: &[&Bindings<'b>],
        encode: Encode<'_>,
    ) -> Result<Vec<Outcome>> {
        let Manifest { design, buffers, arguments, .. } = &self.manifest;
        let bind = |bindings: &&Bindings<'b>| {
            let bound = bindings.bind(buffers, arguments)?;
            Buffer::check_sizes(buffers, bound.size, &bound.arguments)?;
            Run::new(&self.manifest, bound.size, &bound.arguments).check().map_err(Failure::job)?;
            Ok(bound)
        };
        let frames: Vec<_> = frames.iter().map(bind).collect::<Result<_>>()?;
        let mut waveform = self.start_waveform()?;
        let path = waveform.as_ref().map(Growing::path).or(self.waveform.as_deref());
        let results = self.simulate(&frames, encode, path);
        // A waveform is most wanted after a failure.
        if let Some((growing, path)) = waveform.as_mut().zip(self.waveform.as_ref()) {
            growing.place().map_err(|error| FileError::new(path, error))?;
        }
        let results = results.map_err(|error| {
            let said = fs::read_to_string(self.folder.path().join(LOG)).unwrap_or_default();
            let why = if said.is_empty() { error.to_string() } else { said };
            Failure::job(format!(
                "the simulation of `{design}` in Verilator failed: {}",
                why.trim()
            ))
        })?;
        let outcome = |((mut frames, cycles), bound): (Results, &Bound<'_>)| {
            let outputs = bound.outputs::<Failure>(buffers, |at| {
                Ok(frames[at].take().expect("it has been read"))
            })?;
            Ok(Outcome { outputs, cycles })
        };
        results.into_iter().zip(&frames).map(outcome).collect()
    }

    fn compile(generated: &Generated, waveform: Option<PathBuf>, purpose: Purpose) -> Result<Self> {
        let folder = stencl_host::drafts::folder().map_err(no_room)?;
        compile::compile(generated, folder.path(), purpose, cache::folder().as_deref())?;
        Ok(Self {
            manifest: generated.manifest.clone(),
            waveform,
            stalls: 0,
            session: Mutex::default(),
            folder,
        })
    }

    /// Each buffer that has a stream port, with its position. The harness numbers them in this order.
    fn streams(&self, role: Role) -> impl Iterator<Item = (usize, (usize, Beats<'_>))> {
        let buffers = self.manifest.buffers.iter().enumerate();
        let streams = buffers.filter_map(|(at, buffer)| Some((at, self.manifest.beats(buffer)?)));
        streams.enumerate().filter(move |(_, (_, beats))| beats.buffer.role == role)
    }

    /// The file for the waveform of a simulation that is about to start. A named pipe needs none.
    fn start_waveform(&self) -> Result<Option<Growing>> {
        let is_running = self.session.lock().expect("no run panics").is_some();
        let is_file = |path: &&PathBuf| path.is_file() || !path.exists();
        let Some(path) = self.waveform.as_ref().filter(is_file).filter(|_| !is_running) else {
            return Ok(None);
        };
        let started = Destination::check(path)?.start(|_| Ok(()));
        Ok(Some(started.map_err(|error| FileError::new(path, error))?.1))
    }

    fn simulate(
        &self,
        frames: &[Bound<'_>],
        encode: Encode<'_>,
        waveform: Option<&Path>,
    ) -> io::Result<Vec<Results>> {
        let mut kept = self.session.lock().expect("no run panics");
        let [program, log] = [compile::PROGRAM, LOG].map(|name| self.folder.path().join(name));
        let mut session = match kept.take() {
            Some(session) => session,
            None => Session::start(&program, waveform, File::create(log)?)?,
        };
        session.stall(self.stalls)?;
        let mut now = session.settle()?;
        for (number, bound) in frames.iter().enumerate() {
            for (port, (at, beats)) in self.streams(Role::Input) {
                session
                    .feed(port, &encode(beats, &bound.input(&self.manifest.buffers, at), number))?;
            }
        }
        let results = frames
            .iter()
            .map(|bound| self.frame(&mut session, bound, &mut now))
            .collect::<io::Result<_>>()?;
        session.settle()?;
        *kept = Some(session);
        Ok(results)
    }

    /// `now` is the cycle at which the frame before ended.
    fn frame(
        &self,
        session: &mut Session,
        bound: &Bound<'_>,
        now: &mut u64,
    ) -> io::Result<Results> {
        let Manifest { buffers, registers, passes, .. } = &self.manifest;
        let (run, mut frames) =
            (Run::new(&self.manifest, bound.size, &bound.arguments), vec![None; buffers.len()]);
        let position = |name: &str| {
            buffers.iter().position(|buffer| buffer.name == name).expect("it is declared")
        };
        let mut written = Vec::new();
        for register in registers {
            match (
                run.passed(&passes[0], &register.parameter, &Within::default()),
                &register.parameter,
            ) {
                (Some(Passed::Scalar(value)), _) => {
                    session.write(register.offset, &value.to_bytes())?
                }
                (_, Parameter::Buffer { name, access: Access::Read }) => {
                    session.write(register.offset, bound.input(buffers, position(name)).bytes())?;
                }
                (_, Parameter::Buffer { name, .. }) => {
                    written.push((position(name), register.offset))
                }
                (passed, _) => unreachable!("no register holds {passed:?}"),
            }
        }
        let (started, began) = ((!registers.is_empty()).then(|| session.run()).transpose()?, *now);
        for (port, (at, beats)) in self.streams(Role::Output) {
            let size = beats.buffer.size(run.frame, run.arguments);
            let mut bytes = vec![0; beats.count(size) * beats.beat_bytes()];
            *now = session.take(port, beats.count(size), &mut bytes)?.max(*now);
            frames[at] = Some(beats.decode(&bytes, size).map_err(io::Error::other)?);
        }
        // Of a list, only the entries that its count tells of are read.
        written.sort_by_key(|&(at, _)| buffers[at].count.is_some());
        for (at, offset) in written {
            let (buffer, size) = (&buffers[at], buffers[at].size(run.frame, run.arguments));
            let count = buffer.count.as_deref().and_then(|count| frames[position(count)].as_ref());
            let entries = count.map_or(size.pixels(), |count: &Frame| {
                size.pixels().min(count.get(0, 0).raw() as usize)
            });
            let mut frame = Frame::zeroed_channels(buffer.element, size, buffer.channels);
            session.read(
                offset,
                &mut frame.bytes_mut()
                    [..entries * buffer.channels as usize * buffer.element.bytes()],
            )?;
            frames[at] = Some(frame);
        }
        Ok((frames, started.unwrap_or(*now - began)))
    }
}
