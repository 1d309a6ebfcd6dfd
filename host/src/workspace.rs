//! A design's buffers on a device, kept from one run to the next. Allocating and clearing them takes
//! longer than most runs do.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use stencl_manifest::Layout;

use crate::cl::Memory;
use crate::pool::Pools;
use crate::{Device, Error};

/// Nothing is kept while more than one in so many of a device's bytes are in use.
const SHARE: u64 = 4;

/// Memory for buffers, by their positions.
#[derive(Default)]
pub(crate) struct Memories(Vec<Option<(Layout, Arc<Memory>)>>);

impl Memories {
    /// Frees all that does not have the layout at its position.
    pub fn keep_only(&mut self, layouts: &[Layout]) {
        for (kept, layout) in self.0.iter_mut().zip(layouts) {
            kept.take_if(|(own, _)| own != layout);
        }
    }

    /// The memory at `position`, and whether it is new.
    pub fn get(
        &mut self,
        device: &Device,
        position: usize,
        layout: Layout,
    ) -> Result<(Arc<Memory>, bool), Error> {
        self.0.resize(self.0.len().max(position + 1), None);
        let kept = &mut self.0[position];
        kept.take_if(|(own, _)| *own != layout);
        if let Some((_, memory)) = kept {
            return Ok((memory.clone(), false));
        }
        let memory = Arc::new(Memory::new(device, layout.bytes(), layout.bank)?);
        Ok((kept.insert((layout, memory)).1.clone(), true))
    }
}

/// What one run at a time works with.
pub(crate) struct Workspace {
    pub pools: Pools,
    pub memories: Memories,
}

/// The workspace of a program's last run, until the next takes it.
#[derive(Default)]
pub(crate) struct Shelf(Mutex<Option<Workspace>>);

impl Shelf {
    pub fn take(&self, device: &Device) -> Workspace {
        let new = || Workspace { pools: Pools::new(device, false), memories: Memories::default() };
        self.0.lock().expect("nothing panics under this lock").take().unwrap_or_else(new)
    }

    /// An FPGA keeps nothing, since it does not say how much room its banks have.
    pub fn put(&self, workspace: Workspace) {
        let device = &workspace.pools.device;
        let room = device.memory_bytes().filter(|_| device.is_gpu_or_cpu());
        if room.is_some_and(|room| device.bytes_in_use().load(Relaxed) <= room / SHARE) {
            *self.0.lock().expect("nothing panics under this lock") = Some(workspace);
        }
    }
}
