//! A buffer that a pass takes a few layers at a time: their upload, and their copy to a texture.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use opencl3::memory::{
    Buffer, CL_FLOAT, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_READ_ONLY, CL_R, ClMem, Image,
};
use opencl3::types::{CL_NON_BLOCKING, cl_event, cl_image_desc, cl_image_format, cl_mem};

use crate::cl::{Memory, Queue};
use crate::commands::Pass;
use crate::error::{Doing, bail};
use crate::layout::Extent;
use crate::{Device, Error};

static ORIGIN: Extent = [0; 3];

/// The layers that one call takes.
#[derive(Clone)]
pub(crate) struct Batch {
    pub memory: Arc<Memory>,
    pub bytes: Range<usize>,
    /// Its columns with their padding, its rows and its layers.
    pub region: Extent,
    pub texture: Option<Arc<Texture>>,
}

/// An input that is uploaded while the kernels work on its earlier batches.
pub(crate) struct Feed<'a> {
    pub queue: &'a Queue,
    pub from: &'a [u8],
    pub to: &'a Arc<Memory>,
}

/// Layers of `f32` that a device's samplers can read.
pub(crate) struct Texture(Image);

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Sync for Texture {}

impl Texture {
    pub fn new(device: &Device, [width, height, layers]: Extent) -> Result<Self, Error> {
        let raw = device.raw();
        let limits = [raw.image2d_max_width(), raw.image2d_max_height()];
        let [most_across, most_down] = limits.map(|limit| limit.unwrap_or(0));
        if width > most_across || height > most_down {
            bail!(
                Unsupported,
                "{device} has images of up to {most_across}x{most_down}, not {width}x{height}; \
                 set sampler=buffer"
            );
        }
        let format =
            cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D_ARRAY,
            image_width: width,
            image_height: height,
            image_depth: 1,
            image_array_size: layers,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: ptr::null_mut(),
        };
        let context = device.context()?;
        // SAFETY: both structures outlive the call, and no host pointer is given.
        let image = unsafe {
            Image::create(context, CL_MEM_READ_ONLY, &format, &description, ptr::null_mut())
        };
        image.map(Self).doing(format_args!("to allocate an image on {device}"))
    }

    pub fn handle(&self) -> cl_mem {
        self.0.get()
    }
}

impl Batch {
    /// Starts its upload, if `feed` is for its buffer and has not yet `sent` it.
    ///
    /// # Safety
    /// The feed's bytes must stay allocated and unchanged until the upload has ended, and no
    /// earlier command may still use the buffer.
    pub unsafe fn upload(&self, feed: &Feed<'_>, sent: &mut usize) -> Result<Pass, Error> {
        if !Arc::ptr_eq(feed.to, &self.memory) || *sent >= self.bytes.end {
            return Ok(Pass::new());
        }
        let (mut to, from) = (self.alias(), &feed.from[self.bytes.clone()]);
        *sent = self.bytes.end;
        // SAFETY: the caller answers for the bytes, and OpenCL checks the buffer's size.
        let event = unsafe {
            feed.queue.raw().enqueue_write_buffer(
                &mut to,
                CL_NON_BLOCKING,
                self.bytes.start,
                from,
                &[],
            )
        };
        feed.queue.submit(event, "to copy a batch to the device".into())
    }

    /// Fills its texture, if it has one, for the next kernel on `queue`.
    pub fn fill_texture(&self, queue: &Queue, after: &[cl_event]) -> Result<Pass, Error> {
        let Some(texture) = &self.texture else { return Ok(Pass::new()) };
        let (from, mut to) = (self.alias(), ManuallyDrop::new(Image::new(texture.handle())));
        let (origin, region) = (ORIGIN.as_ptr(), self.region.as_ptr());
        // SAFETY: both arrays have three entries, and OpenCL checks them against both sizes.
        let event = unsafe {
            queue.raw().enqueue_copy_buffer_to_image(
                &from,
                &mut to,
                self.bytes.start,
                origin,
                region,
                after,
            )
        };
        Queue::hold(event, "to copy a batch to an image".into())
    }

    /// The wrapper wants a buffer of its own; this one must not release it.
    fn alias(&self) -> ManuallyDrop<Buffer<u8>> {
        ManuallyDrop::new(Buffer::new(self.memory.handle()))
    }
}
