//! The buffers that one frame leaves on the device for the next, and what a run's buffers start with.

use std::sync::{Arc, Mutex};

use stencl_manifest::{AlignedBytes, Buffer, Layout, Turn};

use crate::cl::Memory;
use crate::pool::Pools;
use crate::{Device, Error, transfers};

/// A buffer that outlives its run. With none, the next finds zeros.
pub(crate) type Kept = Mutex<Option<(Layout, Arc<Memory>)>>;

/// What the host has to put in a buffer before a run.
pub(crate) enum Start {
    Nothing,
    Zeros,
    /// The contents of a buffer on another bank.
    From(Layout, Arc<Memory>),
}

/// The memory for `buffer`, if it is an end of one of the `turns`.
pub(crate) fn place(
    device: &Device,
    turns: &[Turn<'_, Kept>],
    buffer: &Buffer,
    layout: Layout,
) -> Result<Option<(Arc<Memory>, Start)>, Error> {
    let is_end = |turn: &&Turn<'_, Kept>| [turn.input, turn.output].contains(&&*buffer.name);
    let Some(turn) = turns.iter().find(is_end) else { return Ok(None) };
    let is_read = turn.input == buffer.name;
    let mut kept = if is_read { turn.read } else { turn.written }.lock().expect("no run panics");
    let start = match kept.clone() {
        Some((own, memory)) if own == layout => return Ok(Some((memory, Start::Nothing))),
        _ if !is_read => Start::Nothing,
        Some((own, memory)) => Start::From(own, memory),
        None => Start::Zeros,
    };
    let memory = Arc::new(Memory::new(device, layout.bytes(), layout.bank)?);
    if !is_read {
        *kept = Some((layout, memory.clone()));
    }
    Ok(Some((memory, start)))
}

impl Start {
    /// Fills the new buffer `to`, which has been passed to its kernels.
    pub fn fill(&self, pools: &Pools, layout: &Layout, to: &Memory) -> Result<(), Error> {
        if !matches!(self, Self::Nothing) {
            transfers::clear(layout, pools, to)?;
        }
        let Self::From(own, from) = self else { return Ok(()) };
        let bytes = AlignedBytes::try_zeroed(own.tight_bytes());
        let mut bytes = bytes.ok_or_else(|| Error::no_host_memory(own.tight_bytes()))?;
        transfers::download(own, pools, from, &mut bytes)?;
        transfers::upload(layout, pools, &bytes, to)
    }
}
