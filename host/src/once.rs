//! A design on frames in host memory: run once, watched from step to step, or timed.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stencl_manifest::{
    AlignedBytes, Beats, Bindings, Bound, Buffer, Frame, Layout, Manifest, Role, Turn,
};

use crate::batches::Feed;
use crate::cl::{HostMemory, Memory, Queue, Reservation};
use crate::error::bail;
use crate::io_files::IoFiles;
use crate::launch::Launch;
use crate::pool::Pools;
use crate::transfers;
use crate::{Error, ErrorKind, Program};

/// A design's buffers on its device, for one set of inputs.
pub(crate) struct Job<'a> {
    program: &'a Program,
    /// The manifest's, with the roles that they have for the caller.
    buffers: &'a [Buffer],
    /// What it takes over from the run before, and leaves for the next.
    turns: &'a [Turn<'a, Kept>],
    pools: Pools,
    bound: Bound<'a>,
    /// One for each of [`Program::buffers`].
    memories: Vec<Arc<Memory>>,
    /// For the frames of its ports.
    _reservation: Reservation,
}

/// A buffer that outlives its run. With none, the next finds zeros.
pub(crate) type Kept = RefCell<Option<(Layout, Arc<Memory>)>>;

/// Gives the beats that carry a frame.
type Encode<'a> = &'a dyn Fn(Beats<'_>, &Frame) -> Vec<u8>;

/// A [`Program`] with its data on the device.
pub struct Timer {
    launch: Launch,
    /// The input that each run uploads in batches.
    feed: Option<(Queue, HostMemory, Arc<Memory>)>,
}

impl Program {
    /// Runs the design once, and gives each output with its port's name, in the manifest's order.
    pub fn run(&self, bindings: &Bindings) -> Result<Vec<(String, Frame)>, Error> {
        self.run_with_beats(bindings, &|beats, frame| beats.encode(frame))
    }

    /// The same, where `encode` gives the beats to add to an input's stream port. They need not be
    /// a sound frame, but the run waits for ever if they are too few to end one.
    #[doc(hidden)]
    pub fn run_with_beats(
        &self,
        bindings: &Bindings,
        encode: &dyn Fn(Beats<'_>, &Frame) -> Vec<u8>,
    ) -> Result<Vec<(String, Frame)>, Error> {
        Job::new(self, bindings)?.run(encode)
    }

    /// The same for a design that takes time steps, one in each round. `watch` gets the first image
    /// of the state before the first step and after each, while the device takes the next.
    pub fn run_watching(
        &self,
        bindings: &Bindings,
        mut watch: impl FnMut(&Frame),
    ) -> Result<Vec<(String, Frame)>, Error> {
        if let Err(why) = self.manifest().check_watchable() {
            bail!(Mismatch, "{why}");
        }
        let job = Job::new(self, bindings)?;
        let whole = job.launch()?;
        job.upload(&whole, None)?;

        let mut unseen = None;
        for step in whole.steps() {
            let (running, state) = step?;
            unseen.iter().for_each(&mut watch);
            running.wait()?;
            unseen = state.map(|name| job.download(name)).transpose()?;
        }
        job.outputs(None)
    }

    /// The kernel time of each of `repeats` runs on data that is already on the device, after a
    /// warm-up. A pass counts from its first kernel's start to its last one's end, on the device's
    /// own clock. An input that is taken in batches is uploaded in each run, from pinned memory,
    /// and the whole run then counts. So does that of a design with waves or an `iterate_until`, on the
    /// host's clock.
    pub fn time(&self, bindings: &Bindings, repeats: usize) -> Result<Vec<Duration>, Error> {
        self.timer(bindings)?.time(repeats)
    }

    /// Puts the data on the device, to be timed later or more than once.
    pub fn timer(&self, bindings: &Bindings) -> Result<Timer, Error> {
        let job = Job::new(self, bindings)?;
        let (launch, batched) = (job.launch()?, job.batched());
        job.upload(&launch, batched.as_ref().map(|(_, to)| *to))?;
        let pin = |(frame, to): (Cow<'_, Frame>, &Arc<Memory>)| {
            let mut pinned = HostMemory::new(self.device(), frame.bytes().len())?;
            pinned.copy_from_slice(frame.bytes());
            Ok::<_, Error>((Queue::new(self.device(), true)?, pinned, to.clone()))
        };
        Ok(Timer { launch, feed: batched.map(pin).transpose()? })
    }
}

impl std::fmt::Debug for Timer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Timer").finish_non_exhaustive()
    }
}

impl Timer {
    /// As [`Program::time`].
    pub fn time(&self, repeats: usize) -> Result<Vec<Duration>, Error> {
        let Some((queue, from, to)) = &self.feed else { return self.launch.time(repeats) };
        let run = |_| {
            // SAFETY: the bytes never change, and each run ends before the next starts.
            let commands = unsafe { self.launch.start_fed(true, Some(&Feed { queue, from, to })) };
            Ok(commands?.wait_timed()?.whole)
        };
        run(0)?;
        (0..repeats).map(run).collect()
    }

    /// The mean time of a frame on the host's clock, when `frames` of them are queued with no wait
    /// between them, after a warm-up. Launches and the gaps between kernels count. An input that is
    /// taken in batches is uploaded in each frame, which then waits for the one before.
    pub fn back_to_back(&self, frames: usize) -> Result<Duration, Error> {
        let Some((queue, from, to)) = &self.feed else { return self.launch.back_to_back(frames) };
        // SAFETY: the bytes never change, and each run ends before the next starts.
        let run =
            || unsafe { self.launch.start_fed(false, Some(&Feed { queue, from, to })) }?.wait();
        run()?;
        let start = Instant::now();
        (0..frames).try_for_each(|_| run())?;
        Ok(start.elapsed().div_f64(frames.max(1) as f64))
    }

    /// Whether its times are on the host's clock, and so include the gaps between the kernels.
    pub fn includes_gaps(&self) -> bool {
        self.feed.is_none() && self.launch.is_paced_by_host()
    }

    /// Whether its times include uploads.
    pub fn includes_uploads(&self) -> bool {
        self.feed.is_some()
    }
}

impl<'a> Job<'a> {
    fn new(program: &'a Program, bindings: &Bindings<'a>) -> Result<Self, Error> {
        let Manifest { buffers, arguments, .. } = program.manifest();
        Self::carrying(program, buffers, bindings.bind(buffers, arguments)?, &[])
    }

    /// A run whose `turns` take the place of some ports, which are scratch among its `buffers`.
    pub(crate) fn carrying(
        program: &'a Program,
        buffers: &'a [Buffer],
        bound: Bound<'a>,
        turns: &'a [Turn<'a, Kept>],
    ) -> Result<Self, Error> {
        let design = &program.manifest().design;
        program.check_size(bound.size, &bound.arguments)?;
        let allocate = |buffer: &Buffer| {
            let layout = program.layout(buffer, bound.size, &bound.arguments);
            match earlier(turns, buffer) {
                Some((kept, memory)) if kept == layout => Ok(memory),
                _ => Memory::new(program.device(), layout.bytes(), layout.bank).map(Arc::new),
            }
        };
        let ports = buffers.iter().filter(|buffer| buffer.role != Role::Scratch);
        let frames = ports.map(|port| port.bytes(bound.size, &bound.arguments)).sum();
        let does_not_fit = |error: Error| {
            error.within(format_args!("`{design}` does not fit in memory at {}", bound.size))
        };
        let memories = program.buffers().map(allocate).collect::<Result<_, _>>();
        let memories = memories.map_err(does_not_fit)?;
        let _reservation = Reservation::on_host(program.device(), frames).map_err(does_not_fit)?;
        Ok(Self {
            program,
            buffers,
            turns,
            pools: Pools::new(program.device(), false),
            bound,
            memories,
            _reservation,
        })
    }

    /// Runs it, where `encode` gives the beats of each input's stream port.
    pub(crate) fn run(&self, encode: Encode<'_>) -> Result<Vec<(String, Frame)>, Error> {
        let (files, Bound { size, arguments, .. }) = (self.program.io_files()?, &self.bound);
        let launch = self.program.launch_fed(*size, &self.memories, arguments)?;
        let batched = self.batched();
        self.upload(&launch, batched.as_ref().map(|(_, to)| *to))?;
        files.iter().try_for_each(|files| self.send(files, encode))?;
        let queue = self.pools.uploads()?;
        let feed = batched.as_ref().map(|(frame, to)| Feed { queue, from: frame.bytes(), to });
        // SAFETY: no command has used the fed buffer, and all end within this call.
        unsafe { launch.start_fed(false, feed.as_ref()) }?.wait()?;
        for ((_, buffer), memory) in self.placed() {
            if let Some(turn) = self.turns.iter().find(|turn| turn.output == buffer.name) {
                turn.written.replace(Some((self.layout(buffer), memory.clone())));
            }
        }
        self.outputs(files.as_deref())
    }

    fn launch(&self) -> Result<Launch, Error> {
        self.program.launch(self.bound.size, &self.memories, &self.bound.arguments)
    }

    fn layout(&self, buffer: &Buffer) -> Layout {
        self.program.layout(buffer, self.bound.size, &self.bound.arguments)
    }

    /// Each buffer on the device, with its position in the manifest.
    fn placed(&self) -> impl Iterator<Item = ((usize, &Buffer), &Arc<Memory>)> {
        let declared = &self.program.manifest().buffers;
        let buffers = self.buffers.iter().enumerate();
        buffers.filter(|&(at, _)| self.program.needs(&declared[at])).zip(&self.memories)
    }

    /// An input without padding whose first reader takes it in batches.
    fn batched(&self) -> Option<(Cow<'a, Frame>, &Arc<Memory>)> {
        let (passes, buffers) = (&self.program.manifest().passes, self.buffers);
        let (position, batch) =
            passes.iter().enumerate().find_map(|(at, pass)| Some((at, pass.batch.as_ref()?)))?;
        let is_read = passes[..position].iter().any(|pass| pass.takes(&batch.buffer));
        let ((at, buffer), memory) =
            self.placed().find(|((_, buffer), _)| buffer.name == batch.buffer)?;
        let suits = buffer.role == Role::Input && self.layout(buffer).is_tight() && !is_read;
        suits.then(|| (self.bound.input(buffers, at), memory))
    }

    /// Fills every buffer but `fed`.
    fn upload(&self, launch: &Launch, fed: Option<&Arc<Memory>>) -> Result<(), Error> {
        for ((position, buffer), memory) in self.placed() {
            let layout = self.layout(buffer);
            match buffer.role {
                _ if fed.is_some_and(|fed| Arc::ptr_eq(fed, memory)) => {}
                Role::Input => {
                    let frame = self.bound.input(self.buffers, position);
                    transfers::upload(&layout, &self.pools, frame.bytes(), memory)?;
                }
                _ if let Some((kept, from)) = earlier(self.turns, buffer) => {
                    // It has to move only if it is read in another bank than it was written in.
                    if kept != layout {
                        let frame = self.fetch(buffer, &kept, &from)?;
                        transfers::upload(&layout, &self.pools, frame.bytes(), memory)?;
                    }
                }
                _ if self.turns.iter().any(|turn| turn.output == buffer.name) => {}
                // XRT would have no bank to put it in.
                _ if !launch.takes(memory) => {}
                // Room for the worst case of a sort, most of which is never touched.
                _ if buffer.extent.is_array() => {}
                // Otherwise a pixel that a faulty kernel skips could hold an earlier run's answer.
                _ => {
                    let zeros = AlignedBytes::try_zeroed(layout.bytes());
                    let zeros = zeros.ok_or_else(|| Error::no_host_memory(layout.bytes()))?;
                    self.pools.uploads()?.upload(&zeros, memory, 0)?;
                }
            }
        }
        Ok(())
    }

    fn download(&self, name: &str) -> Result<Frame, Error> {
        let found = self.placed().find(|((_, buffer), _)| buffer.name == name);
        let ((_, buffer), memory) = found.expect("all but inputs are on the device");
        self.fetch(buffer, &self.layout(buffer), memory)
    }

    fn fetch(&self, buffer: &Buffer, layout: &Layout, memory: &Memory) -> Result<Frame, Error> {
        let Bound { size, arguments, .. } = &self.bound;
        let frame =
            Frame::try_zeroed(buffer.element, buffer.size(*size, arguments), buffer.channels);
        let mut frame =
            frame.ok_or_else(|| Error::no_host_memory(buffer.bytes(*size, arguments)))?;
        transfers::download(layout, &self.pools, memory, frame.bytes_mut())?;
        Ok(frame)
    }

    fn send(&self, files: &IoFiles, encode: Encode<'_>) -> Result<(), Error> {
        let manifest = self.program.manifest();
        for (position, buffer) in self.buffers.iter().enumerate() {
            if let Some(beats) = manifest.beats(buffer).filter(|_| buffer.role == Role::Input) {
                files
                    .send(beats.port, &encode(beats, &self.bound.input(self.buffers, position)))?;
            }
        }
        Ok(())
    }

    fn outputs(&self, files: Option<&IoFiles>) -> Result<Vec<(String, Frame)>, Error> {
        let (manifest, Bound { size, arguments, .. }) = (self.program.manifest(), &self.bound);
        // Each port is emptied before anything can fail, so that the next run finds only its own beats.
        let mut streamed = Vec::new();
        for buffer in &manifest.buffers {
            let beats = manifest.beats(buffer).zip(files).filter(|_| buffer.role == Role::Output);
            let receive = |(beats, files): (Beats<'_>, &IoFiles)| {
                let frame =
                    beats.decode(&files.receive(beats.port)?, buffer.size(*size, arguments));
                frame.map_err(|fault| Error::new(ErrorKind::Runtime, fault))
            };
            streamed.push(beats.map(receive));
        }
        self.bound.outputs(self.buffers, |position| {
            streamed[position]
                .take()
                .unwrap_or_else(|| self.download(&manifest.buffers[position].name))
        })
    }
}

/// What the run before has left for `buffer`.
fn earlier(turns: &[Turn<'_, Kept>], buffer: &Buffer) -> Option<(Layout, Arc<Memory>)> {
    turns.iter().find(|turn| turn.input == buffer.name)?.read.borrow().clone()
}
