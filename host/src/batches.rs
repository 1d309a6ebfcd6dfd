//! A buffer that a pass takes a few layers at a time: their upload, and their copy to a texture.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use stencl_manifest::AlignedBytes;

use crate::Error;
use crate::cl::{Event, Events, Extent, Memory, Part, Queue, Texture, Transfer};

/// A buffer, and how it is divided.
pub(crate) struct Batches {
    pub buffer: String,
    /// Its columns with their padding, its rows and its layers.
    pub extent: Extent,
    pub layer_bytes: usize,
    /// The layers of each batch but the last.
    pub layers: usize,
    pub texture: Option<Arc<Texture>>,
}

/// The layers that one run of a pass takes.
pub(crate) struct Batch<'a> {
    of: &'a Batches,
    /// What stands for the buffer in this round.
    pub memory: &'a Arc<Memory>,
    pub layers: Range<usize>,
}

/// An input that is uploaded while the kernels work on its earlier batches.
pub(crate) struct Feed<'a> {
    pub queue: &'a Queue,
    pub from: &'a [u8],
    pub to: &'a Arc<Memory>,
}

impl Batches {
    pub fn count(&self) -> usize {
        self.extent[2].div_ceil(self.layers)
    }

    pub fn get<'a>(&'a self, index: usize, memory: &'a Arc<Memory>) -> Batch<'a> {
        let first = index * self.layers;
        Batch { of: self, memory, layers: first..self.extent[2].min(first + self.layers) }
    }
}

impl Batch<'_> {
    /// Starts its upload, if `feed` is for its buffer and has not yet `sent` it.
    ///
    /// # Safety
    /// The feed's bytes must stay allocated and unchanged until the upload has ended, and no
    /// earlier command may still use the buffer.
    pub unsafe fn upload(&self, feed: &Feed<'_>, sent: &Cell<usize>) -> Result<Events, Error> {
        let end = self.layers.end * self.of.layer_bytes;
        if !Arc::ptr_eq(feed.to, self.memory) || sent.get() >= end {
            return Ok(Events::new());
        }
        // A little of the next batch goes too, so that its upload starts where DMA can.
        let end = end.next_multiple_of(AlignedBytes::ALIGNMENT).min(feed.from.len());
        let start = sent.replace(end);
        // SAFETY: the caller answers for the bytes.
        unsafe {
            feed.queue.copy([Transfer::up(&feed.from[start..end], feed.to, Part::At(start))], &[])
        }
    }

    /// Fills its texture, if it has one, for the next kernel on `queue`.
    pub fn fill_texture(&self, queue: &Queue, after: &[&Event]) -> Result<Events, Error> {
        let Batches { extent: [pitch, rows, _], layer_bytes, texture, .. } = self.of;
        let Some(texture) = texture else { return Ok(Events::new()) };
        let region = [*pitch, *rows, self.layers.len()];
        queue.fill_texture(self.memory, self.layers.start * layer_bytes, texture, &region, after)
    }
}
