//! A user's mistake, as one line. A fault of the compiler itself is a panic instead.

use std::panic::Location;

use stencl_manifest::BindingError;

/// Why a design could not be built, generated or run on the reference device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The Rust description cannot become a graph. The message starts with the place, if it has one.
    #[error("{0}")]
    Design(String),
    /// A schedule key or a design parameter is unknown, or cannot have this value.
    #[error("{0}")]
    Setting(String),
    /// A board's file cannot be read, or does not describe a board.
    #[error("{0}")]
    Board(String),
    /// The simulated kernels wait for each other.
    #[error("{0}")]
    Deadlock(String),
    /// The inputs do not fit the design's ports and arguments.
    #[error(transparent)]
    Binding(#[from] BindingError),
}

impl Error {
    pub(crate) fn design(message: impl Into<String>) -> Self {
        Self::Design(message.into())
    }

    pub(crate) fn at(location: &Location<'_>, message: impl std::fmt::Display) -> Self {
        Self::Design(format!("{location}: {message}"))
    }

    pub(crate) fn setting(message: impl Into<String>) -> Self {
        Self::Setting(message.into())
    }
}
