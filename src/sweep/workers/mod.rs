//! The workers of a sweep.
//!
//! The sweep decides and records. All that touches a design or a device happens in a worker, so that a
//! point which crashes or hangs costs one worker and no more.

mod evaluator;
mod link;
mod pool;
mod protocol;

use stencl_codegen::Design;

pub(super) use self::link::Isolation;
pub(super) use self::pool::{Asked, Pool, Worker};
pub(super) use self::protocol::{Assignment, Examined, Fault, Request, Resolved, Work};

use crate::failure::Result;
use crate::job::Job;

/// Lets sweeps of some designs use processes as their workers, in place of threads.
///
/// A thread survives a point that panics, but it cannot be stopped if a driver hangs, and a crash in
/// a driver ends the whole program. A process is killed and replaced in both cases.
///
/// ```no_run
/// use stencl::sweep::{Sweep, Workers};
///
/// fn main() -> Result<(), stencl::Failure> {
///     let workers = Workers::register([stencl::designs::sobel::design()]);
///     let job = workers.job("sobel")?.device("gpu").size(stencl::Size::new(1920, 1080));
///     println!("{}", Sweep::new("study").run(&job)?);
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Workers(Vec<Design>);

impl Workers {
    /// Call it first in `main`. Each worker is this program again, with the same arguments, so it repeats
    /// all that comes before this call. In a worker, the call serves the sweep and never returns.
    pub fn register(designs: impl IntoIterator<Item = Design>) -> Self {
        let designs: Vec<_> = designs.into_iter().collect();
        link::serve_if_worker(&designs);
        Self(designs)
    }

    /// A job for the registered design of this name. A sweep of it uses processes.
    pub fn job(&self, design: &str) -> Result<Job> {
        let mut job = Job::named(&self.0, design)?;
        job.has_worker_processes = true;
        Ok(job)
    }
}
