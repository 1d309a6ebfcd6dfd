//! Stencils written in Rust, compiled to kernels for FPGAs, GPUs and CPUs.
//!
//! The [`prelude`] has what a file of stencils and pipelines needs. Each pipeline gives a [`Design`], which
//! generates source or runs on the interpreter. A `Job` adds settings and a device to it, and the modules
//! do with a job what the commands of the same names do.

#![cfg_attr(
    all(feature = "tools", not(feature = "commands")),
    expect(dead_code, unused_imports, reason = "a few functions serve only the command line")
)]

extern crate self as stencl;

#[cfg(feature = "tools")]
pub mod bench;
#[cfg(feature = "tools")]
pub mod builds;
#[cfg(feature = "tools")]
pub mod csim;
#[cfg(feature = "designs")]
pub mod designs;
#[cfg(feature = "tools")]
pub mod estimate;
#[cfg(feature = "tools")]
pub mod files;
#[cfg(feature = "tools")]
pub mod import;
#[cfg(feature = "tools")]
pub mod run;
#[cfg(feature = "tools")]
pub mod sample;
#[cfg(feature = "tools")]
pub mod simulate;
#[cfg(feature = "tools")]
pub mod sweep;
#[cfg(feature = "tools")]
pub mod verify;
#[cfg(feature = "tools")]
pub mod verilator;

#[cfg(feature = "tools")]
mod cache;
#[cfg(feature = "commands")]
mod cli;
#[cfg(feature = "tools")]
mod cxx;
#[cfg(feature = "tools")]
mod failure;
#[cfg(feature = "tools")]
mod job;
#[cfg(test)]
#[path = "../tests/support/mutate.rs"]
mod mutate;
#[cfg(feature = "tools")]
mod notice;
#[cfg(feature = "tools")]
mod ports;
#[cfg(feature = "tools")]
mod settings;
#[cfg(feature = "tools")]
mod sizes;
#[cfg(feature = "tools")]
mod text;
#[cfg(feature = "tools")]
mod times;

#[cfg(feature = "commands")]
pub use cli::command_line;
#[cfg(feature = "tools")]
pub use failure::Failure;
#[cfg(feature = "tools")]
pub use job::{Job, Runner, Setup};
#[cfg(feature = "tools")]
pub use notice::{Notice, listen};
pub use stencl_codegen::fixed::{Format, Fx, Overflow, Real, Rounding};
pub use stencl_codegen::trace::forms::*;
pub use stencl_codegen::trace::{
    Arg, Array, Complex, Coordinate, Either, Footprint, Image, Item, List, Numeric, Operand, Pixel,
    Previous, PreviousImage, ShiftCount, Source, State, StepCount, Summable, Table, Term, Uniform,
    View, Volume, Window, contract, gather, iterate, once, samples, scatter, set_frame,
};
pub use stencl_codegen::{
    Comparison, Design, Error, Generated, Host, HostRun, HostStages, Interface, Operations,
    Parameter, Sample, Saving, Tolerance,
};
#[cfg(feature = "host")]
pub use stencl_host as host;
pub use stencl_macros::{Data, helper, pipeline, stencil};
pub use stencl_manifest::{Bindings, Element, Frame, Manifest, Scalar, ScalarType, Size, Target};

/// All that a file of stencils and pipelines needs.
pub mod prelude {
    pub use stencl_codegen::trace::forms::*;

    pub use crate::{
        Arg, Array, Complex, Data, Either, Format, Fx, Host, Image, List, Overflow, Pixel,
        Previous, Real, Rounding, Sample, Table, Volume, Window, contract, gather, helper, iterate,
        once, pipeline, samples, scatter, set_frame, stencil,
    };
}

/// What the macros' output calls. It is not for use by hand, and changes with them.
#[doc(hidden)]
pub use stencl_codegen::trace as __private;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/language.md")]
#[doc = include_str!("../docs/patterns.md")]
#[doc = include_str!("../docs/geometry.md")]
#[doc = include_str!("../docs/recurrences.md")]
#[doc = include_str!("../docs/engines.md")]
#[doc = include_str!("../docs/extending.md")]
struct Manual;
