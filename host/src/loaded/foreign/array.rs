//! Pixels in a caller's memory, which may have gaps, be misaligned, or overlap others.

use std::ops::Range;
use std::ptr;

use stencl_manifest::{AlignedBytes, BindingError, Buffer, ScalarType, Size};

use crate::Error;
use crate::error::bail;
use crate::loaded::interface::{check_type, kind};

/// What a caller says of the memory for one port.
#[derive(Clone, Copy, Debug)]
pub struct Array<'a> {
    /// The port's name.
    pub name: &'a str,
    /// Its first element.
    pub data: *mut u8,
    /// The type of each channel.
    pub element: ScalarType,
    /// Its columns, rows and layers.
    pub size: Size,
    /// The elements of a pixel, which lie side by side.
    pub channels: u32,
    /// The bytes from the start of one row to the next, or 0 if there are no gaps.
    pub pitch: usize,
}

// SAFETY: it only holds an address. Whoever follows that answers for the threads.
unsafe impl Sync for Array<'_> {}

/// An array that fits its port and the address space.
pub(super) struct Region<'a> {
    pub array: Array<'a>,
    /// Its rows in all layers. Those with no gaps between them count as one.
    rows: usize,
    row_bytes: usize,
    pitch: usize,
}

impl<'a> Region<'a> {
    /// `array` must have a supported size.
    pub fn of(array: Array<'a>, port: &Buffer) -> Result<Self, Error> {
        let Array { name, data, element, size, channels, pitch } = array;
        let kind = kind(port.role);
        check_type(port, element)?;
        if channels != port.channels {
            let (name, expected) = (name.to_owned(), port.channels);
            return Err(BindingError::WrongChannels { name, expected, found: channels }.into());
        } else if data.is_null() {
            bail!(Mismatch, "the data of the {kind} `{name}` is a null pointer");
        }
        let rows = size.height as usize * size.layers as usize;
        let row_bytes = size.width as usize * channels as usize * element.bytes();
        let span = pitch.checked_mul(rows).and_then(|span| isize::try_from(span).ok());
        match pitch {
            _ if pitch == 0 || pitch == row_bytes => {
                Ok(Self { array, rows: 1, row_bytes: rows * row_bytes, pitch: 0 })
            }
            _ if pitch < row_bytes => bail!(
                Mismatch,
                "a row of the {kind} `{name}` has {row_bytes} bytes, but its pitch is {pitch}"
            ),
            _ if span.is_none() => {
                bail!(Mismatch, "the pitch of the {kind} `{name}` is negative or too large")
            }
            _ => Ok(Self { array, rows, row_bytes, pitch }),
        }
    }

    /// Refuses outputs that share a byte. Two halves of one picture do not.
    pub fn check_apart(outputs: &[Self]) -> Result<(), Error> {
        let rows = outputs.iter().flat_map(|output| {
            (0..output.rows).map(|row| (output.addresses(row), output.array.name))
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|(row, _)| row.start);
        match rows.array_windows().find(|[(first, _), (next, _)]| first.end > next.start) {
            Some([(_, first), (_, next)]) => {
                bail!(Mismatch, "the outputs `{first}` and `{next}` share memory")
            }
            None => Ok(()),
        }
    }

    /// Whether any of `other`, gaps included, lies between its first and its last byte.
    pub fn spans_part_of(&self, other: &Self) -> bool {
        let starts_before_end_of =
            |a: &Self, b: &Self| a.addresses(0).start < b.addresses(b.rows - 1).end;
        starts_before_end_of(self, other) && starts_before_end_of(other, self)
    }

    /// Whether it is aligned and has no gaps.
    pub fn is_slice(&self) -> bool {
        self.rows == 1 && self.array.data.addr().is_multiple_of(self.array.element.bytes())
    }

    /// The same, and whether each `bool` is 0 or 1.
    ///
    /// # Safety
    /// Its rows must be there to be read.
    pub unsafe fn is_slice_of_elements(&self) -> bool {
        // SAFETY: it is only read if it has no gaps.
        let bits = || unsafe { &*self.bytes() }.iter().fold(0, |bits, byte| bits | byte);
        self.is_slice() && (self.array.element != ScalarType::Bool || bits() <= 1)
    }

    /// All of it, if it has no gaps.
    pub fn bytes(&self) -> *mut [u8] {
        ptr::slice_from_raw_parts_mut(self.array.data, self.row_bytes)
    }

    /// Room for its rows without gaps.
    pub fn staging(&self) -> Result<AlignedBytes, Error> {
        let bytes = self.rows * self.row_bytes;
        AlignedBytes::try_zeroed(bytes).ok_or_else(|| Error::no_host_memory(bytes))
    }

    /// A copy without gaps, in which every `bool` but 0 is true.
    ///
    /// # Safety
    /// Its rows must be there to be read.
    pub unsafe fn gather(&self) -> Result<AlignedBytes, Error> {
        let mut copy = self.staging()?;
        for (row, to) in copy.chunks_exact_mut(self.row_bytes).enumerate() {
            // SAFETY: the caller answers for the row.
            unsafe { self.start(row).copy_to_nonoverlapping(to.as_mut_ptr(), to.len()) };
        }
        if self.array.element == ScalarType::Bool {
            copy.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(copy)
    }

    /// Fills its rows from its [staging](Self::staging), and leaves the gaps alone.
    ///
    /// # Safety
    /// Its rows must be there to be written.
    pub unsafe fn scatter(&self, staging: &[u8]) {
        for (row, from) in staging.chunks_exact(self.row_bytes).enumerate() {
            // SAFETY: the caller answers for the row.
            unsafe { self.start(row).copy_from_nonoverlapping(from.as_ptr(), from.len()) };
        }
    }

    fn start(&self, row: usize) -> *mut u8 {
        self.array.data.wrapping_add(row * self.pitch)
    }

    fn addresses(&self, row: usize) -> Range<usize> {
        self.start(row).addr()..self.start(row).addr() + self.row_bytes
    }
}
