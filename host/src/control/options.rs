//! How a controller or a stream runs.

use std::time::Duration;

use super::trace::Trace;

/// When a controller's calls return. Results are the same under both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// When their step has run.
    Synchronous,
    /// At once: transfers, kernels and host tasks overlap wherever their data allows.
    #[default]
    Asynchronous,
}

/// How a [`Controller`](crate::Controller) or a [`Stream`](crate::Stream) runs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) policy: Policy,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) trace: Option<Trace>,
}

impl Options {
    /// Asynchronous, with no time limit and no trace.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the policy.
    #[must_use]
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Fails a launch or a transfer that takes longer. OpenCL cannot stop a kernel, so the device
    /// stays busy until the process ends.
    #[must_use]
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Records every step, which slows a stream of small ones.
    #[must_use]
    pub fn trace(self, trace: &Trace) -> Self {
        Self { trace: Some(trace.clone()), ..self }
    }
}
