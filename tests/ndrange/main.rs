//! The `gpu` and `cpu` targets against the reference, and the shape of what they generate.

mod oclgrind;
mod plans;
mod random_pipelines;
#[path = "../support/mod.rs"]
mod support;
