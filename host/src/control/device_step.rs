//! A transfer or a launch, as steps of the graph.
//!
//! Learning that a command has ended can take longer than the command. So it is enqueued as soon as
//! the commands before it have been, and OpenCL's events order them; a second step then waits for
//! it, and only host tasks wait for that.

use std::sync::mpsc;

use super::engine::Engine;
use super::graph::{Cell, Role};
use super::scheduler::Lane;
use crate::cl::Commands;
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
        let scheduler = &engine.scheduler;
        let tracer = engine.pools.is_timed.then(|| (scheduler.clone(), name.clone()));
        let end = move |(commands, then): (Commands, Then)| {
            match tracer {
                Some((tracer, name)) => {
                    let span = commands.wait_timed()?;
                    tracer.record(&name, span.start, span.busy);
                }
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
