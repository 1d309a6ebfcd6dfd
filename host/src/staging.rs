//! Takes an array between ordinary memory and a device in pieces, by way of pinned memory.
//!
//! That is where the host pads for an FPGA, with no second copy of the whole. A GPU's runtime stages
//! by itself, but on one thread, which is several times slower than its bus.

use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use stencl_manifest::{AlignedBytes, Layout};

use crate::cl::Part;
use crate::cores::cores;
use crate::pool::Pools;
use crate::{Device, DeviceKind, Error};

/// About how much goes at a time. A GPU's pieces stay in a core's cache, and are quick to pin.
const PIECE_BYTES: usize = 8 << 20;
const GPU_PIECE_BYTES: usize = 1 << 20;
/// Less does not pay for a thread's start.
const BYTES_PER_THREAD: usize = 2 << 20;
const MOST_THREADS: usize = 8;

/// Where an array's elements lie in its buffer, if one command of the device can copy them.
pub(crate) fn part(layout: &Layout, device: &Device) -> Option<Part> {
    match layout.is_tight() {
        true => Some(Part::At(0)),
        false => device.is_gpu_or_cpu().then_some(Part::Rows(*layout)),
    }
}

/// The plan for one transfer.
pub(crate) struct Staging<'a> {
    /// What to copy directly, if that is faster.
    pub bypass: Option<Part>,
    layout: &'a Layout,
    /// On the device.
    bytes: usize,
    piece_bytes: usize,
    threads: usize,
}

impl<'a> Staging<'a> {
    /// For so many `bytes` on the host, which are all of an array that has padding.
    pub fn new(layout: &'a Layout, device: &Device, bytes: usize) -> Self {
        let threads = bytes / BYTES_PER_THREAD;
        let threads = match device.kind() {
            DeviceKind::Gpu if threads > 1 => threads.min(MOST_THREADS).min(cores()),
            _ => 1,
        };
        let about = if threads > 1 { GPU_PIECE_BYTES } else { PIECE_BYTES };
        // Its copy of rows from memory that is not pinned takes half a microsecond for each.
        let is_direct = threads == 1 && (layout.is_tight() || device.kind() != DeviceKind::Gpu);
        Self {
            bypass: part(layout, device).filter(|_| is_direct),
            ..Self::in_pieces(layout, bytes, about, threads)
        }
    }

    /// Pieces start where DMA can, and with padding they are whole rows.
    fn in_pieces(layout: &'a Layout, bytes: usize, about: usize, threads: usize) -> Self {
        let rows = (AlignedBytes::ALIGNMENT >> layout.pitch().trailing_zeros().min(31)).max(1);
        let (bytes, piece_bytes) = match layout.is_tight() {
            true => (bytes, about),
            false => (layout.bytes(), about.next_multiple_of(rows * layout.pitch())),
        };
        Self { bypass: None, layout, bytes, piece_bytes, threads }
    }

    /// The bytes of each piece on the device, and on the host.
    pub fn pieces(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + Send {
        let ([_, rows, layers], room) = (self.layout.extent, self.layout.padded[1]);
        let on_host = move |at: usize| match (self.layout.is_tight(), at / self.layout.pitch()) {
            (true, _) => at,
            (_, row) => {
                let before = row / room * rows + rows.min(row % room);
                before.min(rows * layers) * self.layout.row_bytes()
            }
        };
        (0..self.bytes).step_by(self.piece_bytes).map(move |start| {
            let end = self.bytes.min(start + self.piece_bytes);
            (start..end, on_host(start)..on_host(end))
        })
    }

    /// Calls `work` on each of the `pieces`, with as much pinned memory as it has bytes on the device.
    pub fn run<T>(
        &self,
        pools: &Pools,
        pieces: impl Iterator<Item = (Range<usize>, T)> + Send,
        work: impl Fn(Range<usize>, T, &mut [u8]) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let pieces = Mutex::new(pieces);
        let next = || pieces.lock().expect("taking a piece does not panic").next();
        let serve = || {
            let mut pinned = pools.host(self.piece_bytes.min(self.bytes))?;
            std::iter::from_fn(next).try_for_each(|(piece, host)| {
                let pinned = &mut pinned[..piece.len()];
                work(piece, host, pinned)
            })
        };
        thread::scope(|scope| {
            let start = |_| thread::Builder::new().spawn_scoped(scope, serve).ok();
            let others = Vec::from_iter((1..self.threads).map_while(start));
            let own = serve();
            others.into_iter().try_for_each(|other| other.join().expect("no copy panics")).and(own)
        })
    }
}

#[cfg(test)]
mod tests {
    use stencl_manifest::ScalarType;

    use super::*;

    #[test]
    fn threads_put_every_row_of_every_piece_in_its_place() {
        let pools = Pools::new(&Device::find("cpu").unwrap(), false);
        let layout = Layout::new(ScalarType::U8, [29, 5, 7], [32, 4, 2], None);
        let from = Vec::from_iter((0..29 * 5 * 7).map(|at| (at % 255 + 1) as u8));
        let (staging, padded) = (Staging::in_pieces(&layout, from.len(), 150, 3), [9; 32 * 8 * 8]);
        let (pieces, padded) = (staging.pieces(), Mutex::new(padded));
        let pad = |piece: Range<usize>, rows: Range<usize>, pinned: &mut [u8]| {
            pinned.fill(0);
            layout.pad(&mut from[rows].chunks(29), pinned, piece.start);
            padded.lock().unwrap()[piece].copy_from_slice(pinned);
            Ok(())
        };
        staging.run(&pools, pieces, pad).unwrap();
        for (at, found) in padded.into_inner().unwrap().into_iter().enumerate() {
            let (x, y, z) = (at % 32, at / 32 % 8, at / 256);
            assert_eq!(
                found,
                if x < 29 && y < 5 && z < 7 { from[(z * 5 + y) * 29 + x] } else { 0 }
            );
        }
    }
}
