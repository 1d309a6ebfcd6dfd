//! One run of a design on host memory: its buffers on the device, their upload and their download.

use std::borrow::Cow;
use std::sync::Arc;

use stencl_manifest::{Beats, Bound, Buffer, Frame, FrameView, Layout, Role, Size, Turn};

use crate::batches::Feed;
use crate::carried::{self, Kept, Start};
use crate::cl::{Memory, Reservation};
use crate::error::bail;
use crate::io_files::IoFiles;
use crate::launch::Launch;
use crate::workspace::Workspace;
use crate::{Error, ErrorKind, Program, pages, transfers};

/// Output ports by name, each with room for its pixels.
pub(crate) type Places<'n, 'b> = [(&'n str, &'b mut [u8])];

/// Gives the beats that carry a frame.
pub(crate) type Encode<'a> = &'a dyn Fn(Beats<'_>, &Frame) -> Vec<u8>;

/// What a run is given.
#[derive(Clone, Copy)]
pub(crate) struct Given<'a> {
    pub program: &'a Program,
    /// The manifest's, with the roles that they have for the caller.
    pub buffers: &'a [Buffer],
    pub bound: &'a Bound<'a>,
    /// They take the place of some ports, which are scratch among the `buffers`.
    pub turns: &'a [Turn<'a, Kept>],
}

/// A design's buffers on its device, for one set of inputs.
pub(crate) struct Job<'a> {
    given: Given<'a>,
    workspace: Workspace,
    /// One for each of [`Program::buffers`].
    placed: Vec<Placed<'a>>,
    /// For the frames of its ports.
    _reservation: Reservation,
}

struct Placed<'a> {
    /// Among the manifest's buffers.
    position: usize,
    buffer: &'a Buffer,
    layout: Layout,
    memory: Arc<Memory>,
    start: Start,
}

/// The bytes of an input buffer: the caller's own, or one channel of those.
pub(crate) enum Source<'a> {
    Whole(FrameView<'a>),
    Plane(Cow<'a, Frame>),
}

impl Source<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Whole(view) => view.bytes(),
            Self::Plane(frame) => frame.bytes(),
        }
    }
}

impl<'a> Given<'a> {
    /// Runs the design, and gives the size of each of the `places`. A list's is that of the entries found.
    pub fn run(self, encode: Encode<'_>, places: &mut Places) -> Result<Vec<Size>, Error> {
        self.check(places)?;
        let (files, lent) = (self.program.io_files()?, self.lendable(places));
        // SAFETY: the job ends within this call, and only its downloads touch the places meanwhile.
        let job = unsafe { Job::lending(self, &lent) }?;
        let Bound { size, arguments, .. } = self.bound;
        let launch = self.program.launch_fed(*size, &job.memories(), arguments)?;
        let batched = job.batched();
        job.upload(&launch, batched.as_ref().map(|(_, to)| *to))?;
        files.iter().try_for_each(|files| job.send(files, encode))?;
        let queue = job.workspace.pools.uploads()?;
        let feed = batched.as_ref().map(|(from, to)| Feed { queue, from: from.bytes(), to });
        // SAFETY: no command uses the fed buffer, and all end within this call.
        unsafe { launch.start_fed(false, feed.as_ref()) }?.wait()?;
        let sizes = job.outputs(files.as_deref(), places)?;
        drop((batched, launch));
        job.shelve();
        Ok(sizes)
    }

    /// A frame for each output port, from a `run` that fills them all.
    pub fn frames(
        self,
        run: impl FnOnce(&mut Places) -> Result<Vec<Size>, Error>,
    ) -> Result<Vec<(String, Frame)>, Error> {
        self.program.check_size(self.bound.size, &self.bound.arguments)?;
        let (ports, blank) = (self.outputs(), |port: &Buffer| self.blank(port));
        let frames = ports.iter().map(blank).collect::<Result<Vec<_>, _>>();
        let mut frames = frames.map_err(|error| self.does_not_fit(error))?;
        let images = ports.iter().zip(&mut frames).filter(|(port, _)| port.count.is_none());
        images.for_each(|(_, frame)| pages::prefer_huge(frame.bytes_mut()));
        let names = ports.iter().map(|port| &*port.name);
        let sizes = run(&mut Vec::from_iter(names.zip(frames.iter_mut().map(Frame::bytes_mut))))?;
        let cut = |((port, frame), size): ((Buffer, Frame), Size)| match port.count {
            Some(_) => (port.name, frame.first_columns(size.width)),
            None => (port.name, frame),
        };
        Ok(ports.into_iter().zip(frames).zip(sizes).map(cut).collect())
    }

    fn outputs(self) -> Vec<Buffer> {
        let mut ports = Buffer::ports(self.buffers);
        ports.retain(|port| port.role == Role::Output);
        ports
    }

    fn check(self, places: &Places) -> Result<(), Error> {
        let ports = self.outputs();
        for (at, (name, place)) in places.iter().enumerate() {
            let Some(port) = ports.iter().find(|port| port.name == *name) else {
                return Err(Buffer::unknown("output", name, ports.iter()).into());
            };
            let (bytes, found) = (port.bytes(self.bound.size, &self.bound.arguments), place.len());
            if bytes != found {
                bail!(Mismatch, "the output `{name}` has {bytes} bytes, and was given {found}");
            } else if places[..at].iter().any(|(earlier, _)| earlier == name) {
                bail!(Mismatch, "the output `{name}` is given twice");
            }
        }
        Ok(())
    }

    /// The caller's memory for each buffer that is a whole port.
    fn lendable(self, places: &mut Places) -> Vec<Option<*mut [u8]>> {
        let of = |(position, buffer): (usize, &Buffer)| match buffer.role {
            Role::Input if buffer.plane_of.is_none() && !self.program.writes(buffer) => {
                let bytes = self.bound.port(self.buffers, position).bytes();
                Some(std::ptr::from_ref(bytes).cast_mut())
            }
            Role::Output => {
                let place = places.iter_mut().find(|(name, _)| *name == buffer.name);
                place.map(|(_, bytes)| std::ptr::from_mut(*bytes))
            }
            _ => None,
        };
        self.buffers.iter().enumerate().map(of).collect()
    }

    fn blank(self, buffer: &Buffer) -> Result<Frame, Error> {
        let Bound { size, arguments, .. } = self.bound;
        Frame::try_zeroed(buffer.element, buffer.size(*size, arguments), buffer.channels)
            .ok_or_else(|| Error::no_host_memory(buffer.bytes(*size, arguments)))
    }

    fn does_not_fit(self, error: Error) -> Error {
        let design = &self.program.manifest().design;
        error.within(format_args!("`{design}` does not fit in memory at {}", self.bound.size))
    }

    fn source(self, position: usize) -> Source<'a> {
        match self.buffers[position].plane_of {
            None => Source::Whole(self.bound.port(self.buffers, position)),
            Some(_) => Source::Plane(self.bound.input(self.buffers, position)),
        }
    }
}

impl<'a> Job<'a> {
    /// A job whose buffers are all its own.
    pub fn new(given: Given<'a>) -> Result<Self, Error> {
        // SAFETY: nothing is lent.
        unsafe { Self::lending(given, &[]) }
    }

    /// A job whose kernels work in the memory that is `lent` for a buffer's position, where they can.
    ///
    /// # Safety
    /// That memory must outlive the job and its launches, and nothing else may write it while they run.
    unsafe fn lending(given: Given<'a>, lent: &[Option<*mut [u8]>]) -> Result<Self, Error> {
        let Given { program, buffers, bound: Bound { size, arguments, .. }, turns } = given;
        let (device, declared) = (program.device(), &program.manifest().buffers);
        program.check_size(*size, arguments)?;
        let layouts = buffers.iter().map(|buffer| program.layout(buffer, *size, arguments));
        let (layouts, mut workspace) = (Vec::from_iter(layouts), program.shelf().take(device));
        workspace.memories.keep_only(&layouts);

        let place = |(position, buffer): (usize, &'a Buffer)| {
            let layout = layouts[position];
            let bytes = lent.get(position).copied().flatten();
            let bytes = bytes.filter(|bytes| bytes.len() == layout.bytes());
            // SAFETY: the caller answers for the bytes, and no kernel writes an input that is lent.
            let in_place = bytes.and_then(|bytes| unsafe { Memory::over(device, bytes) });
            let (memory, start) = match (in_place, carried::place(device, turns, buffer, layout)?) {
                (Some(memory), _) => (Arc::new(memory?), Start::Nothing),
                (_, Some(carried)) => carried,
                _ => {
                    let (memory, is_new) = workspace.memories.get(device, position, layout)?;
                    let is_cleared = match buffer.role {
                        Role::Input => !layout.is_tight() && device.is_gpu_or_cpu(),
                        // Otherwise a pixel that a faulty kernel skips could hold another program's
                        // answer. An array is room for the worst case of a sort, and hardly touched.
                        _ => !buffer.extent.is_array(),
                    };
                    (memory, if is_new && is_cleared { Start::Zeros } else { Start::Nothing })
                }
            };
            Ok(Placed { position, buffer, layout, memory, start })
        };
        let needed = buffers.iter().enumerate().filter(|&(at, _)| program.needs(&declared[at]));
        let placed = needed.map(place).collect::<Result<_, Error>>();
        let placed = placed.map_err(|error| given.does_not_fit(error))?;
        let ports = buffers.iter().filter(|buffer| buffer.role != Role::Scratch);
        let frames = ports.map(|port| port.bytes(*size, arguments)).sum();
        let _reservation =
            Reservation::on_host(device, frames).map_err(|error| given.does_not_fit(error))?;
        Ok(Self { given, workspace, placed, _reservation })
    }

    /// Leaves its buffers for the program's next run.
    fn shelve(self) {
        let Self { given, workspace, placed, _reservation } = self;
        drop((placed, _reservation));
        given.program.shelf().put(workspace);
    }

    pub fn launch(&self) -> Result<Launch, Error> {
        let Given { program, bound, .. } = self.given;
        program.prepared_launch(bound.size, &self.memories(), &bound.arguments)
    }

    fn memories(&self) -> Vec<Arc<Memory>> {
        self.placed.iter().map(|placed| placed.memory.clone()).collect()
    }

    fn find(&self, name: &str) -> Option<&Placed<'a>> {
        self.placed.iter().find(|placed| placed.buffer.name == name)
    }

    /// An input without padding whose first reader takes it in batches.
    pub fn batched(&self) -> Option<(Source<'a>, &Arc<Memory>)> {
        let passes = &self.given.program.manifest().passes;
        let (first, batch) =
            passes.iter().enumerate().find_map(|(at, pass)| Some((at, pass.batch.as_ref()?)))?;
        let is_read = passes[..first].iter().any(|pass| pass.takes(&batch.buffer));
        let Placed { position, buffer, layout, memory, .. } = self.find(&batch.buffer)?;
        let suits = buffer.role == Role::Input && layout.is_tight() && !is_read;
        suits.then(|| (self.given.source(*position), memory))
    }

    /// Fills every buffer but `fed`.
    pub fn upload(&self, launch: &Launch, fed: Option<&Arc<Memory>>) -> Result<(), Error> {
        let pools = &self.workspace.pools;
        for Placed { position, buffer, layout, memory, start } in &self.placed {
            // XRT would have no bank to put the others in.
            if launch.takes(memory) {
                start.fill(pools, layout, memory)?;
            }
            let is_fed = fed.is_some_and(|fed| Arc::ptr_eq(fed, memory));
            if buffer.role == Role::Input && !is_fed && !memory.is_lent() {
                transfers::upload(layout, pools, self.given.source(*position).bytes(), memory)?;
            }
        }
        Ok(())
    }

    pub fn download(&self, name: &str) -> Result<Frame, Error> {
        let Placed { buffer, layout, memory, .. } = self.find(name).expect(ON_DEVICE);
        let mut frame = self.given.blank(buffer)?;
        transfers::download(layout, &self.workspace.pools, memory, frame.bytes_mut())?;
        Ok(frame)
    }

    fn send(&self, files: &IoFiles, encode: Encode<'_>) -> Result<(), Error> {
        let Given { program, buffers, bound, .. } = self.given;
        for (position, buffer) in buffers.iter().enumerate() {
            let beats = program.manifest().beats(buffer).filter(|_| buffer.role == Role::Input);
            if let Some(beats) = beats {
                files.send(beats.port, &encode(beats, &bound.input(buffers, position)))?;
            }
        }
        Ok(())
    }

    /// Empties each output's stream port before anything can fail, so that the next run finds only its own beats.
    fn receive(&self, files: Option<&IoFiles>) -> Vec<Option<Result<Frame, Error>>> {
        let (manifest, bound) = (self.given.program.manifest(), self.given.bound);
        let receive = |buffer: &Buffer| {
            let beats = manifest.beats(buffer).zip(files).filter(|_| buffer.role == Role::Output);
            beats.map(|(beats, files)| {
                let size = buffer.size(bound.size, &bound.arguments);
                let frame = beats.decode(&files.receive(beats.port)?, size);
                frame.map_err(|fault| Error::new(ErrorKind::Runtime, fault))
            })
        };
        manifest.buffers.iter().map(receive).collect()
    }

    /// Checks the reports and the counts of lists, fills the `places`, and gives their sizes.
    pub fn outputs(
        &self,
        files: Option<&IoFiles>,
        places: &mut Places,
    ) -> Result<Vec<Size>, Error> {
        let (Given { buffers, bound, .. }, mut streamed) = (self.given, self.receive(files));
        bound.check_reports(buffers, |at| self.download(&buffers[at].name))?;
        let mut sizes = vec![bound.size; places.len()];
        for port in self.given.outputs() {
            let mut size = port.size(bound.size, &bound.arguments);
            if let Some(count) = &port.count {
                size.width = port.check_count(self.download(count)?.get(0, 0).raw() as u32)?;
            }
            let Some(at) = places.iter().position(|(name, _)| *name == port.name) else { continue };
            let bytes = size.pixels() * port.channels as usize * port.element.bytes();
            let to = &mut places[at].1[..bytes];
            let parts = buffers.iter().zip(&mut streamed).filter(|part| part.0.port() == port.name);
            for (channel, (buffer, streamed)) in parts.enumerate() {
                if buffer.plane_of.is_none() && streamed.is_none() {
                    let Placed { layout, memory, .. } = self.find(&port.name).expect(ON_DEVICE);
                    transfers::download(layout, &self.workspace.pools, memory, to)?;
                } else {
                    let frame = streamed.take().unwrap_or_else(|| self.download(&buffer.name))?;
                    let planes = (port.channels / buffer.channels) as usize;
                    FrameView::from(&frame).copy_to_channel(channel, planes, to);
                }
            }
            sizes[at] = size;
        }
        Ok(sizes)
    }
}

const ON_DEVICE: &str = "all but inputs and stream ports are on the device";
