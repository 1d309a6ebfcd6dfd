//! OpenCL's buffers, queues and events.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::event::{Event as RawEvent, release_event};
use opencl3::kernel::Kernel;
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event, cl_mem, cl_mem_flags};

use crate::commands::{Commands, Fence, Pass};
use crate::error::{Doing, bail};
use crate::launch::Range;
use crate::{Device, DeviceKind, Error};

/// XRT copies from host memory that is less aligned; Intel's DMA needs 64 bytes.
const PAGE: usize = 4096;

/// A buffer in a device's memory.
pub(crate) struct Memory {
    buffer: Buffer<u8>,
    pub fence: Arc<Fence>,
    _room: Room,
}

impl Memory {
    /// Only Intel's runtime is told the bank: a Xilinx bitstream has it wired to each parameter.
    pub fn new(device: &Device, bytes: usize, bank: Option<u32>) -> Result<Self, Error> {
        let channel = bank.filter(|_| device.is_intel_fpga()).map_or(Ok(0), intel_channel)?;
        check_allocation(device, bytes)?;
        let _room = Room::take(device, bytes as u64)?;
        Ok(Self { buffer: allocate(device, bytes, channel)?, fence: Arc::default(), _room })
    }

    pub fn handle(&self) -> cl_mem {
        self.buffer.get()
    }
}

fn allocate(device: &Device, bytes: usize, flags: cl_mem_flags) -> Result<Buffer<u8>, Error> {
    let context = device.context()?;
    // SAFETY: no host pointer is given, and no flag asks for one.
    let buffer =
        unsafe { Buffer::create(context, CL_MEM_READ_WRITE | flags, bytes, ptr::null_mut()) };
    buffer.doing(format_args!("to allocate {bytes} bytes on {device}"))
}

/// A share of a device's memory. A CPU's runtime would promise more than there is, until the system
/// killed the process.
struct Room(Device, u64);

impl Room {
    fn take(device: &Device, bytes: u64) -> Result<Self, Error> {
        let (used, room) =
            (device.bytes_in_use().fetch_add(bytes, Relaxed), Self(device.clone(), bytes));
        // An FPGA's runtime may report one bank of many.
        match device.raw().global_mem_size() {
            Ok(total) if used + bytes > total && device.kind() != DeviceKind::Fpga => {
                bail!(
                    Unsupported,
                    "{device} has no room for {bytes} more bytes: {used} of its {total} are in use"
                )
            }
            _ => Ok(room),
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.0.bytes_in_use().fetch_sub(self.1, Relaxed);
    }
}

/// `CL_CHANNEL_1_INTELFPGA` and its like, which count from one.
fn intel_channel(bank: u32) -> Result<cl_mem_flags, Error> {
    if bank >= 7 {
        bail!(
            Unsupported,
            "Intel's runtime cannot name bank {bank}: it has flags for banks 0 to 6"
        );
    }
    Ok(u64::from(bank + 1) << 16)
}

/// Some runtimes accept any size, and fail only when the buffer is first used.
pub(crate) fn check_allocation(device: &Device, bytes: usize) -> Result<(), Error> {
    match device.raw().max_mem_alloc_size() {
        Ok(limit) if bytes as u64 > limit => {
            bail!(Unsupported, "a buffer of {bytes} bytes is too large: {device} allows {limit}")
        }
        _ => Ok(()),
    }
}

/// Page-aligned host memory that a device reaches at its full rate.
pub(crate) struct HostMemory {
    start: *mut u8,
    bytes: usize,
    backing: Backing,
}

enum Backing {
    /// Allocated, and so pinned, by the runtime, and mapped for as long as it lives.
    Pinned {
        buffer: Buffer<u8>,
        mapping: cl_mem,
        queue: Queue,
    },
    Heap(#[expect(dead_code, reason = "it only owns the bytes")] Vec<u8>),
}

// SAFETY: the bytes belong to this value alone, and OpenCL's objects may be used from any thread.
unsafe impl Send for HostMemory {}
// SAFETY: a shared reference only reads the bytes.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// `bytes` zeros.
    pub fn new(device: &Device, bytes: usize) -> Result<Self, Error> {
        let room = bytes.saturating_add(PAGE);
        // On an FPGA a buffer from the runtime would also take room in one of the card's banks.
        let pins = matches!(device.kind(), DeviceKind::Gpu | DeviceKind::Cpu)
            && check_allocation(device, room).is_ok();
        let (base, backing) = if pins { Self::pinned(device, room)? } else { Self::heap(room)? };
        let start = base.wrapping_add(base.addr().next_multiple_of(PAGE) - base.addr());
        // SAFETY: `start` is less than a page into an allocation of `bytes` and one page more.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self { start, bytes, backing })
    }

    fn pinned(device: &Device, bytes: usize) -> Result<(*mut u8, Backing), Error> {
        let buffer = allocate(device, bytes, CL_MEM_ALLOC_HOST_PTR)?;
        let (queue, mut mapping) = (Queue::new(device, false)?, ptr::null_mut());
        let access = CL_MAP_READ | CL_MAP_WRITE;
        // SAFETY: the range is the whole buffer, which no kernel is ever given.
        unsafe {
            queue.0.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, bytes, &mut mapping, &[])
        }
        .doing(format_args!("to pin {bytes} bytes of host memory"))?;
        Ok((mapping.cast(), Backing::Pinned { buffer, mapping, queue }))
    }

    fn heap(bytes: usize) -> Result<(*mut u8, Backing), Error> {
        let mut heap = Vec::new();
        if heap.try_reserve_exact(bytes).is_err() {
            bail!(Unsupported, "the host has no room for a buffer of {bytes} bytes");
        }
        Ok((heap.as_mut_ptr(), Backing::Heap(heap)))
    }
}

impl Deref for HostMemory {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `new` initialised these bytes, and `backing` keeps them allocated.
        unsafe { slice::from_raw_parts(self.start, self.bytes) }
    }
}

impl DerefMut for HostMemory {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and the only way to the bytes is through `self`.
        unsafe { slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Backing::Pinned { buffer, mapping, queue } = &self.backing {
            // SAFETY: this is the buffer's one mapping, and nothing borrows it any more.
            let unmapped = unsafe { queue.0.enqueue_unmap_mem_object(buffer.get(), *mapping, &[]) };
            // The buffer is released whether or not that worked.
            _ = unmapped.and_then(|event| event.wait());
        }
    }
}

/// An in-order queue, and whether it [spares events](Self::spares_events).
pub(crate) struct Queue(CommandQueue, bool);

impl Queue {
    /// Timing its commands slows a stream of small ones on NVIDIA's runtime by a quarter.
    pub fn new(device: &Device, is_timed: bool) -> Result<Self, Error> {
        let context = device.context()?;
        let properties = if is_timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the device is the context's own. This is the OpenCL 1 call, since XRT leaves the
        // dispatch slot of its successor null.
        let queue = unsafe { CommandQueue::create(context, device.raw().id(), properties) };
        let spares_events = !is_timed && device.kind() == DeviceKind::Gpu;
        Ok(Self(queue.doing(format_args!("to make a queue on {device}"))?, spares_events))
    }

    /// Whether only the last of a chain of kernels needs an event. On a GPU one costs a third of a
    /// launch, and a kernel that fails there fails all that follow it.
    pub fn spares_events(&self) -> bool {
        self.1
    }

    /// Enqueues a kernel whose arguments are set, with no event. opencl3 always makes one.
    pub fn run_unobserved(&self, kernel: &Kernel, range: &Range) -> opencl3::Result<()> {
        let (queue, global) = (self.0.get(), range.global.as_ptr());
        let local = range.local.as_ref().map_or(ptr::null(), |local| local.as_ptr());
        let (offset, after, event) = (ptr::null(), ptr::null(), ptr::null_mut());
        let status = cl3::load_library().as_ref().ok().and_then(|runtime| {
            runtime.clEnqueueNDRangeKernel(
                queue,
                kernel.get(),
                3,
                offset,
                global,
                local,
                0,
                after,
                event,
            )
        });
        match status.expect("the runtime that made the queue runs kernels") {
            0 => Ok(()),
            code => Err(code.into()),
        }
    }

    pub fn raw(&self) -> &CommandQueue {
        &self.0
    }

    pub fn upload(&self, from: &[u8], to: &Memory) -> Result<(), Error> {
        // SAFETY: the transfer ends within this call.
        unsafe { self.start_upload(from, to) }?.wait()
    }

    /// # Safety
    /// `from` must stay allocated and unchanged until the commands are waited for or dropped.
    pub unsafe fn start_upload(&self, from: &[u8], to: &Memory) -> Result<Commands, Error> {
        // The wrapper wants a buffer of its own to borrow mutably; this one must not release it.
        let mut alias = ManuallyDrop::new(Buffer::<u8>::new(to.handle()));
        let enqueue = |after: &[cl_event]| {
            // SAFETY: the caller answers for `from`, and OpenCL checks the buffer's size.
            let event =
                unsafe { self.0.enqueue_write_buffer(&mut alias, CL_NON_BLOCKING, 0, from, after) };
            self.submit(event, "to copy to the device".into())
        };
        Commands::start(&[(to.fence.clone(), true)], [enqueue])
    }

    /// # Safety
    /// `to` must stay allocated and unused until the commands are waited for or dropped.
    pub unsafe fn start_download(&self, from: &Memory, to: &mut [u8]) -> Result<Commands, Error> {
        let enqueue = |after: &[cl_event]| {
            // SAFETY: the caller answers for `to`, and OpenCL checks the buffer's size.
            let event =
                unsafe { self.0.enqueue_read_buffer(&from.buffer, CL_NON_BLOCKING, 0, to, after) };
            self.submit(event, "to copy from the device".into())
        };
        Commands::start(&[(from.fence.clone(), false)], [enqueue])
    }

    /// Sends a command that was just enqueued to the device, since other queues may wait for it.
    pub fn submit(
        &self,
        event: opencl3::Result<RawEvent>,
        purpose: Arc<str>,
    ) -> Result<Pass, Error> {
        Self::hold(event, purpose).inspect(|_| {
            // If this fails, so does the wait, which must happen either way.
            _ = self.0.flush();
        })
    }

    /// The same for a command that only the next one on its queue waits for, which will send both.
    pub fn hold(event: opencl3::Result<RawEvent>, purpose: Arc<str>) -> Result<Pass, Error> {
        Ok(vec![(Event(ManuallyDrop::new(event.doing(&purpose)?)), purpose)])
    }
}

/// A command that has been enqueued.
pub(crate) struct Event(ManuallyDrop<RawEvent>);

impl Deref for Event {
    type Target = RawEvent;

    fn deref(&self) -> &RawEvent {
        &self.0
    }
}

/// XRT disowns the event of a command that failed, and the wrapper's own destructor then panics.
impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the one reference to the event, and it is not used again.
        _ = unsafe { release_event(self.get()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn banks_map_to_the_flags_of_intels_header() {
        assert_eq!([0, 6].map(|bank| intel_channel(bank).unwrap()), [1 << 16, 7 << 16]);
        assert!(intel_channel(7).is_err());
    }

    #[test]
    fn host_memory_is_zeroed_and_starts_on_a_page() {
        for device in ["cpu", "intel-emu"] {
            let memory = HostMemory::new(&Device::find(device).unwrap(), 5000).unwrap();
            assert_eq!((memory.as_ptr().addr() % 4096, &memory[..]), (0, &[0; 5000][..]));
        }
    }
}
