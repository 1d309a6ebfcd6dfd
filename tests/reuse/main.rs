//! Neighbouring pixels share their work, and no result changes.

#[path = "../fpga/cases.rs"]
#[expect(dead_code, reason = "only the random schedules are needed")]
mod cases;
mod counts;
mod devices;
mod filters;
mod random_folds;
mod ranks;
#[path = "../support/mod.rs"]
mod support;
mod windows;
