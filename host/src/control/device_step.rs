//! A transfer or a launch, as steps of the graph.
//!
//! Learning that a command has ended can take longer than the command. So it is enqueued as soon as
//! the commands before it have been, and OpenCL's events order them; a second step then waits for
//! it, and only host tasks wait for that.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::engine::Engine;
use super::graph::{Cell, Role};
use super::scheduler::{Lane, Scheduler};
use crate::commands::{Commands, Span};
use crate::{Error, Policy};

pub(crate) struct DeviceStep {
    pub name: String,
    pub lane: Lane,
    pub effort: Effort,
    pub on_host: Vec<(Cell, Role)>,
    pub on_device: Vec<(Cell, Role)>,
}

/// What it takes to enqueue a step's commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Only the calls.
    Quick,
    /// Work on the host, which would hold up other commands.
    Padding,
    /// Waiting for the device, since they are too many to be queued at once.
    Waiting,
}

impl DeviceStep {
    /// `start` enqueues the commands, and gives what to do when they have ended. The host's cells are
    /// held from before the one until after the other.
    pub fn add<Then: FnOnce() + Send + 'static>(
        self,
        engine: &Engine,
        start: impl FnOnce() -> Result<(Commands, Then), Error> + Send + 'static,
    ) {
        let Self { name, lane, effort, on_host, on_device } = self;
        let (scheduler, timer) =
            (&engine.scheduler, engine.timer.clone().map(|timer| (timer, name.clone())));
        let end = move |(commands, then): (Commands, Then)| {
            match timer {
                Some((timer, name)) => timer.record(lane, &name, &commands.wait_timed()?),
                None => commands.wait()?,
            }
            then();
            Ok(())
        };
        // The twins give the second steps the order of the first, so that failures pass along it.
        let twins: Vec<_> = on_device.iter().map(|&(cell, role)| (cell.twin(), role)).collect();
        // A time limit must know when a command began, so nothing is queued ahead.
        if scheduler.options.time_limit.is_some()
            || scheduler.options.policy == Policy::Synchronous
            || effort == Effort::Waiting
        {
            let uses = [on_device, twins, on_host].concat();
            return scheduler.add(lane, name, &uses, move || end(start()?));
        }

        let (link, (sender, started)) = (Cell::new(), mpsc::sync_channel(1));
        let uses: Vec<_> = [&on_device[..], &on_host, &[(link, Role::Out)]].concat();
        scheduler.add(
            if effort == Effort::Quick { Lane::Enqueue } else { lane },
            name.clone(),
            &uses,
            move || {
                sender.send(start()?).map_err(drop).expect("the second step outlives the first");
                Ok(())
            },
        );
        let uses = [twins, on_host, vec![(link, Role::In)]].concat();
        scheduler
            .add(lane, name, &uses, move || end(started.recv().expect("the first step succeeded")));
    }
}

/// Where the times of commands go, if anything wants them.
pub(crate) struct Timer {
    scheduler: Arc<Scheduler>,
    /// The device's time in launches so far, and their number.
    launches: Mutex<(Duration, u32)>,
}

impl Timer {
    pub fn new(scheduler: &Arc<Scheduler>) -> Self {
        Self { scheduler: scheduler.clone(), launches: Mutex::default() }
    }

    /// The mean time of the launches so far, if any has ended.
    pub fn mean_launch(&self) -> Option<Duration> {
        let (total, count) = *self.launches.lock().expect("a sum does not panic");
        total.checked_div(count)
    }

    fn record(&self, lane: Lane, name: &str, span: &Span) {
        self.scheduler.record(name, span.start, span.busy);
        if lane == Lane::Kernels {
            let mut sum = self.launches.lock().expect("a sum does not panic");
            *sum = (sum.0 + span.busy, sum.1.saturating_add(1));
        }
    }
}
