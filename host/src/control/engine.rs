//! What all steps of one controller share.

use std::sync::{Arc, Mutex, MutexGuard};

use super::options::Options;
use super::scheduler::Scheduler;
use crate::pool::Pools;
use crate::{Device, Error};

/// What a controller shares with its tiles.
pub(crate) struct Engine {
    pub pools: Arc<Pools>,
    pub scheduler: Arc<Scheduler>,
    order: Mutex<()>,
}

impl Engine {
    pub fn new(device: &Device, options: &Options) -> Arc<Self> {
        let is_timed = options.trace.is_some();
        let (pools, scheduler) =
            (Arc::new(Pools::new(device, is_timed)), Scheduler::new(device, options));
        Arc::new(Self { pools, scheduler, order: Mutex::default() })
    }

    /// Makes what follows one point in program order, whichever threads call.
    pub fn order(&self) -> Result<MutexGuard<'_, ()>, Error> {
        self.scheduler.check_caller()?;
        Ok(self.order.lock().expect("no step runs under this lock"))
    }
}
