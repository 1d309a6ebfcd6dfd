//! Files that hold many frames: Y4M and raw video, and numbered pictures.
//!
//! No crate for Y4M serves. `y4m` 0.8 lacks 9, 14 and 16 bits and grey of 10, and `y4m-codec` 0.1 lacks
//! grey of 14. Both read only into a frame of their own, where a stream reads straight into pinned memory.

mod choice;
mod colour;
mod decoding;
mod encoding;
mod format;
mod names;
mod options;
mod packing;
mod pattern;
mod pixels;
mod ports;
mod reader;
mod samples;
mod sink;
mod source;
mod writer;

pub use colour::{ColourRange, Matrix};
pub(crate) use decoding::FrameMemory;
pub(super) use format::MAGIC;
pub(crate) use names::{Name, PIPE, VIDEO_NAMES, is_video};
pub use options::Planes;
pub(crate) use options::VideoOptions;
pub use pixels::PixelFormat;
pub(crate) use ports::PortFile;
pub(crate) use sink::{Encoded, Encoder, Sink};
pub(crate) use source::Source;
