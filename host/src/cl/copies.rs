//! Copies between host memory and buffers.

use std::marker::PhantomData;
use std::ptr;

use opencl3::event::Event as RawEvent;
use opencl3::types::{CL_NON_BLOCKING, cl_event};
use stencl_manifest::Layout;

use super::queue::{checked, list};
use super::{Commands, Event, Events, Memory, Queue};
use crate::Error;
use crate::error::Doing;

/// Where a copy goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Up,
    Down,
}

/// Where bytes that are tight on the host lie in a buffer.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// From this place on.
    At(usize),
    /// In the rows of an array, whose padding is left alone.
    Rows(Layout),
    /// In the first `bytes` of each of so many equal `pieces`. The host has room for the rest too.
    Starts { pieces: usize, bytes: usize },
}

/// One copy that is yet to be enqueued.
pub(crate) struct Transfer<'a> {
    way: Way,
    host: *mut [u8],
    memory: &'a Memory,
    part: Part,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Transfer<'a> {
    pub fn up(from: &'a [u8], to: &'a Memory, part: Part) -> Self {
        // SAFETY: the bytes are borrowed, and an upload only reads them.
        unsafe { Self::new(Way::Up, ptr::from_ref(from).cast_mut(), to, part) }
    }

    pub fn down(from: &'a Memory, part: Part, to: &'a mut [u8]) -> Self {
        // SAFETY: the bytes are borrowed.
        unsafe { Self::new(Way::Down, to, from, part) }
    }

    /// # Safety
    /// `host` must be as good as borrowed for as long as the transfer lives.
    pub unsafe fn new(way: Way, host: *mut [u8], memory: &'a Memory, part: Part) -> Self {
        if let Part::Rows(layout) = part {
            assert_eq!(host.len(), layout.tight_bytes(), "the host has every row");
        } else if let Part::Starts { pieces, bytes } = part {
            assert!(bytes <= host.len() / pieces, "the host has every start");
        }
        Self { way, host, memory, part, borrow: PhantomData }
    }

    fn purpose(&self) -> &'static str {
        if self.way == Way::Up { "to copy to the device" } else { "to copy from the device" }
    }

    /// opencl3 always makes an event, and this only if `event` is not null.
    ///
    /// # Safety
    /// As [`Queue::copy`].
    unsafe fn enqueue(
        &self,
        queue: &Queue,
        after: &[cl_event],
        event: *mut cl_event,
    ) -> opencl3::Result<()> {
        const ORIGIN: &[usize; 3] = &[0; 3];
        let (queue, buffer, blocks) = (queue.raw.get(), self.memory.handle(), CL_NON_BLOCKING);
        let (host, count, after) = (self.host.cast(), after.len() as u32, list(after));
        // cl3 calls these functions safe, but they read raw pointers. The handles are borrowed from
        // their owners, the list has `count` events, and OpenCL checks the buffer's size.
        macro_rules! call {
            ($write:ident or $read:ident: $($place:expr),*) => {
                cl3::load_library().as_ref().ok().and_then(|cl| match self.way {
                    Way::Up => cl.$write(queue, buffer, blocks, $($place,)* host, count, after, event),
                    Way::Down => cl.$read(queue, buffer, blocks, $($place,)* host, count, after, event),
                })
            };
        }
        checked(match self.part {
            Part::At(at) => call!(clEnqueueWriteBuffer or clEnqueueReadBuffer: at, self.host.len()),
            Part::Rows(layout) => {
                let (row, pitch, origin) = (layout.row_bytes(), layout.pitch(), ORIGIN.as_ptr());
                let region = [row, layout.extent[1], layout.extent[2]];
                call!(clEnqueueWriteBufferRect or clEnqueueReadBufferRect:
                    origin, origin, region.as_ptr(), pitch, pitch * layout.padded[1], row, row * region[1])
            }
            Part::Starts { pieces, bytes } => {
                let (pitch, region, origin) =
                    (self.host.len() / pieces, [bytes, pieces, 1], ORIGIN.as_ptr());
                call!(clEnqueueWriteBufferRect or clEnqueueReadBufferRect:
                    origin, origin, region.as_ptr(), pitch, 0, pitch, 0)
            }
        })
    }
}

impl Queue {
    /// Enqueues `transfers` to follow `after`, and sends them to the device.
    ///
    /// # Safety
    /// Until they have ended, the host's bytes must stay allocated, and those of a download unused.
    pub unsafe fn copy<'a>(
        &self,
        transfers: impl IntoIterator<Item = Transfer<'a>>,
        after: &[&Event],
    ) -> Result<Events, Error> {
        let (mut transfers, mut after) = (transfers.into_iter().peekable(), self.handles(after));
        let mut events = Events::new();
        while let Some(transfer) = transfers.next() {
            let is_observed = !self.spares_events || transfers.peek().is_none();
            let mut event = ptr::null_mut();
            let place = if is_observed { &raw mut event } else { ptr::null_mut() };
            let enqueued = Self::make_resident(transfer.memory).and_then(|()| {
                // SAFETY: the caller answers for the bytes, and the last transfer ends after all others.
                unsafe { transfer.enqueue(self, &after, place) }.doing(transfer.purpose())
            });
            // Nothing else waits for the transfers before one that is refused.
            enqueued.inspect_err(|_| self.drain())?;
            match is_observed {
                true => {
                    events.extend(self.submit(Ok(RawEvent::new(event)), transfer.purpose().into())?)
                }
                false => after.clear(),
            }
        }
        Ok(events)
    }

    /// Enqueues a transfer with no event, which only this queue orders among other commands.
    ///
    /// # Safety
    /// As [`Self::copy`], until a later command of this queue has ended.
    pub unsafe fn copy_unobserved(&self, transfer: &Transfer<'_>) -> Result<(), Error> {
        // SAFETY: the caller answers for the bytes.
        unsafe { transfer.enqueue(self, &[], ptr::null_mut()) }.doing(transfer.purpose())
    }

    /// Enqueues `transfers`, to follow the commands that use their buffers.
    ///
    /// # Safety
    /// As [`Self::copy`], until the commands are waited for or dropped.
    pub unsafe fn start(&self, transfers: Vec<Transfer<'_>>) -> Result<Commands, Error> {
        let uses = transfers.iter().map(|it| (it.memory.fence.clone(), it.way == Way::Up));
        // SAFETY: the caller answers for the bytes.
        Commands::start(&Vec::from_iter(uses), |after| unsafe { self.copy(transfers, after) })
    }

    /// Makes one transfer, and waits for it.
    pub fn transfer(&self, transfer: Transfer<'_>) -> Result<(), Error> {
        // SAFETY: it ends within this call.
        unsafe { self.start(vec![transfer]) }?.wait()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;

    #[test]
    fn reads_without_events_have_ended_with_the_last() {
        let device = Device::find("cpu").unwrap();
        let [queue, other] = [(); 2].map(|()| Queue::new(&device, false).unwrap());
        assert!(queue.spares_events);
        let bytes = 1 << 22;
        let (memory, given) = (Memory::new(&device, bytes, None).unwrap(), vec![7; bytes]);
        let (mut most, mut rest, mut beyond) = (vec![0; bytes - 3], [0; 3], [0; 1]);
        let read = |offset, to| Transfer::down(&memory, Part::At(offset), to);
        // SAFETY: every transfer is waited for before its bytes are looked at.
        unsafe {
            let _upload = other.start(vec![Transfer::up(&given, &memory, Part::At(0))]).unwrap();
            let reads = vec![read(0, &mut most[..]), read(bytes - 3, &mut rest[..])];
            queue.start(reads).unwrap().wait().unwrap();
            assert!(queue.start(vec![read(bytes, &mut beyond), read(0, &mut [])]).is_err());
        }
        assert!([&most[..], &rest].concat() == given);
    }
}
