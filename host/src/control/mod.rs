//! The Controller model: a program names steps and the roles of their data, and every transfer and
//! wait follows from that.
//!
//! `engine` turns a call into steps, `store` knows which transfers they need, `graph` orders them
//! and `scheduler` runs them; `device_step` lets the device run ahead of the host.

mod device_step;
mod engine;
mod graph;
mod ports;
mod scheduler;
mod store;
mod tile;
mod trace;
mod uses;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use stencl_manifest::Element;

pub(crate) use engine::{Claims, Engine, Operand};
pub(crate) use graph::Role;
pub use ports::Ports;
pub(crate) use ports::{ports, same_interface, unknown_port};
pub(crate) use store::Store;
pub use tile::{Shared, Tile};
pub use trace::Trace;
pub use uses::{In, InOut, Out, Uses};
pub(crate) use uses::{Reading, Views, Writing};

use crate::layout::extent;
use crate::{Arguments, Device, Error, Kernel, Program};

/// What a host task returns. Any error converts with `?`.
pub type TaskResult<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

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

/// How a [`Controller`] or a [`Stream`](crate::Stream) runs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) policy: Policy,
    time_limit: Option<Duration>,
    trace: Option<Trace>,
    /// A stream over several devices needs their speeds.
    pub(crate) times_launches: bool,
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

/// Runs designs, kernels and host tasks on one device, as if in the order of the calls.
///
/// A step that fails cancels those that depend on it, while the others still run. From then on
/// the controller takes no new steps, and gives that error instead. Dropping it waits for its
/// steps, but only [`Self::wait`] reports how they ended.
pub struct Controller {
    pub(crate) engine: Arc<Engine>,
    tiles: AtomicU64,
}

impl Controller {
    /// A controller of `device`.
    pub fn new(device: &Device, options: &Options) -> Self {
        Self { engine: Engine::new(device, options), tiles: AtomicU64::new(0) }
    }

    /// The device that it drives.
    pub fn device(&self) -> &Device {
        &self.engine.pools.device
    }

    /// A tile of zeros, given its columns and, if it has them, its rows and layers.
    pub fn tile<T: Element, const D: usize>(&self, sides: [usize; D]) -> Result<Tile<T, D>, Error> {
        let name = format!("tile {}", self.tiles.fetch_add(1, Ordering::Relaxed));
        Store::new(&self.engine, name, T::TYPE, extent(sides)).map(Tile::new)
    }

    /// Makes `value` something that host tasks can depend on.
    pub fn shared<S: Send + 'static>(&self, value: S) -> Shared<S> {
        Shared::new(&self.engine, value)
    }

    /// Runs a generated design. It counts as failed if a list has too little room, or a sum does not fit.
    pub fn run(&self, program: &Program, ports: &Ports) -> Result<(), Error> {
        self.healthy()?;
        self.engine.run_checked(program, ports)
    }

    /// Runs a hand-written kernel over `grid`, which a kernel that is a task ignores.
    pub fn launch<P, const D: usize>(
        &self,
        kernel: &Kernel<P>,
        grid: [usize; D],
        arguments: impl Arguments<P>,
    ) -> Result<(), Error> {
        kernel.launch(self.healthy()?, extent(grid), &arguments.list())
    }

    /// Runs `work` on another thread of the host, with a view of each thing in `uses`. It may
    /// block, and do I/O. Errors and traces call it `name`.
    pub fn task<'a, U: Uses<'a>>(
        &'a self,
        name: &str,
        uses: U,
        work: impl for<'v> FnOnce(Views<'v, U::Held>) -> TaskResult + Send + 'static,
    ) -> Result<(), Error> {
        self.healthy()?.task(name, uses, work)
    }

    /// Like [`Self::task`], but waits for its turn and runs on this thread, so `work` may borrow.
    /// It still runs after a failure that did not touch its data.
    pub fn access<'a, U: Uses<'a>, T>(
        &'a self,
        uses: U,
        work: impl for<'v> FnOnce(Views<'v, U::Held>) -> T,
    ) -> Result<T, Error> {
        self.engine.access("access", uses, work)
    }

    /// Waits for every step so far, and gives the failure that is first in program order.
    pub fn wait(&self) -> Result<(), Error> {
        self.engine.scheduler.wait()
    }

    fn healthy(&self) -> Result<&Engine, Error> {
        self.engine.scheduler.failure().map(|()| &*self.engine)
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        _ = self.wait();
        self.engine.scheduler.close();
    }
}

impl fmt::Debug for Controller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Controller({})", self.device())
    }
}
