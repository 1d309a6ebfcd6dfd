//! What a stream wants to know of the steps on one device: their times, and whether they end.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::cl::Commands;
use crate::control::{Lane, Track, guarded};
use crate::{Device, Error, Options};

pub(super) struct Monitor {
    device: Device,
    track: Option<Track>,
    /// Whether commands are timed.
    pub is_timed: bool,
    pub time_limit: Option<Duration>,
    /// The device's time in launches so far, and their number.
    launches: Mutex<(Duration, u32)>,
}

/// Commands that are under way, and what they are for.
pub(super) struct Step {
    pub name: Arc<str>,
    pub lane: Lane,
    pub commands: Commands,
}

impl Monitor {
    /// A stream that `is_shared` among devices needs their speeds.
    pub fn new(device: &Device, options: &Options, is_shared: bool) -> Self {
        let track = options.trace.as_ref().map(|trace| trace.track(device.name()));
        Self {
            device: device.clone(),
            is_timed: is_shared || track.is_some(),
            track,
            time_limit: options.time_limit,
            launches: Mutex::default(),
        }
    }

    /// The mean time of the launches so far, if any has ended.
    pub fn mean_launch(&self) -> Option<Duration> {
        let (total, count) = *self.launches.lock().expect("a sum does not panic");
        total.checked_div(count)
    }

    pub fn wait(&self, Step { name, lane, commands }: Step) -> Result<(), Error> {
        if !self.is_timed {
            return commands.wait();
        }
        let span = commands.wait_timed()?;
        self.track
            .iter()
            .for_each(|track| track.record(Some(lane.name()), &name, span.start, span.busy));
        if lane == Lane::Kernels {
            let mut sum = self.launches.lock().expect("a sum does not panic");
            *sum = (sum.0 + span.busy, sum.1.saturating_add(1));
        }
        Ok(())
    }

    /// Runs the caller's own code on this thread.
    pub fn perform<T>(&self, name: &str, work: impl FnOnce() -> T) -> Result<T, Error> {
        let Some(track) = &self.track else { return guarded(name, work) };
        let start = Instant::now();
        let outcome = guarded(name, work);
        track.record(None, name, start, start.elapsed());
        outcome
    }

    /// Runs `work`, which sends the name of each step as it starts, and fails if one outlasts the `limit`.
    /// OpenCL cannot stop a command, so its thread then stays, and keeps alive all that the device may touch.
    pub fn within<T: Send + 'static>(
        &self,
        limit: Duration,
        work: impl FnOnce(Sender<Arc<str>>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (announce, steps) = channel();
        let (worker, mut step) = (thread::spawn(move || work(announce)), None);
        loop {
            match (steps.recv_timeout(limit), &step) {
                (Ok(name), _) => step = Some(name),
                (Err(RecvTimeoutError::Timeout), None) => {}
                (Err(RecvTimeoutError::Timeout), Some(name)) => {
                    return Err(Error::timed_out(name, &self.device, limit));
                }
                (Err(RecvTimeoutError::Disconnected), _) => {
                    return worker.join().expect("no launch panics");
                }
            }
        }
    }
}
