//! Buffers on a device.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, OnceLock};

use cl3::memory::set_mem_object_destructor_callback as on_release;
use opencl3::error_codes::{CL_OUT_OF_HOST_MEMORY, ClError};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::types::{cl_mem, cl_mem_flags};
use stencl_manifest::{AlignedBytes, Bank};

use super::Fence;
use super::Reservation;
use crate::error::{Doing, bail};
use crate::{Device, DeviceKind, Error, pages};

/// A buffer in a device's memory.
pub(crate) struct Memory {
    buffer: Buffer<u8>,
    pub fence: Arc<Fence>,
    pub(super) device: Device,
    /// The outcome of its move to the card; see `Queue::make_resident`.
    pub(super) migration: OnceLock<Result<(), Error>>,
    /// The host's own bytes, if a CPU's kernels work in those.
    bytes: Option<*mut [u8]>,
    is_lent: bool,
    _reservation: Reservation,
}

// SAFETY: OpenCL's objects may be used from any thread, and only unsafe code follows the pointer.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// On a CPU it holds zeros.
    pub fn new(device: &Device, bytes: usize, bank: Option<Bank>) -> Result<Self, Error> {
        let vendor = device.vendor();
        let (flags, mut extension) = match (bank, vendor.bank_flags, vendor.memory_extension) {
            (Some(Bank::Numbered(bank)), Some(flags_of), _) => (flags_of(bank)?, None),
            (Some(Bank::Listed(memory)), _, Some((flag, words))) => (flag, Some(words(memory))),
            _ if device.kind() == DeviceKind::Cpu => return Self::on_heap(device, bytes),
            _ => (0, None),
        };
        let pointer = extension.as_mut().map_or(ptr::null_mut(), |words| words.as_mut_ptr().cast());
        let reservation = reserve(device, bytes)?;
        // SAFETY: only the vendor's own flag asks for a pointer, which is then to its extension.
        Ok(Self::of(device, unsafe { create(device, bytes, flags, pointer) }?, reservation))
    }

    /// The system's zeros cost nothing until a kernel's threads touch them. PoCL itself would allocate
    /// a buffer when it is first used, and abort if it could not.
    fn on_heap(device: &Device, bytes: usize) -> Result<Self, Error> {
        extern "C" fn free(_: cl_mem, heap: *mut c_void) {
            // SAFETY: it is the box below, and the runtime calls this once, after the last command.
            drop(unsafe { Box::from_raw(heap.cast::<AlignedBytes>()) });
        }
        let reservation = reserve(device, bytes)?;
        let heap = AlignedBytes::try_zeroed(bytes).ok_or_else(|| Error::no_host_memory(bytes))?;
        let mut heap = Box::new(heap);
        pages::prefer_huge(&mut heap);
        let own: *mut [u8] = &raw mut **heap;
        // SAFETY: the pointer is to so many bytes, which live until the runtime has done with them.
        let buffer = unsafe { create(device, bytes, CL_MEM_USE_HOST_PTR, own.cast()) }?;
        // SAFETY: the buffer is alive, and `free` takes the box back.
        unsafe { on_release(buffer.get(), free, Box::into_raw(heap).cast()) }
            .doing("to hand over a buffer's memory")?;
        Ok(Self { bytes: Some(own), ..Self::of(device, buffer, reservation) })
    }

    /// A buffer that is the caller's own `bytes`, if the device is a CPU and they are aligned for it.
    ///
    /// # Safety
    /// They must stay allocated until the last command on the buffer has ended.
    pub unsafe fn over(device: &Device, bytes: *mut [u8]) -> Option<Result<Self, Error>> {
        let is_aligned = |bits| bytes.addr().is_multiple_of(bits as usize / 8);
        let make = || {
            let reservation = reserve(device, bytes.len())?;
            // SAFETY: the caller answers for the bytes.
            let buffer = unsafe { create(device, bytes.len(), CL_MEM_USE_HOST_PTR, bytes.cast()) }?;
            Ok(Self { is_lent: true, ..Self::of(device, buffer, reservation) })
        };
        (device.kind() == DeviceKind::Cpu
            && device.raw().mem_base_addr_align().is_ok_and(is_aligned))
        .then(make)
    }

    /// A buffer that is these `bytes` of this one. Their fences know nothing of each other.
    pub fn part(&self, bytes: Range<usize>) -> Result<Self, Error> {
        // SAFETY: OpenCL checks the range, and keeps the whole for as long as the part.
        let buffer =
            unsafe { self.buffer.create_sub_buffer(CL_MEM_READ_WRITE, bytes.start, bytes.len()) };
        let buffer = buffer.doing("to divide a buffer")?;
        Ok(Self::of(&self.device, buffer, Reservation::on_device(&self.device, 0)?))
    }

    fn of(device: &Device, buffer: Buffer<u8>, _reservation: Reservation) -> Self {
        let (fence, device, migration) = (Arc::default(), device.clone(), OnceLock::new());
        Self { buffer, fence, device, migration, bytes: None, is_lent: false, _reservation }
    }

    /// Whether it came from [`Self::over`], and so starts with those bytes.
    pub fn is_lent(&self) -> bool {
        self.is_lent
    }

    /// The heap that a new buffer of a CPU lies in. A transfer between the two copies nothing.
    pub fn heap(&self) -> Option<*mut [u8]> {
        self.bytes
    }

    pub fn handle(&self) -> cl_mem {
        self.buffer.get()
    }

    /// opencl3 wants a buffer to borrow mutably. This one does not own the handle.
    pub(super) fn alias(&self) -> ManuallyDrop<Buffer<u8>> {
        ManuallyDrop::new(Buffer::new(self.handle()))
    }
}

fn reserve(device: &Device, bytes: usize) -> Result<Reservation, Error> {
    check_allocation(device, bytes)?;
    Reservation::on_device(device, bytes)
}

pub(super) fn allocate(
    device: &Device,
    bytes: usize,
    flags: cl_mem_flags,
) -> Result<Buffer<u8>, Error> {
    // SAFETY: no host pointer is given, and no flag asks for one.
    unsafe { create(device, bytes, flags, ptr::null_mut()) }
}

/// # Safety
/// `pointer` must be what `flags` ask for.
unsafe fn create(
    device: &Device,
    bytes: usize,
    flags: cl_mem_flags,
    pointer: *mut c_void,
) -> Result<Buffer<u8>, Error> {
    let context = device.context()?;
    // SAFETY: the caller answers for the pointer.
    let buffer = unsafe { Buffer::create(context, CL_MEM_READ_WRITE | flags, bytes, pointer) };
    match buffer {
        Err(ClError(CL_OUT_OF_HOST_MEMORY)) => Err(Error::no_host_memory(bytes)),
        other => other.doing(format_args!("to allocate {bytes} bytes on {device}")),
    }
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
