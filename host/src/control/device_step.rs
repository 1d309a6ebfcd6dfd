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

/// What is left for the host to do when commands have ended.
type Then = Box<dyn FnOnce() + Send>;

pub(crate) struct DeviceStep {
    pub name: String,
    pub lane: Lane,
    /// Whether it is enqueued with no work on the host, which would hold up other commands.
    pub is_quick: bool,
    /// It is held from before the start until after what follows the end.
    pub on_host: Option<(Cell, Role)>,
    pub on_device: Vec<(Cell, Role)>,
    /// Enqueues the commands.
    pub start: Box<dyn FnOnce() -> Result<(Commands, Then), Error> + Send>,
}

impl DeviceStep {
    pub fn add(self, engine: &Engine) {
        Self::add_together(vec![self], engine);
    }

    /// Adds `steps`, which are of one lane and do not depend on each other. Going from thread to
    /// thread costs more than a small transfer, so they go as one, and fail as one.
    pub fn add_together(steps: Vec<Self>, engine: &Engine) {
        let (scheduler, timer) = (&engine.scheduler, engine.timer.clone());
        let Some((name, lane)) = steps.first().map(|own| (own.name.clone(), own.lane)) else {
            return;
        };
        let end = move |name: &str, (commands, then): (Commands, Then)| {
            match &timer {
                Some(timer) => timer.record(lane, name, &commands.wait_timed()?),
                None => commands.wait()?,
            }
            then();
            Ok(())
        };
        // A time limit must know when a command began, so nothing is queued ahead.
        if scheduler.options.time_limit.is_some() || scheduler.options.policy == Policy::Synchronous
        {
            for Self { name, on_host, on_device, start, .. } in steps {
                let (uses, end) =
                    (Vec::from_iter(on_device.into_iter().chain(on_host)), end.clone());
                scheduler.add(lane, name.clone(), &uses, move || end(&name, start()?));
            }
            return;
        }

        let (link, (sender, started)) = (Cell::new(), mpsc::sync_channel(1));
        let on_host = || steps.iter().filter_map(|step| step.on_host);
        let on_device = || steps.iter().flat_map(|step| step.on_device.iter().copied());
        let first: Vec<_> = on_device().chain(on_host()).chain([(link, Role::Out)]).collect();
        // The twins give the second steps the order of the first, so that failures pass along it.
        let twins = on_device().map(|(cell, role)| (cell.twin(), role));
        let second: Vec<_> = twins.chain(on_host()).chain([(link, Role::In)]).collect();
        let first_lane = if steps.iter().all(|step| step.is_quick) { Lane::Enqueue } else { lane };
        scheduler.add(first_lane, name.clone(), &first, move || {
            let all = steps.into_iter().map(|Self { name, start, .. }| Ok((name, start()?)));
            let all = all.collect::<Result<Vec<_>, Error>>()?;
            sender.send(all).map_err(drop).expect("the second step outlives the first");
            Ok(())
        });
        scheduler.add(lane, name, &second, move || {
            let all = started.recv().expect("the first step succeeded");
            all.into_iter().try_for_each(|(name, own)| end(&name, own))
        });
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
