//! Stencils written in Rust, compiled to OpenCL for FPGAs, GPUs and CPUs.

extern crate self as stencl;

mod cli;
mod files;

pub use cli::command_line;
pub use stencl_codegen::{Comparison, Design, Error, Generated, Interface, Parameter, Tolerance};
pub use stencl_host as host;
pub use stencl_manifest::{Bindings, Element, Frame, Manifest, Scalar, ScalarType, Size, Target};
