//! Turns launches and host tasks into steps, with the transfers that their roles call for.

use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard};

use super::Options;
use super::device_step::{DeviceStep, Effort, Timer};
use super::graph::{Cell, Role};
use super::scheduler::{Lane, Scheduler};
use super::store::{HostBlock, Store};
use super::uses::{Held, Uses, Views};
use crate::cl::Memory;
use crate::error::bail;
use crate::launch::Launch;
use crate::layout::Layout;
use crate::pool::Pools;
use crate::{Device, Error, ErrorKind, TaskResult};

/// What a controller shares with its tiles.
pub(crate) struct Engine {
    pub pools: Arc<Pools>,
    pub scheduler: Arc<Scheduler>,
    order: Mutex<()>,
    pub timer: Option<Arc<Timer>>,
}

/// A tile that a launch uses.
pub(crate) struct Operand<'a> {
    pub store: &'a Store,
    pub role: Role,
    pub layout: Layout,
}

/// The data of one step, gathered before the step is added so that a refusal changes nothing.
pub struct Claims<'a> {
    engine: &'a Engine,
    cells: Vec<(Cell, Role)>,
    tiles: Vec<(&'a Store, Cell, Role)>,
}

impl Engine {
    pub fn new(device: &Device, options: &Options) -> Arc<Self> {
        let is_timed = options.times_launches || options.trace.is_some();
        let (pools, scheduler) =
            (Arc::new(Pools::new(device, is_timed)), Scheduler::new(device, options));
        let timer = is_timed.then(|| Arc::new(Timer::new(&scheduler)));
        Arc::new(Self { pools, scheduler, order: Mutex::default(), timer })
    }

    /// Makes what follows one point in program order, whichever threads call.
    pub fn order(&self) -> Result<MutexGuard<'_, ()>, Error> {
        self.scheduler.check_caller()?;
        Ok(self.order.lock().expect("no step runs under this lock"))
    }

    /// Adds the launch that `make` gives for one memory per operand.
    pub fn launch(
        &self,
        name: &str,
        device: &Device,
        operands: &[Operand],
        make: impl FnOnce(Vec<Arc<Memory>>) -> Result<Launch, Error>,
    ) -> Result<(), Error> {
        if *device != self.pools.device {
            bail!(
                Mismatch,
                "`{name}` was built for {device}, and the controller drives {}",
                self.pools.device
            );
        }
        let order = self.order()?;
        let (mut claims, mut blocks) = (Claims::new(self), Vec::new());
        for &Operand { store, role, layout } in operands {
            claims.check(store, role)?;
            let (cell, block) = store.allocate(layout)?;
            claims.tile(store, cell, role);
            blocks.push(block);
        }
        let launch = make(blocks.iter().map(|block| Arc::clone(&***block)).collect())?;
        for operand in operands.iter().filter(|operand| operand.role.reads()) {
            operand.store.upload(operand.layout)?;
        }
        let is_timed = self.pools.is_timed;
        let step = DeviceStep {
            name: name.to_owned(),
            lane: Lane::Kernels,
            effort: if launch.is_long() { Effort::Waiting } else { Effort::Quick },
            on_host: Vec::new(),
            on_device: claims.commit(),
        };
        step.add(self, move || Ok((launch.start(is_timed)?.keeping((launch, blocks)), || ())));
        drop(order);
        self.scheduler.pace()
    }

    pub fn task<'a, U: Uses<'a>>(
        &'a self,
        name: &str,
        uses: U,
        work: impl for<'v> FnOnce(Views<'v, U::Held>) -> TaskResult + Send + 'static,
    ) -> Result<(), Error> {
        let order = self.order()?;
        let mut claims = Claims::new(self);
        let held = uses.claim(&mut claims)?;
        let what = format!("`{name}` failed");
        self.scheduler.add(Lane::Host, name.to_owned(), &claims.commit(), move || {
            work(U::Held::view(&mut held.lock()))
                .map_err(|cause| Error::new(ErrorKind::Task, cause.to_string()).within(what))
        });
        drop(order);
        self.scheduler.pace()
    }

    /// A host task on the calling thread. It runs even after a failure, unless that spoilt its data.
    pub fn access<'a, U: Uses<'a>, T>(
        &'a self,
        name: &str,
        uses: U,
        work: impl for<'v> FnOnce(Views<'v, U::Held>) -> T,
    ) -> Result<T, Error> {
        let order = self.order()?;
        let mut claims = Claims::new(self);
        let held = uses.claim(&mut claims)?;
        let step = self.scheduler.reserve(&claims.commit());
        drop(order);
        self.scheduler.run_here(step, name, || work(U::Held::view(&mut held.lock())))
    }
}

impl<'a> Claims<'a> {
    fn new(engine: &'a Engine) -> Self {
        Self { engine, cells: Vec::new(), tiles: Vec::new() }
    }

    pub(crate) fn on_host(&mut self, store: &'a Store, role: Role) -> Result<HostBlock, Error> {
        self.check(store, role)?;
        let (cell, block) = store.on_host(role)?;
        self.tile(store, cell, role);
        Ok(block)
    }

    /// Has later steps on the tile wait for this one, and fail with it. Nothing is transferred.
    pub(crate) fn vouch_for(&mut self, store: &Store) {
        self.cells.extend(store.newest().into_iter().map(|cell| (cell, Role::InOut)));
    }

    pub(crate) fn value(&mut self, owner: &Engine, cell: Cell) -> Result<(), Error> {
        if !ptr::eq(owner, self.engine) {
            bail!(Mismatch, "the shared value belongs to another controller");
        }
        if self.cells.iter().any(|&(other, _)| other == cell) {
            bail!(Mismatch, "a shared value is given twice to one task");
        }
        self.cells.push((cell, Role::InOut));
        Ok(())
    }

    fn check(&self, store: &Store, role: Role) -> Result<(), Error> {
        let name = store.name();
        if !ptr::eq(&*store.engine, self.engine) {
            bail!(Mismatch, "{name} belongs to another controller");
        }
        if self
            .tiles
            .iter()
            .any(|&(other, _, own)| ptr::eq(other, store) && (role.writes() || own.writes()))
        {
            bail!(Mismatch, "{name} is given twice to one step, which writes it");
        }
        Ok(())
    }

    fn tile(&mut self, store: &'a Store, cell: Cell, role: Role) {
        self.tiles.push((store, cell, role));
        self.cells.push((cell, role));
    }

    /// The step will now be added.
    fn commit(self) -> Vec<(Cell, Role)> {
        self.tiles.iter().for_each(|&(store, cell, role)| store.used(cell, role));
        self.cells
    }
}
