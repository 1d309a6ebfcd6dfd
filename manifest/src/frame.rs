//! Pixels in host memory.

use std::fmt;

use crate::{AlignedBytes, Element, FrameView, Scalar, ScalarType, Size, with_element};

/// Pixels of one element type, row after row and layer after layer with no padding. The channels of
/// a pixel lie side by side. A table is a small frame, and a list is one row.
#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    element: ScalarType,
    size: Size,
    channels: u32,
    bytes: AlignedBytes,
}

impl Frame {
    /// How the message starts when a frame panics for lack of memory.
    #[doc(hidden)]
    pub const NO_MEMORY: &str = "there is no memory for a frame";

    /// A frame of zeros.
    ///
    /// # Panics
    /// If there is no memory for it.
    pub fn zeroed(element: ScalarType, size: Size) -> Self {
        Self::zeroed_channels(element, size, 1)
    }

    /// A frame of zeros, with `channels` of them in each pixel.
    ///
    /// # Panics
    /// If there is no memory for it.
    pub fn zeroed_channels(element: ScalarType, size: Size, channels: u32) -> Self {
        Self::try_zeroed(element, size, channels)
            .unwrap_or_else(|| panic!("{} of {size}", Self::NO_MEMORY))
    }

    /// The same, if there is memory for it.
    #[doc(hidden)]
    pub fn try_zeroed(element: ScalarType, size: Size, channels: u32) -> Option<Self> {
        let bytes = size.pixels().checked_mul(channels as usize * element.bytes())?;
        Some(Self { element, size, channels, bytes: AlignedBytes::try_zeroed(bytes)? })
    }

    /// A copy of `pixels`.
    ///
    /// # Panics
    /// If there are not exactly `size.pixels()` of them.
    pub fn from_pixels<T: Element>(size: Size, pixels: &[T]) -> Self {
        Self::from_channels(size, pixels.as_chunks::<1>().0)
    }

    /// A copy of `pixels` that have `N` channels.
    ///
    /// # Panics
    /// If there are not exactly `size.pixels()` of them.
    pub fn from_channels<T: Element, const N: usize>(size: Size, pixels: &[[T; N]]) -> Self {
        assert_eq!(pixels.len(), size.pixels(), "the number of pixels in a {size} frame");
        let mut frame = Self::zeroed_channels(T::TYPE, size, N as u32);
        frame.bytes_mut().copy_from_slice(bytemuck::cast_slice(pixels.as_flattened()));
        frame
    }

    /// The frame whose channels are `planes`, which are alike and have one channel each.
    #[doc(hidden)]
    pub fn interleaved(mut planes: Vec<Self>) -> Self {
        if planes.len() == 1 {
            return planes.remove(0);
        }
        let (Self { element, size, .. }, count) = (&planes[0], planes.len());
        let mut frame = Self::zeroed_channels(*element, *size, count as u32);
        for (channel, plane) in planes.iter().enumerate() {
            FrameView::from(plane).copy_to_channel(channel, count, frame.bytes_mut());
        }
        frame
    }

    /// One channel, as a frame of its own.
    ///
    /// # Panics
    /// If there is no such channel.
    pub fn plane(&self, channel: u32) -> Self {
        FrameView::from(self).plane(channel)
    }

    /// The start of a list.
    #[doc(hidden)]
    pub fn first_columns(&self, width: u32) -> Self {
        let mut start = Self::zeroed_channels(self.element, Size::new(width, 1), self.channels);
        let length = start.bytes.len();
        start.bytes_mut().copy_from_slice(&self.bytes()[..length]);
        start
    }

    /// The type of a pixel, or of each of its channels.
    pub fn element(&self) -> ScalarType {
        self.element
    }

    /// Columns, rows and layers.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The elements in a pixel.
    pub fn channels(&self) -> u32 {
        self.channels
    }

    /// The elements of all pixels, if they are of type `T`.
    pub fn pixels<T: Element>(&self) -> Option<&[T]> {
        bytemuck::checked::try_cast_slice(self.bytes()).ok().filter(|_| self.element == T::TYPE)
    }

    /// The elements of all pixels, if they are of type `T`.
    pub fn pixels_mut<T: Element>(&mut self) -> Option<&mut [T]> {
        let matches = self.element == T::TYPE;
        bytemuck::checked::try_cast_slice_mut(self.bytes_mut()).ok().filter(|_| matches)
    }

    /// The pixel in column `x` of row `y` of the first layer, or its first channel.
    ///
    /// # Panics
    /// If that is outside the frame.
    pub fn get(&self, x: u32, y: u32) -> Scalar {
        assert!(x < self.size.width && y < self.size.height, "({x}, {y}) in a {} frame", self.size);
        self.element_at(
            (y as usize * self.size.width as usize + x as usize) * self.channels as usize,
        )
    }

    /// The element at `index` in memory.
    ///
    /// # Panics
    /// If that is past the end.
    #[doc(hidden)]
    pub fn element_at(&self, index: usize) -> Scalar {
        let bytes = &self.bytes()[index * self.element.bytes()..][..self.element.bytes()];
        with_element!(self.element, T => bytemuck::checked::pod_read_unaligned::<T>(bytes).into())
    }

    /// The pixels as they lie in memory.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The pixels as they lie in memory. A `bool` must stay 0 or 1.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.channels {
            1 => write!(f, "Frame({} {})", self.size, self.element),
            channels => write!(f, "Frame({} [{}; {channels}])", self.size, self.element),
        }
    }
}
