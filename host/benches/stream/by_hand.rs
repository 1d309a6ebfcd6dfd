//! The baseline: the same job on opencl3 alone. Four frames are in flight, in pinned memory, on
//! three queues that are chained by events. One thread reads and enqueues, and another writes.

use std::io::{ErrorKind, Read, Write};
use std::sync::mpsc::channel;
use std::{ptr, slice, thread};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::*;
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use stencl_manifest::{Manifest, Shape, Size};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A buffer on the device, and pinned memory of the same size.
pub struct Pair {
    pub device: Buffer<u8>,
    pub host: &'static mut [u8],
    pinned: Buffer<u8>,
    queue: CommandQueue,
}

impl Pair {
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        let (queue, mut mapping) = (CommandQueue::create_default(context, 0)?, ptr::null_mut());
        // SAFETY: no host pointer is given, and the mapping lasts until `drop`.
        unsafe {
            let device = Buffer::create(context, CL_MEM_READ_WRITE, bytes, ptr::null_mut())?;
            let pinned = Buffer::create(context, CL_MEM_ALLOC_HOST_PTR, bytes, ptr::null_mut())?;
            let access = CL_MAP_READ | CL_MAP_WRITE;
            queue.enqueue_map_buffer(&pinned, CL_BLOCKING, access, 0, bytes, &mut mapping, &[])?;
            mapping.cast::<u8>().write_bytes(0, bytes);
            Ok(Self {
                device,
                host: slice::from_raw_parts_mut(mapping.cast(), bytes),
                pinned,
                queue,
            })
        }
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        // SAFETY: this is the buffer's one mapping, and it is not used again.
        _ = unsafe {
            self.queue.enqueue_unmap_mem_object(
                self.pinned.get(),
                self.host.as_mut_ptr().cast(),
                &[],
            )
        };
        _ = self.queue.finish();
    }
}

struct Plane<'a> {
    size: Size,
    src: Pair,
    dst: Pair,
    downloaded: Option<Event>,
    queues: [&'a CommandQueue; 3],
}

/// After a failure its memory may still be in use.
impl Drop for Plane<'_> {
    fn drop(&mut self) {
        self.queues.iter().for_each(|queue| _ = queue.finish());
    }
}

pub fn open(device: &str) -> Result<Context> {
    let kind = if device == "gpu" { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU };
    let mut found =
        get_platforms()?.into_iter().flat_map(|platform| platform.get_devices(kind)).flatten();
    Ok(Context::from_device(&Device::new(found.next().ok_or("there is no such device")?))?)
}

pub fn filter(
    context: &Context,
    manifest: &Manifest,
    source: &str,
    planes: [Size; 3],
    mut input: impl Read,
    mut output: impl Write + Send,
) -> Result {
    let program =
        Program::create_and_build_from_source(context, source, &manifest.build_options.join(" "))?;
    let launch = manifest.kernels().next().ok_or("there is no kernel")?;
    let Shape::Grid { tile, work_group } = launch.shape else { return Err("it is no grid".into()) };
    let kernel = Kernel::create(&program, &launch.name)?;
    let queue = || CommandQueue::create_default(context, 0);
    let (uploads, kernels, downloads) = (queue()?, queue()?, queue()?);
    let queues = [&uploads, &kernels, &downloads];

    let ((to_writer, started), (to_reader, free)) =
        (channel::<Vec<Plane>>(), channel::<Vec<Plane>>());
    for _ in 0..4 {
        let pair = |size: Size| Pair::new(context, size.pixels());
        let plane = |&size| {
            Ok(Plane { size, src: pair(size)?, dst: pair(size)?, downloaded: None, queues })
        };
        to_reader.send(planes.iter().map(plane).collect::<Result<_>>()?).map_err(|_| "closed")?;
    }
    thread::scope(|scope| {
        let writer = scope.spawn(move || -> Result {
            for mut frame in started {
                for plane in &mut frame {
                    plane.downloaded.take().ok_or("it was not started")?.wait()?;
                    output.write_all(plane.dst.host)?;
                }
                _ = to_reader.send(frame);
            }
            Ok(())
        });
        // It outlives the loop, so that no memory is released while the writer is at work.
        let mut last = None;
        'frames: for mut frame in &free {
            for Plane { size, src, dst, downloaded, .. } in &mut frame {
                match input.read_exact(src.host) {
                    Err(end) if end.kind() == ErrorKind::UnexpectedEof => {
                        last = Some(frame);
                        break 'frames;
                    }
                    other => other?,
                }
                let [width, height] = [size.width as i32, size.height as i32];
                let global = |side: u32, axis: usize| {
                    (side.div_ceil(tile[axis]) * work_group[axis]) as usize
                };
                // SAFETY: the arguments are the kernel's, and the host leaves both buffers alone
                // until the writer has waited for the download, or `Plane` for its queues.
                unsafe {
                    let uploaded = uploads.enqueue_write_buffer(
                        &mut src.device,
                        CL_NON_BLOCKING,
                        0,
                        src.host,
                        &[],
                    )?;
                    let computed = ExecuteKernel::new(&kernel)
                        .set_arg(&src.device)
                        .set_arg(&dst.device)
                        .set_arg(&width)
                        .set_arg(&height)
                        .set_arg(&width)
                        .set_global_work_sizes(&[global(size.width, 0), global(size.height, 1)])
                        .set_local_work_sizes(&work_group.map(|side| side as usize))
                        .set_wait_event(&uploaded)
                        .enqueue_nd_range(&kernels)?;
                    let after = [computed.get()];
                    *downloaded = Some(downloads.enqueue_read_buffer(
                        &dst.device,
                        CL_NON_BLOCKING,
                        0,
                        dst.host,
                        &after,
                    )?);
                }
                queues.into_iter().try_for_each(CommandQueue::flush)?;
            }
            _ = to_writer.send(frame);
        }
        drop(to_writer);
        let written = writer.join().map_err(|_| "the writer panicked")?;
        downloads.finish()?;
        drop(last);
        written
    })
}
