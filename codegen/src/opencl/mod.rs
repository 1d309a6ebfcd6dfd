//! What every back end needs to write OpenCL C: names, types, expressions and templates.

pub(crate) mod parameters;

mod bounds;
mod expression;
mod file;
mod language;
mod layout;
mod legalize;
mod names;
mod printer;
mod reductions;
mod templates;
mod types;

pub(crate) use expression::Expression;
pub use file::{Preamble, comment};
pub use language::{Language, exact_type};
pub(crate) use layout::GAP;
pub use names::Names;
pub use printer::{
    Code, Leaves, ROUTINES, VectorUnit, print_body, print_gathering_body, print_scalar_body,
};
pub use reductions::{combination, combination_of_vectors, compensated_addition};
pub(crate) use templates::values;
pub use templates::{Templates, render};
pub use types::{MAX_LANES, literal, offset, storage_type, unsigned_type};
