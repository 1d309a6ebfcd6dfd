//! Fixed point as plain Rust. `trace::fixed` lowers the same operations to integers.

mod format;
mod number;
mod real;

pub use format::{Format, Overflow, Rounding};
pub use number::Fx;
pub(crate) use number::power_of_two;
pub use real::Real;
