//! The handle of one command.

use std::mem::ManuallyDrop;
use std::ops::Deref;

use opencl3::event::{Event as RawEvent, release_event};

/// A command that has been enqueued.
pub(crate) struct Event {
    raw: ManuallyDrop<RawEvent>,
    /// The address of its queue.
    pub(super) queue: usize,
}

impl Event {
    pub(super) fn new(raw: RawEvent, queue: usize) -> Self {
        Self { raw: ManuallyDrop::new(raw), queue }
    }
}

impl Deref for Event {
    type Target = RawEvent;

    fn deref(&self) -> &RawEvent {
        &self.raw
    }
}

/// XRT disowns the event of a command that failed, and the wrapper's own destructor then panics.
impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the one reference to the event, and it is not used again.
        _ = unsafe { release_event(self.get()) };
    }
}
