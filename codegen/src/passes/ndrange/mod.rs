//! The passes for GPUs and CPUs, where any kernel can read any pixel in memory.

pub(super) mod channels;
pub(super) mod gathers;
mod reads;
pub(super) mod scalars;
pub(super) mod scans;
