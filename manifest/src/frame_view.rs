//! Pixels that are borrowed, from a [`Frame`] or from any other memory.

use std::borrow::Cow;
use std::fmt;

use crate::{Element, Frame, Scalar, ScalarType, Size, Values, with_element};

/// Pixels that lie as in a [`Frame`], in memory that is borrowed.
#[derive(Clone, Copy)]
pub struct FrameView<'a> {
    element: ScalarType,
    size: Size,
    channels: u32,
    bytes: &'a [u8],
    owner: Option<&'a Frame>,
}

impl<'a> FrameView<'a> {
    /// A view of `bytes`, unless their number is wrong or a `bool` among them is neither 0 nor 1.
    pub fn new(element: ScalarType, size: Size, channels: u32, bytes: &'a [u8]) -> Option<Self> {
        let length = size.pixels().checked_mul(channels as usize * element.bytes());
        let are_valid =
            || element != ScalarType::Bool || bytes.iter().fold(0, |all, byte| all | byte) <= 1;
        let view = Self { element, size, channels, bytes, owner: None };
        (length == Some(bytes.len()) && are_valid()).then_some(view)
    }

    /// The type of a pixel, or of each of its channels.
    pub fn element(self) -> ScalarType {
        self.element
    }

    /// Columns, rows and layers.
    pub fn size(self) -> Size {
        self.size
    }

    /// The elements in a pixel.
    pub fn channels(self) -> u32 {
        self.channels
    }

    /// The pixels as they lie in memory.
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// The frame that it is of, or else a copy.
    #[doc(hidden)]
    pub fn to_frame(self) -> Cow<'a, Frame> {
        let copy = || {
            let mut frame = Frame::zeroed_channels(self.element, self.size, self.channels);
            frame.bytes_mut().copy_from_slice(self.bytes);
            Cow::Owned(frame)
        };
        self.owner.map_or_else(copy, Cow::Borrowed)
    }

    /// As [`Frame::plane`].
    #[doc(hidden)]
    pub fn plane(self, channel: u32) -> Frame {
        assert!(channel < self.channels, "channel {channel} of {}", self.channels);
        let mut plane = Frame::zeroed(self.element, self.size);
        with_element!(self.element, T => {
            let from = self.bytes.as_chunks::<{ size_of::<T>() }>().0;
            let to = plane.bytes_mut().as_chunks_mut().0.iter_mut();
            let pixels = from.chunks_exact(self.channels as usize);
            to.zip(pixels).for_each(|(element, pixel)| *element = pixel[channel as usize]);
        });
        plane
    }

    /// Copies its elements to one `channel` of the pixels in `to`, which have so many `channels`.
    #[doc(hidden)]
    pub fn copy_to_channel(self, channel: usize, channels: usize, to: &mut [u8]) {
        with_element!(self.element, T => {
            let pixels = to.as_chunks_mut::<{ size_of::<T>() }>().0.chunks_exact_mut(channels);
            let from = self.bytes.as_chunks().0;
            pixels.zip(from).for_each(|(pixel, element)| pixel[channel] = *element);
        });
    }

    /// The first element that `values` do not allow.
    pub(crate) fn first_outside(self, values: Values) -> Option<Scalar> {
        if !values.finite && values.range.is_none() {
            return None;
        }
        with_element!(self.element, T => {
            let elements = |bytes: &'a [u8]| {
                let words = bytes.as_chunks::<{ size_of::<T>() }>().0.iter();
                words.map(|word| {
                    let mut raw = [0; 8];
                    raw[..word.len()].copy_from_slice(word);
                    T::from_raw(u64::from_le_bytes(raw))
                })
            };
            // Its least and its greatest vouch for a block, and finding those vectorises.
            let is_suspect = |block: &&'a [u8]| {
                let first = elements(block).next().unwrap_or_default();
                let widen = |(least, most, has_nan): (T, T, bool), next: T| {
                    let least = if next.lt(&least) { next } else { least };
                    let most = if next.gt(&most) { next } else { most };
                    (least, most, has_nan | next.partial_cmp(&next).is_none())
                };
                let (least, most, has_nan) = elements(block).fold((first, first, false), widen);
                has_nan || !values.admits(least.into()) || !values.admits(most.into())
            };
            let suspects = self.bytes.chunks(1 << 14).filter(is_suspect).flat_map(elements);
            suspects.map(Scalar::from).find(|&value| !values.admits(value))
        })
    }
}

impl<'a> From<&'a Frame> for FrameView<'a> {
    fn from(frame: &'a Frame) -> Self {
        let (element, size, channels) = (frame.element(), frame.size(), frame.channels());
        Self { element, size, channels, bytes: frame.bytes(), owner: Some(frame) }
    }
}

impl fmt::Debug for FrameView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FrameView({} [{}; {}])", self.size, self.element, self.channels)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_element_that_is_not_allowed_is_found_in_any_block() {
        let (size, finite) = (Size::new(9000, 1), Values { finite: true, ..Values::default() });
        for at in [0, 4095, 4096, 8998] {
            for fault in [f32::NAN, f32::NEG_INFINITY] {
                let mut pixels = vec![1.0; 9000];
                (pixels[at], pixels[8999]) = (fault, f32::INFINITY);
                let frame = Frame::from_pixels(size, &pixels);
                assert_eq!(FrameView::from(&frame).first_outside(finite), Some(fault.into()));
            }
            let mut pixels = vec![-5i16; 9000];
            pixels[at] = 8;
            let frame = Frame::from_pixels(size, &pixels);
            let outside = |range| FrameView::from(&frame).first_outside(Values::new(range, None));
            assert_eq!([outside(Some([-5, 7])), outside(Some([-5, 8]))], [Some(8i16.into()), None]);
        }
    }

    #[test]
    fn bytes_that_are_no_frame_have_no_view() {
        let view = |ty, bytes| FrameView::new(ty, Size::new(2, 1), 1, bytes).is_some();
        assert!(view(ScalarType::Bool, &[0, 1]) && view(ScalarType::U8, &[0, 2]));
        assert!(!view(ScalarType::Bool, &[0, 2]) && !view(ScalarType::U16, &[0, 1]));
    }
}
