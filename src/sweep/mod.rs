//! Sweeps: many schedules and parameters of one design, with their figures, in a folder.

mod front;
mod point;
mod store;
mod study;
mod table;

pub(crate) use point::{Evidence, Figure, Point, Settings, Status};
pub(crate) use store::Sweep;
pub(crate) use study::Study;
