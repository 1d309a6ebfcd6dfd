//! What can go wrong, in one line.

use std::time::Duration;

use opencl3::error_codes::ClError;
use stencl_manifest::{BindingError, ManifestError};

/// A failure, with a message of one line.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    log: Option<String>,
}

/// The kinds of [`Error`] that a caller may want to treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No device, or more than one, fits a selector.
    NoDevice,
    /// Names, types or sizes do not fit the design or the kernel.
    Mismatch,
    /// The manifest is unusable.
    Manifest,
    /// The device cannot do what is asked, or has too little memory for it.
    Unsupported,
    /// The device's compiler rejected the source.
    Build,
    /// A binary is damaged, or was not built from this manifest.
    Binary,
    /// A binary was built for another device.
    WrongDevice,
    /// A file could not be read or written.
    Io,
    /// An OpenCL call failed.
    Runtime,
    /// A host task, or a stream's reader or writer, failed or panicked.
    Task,
    /// The device did not finish within the time limit.
    TimedOut,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into().replace(char::is_control, " "), log: None }
    }

    /// Quotes the first error of a compiler's log, and keeps the rest.
    pub(crate) fn build(what: &str, device: &str, status: ClError, log: String) -> Self {
        let lines = || log.lines().map(str::trim).filter(|line| !line.is_empty());
        let cause = lines().find(|line| line.contains("error")).or_else(|| lines().next());
        let cause = cause.map_or_else(|| status.to_string(), str::to_owned);
        let message = format!("`{what}` does not build for {device}: {cause}");
        Self { log: Some(log), ..Self::new(ErrorKind::Build, message) }
    }

    /// The same failure, with the file or step that it belongs to in front.
    pub(crate) fn within(self, place: impl std::fmt::Display) -> Self {
        Self { log: self.log, ..Self::new(self.kind, format!("{place}: {}", self.message)) }
    }

    pub(crate) fn io(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format!("cannot read {}: {cause}", path.display()))
    }

    pub(crate) fn timed_out(step: &str, device: impl std::fmt::Display, limit: Duration) -> Self {
        Self::new(
            ErrorKind::TimedOut,
            format!("`{step}` did not finish on {device} within {limit:?}"),
        )
    }

    pub(crate) fn no_host_memory(bytes: usize) -> Self {
        Self::new(ErrorKind::Unsupported, format!("there is no memory for {bytes} more bytes"))
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// All that the device's compiler said, if it was a build that failed.
    pub fn build_log(&self) -> Option<&str> {
        self.log.as_deref()
    }
}

#[doc(hidden)]
impl From<BindingError> for Error {
    fn from(error: BindingError) -> Self {
        Self::new(ErrorKind::Mismatch, error.to_string())
    }
}

impl From<ManifestError> for Error {
    fn from(error: ManifestError) -> Self {
        Self::new(ErrorKind::Manifest, error.to_string())
    }
}

/// Returns an [`Error`] of the given kind with a formatted message.
macro_rules! bail {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)*)))
    };
}
pub(crate) use bail;

/// Says what an OpenCL call was for, since its status code does not.
pub(crate) trait Doing<T> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T, Error>;
}

impl<T, E: Into<ClError>> Doing<T> for Result<T, E> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T, Error> {
        self.map_err(|status| {
            Error::new(ErrorKind::Runtime, format!("OpenCL failed {action}: {}", status.into()))
        })
    }
}
