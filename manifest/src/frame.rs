//! Pixels in host memory.

use std::fmt;

use crate::{Element, Scalar, ScalarType, Size, with_element};

/// A two-dimensional array of one element type, row after row with no padding.
#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    element: ScalarType,
    size: Size,
    /// Whole words, so that the pixels are aligned for every element type.
    words: Vec<u64>,
}

impl Frame {
    /// A frame of zeros.
    pub fn zeroed(element: ScalarType, size: Size) -> Self {
        Self { element, size, words: vec![0; (size.pixels() * element.bytes()).div_ceil(8)] }
    }

    /// A copy of `pixels`.
    ///
    /// # Panics
    /// If there are not exactly `size.pixels()` of them.
    pub fn from_pixels<T: Element>(size: Size, pixels: &[T]) -> Self {
        assert_eq!(pixels.len(), size.pixels(), "the number of pixels in a {size} frame");
        let mut frame = Self::zeroed(T::TYPE, size);
        frame.bytes_mut().copy_from_slice(bytemuck::cast_slice(pixels));
        frame
    }

    /// The pixel type.
    pub fn element(&self) -> ScalarType {
        self.element
    }

    /// Columns and rows.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The pixels, if they are of type `T`.
    pub fn pixels<T: Element>(&self) -> Option<&[T]> {
        bytemuck::checked::try_cast_slice(self.bytes()).ok().filter(|_| self.element == T::TYPE)
    }

    /// The pixels, if they are of type `T`.
    pub fn pixels_mut<T: Element>(&mut self) -> Option<&mut [T]> {
        let matches = self.element == T::TYPE;
        bytemuck::checked::try_cast_slice_mut(self.bytes_mut()).ok().filter(|_| matches)
    }

    /// The pixel in column `x` of row `y`.
    ///
    /// # Panics
    /// If that is outside the frame.
    pub fn get(&self, x: u32, y: u32) -> Scalar {
        assert!(x < self.size.width && y < self.size.height, "({x}, {y}) in a {} frame", self.size);
        let start = (y as usize * self.size.width as usize + x as usize) * self.element.bytes();
        let bytes = &self.bytes()[start..start + self.element.bytes()];
        with_element!(self.element, T => bytemuck::checked::pod_read_unaligned::<T>(bytes).into())
    }

    /// The pixels as they lie in memory.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.size.pixels() * self.element.bytes()]
    }

    /// The pixels as they lie in memory. A `bool` must stay 0 or 1.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let length = self.size.pixels() * self.element.bytes();
        &mut bytemuck::cast_slice_mut(&mut self.words)[..length]
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({} {})", self.size, self.element)
    }
}
