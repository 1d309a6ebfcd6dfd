//! What one file says.

use super::figures::{Area, Loop, Resources};
use super::text::printable;

/// The part of a build's figures that one file holds.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Finding {
    pub version: Option<String>,
    pub part: Option<String>,
    pub platform: Option<String>,
    pub target_mhz: Option<f64>,
    pub routed_mhz: Option<f64>,
    /// The whole build's, where the file is about all of it.
    pub area: Option<Area>,
    /// The whole chip, where the file is about one function.
    pub chip: Option<Resources>,
    pub functions: Vec<Function>,
}

/// A kernel or a function below one, with all that it calls.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Function {
    pub name: String,
    pub calls: Vec<String>,
    pub copies: Option<u64>,
    pub clock_mhz: Option<f64>,
    pub latency_cycles: Option<u64>,
    pub area: Option<Resources>,
    /// Its own loops, each before those within it.
    pub loops: Vec<Loop>,
}

impl Function {
    pub(super) fn named(name: &str) -> Self {
        Self { name: printable(name), ..Self::default() }
    }
}
