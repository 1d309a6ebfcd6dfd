//! Commands on a device, ordered by events so that the host need not wait between them.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::Error;
use crate::cl::Event;
use crate::error::Doing;

/// Commands that run at the same time, each with what it is for.
pub(crate) type Pass = Vec<(Event, Arc<str>)>;

/// The unfinished commands that use a buffer or a program's channels, and whether each writes.
#[derive(Default)]
pub(crate) struct Fence(Mutex<Vec<(Arc<Pass>, bool)>>);

impl Fence {
    fn lock(&self) -> MutexGuard<'_, Vec<(Arc<Pass>, bool)>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

/// When commands ran, by the device's own clock.
pub(crate) struct Span {
    pub start: Instant,
    /// The sum over the passes, each from its first start to its last end.
    pub busy: Duration,
    /// From the first start of all to the last end.
    pub whole: Duration,
}

/// Passes that have been enqueued. Dropping them waits for them.
pub(crate) struct Commands {
    passes: Vec<Arc<Pass>>,
    enqueued: Instant,
    fences: Vec<Arc<Fence>>,
    /// What the device uses meanwhile.
    kept: Vec<Box<dyn Send>>,
    have_ended: bool,
}

impl Commands {
    /// Enqueues each of `passes` to follow the one before, and the first to follow all that
    /// conflicts with `uses`: fences, each with whether it is written.
    pub fn start<F: FnOnce(&[&Event]) -> Result<Pass, Error>>(
        uses: &[(Arc<Fence>, bool)],
        passes: impl IntoIterator<Item = F>,
    ) -> Result<Self, Error> {
        let mut before = Vec::new();
        for (fence, writes) in uses {
            let users = fence.lock();
            before.extend(
                users.iter().filter(|(_, wrote)| *writes || *wrote).map(|(pass, _)| pass.clone()),
            );
        }
        let fences = uses.iter().map(|(fence, _)| fence.clone()).collect();
        let mut own = Self {
            passes: Vec::new(),
            enqueued: Instant::now(),
            fences,
            kept: Vec::new(),
            have_ended: false,
        };
        for enqueue in passes {
            let mut after: Vec<_> =
                before.iter().flat_map(|pass| pass.iter().map(|(event, _)| event)).collect();
            after.sort_unstable_by_key(|event| event.get());
            after.dedup_by_key(|event| event.get());
            before = vec![Arc::new(enqueue(&after)?)];
            own.passes.extend_from_slice(&before);
        }
        if let Some(last) = own.passes.last() {
            for (fence, writes) in uses {
                let mut users = fence.lock();
                users.retain(|_| !writes);
                users.push((last.clone(), *writes));
            }
        }
        Ok(own)
    }

    /// Keeps `value` alive until the commands have ended.
    #[must_use]
    pub fn keeping(mut self, value: impl Send + 'static) -> Self {
        self.kept.push(Box::new(value));
        self
    }

    pub fn wait(mut self) -> Result<(), Error> {
        self.end()
    }

    /// Waits for commands that are on timed queues.
    pub fn wait_timed(mut self) -> Result<Span, Error> {
        self.end()?;
        let (mut delay, mut busy, mut ends) = (None, 0, (u64::MAX, 0));
        for pass in &self.passes {
            let (mut first, mut last) = (u64::MAX, 0);
            for (event, _) in pass.iter() {
                first = first.min(event.profiling_command_start().doing("to time a command")?);
                last = last.max(event.profiling_command_end().doing("to time a command")?);
                delay = delay
                    .or_else(|| Some(first.saturating_sub(event.profiling_command_queued().ok()?)));
            }
            busy += last.saturating_sub(first);
            ends = (ends.0.min(first), ends.1.max(last));
        }
        Ok(Span {
            start: self.enqueued + Duration::from_nanos(delay.unwrap_or(0)),
            busy: Duration::from_nanos(busy),
            whole: Duration::from_nanos(ends.1.saturating_sub(ends.0)),
        })
    }

    /// Waits for every command, even after one has failed.
    fn end(&mut self) -> Result<(), Error> {
        self.have_ended = true;
        let events = self.passes.iter().flat_map(|pass| pass.iter());
        let outcomes: Vec<_> = events.map(|(event, purpose)| event.wait().doing(purpose)).collect();
        if let Some(last) = self.passes.last() {
            self.fences
                .iter()
                .for_each(|fence| fence.lock().retain(|(pass, _)| !Arc::ptr_eq(pass, last)));
        }
        outcomes.into_iter().collect()
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if !self.have_ended {
            _ = self.end();
        }
    }
}
