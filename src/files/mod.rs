//! Frames in files: pictures, arrays, text, scans and video.
//!
//! [`read`] and [`write()`] convert between one port of a design and one file. [`Run`](crate::run::Run) does
//! so for all ports, and also takes video.
//!
//! ```
//! use stencl::{Frame, Size, files};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("ramp.png");
//! let sobel = stencl::designs::sobel::design();
//! let ramp = Frame::from_pixels(Size::new(3, 1), &[0u8, 100, 200]);
//! files::write(&sobel, "dst", &path, &ramp)?;
//! assert_eq!(files::read(&sobel, "src", &path)?, ramp);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bundle;
mod claims;
mod cube;
#[cfg(test)]
mod damage;
mod error;
pub(crate) mod fixed;
mod format;
mod frames;
mod input;
mod ledger;
mod levels;
mod marks;
mod npy;
mod originals;
mod output;
pub(crate) mod overlaps;
mod picture;
mod pnm;
pub(crate) mod ports;
mod rctd;
mod text;
mod tiff;
pub(crate) mod video;

pub use bundle::Score;
pub use ports::{read, write};

pub(crate) use error::{Fault, FileError, Losses};
use error::{SEVERAL_PICTURES, outcome};
pub(crate) use format::Format;
pub(crate) use frames::{elements, frame_of, mapped};
pub(crate) use input::{Contents, read_file, read_from};
pub(crate) use ledger::check_replaceable;
pub(crate) use levels::White;
pub(crate) use output::{Batch, Destination, Growing};
pub(crate) use text::plain_text;
