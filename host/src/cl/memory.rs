//! Buffers on a device.

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::{Arc, OnceLock};

use opencl3::error_codes::{CL_OUT_OF_HOST_MEMORY, ClError};
use opencl3::memory::{Buffer, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{cl_mem, cl_mem_flags};

use super::{Queue, Room};
use crate::commands::Fence;
use crate::error::{Doing, bail};
use crate::{Device, DeviceKind, Error};

/// A buffer in a device's memory.
pub(crate) struct Memory {
    buffer: Buffer<u8>,
    pub fence: Arc<Fence>,
    device: Device,
    migration: OnceLock<Result<(), Error>>,
    _room: Room,
}

impl Memory {
    /// Only Intel's runtime is told the bank: a Xilinx bitstream has it wired to each parameter.
    pub fn new(device: &Device, bytes: usize, bank: Option<u32>) -> Result<Self, Error> {
        let flags = match bank {
            Some(bank) if device.is_intel_fpga() => intel_channel(bank)?,
            // Otherwise PoCL allocates it when it is first used, and aborts if it cannot.
            _ if device.kind() == DeviceKind::Cpu => CL_MEM_ALLOC_HOST_PTR,
            _ => 0,
        };
        check_allocation(device, bytes)?;
        let _room = Room::on_device(device, bytes)?;
        let (buffer, device) = (allocate(device, bytes, flags)?, device.clone());
        Ok(Self { buffer, fence: Arc::default(), device, migration: OnceLock::new(), _room })
    }

    /// Moves a new buffer to a Xilinx card, and waits for that. It must precede every write and launch.
    ///
    /// XRT keeps a buffer on the host until a copy to the card has ended, and each kernel that starts
    /// before then orders a copy of its own. A late one would overwrite another kernel's results.
    pub fn make_resident(&self) -> Result<(), Error> {
        if !self.device.is_xilinx() {
            return Ok(());
        }
        self.migration.get_or_init(|| Queue::new(&self.device, false)?.migrate_empty(self)).clone()
    }

    pub fn handle(&self) -> cl_mem {
        self.buffer.get()
    }

    /// opencl3 wants a buffer to borrow mutably. This one does not own the handle.
    pub(super) fn alias(&self) -> ManuallyDrop<Buffer<u8>> {
        ManuallyDrop::new(Buffer::new(self.handle()))
    }
}

pub(super) fn allocate(
    device: &Device,
    bytes: usize,
    flags: cl_mem_flags,
) -> Result<Buffer<u8>, Error> {
    let context = device.context()?;
    // SAFETY: no host pointer is given, and no flag asks for one.
    let buffer =
        unsafe { Buffer::create(context, CL_MEM_READ_WRITE | flags, bytes, ptr::null_mut()) };
    match buffer {
        Err(ClError(CL_OUT_OF_HOST_MEMORY)) => Err(Error::no_host_memory(bytes)),
        other => other.doing(format_args!("to allocate {bytes} bytes on {device}")),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn banks_map_to_the_flags_of_intels_header() {
        assert_eq!([0, 6].map(|bank| intel_channel(bank).unwrap()), [1 << 16, 7 << 16]);
        assert!(intel_channel(7).is_err());
    }
}
