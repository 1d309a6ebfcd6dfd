//! Transfers that add and remove an array's padding.
//!
//! A GPU's or a CPU's runtime copies row by row. For an FPGA the host pads, because XRT's rectangle
//! transfers do not reach the device.

use stencl_manifest::{AlignedBytes, Layout};

use crate::Error;
use crate::cl::{Commands, HostMemory, Memory, Part, Transfer, Way};
use crate::pool::{Lease, Pools};
use crate::staging::{Staging, part};

/// Fills a new buffer with zeros.
pub(crate) fn clear(layout: &Layout, pools: &Pools, to: &Memory) -> Result<(), Error> {
    if to.heap().is_some() {
        return Ok(());
    } else if pools.device.is_gpu_or_cpu() {
        return pools.uploads()?.clear(to, layout.bytes())?.wait();
    }
    let zeros = AlignedBytes::try_zeroed(layout.bytes());
    let zeros = zeros.ok_or_else(|| Error::no_host_memory(layout.bytes()))?;
    pools.uploads()?.transfer(Transfer::up(&zeros, to, Part::At(0)))
}

/// Fills a buffer whose padding, on a GPU or a CPU, holds zeros already.
pub(crate) fn upload(
    layout: &Layout,
    pools: &Pools,
    from: &[u8],
    to: &Memory,
) -> Result<(), Error> {
    let (queue, staging) = (pools.uploads()?, Staging::new(layout, &pools.device, from.len()));
    if let Some(part) = staging.bypass {
        return queue.transfer(Transfer::up(from, to, part));
    }
    let pieces = staging.pieces().map(|(piece, rows)| (piece, &from[rows]));
    staging.run(pools, pieces, |piece, from, pinned| {
        if layout.is_tight() {
            pinned.copy_from_slice(from);
        } else {
            pinned.fill(0);
            layout.pad(&mut from.chunks(layout.row_bytes()), pinned, piece.start);
        }
        queue.transfer(Transfer::up(pinned, to, Part::At(piece.start)))
    })
}

/// The reverse. `to` may be only the start of a list.
pub(crate) fn download(
    layout: &Layout,
    pools: &Pools,
    from: &Memory,
    to: &mut [u8],
) -> Result<(), Error> {
    let (queue, staging) = (pools.downloads()?, Staging::new(layout, &pools.device, to.len()));
    match staging.bypass {
        _ if to.is_empty() => {}
        Some(part) => queue.transfer(Transfer::down(from, part, to))?,
        None => {
            let mut rest = &mut *to;
            let pieces = staging.pieces().map(|(piece, rows)| {
                (piece, rest.split_off_mut(..rows.len()).expect("the pieces share out the bytes"))
            });
            staging.run(pools, pieces, |piece, to, pinned| {
                queue.transfer(Transfer::down(from, Part::At(piece.start), pinned))?;
                match layout.is_tight() {
                    true => to.copy_from_slice(pinned),
                    false => {
                        layout.unpad(pinned, piece.start, &mut to.chunks_mut(layout.row_bytes()))
                    }
                }
                Ok(())
            })?;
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
    if let Some(part) = part(layout, &pools.device) {
        let queue = pools.uploads()?;
        let cleared = (!layout.is_tight()).then(|| queue.clear(to, layout.bytes())).transpose()?;
        // SAFETY: the caller answers for `from`.
        return Ok(unsafe { queue.start(vec![Transfer::up(from, to, part)]) }?.keeping(cleared));
    }
    let mut staging = pools.zeros(layout.bytes())?;
    layout.pad(&mut from.chunks(layout.row_bytes()), &mut staging, 0);
    // SAFETY: the commands own the lease, whose bytes do not move with it.
    Ok(unsafe { pools.uploads()?.start(vec![Transfer::up(&staging, to, Part::At(0))]) }?
        .keeping(staging))
}

/// What is left to do on the host once a download has ended.
pub(crate) struct Unpack {
    staging: Option<Lease<HostMemory>>,
    layout: Layout,
}

impl Unpack {
    /// For a download straight to where its bytes belong.
    pub fn in_place(layout: Layout) -> Self {
        Self { staging: None, layout }
    }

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
            return Ok((Transfer::down(from, part, to), Self::in_place(layout)));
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
