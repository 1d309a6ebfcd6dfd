//! Transfers that add and remove an array's padding.
//!
//! A GPU's or a CPU's runtime copies row by row. For an FPGA the host pads, because XRT's rectangle
//! transfers do not reach the device.

use std::ops::Range;

use stencl_manifest::{AlignedBytes, Layout};

use crate::cl::{Commands, HostMemory, Memory, Part, Transfer, Way};
use crate::pool::{Lease, Pools};
use crate::{Device, Error};

/// About how much is padded at a time.
const PIECE_BYTES: usize = 8 << 20;

/// Where an array's elements lie in its buffer, if one command of the device can copy them.
pub(crate) fn part(layout: &Layout, device: &Device) -> Option<Part> {
    match layout.is_tight() {
        true => Some(Part::At(0)),
        false => device.is_gpu_or_cpu().then_some(Part::Rows(*layout)),
    }
}

/// Fills a new buffer with zeros.
pub(crate) fn clear(layout: &Layout, pools: &Pools, to: &Memory) -> Result<(), Error> {
    if to.heap().is_some() {
        return Ok(());
    } else if pools.device.is_gpu_or_cpu() {
        return pools.uploads()?.clear(to, layout.bytes());
    }
    let zeros = AlignedBytes::try_zeroed(layout.bytes());
    let zeros = zeros.ok_or_else(|| Error::no_host_memory(layout.bytes()))?;
    pools.uploads()?.transfer(Transfer::up(&zeros, to, Part::At(0)))
}

/// Fills a buffer whose padding, on a GPU or a CPU, holds zeros already. Otherwise the host pads a
/// piece at a time, so that no second copy is held.
pub(crate) fn upload(
    layout: &Layout,
    pools: &Pools,
    from: &[u8],
    to: &Memory,
) -> Result<(), Error> {
    if let Some(part) = part(layout, &pools.device) {
        return pools.uploads()?.transfer(Transfer::up(from, to, part));
    }
    let mut rows = from.chunks(layout.row_bytes());
    for piece in pieces(layout) {
        let mut staging = pools.zeros(piece.len())?;
        layout.pad(&mut rows, &mut staging, piece.start);
        pools.uploads()?.transfer(Transfer::up(&staging, to, Part::At(piece.start)))?;
    }
    Ok(())
}

/// The reverse, likewise in pieces. `to` may be only the start of a list.
pub(crate) fn download(
    layout: &Layout,
    pools: &Pools,
    from: &Memory,
    to: &mut [u8],
) -> Result<(), Error> {
    if let Some(part) = part(layout, &pools.device) {
        if !to.is_empty() {
            pools.downloads()?.transfer(Transfer::down(from, part, to))?;
        }
    } else {
        let mut rows = to.chunks_mut(layout.row_bytes());
        for piece in pieces(layout) {
            let mut staging = pools.host(piece.len())?;
            pools.downloads()?.transfer(Transfer::down(
                from,
                Part::At(piece.start),
                &mut staging,
            ))?;
            layout.unpad(&staging, piece.start, &mut rows);
        }
    }
    layout.mend_bools(to);
    Ok(())
}

/// The padding becomes zeros.
///
/// # Safety
/// `from` must stay allocated and unchanged until the commands are waited for or dropped.
pub(crate) unsafe fn start_upload(
    layout: &Layout,
    pools: &Pools,
    from: &[u8],
    to: &Memory,
) -> Result<Commands, Error> {
    if layout.is_tight() {
        // SAFETY: the caller answers for `from`.
        return unsafe { pools.uploads()?.start(vec![Transfer::up(from, to, Part::At(0))]) };
    }
    let mut staging = pools.zeros(layout.bytes())?;
    layout.pad(&mut from.chunks(layout.row_bytes()), &mut staging, 0);
    // SAFETY: the commands own the lease, whose bytes do not move with it.
    Ok(unsafe { pools.uploads()?.start(vec![Transfer::up(&staging, to, Part::At(0))]) }?
        .keeping(staging))
}

/// The bytes on the device, in pieces of whole rows that start where DMA can.
fn pieces(layout: &Layout) -> impl Iterator<Item = Range<usize>> {
    let rows = (AlignedBytes::ALIGNMENT >> layout.pitch().trailing_zeros()).max(1);
    let (all, step) = (layout.bytes(), PIECE_BYTES.next_multiple_of(rows * layout.pitch()));
    (0..all).step_by(step).map(move |start| start..all.min(start + step))
}

/// What is left to do on the host once a download has ended.
pub(crate) struct Unpack {
    staging: Option<Lease<HostMemory>>,
    layout: Layout,
}

impl Unpack {
    /// The copy of an array, and what has to outlive and to follow it. `to` may be only the start of a list.
    ///
    /// # Safety
    /// The second result must be kept until the transfer has ended.
    pub unsafe fn plan<'a>(
        layout: Layout,
        pools: &Pools,
        from: &'a Memory,
        to: &'a mut [u8],
    ) -> Result<(Transfer<'a>, Self), Error> {
        if let Some(part) = part(&layout, &pools.device) {
            return Ok((Transfer::down(from, part, to), Self { staging: None, layout }));
        }
        let mut staging = pools.host(layout.bytes())?;
        // SAFETY: the caller keeps the lease, whose bytes do not move with it.
        let copy = unsafe { Transfer::new(Way::Down, &raw mut **staging, from, Part::At(0)) };
        Ok((copy, Self { staging: Some(staging), layout }))
    }

    /// `to` is the memory that the download was started with.
    pub fn complete(self, to: &mut [u8]) {
        let Self { staging, layout } = self;
        if let Some(staging) = staging {
            layout.unpad(&staging, 0, &mut to.chunks_mut(layout.row_bytes()));
        }
        layout.mend_bools(to);
    }
}
