//! The interpreter, which defines what every design computes.

mod evaluator;
mod reference;
mod semantics;

pub use evaluator::Evaluator;
pub use reference::run;
pub(crate) use semantics::fold;
