//! Fetches only the used part of a list.
//!
//! The host learns a list's count together with its entries, so it asks for a few more than the slot's
//! last frame had. Only a frame that has more still costs a second transfer.

use stencl_manifest::{AlignedBytes, Buffer};

use super::side::Side;
use crate::Error;
use crate::cl::{Part, Transfer};
use crate::elements::elements;
use crate::pool::Pools;

/// The least that is fetched, which takes no longer than a byte does.
const LEAST_BYTES: usize = 4096;

/// One list of one plane.
pub(super) struct List {
    /// Its position among the places of the outputs, and that of its count.
    pub place: usize,
    count: usize,
    entry_bytes: usize,
    capacity_bytes: usize,
    /// What the last frame had.
    found_bytes: usize,
}

impl List {
    /// The lists among the output `ports`, for each of so many `planes`.
    pub fn all(ports: &[Buffer], planes: usize) -> Vec<Self> {
        let list = |plane: usize, port: usize| {
            let Buffer { count, channels, element, extent, .. } = &ports[port];
            let count = ports.iter().position(|other| count.as_ref() == Some(&other.name))?;
            let entry_bytes = *channels as usize * element.bytes();
            let capacity_bytes = extent.columns.at(1) as usize * entry_bytes;
            let [place, count] = [port, count].map(|port| plane * ports.len() + port);
            Some(Self { place, count, entry_bytes, capacity_bytes, found_bytes: 0 })
        };
        let of_plane = |plane| (0..ports.len()).filter_map(move |port| list(plane, port));
        (0..planes).flat_map(of_plane).collect()
    }

    /// What to fetch of the next frame. It ends where DMA can start.
    pub fn expected_bytes(&self) -> usize {
        let bytes = self.found_bytes + self.found_bytes / 4 + LEAST_BYTES;
        bytes.next_multiple_of(AlignedBytes::ALIGNMENT).min(self.capacity_bytes)
    }

    /// Fetches the entries that were not expected.
    pub fn complete(&mut self, outputs: &mut Side, pools: &Pools) -> Result<(), Error> {
        let (fetched, found) =
            (self.expected_bytes(), elements::<u32>(outputs.bytes(self.count))[0]);
        self.found_bytes = (found as usize * self.entry_bytes).min(self.capacity_bytes);
        let place = &outputs.places[self.place];
        let (block, start) = (&mut outputs.blocks[place.block], place.bytes.start);
        if let Some(memory) = block.memory.clone().filter(|_| self.found_bytes > fetched) {
            let (layout, rest) = (block.layout, &mut block[start..][fetched..self.found_bytes]);
            pools.downloads()?.transfer(Transfer::down(
                &memory,
                Part::At(start + fetched),
                rest,
            ))?;
            layout.mend_bools(rest);
        }
        Ok(())
    }
}
