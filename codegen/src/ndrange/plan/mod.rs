//! Decides what is launched: which stages share a kernel, its shape, and the buffers between kernels.

mod attached;
mod batches;
mod bins;
mod buffers;
pub mod cpu;
mod defaults;
mod fused;
mod fusion;
mod group;
mod launch;
mod lookups;
mod packing;
mod recut;
mod scan;
mod settings;
mod shape;
mod stagger;
mod summary;
mod tiling;
mod unrolling;

pub use attached::Attached;
pub use bins::Bins;
pub use buffers::Buffers;
pub use fused::Fused;
pub use fusion::fuse;
pub use group::{Member, Stack, Thinning, View};
pub use launch::{Launch, span};
pub use lookups::copied;
pub use packing::parts;
pub use scan::{Form, Phase, Scan, WHOLE, Walk, back, tile_pitch};
pub use settings::describe;
pub use shape::{GPU_ACCESS_BYTES, Shape, fixed_entries};
pub use stagger::Stagger;
pub use summary::Summary;
pub use tiling::{Tiling, longer};
pub use unrolling::Unrolling;
