//! Stencils written in Rust, compiled to OpenCL for FPGAs, GPUs and CPUs.
