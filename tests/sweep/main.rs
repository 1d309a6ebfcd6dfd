//! The model, sweeps, vendor builds and the import of their reports.

mod model;
#[path = "../support/mod.rs"]
mod support;
