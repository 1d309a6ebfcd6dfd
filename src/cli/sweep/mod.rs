//! Running a sweep.
//!
//! This process decides and records. All that touches a design or a device happens in worker
//! processes, so that a point which crashes or hangs costs one worker and no more.

mod crew;
mod estimating;
mod protocol;
mod run;
mod subjects;
mod timing;
mod worker;

pub(super) use crew::{Crew, is_worker};
pub(super) use estimating::estimate;
pub(super) use run::{Run, check_sound};
pub(super) use subjects::{Subjects, resolve};
pub(super) use timing::Timing;
pub(super) use worker::{Brief, serve};
