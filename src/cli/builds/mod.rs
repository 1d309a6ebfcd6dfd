//! Vendor builds: of one design, and of a sweep's points as jobs on this machine or on Slurm.
//!
//! A job is a process of this program. It builds one point in one mode, and records the outcome and
//! the vendor's figures in the sweep itself, so nothing is lost when whoever started it has gone.

mod batch;
mod choice;
mod compiler;
mod job;
mod join;
mod local;
mod slurm;
mod standing;
mod state;
mod tether;

pub(super) use batch::BatchOptions;
pub(super) use choice::matching;
pub(super) use compiler::{Compiler, Ending, Goal};
pub(super) use job::Job;
pub(super) use join::{gather, join};
pub(super) use standing::Standing;
pub(super) use state::settle;
