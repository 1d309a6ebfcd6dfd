//! The FPGA targets: in the simulator, on Intel's emulator and PoCL, and against the vendors' rules.

mod akaze;
mod beyond_windows;
mod boards;
mod cases;
mod commands;
mod corners;
mod depths;
mod emulator;
#[path = "../engines/designs.rs"]
#[expect(dead_code, reason = "only the pipelines are needed")]
mod engines;
#[path = "../support/features.rs"]
mod features;
mod form_cases;
mod form_rates;
mod forms;
mod kernel_ir;
mod keys;
mod linking;
mod loops;
mod random_formats;
mod rates;
mod rules;
mod scheduler;
mod simulator;
mod stream_ports;
#[path = "../support/mod.rs"]
mod support;
mod vitis;
mod whole_pipelines;
mod xrt;
