//! The reports of Intel's `aoc` and of oneAPI: JSON from their own compile, and text from Quartus.

mod document;
mod estimates;
mod loops;
mod quartus;

pub(super) use self::estimates::{area, info, summary};
pub(super) use self::loops::{attributes, blocks, loops};
pub(super) use self::quartus::{fitter, quartus};
