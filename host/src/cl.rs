//! Safe forms of OpenCL's buffers and queues. Transfers block, so no pointer outlives its borrow.

use std::ptr;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};

use crate::error::{Doing, bail};
use crate::{Device, Error};

/// A buffer in a device's memory.
pub(crate) struct Memory {
    buffer: Buffer<u8>,
}

impl Memory {
    pub fn new(device: &Device, bytes: usize) -> Result<Self, Error> {
        if let Ok(limit) = device.raw().max_mem_alloc_size()
            && bytes as u64 > limit
        {
            bail!(Unsupported, "a buffer of {bytes} bytes is too large: {device} allows {limit}");
        }
        let context = device.context()?;
        // SAFETY: no host pointer is given, and no flag asks for one.
        let buffer = unsafe { Buffer::create(context, CL_MEM_READ_WRITE, bytes, ptr::null_mut()) };
        Ok(Self { buffer: buffer.doing(format_args!("to allocate {bytes} bytes on {device}"))? })
    }

    pub fn handle(&self) -> cl_mem {
        self.buffer.get()
    }
}

/// An in-order queue that times its commands.
pub(crate) struct Queue(CommandQueue);

impl Queue {
    pub fn new(device: &Device) -> Result<Self, Error> {
        let context = device.context()?;
        // SAFETY: the device is the context's own. This is the OpenCL 1 call, since XRT leaves the
        // dispatch slot of its successor null.
        let queue =
            unsafe { CommandQueue::create(context, device.raw().id(), CL_QUEUE_PROFILING_ENABLE) };
        Ok(Self(queue.doing(format_args!("to make a queue on {device}"))?))
    }

    pub fn raw(&self) -> &CommandQueue {
        &self.0
    }

    pub fn upload(&self, from: &[u8], to: &Memory) -> Result<(), Error> {
        // The wrapper wants a buffer of its own to borrow mutably; this one must not release it.
        let mut alias = std::mem::ManuallyDrop::new(Buffer::<u8>::new(to.handle()));
        // SAFETY: the call blocks until `from` has been read, and OpenCL checks the buffer's size.
        let event = unsafe { self.0.enqueue_write_buffer(&mut alias, CL_BLOCKING, 0, from, &[]) };
        // A blocking write may return before the device has the data, which other queues need.
        event.and_then(|event| event.wait()).doing("to copy to the device")
    }

    pub fn download(&self, from: &Memory, to: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the call blocks until `to` has been written, and OpenCL checks the buffer's size.
        let event = unsafe { self.0.enqueue_read_buffer(&from.buffer, CL_BLOCKING, 0, to, &[]) };
        event.map(drop).doing("to copy from the device")
    }
}
