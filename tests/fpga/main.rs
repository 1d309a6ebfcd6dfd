//! The FPGA targets: in the simulator, on Intel's emulator and PoCL, and against the vendors' rules.

mod cases;
mod commands;
mod depths;
mod emulator;
mod keys;
mod rules;
mod simulator;
#[path = "../support/mod.rs"]
mod support;
mod vitis;
mod xrt;
