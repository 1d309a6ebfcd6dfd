//! Why a command stopped: one line and an exit status.

use std::fmt::Display;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use stencl_manifest::BindingError;

use super::report;
use crate::files::FileError;

pub(super) type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// The command was sound, but a file, the design or the device was not.
    #[error("{0}")]
    Job(String),
    /// The command cannot be right, whatever the files and devices.
    #[error("{0}")]
    Usage(String),
}

impl Failure {
    pub(super) fn job(message: impl Display) -> Self {
        Self::Job(message.to_string())
    }

    pub(super) fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    /// The mistake of naming a `kind` of thing that is not among the `known`.
    pub(super) fn unknown<'a>(
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known = report::list(known);
        Self::Usage(format!("there is no {kind} {name:?}; the {kind}s are: {known}"))
    }

    pub(super) fn report(self) -> ExitCode {
        report::say("error", &self);
        ExitCode::from(match self {
            Self::Job(_) => 1,
            Self::Usage(_) => 2,
        })
    }
}

impl From<clap::Error> for Failure {
    /// Keeps the complaint and its tips, and drops the summary of usage that follows them.
    fn from(error: clap::Error) -> Self {
        let text = error.to_string();
        let is_summary = |part: &str| part.starts_with("Usage:") || part.starts_with("For more");
        let parts = text.trim_start_matches("error: ").split("\n\n").map(str::trim);
        let mut parts: Vec<_> = parts.take_while(|part| !is_summary(part)).collect();
        let stray = error.get(ContextKind::InvalidArg).map(ToString::to_string);
        if error.kind() == ErrorKind::UnknownArgument && stray.is_some_and(|own| own.contains('='))
        {
            parts.push("tip: each NAME=VALUE needs its own option, as in --set a=1 --set b=2");
        }
        Self::Usage(parts.join("; "))
    }
}

impl From<stencl_codegen::Error> for Failure {
    fn from(error: stencl_codegen::Error) -> Self {
        match error {
            stencl_codegen::Error::Setting(_) => Self::usage(error),
            stencl_codegen::Error::Binding(error) => error.into(),
            _ => Self::job(error),
        }
    }
}

impl From<BindingError> for Failure {
    fn from(error: BindingError) -> Self {
        match error {
            BindingError::Unknown { .. } | BindingError::Missing { .. } => Self::usage(error),
            _ => Self::job(error),
        }
    }
}

impl From<stencl_host::Error> for Failure {
    fn from(error: stencl_host::Error) -> Self {
        Self::job(error)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::job(error)
    }
}
