//! OpenCL's buffers, queues and events.

mod host_memory;
mod memory;
mod queue;
mod room;
mod texture;

pub(crate) use host_memory::HostMemory;
pub(crate) use memory::{Memory, check_allocation};
pub(crate) use queue::{Event, Queue, Read};
pub(crate) use room::Room;
pub(crate) use texture::Texture;
