//! What the library has to say beside its results.

use std::cell::Cell;
use std::fmt::Display;
use std::io;
use std::sync::{Arc, PoisonError, RwLock};

use crate::text::write_line;

/// Something that the user should hear of while a function runs; see [`listen`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// A fact that is not part of the result, such as that colour was turned to grey.
    Note(&'a str),
    /// Something that is allowed, but unwise.
    Warning(&'a str),
    /// How far a compile, a stream or a sweep has come.
    Progress {
        /// What is counted: `parts compiled`, `frames` or `points`.
        unit: &'static str,
        /// How many are finished.
        done: u64,
        /// How many there are, if that is known.
        total: Option<u64>,
    },
    /// That compile, stream or sweep has ended, whether or not it has succeeded.
    Ended,
}

type Listener = Arc<dyn Fn(Notice<'_>) + Send + Sync>;

static LISTENER: RwLock<Option<Listener>> = RwLock::new(None);

thread_local! {
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
}

/// Sends every later [`Notice`] of this process to `listener`. Until then, each note and each warning
/// is a line on stderr, and progress is not shown.
///
/// ```
/// stencl::listen(|notice| {
///     if let stencl::Notice::Warning(text) = notice {
///         println!("careful: {text}");
///     }
/// });
/// ```
pub fn listen(listener: impl Fn(Notice<'_>) + Send + Sync + 'static) {
    *LISTENER.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(listener));
}

pub(crate) fn note(message: impl Display) {
    send(Notice::Note(&message.to_string()));
}

pub(crate) fn warn(message: impl Display) {
    send(Notice::Warning(&message.to_string()));
}

/// Drops this thread's notices. A sweep's worker would repeat each for every point.
pub(crate) fn mute_this_thread() {
    IS_MUTED.set(true);
}

fn send(notice: Notice<'_>) {
    let listener = LISTENER.read().unwrap_or_else(PoisonError::into_inner).clone();
    match (listener, notice) {
        _ if IS_MUTED.get() => {}
        (Some(listener), notice) => listener(notice),
        (None, Notice::Note(text)) => write_line(io::stderr(), "note", text),
        (None, Notice::Warning(text)) => write_line(io::stderr(), "warning", text),
        (None, _) => {}
    }
}

/// A count that the listener hears of at each change, until it is dropped.
pub(crate) struct Progress {
    unit: &'static str,
    done: u64,
    total: Option<u64>,
}

impl Progress {
    pub(crate) fn new(unit: &'static str, total: Option<u64>) -> Self {
        Self { unit, done: 0, total }
    }

    pub(crate) fn done(&self) -> u64 {
        self.done
    }

    pub(crate) fn set_total(&mut self, total: u64) {
        self.set(self.done, total);
    }

    pub(crate) fn set(&mut self, done: u64, total: u64) {
        self.total = Some(total);
        self.set_done(done);
    }

    pub(crate) fn set_done(&mut self, done: u64) {
        self.done = done;
        send(Notice::Progress { unit: self.unit, done, total: self.total });
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        send(Notice::Ended);
    }
}
