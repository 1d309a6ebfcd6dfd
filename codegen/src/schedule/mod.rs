//! Schedules: choices that change speed and area, never results.

pub mod board;

mod check;
mod requests;
mod searches;
mod steps;

pub use board::Board;
pub use requests::Schedule;

pub use crate::keys::{
    Banks, Depth, InterfaceKind, Key, Layout, LineBuffer, Math, Sampler, Scope, Settings, Sides,
    Strategy, Targets, WorkGroup,
};
