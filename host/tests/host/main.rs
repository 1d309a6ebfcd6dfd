//! The host crate on real OpenCL runtimes, with kernels written by hand.

mod designs;
mod programs;
