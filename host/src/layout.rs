//! How an array lies in device memory, and transfers that add and remove its padding.
//!
//! The host pads, because XRT's rectangle transfers do not reach the device.

use stencl_manifest::ScalarType;

use crate::Error;
use crate::cl::Memory;
use crate::pool::Pools;

/// Columns, rows and layers.
pub(crate) type Extent = [usize; 3];

/// An extent with fewer axes, filled up with ones.
pub(crate) fn extent<const D: usize>(sides: [usize; D]) -> Extent {
    const { assert!(1 <= D && D <= 3, "there are one to three dimensions") };
    std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1))
}

/// An array that is tight on the host and may be padded on the device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layout {
    pub element: ScalarType,
    pub extent: Extent,
    pub padded: Extent,
    pub bank: Option<u32>,
}

impl Layout {
    /// Each axis is padded to a multiple of its entry in `multiples`.
    pub fn new(element: ScalarType, extent: Extent, multiples: Extent, bank: Option<u32>) -> Self {
        let pad =
            |axis: usize| extent[axis].div_ceil(multiples[axis]).saturating_mul(multiples[axis]);
        Self { element, extent, padded: std::array::from_fn(pad), bank }
    }

    /// The size on the device; it saturates, at a size that no device allows.
    pub fn bytes(&self) -> usize {
        self.padded.iter().fold(self.element.bytes(), |bytes, &side| bytes.saturating_mul(side))
    }

    /// The padding becomes zeros.
    pub fn upload(&self, pools: &Pools, from: &[u8], to: &Memory) -> Result<(), Error> {
        if self.is_tight() {
            return pools.queue()?.upload(from, to);
        }
        let mut staging = pools.zeros(self.bytes())?;
        for (row, start) in from.chunks(self.row_bytes()).zip(self.row_starts()) {
            staging[start..][..row.len()].copy_from_slice(row);
        }
        pools.queue()?.upload(&staging, to)
    }

    pub fn download(&self, pools: &Pools, from: &Memory, to: &mut [u8]) -> Result<(), Error> {
        if self.is_tight() {
            pools.queue()?.download(from, to)?;
        } else {
            let mut staging = pools.host(self.bytes())?;
            pools.queue()?.download(from, &mut staging)?;
            for (row, start) in to.chunks_mut(self.row_bytes()).zip(self.row_starts()) {
                row.copy_from_slice(&staging[start..][..row.len()]);
            }
        }
        // A kernel can store any byte, and Rust's `bool` is 0 or 1.
        if self.element == ScalarType::Bool {
            to.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(())
    }

    fn is_tight(&self) -> bool {
        self.padded == self.extent
    }

    fn row_bytes(&self) -> usize {
        self.extent[0] * self.element.bytes()
    }

    /// Where each row starts on the device, in bytes.
    fn row_starts(&self) -> impl Iterator<Item = usize> {
        let ([_, rows, layers], [pitch, padded_rows, _]) = (self.extent, self.padded);
        let pitch = pitch * self.element.bytes();
        (0..layers)
            .flat_map(move |layer| (0..rows).map(move |row| (layer * padded_rows + row) * pitch))
    }
}
