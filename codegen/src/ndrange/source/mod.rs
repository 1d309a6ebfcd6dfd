//! The source file that the kernels are written into, and the helpers that they share.

mod file;
mod formula;
mod helpers;
mod parts;
mod shuffles;

pub use file::SourceFile;
pub use formula::Formula;
pub use helpers::{Helper, Helpers};
pub use shuffles::Shuffle;
