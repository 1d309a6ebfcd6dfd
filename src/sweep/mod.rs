//! Sweeps: many schedules and parameters of one design, with their figures, in a folder.

pub(crate) mod accuracy;

mod front;
mod page;
mod point;
mod reports;
mod schedule;
mod search;
mod space;
mod store;
mod study;
mod table;

pub(crate) use point::{Evidence, Figure, Point, Settings, Status};
pub(crate) use reports::{NAMES as REPORTS, Results};
pub(crate) use schedule::ScheduleFile;
pub(crate) use search::Search;
pub(crate) use space::{Axis, Space};
pub(crate) use store::Sweep;
pub(crate) use study::{Study, digest, is_parameter, parameters, with};
