//! Queues, and the kernels that go on them.

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::event::Event as RawEvent;
use opencl3::kernel::Kernel;
use opencl3::memory::{CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, Image};
use opencl3::types::{cl_event, cl_int};

use super::commands::{Commands, Events};
use super::{Event, Extent, Memory, Range, Texture};
use crate::error::Doing;
use crate::{Device, Error};

/// An in-order queue.
pub(crate) struct Queue {
    pub(super) raw: CommandQueue,
    /// Whether only the last of a chain of commands needs an event. On a GPU one costs a third of a
    /// launch, and there as on a CPU a command that fails fails all that follow it.
    pub spares_events: bool,
}

impl Queue {
    /// Timing its commands slows a stream of small ones on NVIDIA's runtime by a quarter.
    pub fn new(device: &Device, is_timed: bool) -> Result<Self, Error> {
        let context = device.context()?;
        let properties = if is_timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the device is the context's own. This is the OpenCL 1 call, since XRT leaves the
        // dispatch slot of its successor null.
        let queue = unsafe { CommandQueue::create(context, device.raw().id(), properties) };
        let spares_events = !is_timed && device.is_gpu_or_cpu();
        Ok(Self { raw: queue.doing(format_args!("to make a queue on {device}"))?, spares_events })
    }

    /// Enqueues a kernel to follow `after`.
    ///
    /// # Safety
    /// Each of its arguments must be set, to a value or to memory that is alive.
    pub unsafe fn run(
        &self,
        kernel: &Kernel,
        range: &Range,
        after: &[&Event],
    ) -> opencl3::Result<RawEvent> {
        let ((global, local), after) = (sizes(range), self.handles(after));
        // SAFETY: each size has three entries or is null, and the caller answers for the arguments.
        unsafe {
            self.raw.enqueue_nd_range_kernel(kernel.get(), 3, ptr::null(), global, local, &after)
        }
    }

    /// The same with no event, which opencl3 always makes.
    ///
    /// # Safety
    /// As [`Self::run`].
    pub unsafe fn run_unobserved(&self, kernel: &Kernel, range: &Range) -> opencl3::Result<()> {
        let (queue, kernel, (global, local)) = (self.raw.get(), kernel.get(), sizes(range));
        let (offset, after, event) = (ptr::null(), ptr::null(), ptr::null_mut());
        // SAFETY: cl3 calls this function safe, but it reads raw pointers. Both handles are borrowed
        // from their owners, and the sizes are as in `run`. OpenCL allows a null offset, a null list
        // of no events, and a null for the event to make.
        checked(cl3::load_library().as_ref().ok().and_then(|cl| {
            cl.clEnqueueNDRangeKernel(queue, kernel, 3, offset, global, local, 0, after, event)
        }))
    }

    /// Moves a new buffer to the card, where a runtime needs that, and waits. It must precede every write and launch.
    pub fn make_resident(memory: &Memory) -> Result<(), Error> {
        if !memory.device.vendor().places_buffers_late {
            return Ok(());
        }
        memory
            .migration
            .get_or_init(|| Self::new(&memory.device, false)?.migrate_empty(memory))
            .clone()
    }

    /// Moves a buffer that holds nothing yet to the device, which copies nothing.
    fn migrate_empty(&self, memory: &Memory) -> Result<(), Error> {
        let flags = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        // SAFETY: the list has one buffer, which outlives the command.
        let event = unsafe { self.raw.enqueue_migrate_mem_object(1, &memory.handle(), flags, &[]) };
        Commands::start(&[], |_| self.submit(event, "to move a buffer to the device".into()))?
            .wait()
    }

    /// Enqueues a copy from the place `offset` in a buffer to a texture, for the next kernel here.
    pub fn fill_texture(
        &self,
        from: &Memory,
        offset: usize,
        to: &Texture,
        region: &Extent,
        after: &[&Event],
    ) -> Result<Events, Error> {
        static ORIGIN: Extent = [0; 3];
        let (from, mut to) = (from.alias(), ManuallyDrop::new(Image::new(to.handle())));
        let (origin, region, after) = (ORIGIN.as_ptr(), region.as_ptr(), self.handles(after));
        // SAFETY: both arrays have three entries, and OpenCL checks them against both sizes.
        let event = unsafe {
            self.raw.enqueue_copy_buffer_to_image(&from, &mut to, offset, origin, region, &after)
        };
        self.hold(event, "to copy a batch to an image".into())
    }

    /// Starts to fill the first so many `bytes` of a buffer with zeros, on the device.
    pub fn clear(&self, to: &Memory, bytes: usize) -> Result<Commands, Error> {
        // A wider pattern is faster.
        let zeros = &[0u8; 16][..1 << bytes.trailing_zeros().min(4)];
        let enqueue = |after: &[&Event]| {
            let after = self.handles(after);
            // SAFETY: OpenCL copies the pattern, and checks the buffer's size.
            let event = unsafe {
                cl3::command_queue::enqueue_fill_buffer(
                    self.raw.get(),
                    to.handle(),
                    zeros.as_ptr().cast(),
                    zeros.len(),
                    0,
                    bytes,
                    after.len() as u32,
                    list(&after),
                )
            };
            self.submit(event.map(RawEvent::new).map_err(Into::into), "to clear a buffer".into())
        };
        Commands::start(&[(to.fence.clone(), true)], enqueue)
    }

    /// Whether a command on this queue has to name `event` to follow it.
    pub fn must_name(&self, event: &Event) -> bool {
        !self.spares_events || event.queue != self.raw.get().addr()
    }

    /// Those of `events` that it has to name.
    pub(super) fn handles(&self, events: &[&Event]) -> Vec<cl_event> {
        events.iter().filter(|event| self.must_name(event)).map(|event| event.get()).collect()
    }

    /// Waits until all its commands have ended, well or not.
    pub fn drain(&self) {
        _ = self.raw.finish();
    }

    /// Sends a command that was just enqueued to the device, since other queues may wait for it.
    pub fn submit(
        &self,
        event: opencl3::Result<RawEvent>,
        purpose: Arc<str>,
    ) -> Result<Events, Error> {
        self.hold(event, purpose).inspect(|_| {
            // If this fails, so does the wait, which must happen either way.
            _ = self.raw.flush();
        })
    }

    /// The same for a command that only the next one on its queue waits for, which will send both.
    pub fn hold(
        &self,
        event: opencl3::Result<RawEvent>,
        purpose: Arc<str>,
    ) -> Result<Events, Error> {
        Ok(vec![(Event::new(event.doing(&purpose)?, self.raw.get().addr()), purpose)])
    }
}

/// The status of a call that went past opencl3.
pub(super) fn checked(status: Option<cl_int>) -> opencl3::Result<()> {
    match status.expect("the runtime that made the queue takes commands") {
        0 => Ok(()),
        code => Err(code.into()),
    }
}

/// The global and the local size, which is null if the runtime is to choose.
fn sizes(Range { global, local }: &Range) -> (*const usize, *const usize) {
    (global.as_ptr(), local.as_ref().map_or(ptr::null(), |local| local.as_ptr()))
}

/// OpenCL wants a null for a list of no events.
pub(super) fn list(events: &[cl_event]) -> *const cl_event {
    events.first().map_or(ptr::null(), |_| events.as_ptr())
}
