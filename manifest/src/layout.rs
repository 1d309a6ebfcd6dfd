//! How an array lies in a device's memory.

use std::slice::{Chunks, ChunksMut};

use crate::{Buffer, Manifest, Scalar, ScalarType, Size, Spare};

/// The elements in a row, the rows and the layers.
type Sides = [usize; 3];

/// Where a buffer belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    /// As a manifest numbers it. That counts only where the runtime chooses, and not the bitstream.
    Numbered(u32),
    /// The memory at this position in the bitstream's list, for ports that are wired to several.
    Listed(u32),
}

/// An array that is tight on the host and may be padded on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Layout {
    pub element: ScalarType,
    pub extent: Sides,
    pub padded: Sides,
    /// The elements that follow the last layer.
    spare: usize,
    pub bank: Option<Bank>,
}

impl Layout {
    /// Each axis is padded to a multiple of its entry in `multiples`.
    pub fn new(element: ScalarType, extent: Sides, multiples: Sides, bank: Option<Bank>) -> Self {
        let pad =
            |axis: usize| extent[axis].div_ceil(multiples[axis]).saturating_mul(multiples[axis]);
        Self { element, extent, padded: std::array::from_fn(pad), spare: 0, bank }
    }

    /// How one of a manifest's buffers lies, for frames of `frame` and these arguments.
    pub fn of(manifest: &Manifest, buffer: &Buffer, frame: Size, arguments: &[Scalar]) -> Self {
        let size = buffer.size(frame, arguments);
        let [extent, padded] = [size, manifest.padded(buffer.extent, size)].map(|size| {
            [
                size.width as usize * buffer.channels as usize,
                size.height as usize,
                size.layers as usize,
            ]
        });
        let spare = buffer.spare.iter().map(|Spare { extent, channels }| {
            extent.given(frame, arguments).pixels().saturating_mul(*channels as usize)
        });
        let spare = spare.fold(0, usize::saturating_add);
        Self {
            element: buffer.element,
            extent,
            padded,
            spare,
            bank: buffer.bank.map(Bank::Numbered),
        }
    }

    /// The size on the device; it saturates, at a size that no device allows.
    pub fn bytes(&self) -> usize {
        let elements = self.padded.into_iter().fold(1, usize::saturating_mul);
        elements.saturating_add(self.spare).saturating_mul(self.element.bytes())
    }

    /// The size on the host.
    pub fn tight_bytes(&self) -> usize {
        self.extent.into_iter().fold(self.element.bytes(), usize::saturating_mul)
    }

    /// Whether it has no padding.
    pub fn is_tight(&self) -> bool {
        self.padded == self.extent
    }

    /// The bytes in a row on the host.
    pub fn row_bytes(&self) -> usize {
        self.extent[0] * self.element.bytes()
    }

    /// The same on the device.
    pub fn pitch(&self) -> usize {
        self.padded[0] * self.element.bytes()
    }

    /// Where each row starts in a piece of `bytes` at `offset`, bar those that are only padding.
    fn row_starts(&self, offset: usize, bytes: usize) -> impl Iterator<Item = usize> {
        let ([_, rows, layers], padded_rows, pitch) = (self.extent, self.padded[1], self.pitch());
        (0..bytes).step_by(pitch).filter(move |start| {
            let row = (offset + start) / pitch;
            row % padded_rows < rows && row / padded_rows < layers
        })
    }

    /// Puts the next of `rows` in the `piece` at `offset`.
    pub fn pad(&self, rows: &mut Chunks<'_, u8>, piece: &mut [u8], offset: usize) {
        for (start, row) in self.row_starts(offset, piece.len()).zip(rows) {
            piece[start..][..row.len()].copy_from_slice(row);
        }
    }

    /// Fills the next of `rows` from the `piece` at `offset`.
    pub fn unpad(&self, piece: &[u8], offset: usize, rows: &mut ChunksMut<'_, u8>) {
        for (start, row) in self.row_starts(offset, piece.len()).zip(rows) {
            row.copy_from_slice(&piece[start..][..row.len()]);
        }
    }

    /// A kernel can store any byte, and Rust's `bool` is 0 or 1.
    pub fn mend_bools(&self, bytes: &mut [u8]) {
        if self.element == ScalarType::Bool {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
    }
}
