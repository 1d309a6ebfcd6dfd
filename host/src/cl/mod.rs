//! OpenCL's buffers, queues and events.

mod commands;
mod copies;
mod event;
mod host_memory;
mod memory;
mod queue;
mod range;
mod reservation;
mod texture;

pub(crate) use commands::{Commands, Events, Fence};
pub(crate) use copies::{Part, Transfer, Way};
pub(crate) use event::Event;
pub(crate) use host_memory::HostMemory;
pub(crate) use memory::{Memory, check_allocation};
pub(crate) use queue::Queue;
pub(crate) use range::{Extent, Range, extent};
pub(crate) use reservation::Reservation;
pub(crate) use texture::Texture;
