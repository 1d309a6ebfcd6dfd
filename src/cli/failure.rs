//! Why a command stopped: one line and an exit status.

use std::fmt::Display;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::error::{ContextKind, ErrorKind};
use stencl_manifest::{BindingError, Frame};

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
        report::error(&self);
        ExitCode::from(match self {
            Self::Job(_) => 1,
            Self::Usage(_) => 2,
        })
    }
}

/// A frame that finds no memory panics. Here that becomes a failure, whichever thread it was on.
pub(super) fn catching_lack_of_memory(command: impl FnOnce() -> Result) -> Result {
    static LACK: OnceLock<String> = OnceLock::new();
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some(text) if text.starts_with(Frame::NO_MEMORY) => _ = LACK.set(text.to_owned()),
        _ if LACK.get().is_some() => {}
        _ => usual(panic),
    }));
    panic::catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|cause| match LACK.get() {
        Some(lack) => Err(Failure::job(lack)),
        None => panic::resume_unwind(cause),
    })
}

impl From<clap::Error> for Failure {
    /// Keeps the complaint and its tips, and drops the summary of usage that follows them.
    fn from(error: clap::Error) -> Self {
        if error.kind() == ErrorKind::InvalidUtf8
            && let Some(word) = std::env::args_os().skip(1).find(|word| word.to_str().is_none())
        {
            return Self::Usage(format!(
                "{word:?} is not UTF-8; if it names a file, rename that or link to it"
            ));
        }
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
    /// A runtime that is short of memory hides its devices or fails a compile, and does not say why.
    fn from(error: stencl_host::Error) -> Self {
        use stencl_host::ErrorKind::{Build, NoDevice, Runtime};
        const COMPILER_BYTES: usize = 256 << 20;
        if matches!(error.kind(), Build | NoDevice | Runtime)
            && black_box(&mut Vec::<u8>::new()).try_reserve_exact(COMPILER_BYTES).is_err()
        {
            return Self::job(format!("memory has nearly run out, and {error}"));
        }
        Self::job(error)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::job(error)
    }
}
