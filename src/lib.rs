//! Stencils written in Rust, compiled to OpenCL for FPGAs, GPUs and CPUs.

extern crate self as stencl;

#[cfg(feature = "designs")]
pub mod designs;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod files;
#[cfg(feature = "cli")]
mod import;
#[cfg(test)]
#[path = "../tests/support/mutate.rs"]
mod mutate;
#[cfg(feature = "cli")]
mod sweep;

#[cfg(feature = "cli")]
pub use cli::command_line;
pub use stencl_codegen::fixed::{Format, Fx, Overflow, Real, Rounding};
pub use stencl_codegen::trace::{
    Arg, Array, Complex, Coordinate, Either, Footprint, Image, Item, List, Operand, Pixel,
    Previous, Source, State, StepCount, Summable, Table, Uniform, View, Volume, Window, contract,
    gather, iterate, once, samples, scatter, set_frame,
};
pub use stencl_codegen::{
    Comparison, Design, Error, Generated, Host, HostRun, HostStages, Interface, Parameter, Sample,
    Tolerance,
};
#[cfg(feature = "host")]
pub use stencl_host as host;
pub use stencl_macros::{helper, pipeline, stencil};
pub use stencl_manifest::{Bindings, Element, Frame, Manifest, Scalar, ScalarType, Size, Target};

/// All that a file of stencils and pipelines needs.
pub mod prelude {
    pub use crate::{
        Arg, Array, Complex, Either, Format, Fx, Host, Image, List, Overflow, Pixel, Previous,
        Real, Rounding, Sample, Table, Volume, Window, contract, gather, helper, iterate, once,
        pipeline, samples, scatter, set_frame, stencil,
    };
}

/// What the macros' output calls. It is not for use by hand, and changes with them.
#[doc(hidden)]
pub use stencl_codegen::trace as __private;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tutorial.md")]
#[doc = include_str!("../docs/command-line.md")]
#[doc = include_str!("../docs/language.md")]
#[doc = include_str!("../docs/patterns.md")]
#[doc = include_str!("../docs/engines.md")]
struct Manual;
