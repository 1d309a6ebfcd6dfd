//! A design on frames in host memory: run once, watched from step to step, or timed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use stencl_manifest::{Beats, Bindings, Bound, Frame, Manifest, Size};

use crate::batches::Feed;
use crate::cl::{HostMemory, Memory, Queue};
use crate::error::bail;
use crate::job::{Given, Job, Source};
use crate::launch::Launch;
use crate::{Error, Program};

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

    /// The same into memory of the caller's, for the `outputs` that are named. Each has the bytes of
    /// its port's frame, which for a list is its capacity. Gives the size of each, where a list's
    /// width is the number of entries found.
    pub fn run_into(
        &self,
        bindings: &Bindings,
        outputs: &mut [(&str, &mut [u8])],
    ) -> Result<Vec<Size>, Error> {
        self.given(&self.bind(bindings)?).run(&|beats, frame| beats.encode(frame), outputs)
    }

    /// As [`Self::run`], where `encode` gives the beats to add to an input's stream port. They need not be
    /// a sound frame, but the run waits for ever if they are too few to end one.
    #[doc(hidden)]
    pub fn run_with_beats(
        &self,
        bindings: &Bindings,
        encode: &dyn Fn(Beats<'_>, &Frame) -> Vec<u8>,
    ) -> Result<Vec<(String, Frame)>, Error> {
        let bound = self.bind(bindings)?;
        let given = self.given(&bound);
        given.frames(|places| given.run(encode, places))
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
        let bound = self.bind(bindings)?;
        let job = Job::new(self.given(&bound))?;
        let whole = job.launch()?;
        job.upload(&whole, None)?;

        let mut unseen = None;
        for step in whole.steps() {
            let (running, state) = step?;
            unseen.iter().for_each(&mut watch);
            running.wait()?;
            unseen = state.map(|name| job.download(name)).transpose()?;
        }
        self.given(&bound).frames(|places| job.outputs(None, places))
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
        let bound = self.bind(bindings)?;
        let job = Job::new(self.given(&bound))?;
        let (launch, batched) = (job.launch()?, job.batched());
        job.upload(&launch, batched.as_ref().map(|(_, to)| *to))?;
        let pin = |(frame, to): (Source<'_>, &Arc<Memory>)| {
            let mut pinned = HostMemory::new(self.device(), frame.bytes().len())?;
            pinned.copy_from_slice(frame.bytes());
            Ok::<_, Error>((Queue::new(self.device(), true)?, pinned, to.clone()))
        };
        Ok(Timer { launch, feed: batched.map(pin).transpose()? })
    }

    fn bind<'a>(&self, bindings: &Bindings<'a>) -> Result<Bound<'a>, Error> {
        let Manifest { buffers, arguments, .. } = self.manifest();
        Ok(bindings.bind(buffers, arguments)?)
    }

    fn given<'a>(&'a self, bound: &'a Bound<'a>) -> Given<'a> {
        Given { program: self, buffers: &self.manifest().buffers, bound, turns: &[] }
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
