//! The Controller model: a program names steps and the roles of their data, and every transfer and
//! wait follows from that.
//!
//! `claims` turns a call into steps, `store` knows which transfers they need, `graph` orders them
//! and `scheduler` runs them; `device_step` lets the device run ahead of the host.

mod claims;
mod device_step;
mod engine;
mod graph;
mod options;
mod ports;
mod scheduler;
mod store;
mod tile;
mod trace;
mod uses;

pub(crate) use claims::{Operand, launch};
pub(crate) use engine::Engine;
pub(crate) use graph::Role;
pub use options::{Options, Policy};
pub use ports::Ports;
pub(crate) use ports::{ports, same_interface};
pub(crate) use scheduler::{Lane, guarded, panic_message};
pub(crate) use store::Store;
pub use tile::{Shared, Tile};
pub use trace::Trace;
pub(crate) use trace::Track;
pub use uses::{In, InOut, Out, TaskResult, Uses};
pub(crate) use uses::{Reading, Views, Writing, access, task};
