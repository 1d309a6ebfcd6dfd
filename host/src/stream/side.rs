//! The memory of one frame's inputs, or of its outputs.
//!
//! Where it can, a side lays its ports one after another in one block, since one transfer of them all
//! takes a tenth less time than one for each. Lists of one size have a block too, and one transfer
//! fetches the start of each.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use stencl_manifest::{Buffer, Layout, ScalarType, Size};

use crate::cl::{HostMemory, Memory, Part, Transfer};
use crate::error::bail;
use crate::pool::{Lease, Pools};
use crate::transfers::{self, Unpack};
use crate::{Error, Program};

/// Each port in a block starts on a multiple of this, which suits every device.
const ALIGNMENT: usize = 4096;
/// A larger port gains nothing from a block.
const JOINED_BYTES: usize = 32 << 20;
/// As much is fetched of each list in a block as of the fullest, so they have to be small.
const JOINED_LIST_BYTES: usize = 4 << 20;

pub(super) struct Side {
    pub blocks: Vec<Block>,
    /// One for each port of each plane: plane 0 of every port first.
    pub places: Vec<Place>,
}

/// Where one plane of one port is.
pub(super) struct Place {
    pub block: usize,
    pub bytes: Range<usize>,
    /// What the kernels get, if any takes it.
    pub memory: Option<Arc<Memory>>,
}

/// What one transfer moves: bytes on the host, and their buffer.
pub(super) struct Block {
    /// What a trace calls that transfer.
    pub name: Arc<str>,
    pub layout: Layout,
    pub memory: Option<Arc<Memory>>,
    /// The lists that it holds, if it holds several.
    lists: Option<usize>,
    /// With none, the host works in the buffer itself.
    pinned: Option<Lease<HostMemory>>,
}

impl Side {
    /// Takes device memory for the `ports` in planes of these `sizes`, whose transfers are called `verb`.
    pub fn new(
        program: &Program,
        (verb, ports): (&str, &[Buffer]),
        sizes: &[Size],
        may_join: bool,
    ) -> Result<Self, Error> {
        let planes = sizes.iter().enumerate();
        let all = planes.flat_map(|(plane, &size)| ports.iter().map(move |it| (plane, size, it)));
        let all = all.map(|(plane, size, port)| (plane, port, program.layout(port, size, &[])));
        let (all, mut blocks, mut list_bytes) = (Vec::from_iter(all), Vec::new(), None);
        // The block of each port that shares one, and its bytes there.
        let mut joined = vec![None; all.len()];
        for is_list in [false, true] {
            let joins = |&at: &usize| {
                let (_, port, layout) = all[at];
                let bytes = layout.bytes();
                let suits = may_join && program.needs(port) && port.element != ScalarType::Bool;
                (suits && port.count.is_some() == is_list && bytes == layout.tight_bytes())
                    && match is_list {
                        true => {
                            bytes <= JOINED_LIST_BYTES && bytes == *list_bytes.get_or_insert(bytes)
                        }
                        false => bytes <= JOINED_BYTES,
                    }
            };
            let (members, mut end) = (Vec::from_iter((0..all.len()).filter(joins)), 0);
            if members.len() < 2 {
                continue;
            }
            for &at in &members {
                let bytes = all[at].2.bytes();
                joined[at] = Some((blocks.len(), end..end + bytes));
                end += bytes.next_multiple_of(ALIGNMENT);
            }
            let layout = Layout::new(ScalarType::U8, [end, 1, 1], [1; 3], None);
            let block = Block::new(program, verb.to_owned(), layout, true)?;
            blocks.push(Block { lists: is_list.then_some(members.len()), ..block });
        }
        let place = |at: usize| {
            let (plane, port, layout) = all[at];
            if let Some((block, bytes)) = joined[at].clone() {
                let whole = blocks[block].memory.as_ref().expect("a shared block is on the device");
                let memory = Some(Arc::new(whole.part(bytes.clone())?));
                return Ok(Place { block, bytes, memory });
            }
            let name = format!("{verb} {} {plane}", port.name);
            let (block, own) =
                (blocks.len(), Block::new(program, name, layout, program.needs(port))?);
            let memory = own.memory.clone();
            blocks.push(own);
            Ok(Place { block, bytes: 0..layout.tight_bytes(), memory })
        };
        let places = (0..all.len()).map(place).collect::<Result<_, Error>>()?;
        Ok(Self { blocks, places })
    }

    /// Takes its host memory. A GPU allocates a buffer only when it is first used, so each is cleared now.
    pub fn pin(&mut self, pools: &Pools) -> Result<(), Error> {
        for Block { layout, memory, pinned, lists, .. } in &mut self.blocks {
            let heap = memory.as_ref().and_then(|memory| memory.heap());
            // A runtime may copy a rectangle even onto itself.
            if lists.is_some() || heap.is_none_or(|heap| heap.len() != layout.tight_bytes()) {
                *pinned = Some(pools.host(layout.tight_bytes())?);
            }
            if let Some(memory) = memory.as_ref().filter(|_| pools.device.is_gpu_or_cpu()) {
                transfers::clear(layout, pools, memory)?;
            }
        }
        Ok(())
    }

    /// The host's bytes of the place at `position`.
    pub fn bytes(&self, position: usize) -> &[u8] {
        let Place { block, bytes, .. } = &self.places[position];
        &self.blocks[*block][bytes.clone()]
    }

    /// Those of every place.
    pub fn all_mut(&mut self) -> Vec<&mut [u8]> {
        let mut rests = Vec::from_iter(self.blocks.iter_mut().map(|block| (0, &mut **block)));
        let take = |Place { block, bytes, .. }: &Place| {
            let (start, rest) = &mut rests[*block];
            let taken = rest.split_off_mut(..bytes.end - *start).expect("places are in order");
            &mut taken[bytes.start - std::mem::replace(start, bytes.end)..]
        };
        self.places.iter().map(take).collect()
    }
}

impl Block {
    fn new(program: &Program, name: String, layout: Layout, is_taken: bool) -> Result<Self, Error> {
        let new = || Memory::new(program.device(), layout.bytes(), layout.bank).map(Arc::new);
        let memory = is_taken.then(new).transpose()?;
        Ok(Self { name: name.into(), layout, memory, lists: None, pinned: None })
    }

    /// The download of all of it, or of only the first `bytes` of each list in it.
    ///
    /// # Safety
    /// As [`Unpack::plan`].
    pub unsafe fn download(
        &mut self,
        pools: &Pools,
        bytes: Option<usize>,
    ) -> Result<(Transfer<'_>, Unpack), Error> {
        let starts = self.lists.zip(bytes).map(|(pieces, bytes)| Part::Starts { pieces, bytes });
        let length = bytes.filter(|_| starts.is_none()).unwrap_or(self.len());
        let to = &raw mut self[..length];
        let Some(from) = &self.memory else { bail!(Unsupported, "a stream has no stream ports") };
        // SAFETY: the bytes are borrowed with the block, and the caller answers for the rest.
        unsafe {
            match starts {
                Some(part) => {
                    Ok((Transfer::down(from, part, &mut *to), Unpack::in_place(self.layout)))
                }
                None => Unpack::plan(self.layout, pools, from, &mut *to),
            }
        }
    }

    fn heap(&self) -> *mut [u8] {
        let heap = self.memory.as_ref().and_then(|memory| memory.heap());
        heap.expect("a block that is not pinned is on the heap")
    }
}

/// Its slot lets nobody at the bytes while any of its commands is under way.
impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.pinned {
            Some(pinned) => pinned,
            // SAFETY: `memory` keeps the heap allocated, and is no other block's.
            None => unsafe { &*self.heap() },
        }
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self.pinned {
            Some(ref mut pinned) => pinned,
            // SAFETY: as for `deref`.
            None => unsafe { &mut *self.heap() },
        }
    }
}
