//! The `gpu` and `cpu` targets against the reference, and the shape of what they generate.

mod blocks;
mod colours;
mod cpu_scans;
#[path = "../support/features.rs"]
mod feature_designs;
mod features;
mod forms;
mod helpers;
mod logarithms;
mod marches;
mod oclgrind;
mod packing;
mod periodic;
mod plans;
mod random_pipelines;
mod scans;
mod searches;
mod serial;
mod short_rounds;
mod slides;
mod small_frames;
#[path = "../support/mod.rs"]
mod support;
mod thinning;
mod vector_unit;
mod wide_vectors;
