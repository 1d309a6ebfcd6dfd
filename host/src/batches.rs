//! A buffer that a pass takes a few layers at a time: their upload, and their copy to a texture.

use std::ops::Range;
use std::sync::Arc;

use crate::Error;
use crate::cl::{Event, Memory, Queue, Texture};
use crate::commands::Pass;
use crate::layout::Extent;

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
        *sent = self.bytes.end;
        // SAFETY: the caller answers for the bytes.
        unsafe { feed.queue.write(&feed.from[self.bytes.clone()], feed.to, self.bytes.start, &[]) }
    }

    /// Fills its texture, if it has one, for the next kernel on `queue`.
    pub fn fill_texture(&self, queue: &Queue, after: &[&Event]) -> Result<Pass, Error> {
        let Some(texture) = &self.texture else { return Ok(Pass::new()) };
        queue.fill_texture(&self.memory, self.bytes.start, texture, &self.region, after)
    }
}
