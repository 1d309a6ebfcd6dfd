//! The host crate on real OpenCL runtimes, with kernels written by hand.

mod binaries;
mod cache;
mod containers;
mod controller;
mod designs;
mod failures;
mod forms;
mod kernels;
mod loaded;
mod loader;
mod manifests;
mod memory;
mod no_op;
mod programs;
mod random_graphs;
mod recorder;
mod stream;
mod support;
mod transfers;
mod xrt;
