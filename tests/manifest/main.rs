//! `docs/manifest.md` is enough to write a host from, and leaves no field out.

#[path = "../support/features.rs"]
mod features;
#[path = "../support/mod.rs"]
mod support;

mod fields;
mod forms;
mod own_host;
mod parts;
