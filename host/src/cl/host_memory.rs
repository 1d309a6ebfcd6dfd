//! Host memory for transfers.

use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};

use super::memory::allocate;
use super::{Queue, Reservation, check_allocation};
use crate::error::Doing;
use crate::{Device, Error};

/// XRT copies from host memory that is less aligned; Intel's DMA needs less.
const PAGE: usize = 4096;

/// Page-aligned host memory that a device reaches at its full rate.
pub(crate) struct HostMemory {
    start: *mut u8,
    bytes: usize,
    backing: Backing,
    _reservation: Reservation,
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
        let (_reservation, whole) =
            (Reservation::on_host(device, bytes)?, bytes.saturating_add(PAGE));
        // On an FPGA a buffer from the runtime would also take room in one of the card's banks.
        let pins = device.is_gpu_or_cpu() && check_allocation(device, whole).is_ok();
        let (base, backing) = if pins { Self::pinned(device, whole)? } else { Self::heap(whole)? };
        let start = base.wrapping_add(base.addr().next_multiple_of(PAGE) - base.addr());
        // SAFETY: `start` is less than a page into an allocation of `bytes` and one page more.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self { start, bytes, backing, _reservation })
    }

    fn pinned(device: &Device, bytes: usize) -> Result<(*mut u8, Backing), Error> {
        let buffer = allocate(device, bytes, CL_MEM_ALLOC_HOST_PTR)?;
        let (queue, mut mapping) = (Queue::new(device, false)?, ptr::null_mut());
        let access = CL_MAP_READ | CL_MAP_WRITE;
        // SAFETY: the range is the whole buffer, which no kernel is ever given.
        unsafe {
            queue.raw.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, bytes, &mut mapping, &[])
        }
        .doing(format_args!("to pin {bytes} bytes of host memory"))?;
        Ok((mapping.cast(), Backing::Pinned { buffer, mapping, queue }))
    }

    fn heap(bytes: usize) -> Result<(*mut u8, Backing), Error> {
        let mut heap = Vec::new();
        heap.try_reserve_exact(bytes).map_err(|_| Error::no_host_memory(bytes))?;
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
            // SAFETY: this is the buffer's one mapping. Nothing borrows it, and whoever started a
            // transfer has kept it alive until that ended.
            let unmapped =
                unsafe { queue.raw.enqueue_unmap_mem_object(buffer.get(), *mapping, &[]) };
            // The buffer is released whether or not that worked.
            _ = unmapped.and_then(|event| event.wait());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn host_memory_is_zeroed_and_starts_on_a_page() {
        for device in ["cpu", "intel-emu"] {
            let memory = HostMemory::new(&Device::find(device).unwrap(), 5000).unwrap();
            assert_eq!((memory.as_ptr().addr() % 4096, &memory[..]), (0, &[0; 5000][..]));
        }
    }
}
