//! The stream plan: a design's FPGA architecture, in no vendor's dialect.
//!
//! The emitters, the simulator and the pictures all read one [`Plan`], so they cannot disagree.
//!
//! An image flows in row order, one *vector* of pixels a step (a `tick` in OpenCL, where `step` is
//! taken). A [`Kernel`] is one flat loop over such steps, in which every port and stage runs a
//! fixed [`Lag`] behind the loop's counter. A [`Mover`] only copies *words* between a buffer and a
//! FIFO. The kernel at the FIFO's other end cuts them into vectors, which keeps the memory accesses
//! unconditional, as bursts need them to be.

pub(crate) mod picture;

mod architecture;
mod banks;
mod buffers;
mod deadlock;
mod depths;
mod describe;
mod engines;
mod fetching;
mod grouping;
mod holdings;
mod lag;
mod launches;
mod links;
mod loops;
mod narrow;
mod one_pass;
mod options;
mod pacing;
mod pass;
mod periods;
mod placement;
mod planner;
mod recurrence;
mod rotation;
mod segments;
mod stream_ports;
mod summaries;
mod table_owners;
mod tiling;
mod timing;
mod wiring;

pub use architecture::Plan;
pub(crate) use banks::pixel_traffic;
pub use deadlock::Minimum;
pub use engines::{Blocking, ContractionBlocks, GatherBlocks, ScatterTiles, WORD, Words};
pub use fetching::{Band, is_banded};
pub use holdings::Read;
pub use lag::{Grid, Lag, layers_read};
pub use launches::{Bins, Launch, Resampler};
pub use loops::{Loops, PlannedLoop};
pub(super) use options::targets_with;
pub use options::{DEFAULT_BURST, Options};
pub use pass::{
    Fifo, FifoId, Holding, Kernel, ListWriter, Mover, Node, Pass, Port, RotatingMask, Scaler,
    Stream,
};
pub use periods::Axes;
pub(super) use planner::{complete, draft, streams_resampling};
pub use recurrence::Recurrence;
pub use stream_ports::Home;
pub(crate) use summaries::{PARTIALS, ROUNDINGS, halvings, recent_counts};
pub use tiling::{Area, Tile, Tiling};
