//! How an array lies in device memory, and transfers that add and remove its padding.
//!
//! The host pads, because XRT's rectangle transfers do not reach the device.

use stencl_manifest::{Buffer, Manifest, Scalar, ScalarType, Size};

use crate::Error;
use crate::cl::{HostMemory, Memory};
use crate::commands::Commands;
use crate::pool::{Lease, Pools};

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

    /// How one of a manifest's buffers lies, for frames of `frame` and these arguments.
    pub fn of(manifest: &Manifest, buffer: &Buffer, frame: Size, arguments: &[Scalar]) -> Self {
        let size = buffer.size(frame, arguments);
        let [extent, padded] = [size, manifest.padded(buffer.extent, size)].map(|own| {
            [
                own.width as usize * buffer.channels as usize,
                own.height as usize,
                own.layers as usize,
            ]
        });
        Self { element: buffer.element, extent, padded, bank: buffer.bank }
    }

    /// The size on the device; it saturates, at a size that no device allows.
    pub fn bytes(&self) -> usize {
        self.padded.iter().fold(self.element.bytes(), |bytes, &side| bytes.saturating_mul(side))
    }

    pub fn upload(&self, pools: &Pools, from: &[u8], to: &Memory) -> Result<(), Error> {
        // SAFETY: the transfer ends within this call.
        unsafe { self.start_upload(pools, from, to) }?.wait()
    }

    pub fn download(&self, pools: &Pools, from: &Memory, to: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the transfer ends within this call.
        let (commands, unpack) = unsafe { self.start_download(pools, from, to) }?;
        commands.wait().map(|()| unpack.complete(to))
    }

    /// The padding becomes zeros.
    ///
    /// # Safety
    /// `from` must stay allocated and unchanged until the commands are waited for or dropped.
    pub unsafe fn start_upload(
        &self,
        pools: &Pools,
        from: &[u8],
        to: &Memory,
    ) -> Result<Commands, Error> {
        if self.is_tight() {
            // SAFETY: the caller answers for `from`.
            return unsafe { pools.uploads()?.start_upload(from, to) };
        }
        let mut staging = pools.zeros(self.bytes())?;
        for (row, start) in from.chunks(self.row_bytes()).zip(self.row_starts()) {
            staging[start..][..row.len()].copy_from_slice(row);
        }
        // SAFETY: the commands own the lease, whose bytes do not move with it.
        Ok(unsafe { pools.uploads()?.start_upload(&staging, to) }?.keeping(staging))
    }

    /// # Safety
    /// `to` and the second result must stay allocated and unused until the commands are waited for
    /// or dropped.
    pub unsafe fn start_download(
        &self,
        pools: &Pools,
        from: &Memory,
        to: &mut [u8],
    ) -> Result<(Commands, Unpack), Error> {
        let mut staging = (!self.is_tight()).then(|| pools.host(self.bytes())).transpose()?;
        let target = staging.as_mut().map_or(to, |staging| &mut staging[..]);
        // SAFETY: the caller answers for both, and a lease's bytes do not move with it.
        let commands = unsafe { pools.downloads()?.start_download(from, target) }?;
        Ok((commands, Unpack { staging, layout: *self }))
    }

    pub fn is_tight(&self) -> bool {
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

/// What is left to do on the host once a download has ended.
pub(crate) struct Unpack {
    staging: Option<Lease<HostMemory>>,
    layout: Layout,
}

impl Unpack {
    /// `to` is the memory that the download was started with.
    pub fn complete(self, to: &mut [u8]) {
        let Self { staging, layout } = self;
        if let Some(staging) = staging {
            for (row, start) in to.chunks_mut(layout.row_bytes()).zip(layout.row_starts()) {
                row.copy_from_slice(&staging[start..][..row.len()]);
            }
        }
        // A kernel can store any byte, and Rust's `bool` is 0 or 1.
        if layout.element == ScalarType::Bool {
            to.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
    }
}
