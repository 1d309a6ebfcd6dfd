//! Where a tile's copies are, which of them are up to date, and the transfers that follow.

use std::sync::{Arc, Mutex, MutexGuard, RwLock};

use stencl_manifest::{Layout, ScalarType, Size};

use super::device_step::{DeviceStep, Effort};
use super::engine::Engine;
use super::graph::{Cell, Role};
use super::scheduler::Lane;
use crate::Error;
use crate::cl::{Extent, HostMemory, Memory, check_allocation};
use crate::error::bail;
use crate::pool::Lease;
use crate::staging::part;
use crate::transfers::{self, Unpack};

/// The graph already keeps steps apart; the lock proves that to the compiler, for the host's own.
pub(crate) type HostBlock = Arc<RwLock<Lease<HostMemory>>>;
pub(crate) type DeviceBlock = Arc<Lease<Arc<Memory>>>;

/// A tile without its types. Its methods run under [`Engine::order`].
pub struct Store {
    pub(crate) engine: Arc<Engine>,
    pub(crate) element: ScalarType,
    pub(crate) extent: Extent,
    name: String,
    copies: Mutex<Copies>,
}

/// Each copy is made when it is first needed. With none, the tile holds zeros.
#[derive(Default)]
struct Copies {
    host: Option<(Cell, HostBlock)>,
    /// One for each padding and bank that kernels have asked for.
    device: Vec<(Cell, DeviceBlock, Layout)>,
    /// The copies that will hold the newest data once all steps so far have run.
    newest: Vec<Cell>,
}

/// A tile's way from the device to the host.
struct Download {
    name: String,
    layout: Layout,
    from: (Cell, DeviceBlock),
    to: (Cell, HostBlock),
}

impl Store {
    pub(crate) fn new(
        engine: &Arc<Engine>,
        name: String,
        element: ScalarType,
        extent: Extent,
    ) -> Result<Self, Error> {
        if extent.contains(&0) {
            bail!(Mismatch, "a tile cannot have a side of 0");
        }
        let store =
            Self { engine: engine.clone(), element, extent, name, copies: Mutex::default() };
        check_allocation(&engine.pools.device, store.bytes())?;
        Ok(store)
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Its size in pixels of so many channels.
    pub(super) fn size(&self, channels: u32) -> Size {
        let [width, height, layers] = self.extent.map(|side| side.try_into().unwrap_or(u32::MAX));
        Size::new(width / channels, height).with_layers(layers)
    }

    /// The copies that will be up to date once all steps so far have run.
    pub(crate) fn newest(&self) -> Vec<Cell> {
        self.lock().newest.clone()
    }

    /// The host's copy, with a download ahead of it if `role` needs one.
    pub(crate) fn on_host(&self, role: Role) -> Result<(Cell, HostBlock), Error> {
        self.host(&mut self.lock(), role)
    }

    /// The device's copy in `layout`, whatever it holds.
    pub(crate) fn allocate(&self, layout: Layout) -> Result<(Cell, DeviceBlock), Error> {
        let mut copies = self.lock();
        if let Some((cell, block, _)) = copies.device.iter().find(|copy| copy.2 == layout) {
            return Ok((*cell, block.clone()));
        }
        let (cell, block) =
            (Cell::new(), Arc::new(self.engine.pools.memory(layout.bytes(), layout.bank)?));
        copies.device.push((cell, block.clone(), layout));
        Ok((cell, block))
    }

    /// Brings the device's copy in `layout` up to date, by way of the host.
    pub(crate) fn upload(&self, layout: Layout) -> Result<(), Error> {
        let (to, memory) = self.allocate(layout)?;
        let mut copies = self.lock();
        if !copies.newest.contains(&to) {
            let (from, block) = self.host(&mut copies, Role::In)?;
            let (pools, name) = (self.engine.pools.clone(), format!("upload {}", self.name));
            let (on_host, on_device) = (vec![(from, Role::In)], vec![(to, Role::Out)]);
            let step = DeviceStep {
                name,
                lane: Lane::Upload,
                effort: if part(&layout, &pools.device).is_some() {
                    Effort::Quick
                } else {
                    Effort::Padding
                },
                on_host,
                on_device,
            };
            step.add(&self.engine, move || {
                // SAFETY: the commands keep the block, and the step keeps writers from its cell.
                let commands = unsafe {
                    transfers::start_upload(&layout, &pools, &block.read().expect(UNSEEN), &memory)
                };
                Ok((commands?.keeping((block, memory)), || ()))
            });
            copies.newest.push(to);
        }
        Ok(())
    }

    /// Notes a step's use of one copy: if it writes, the others are out of date.
    pub(crate) fn used(&self, cell: Cell, role: Role) {
        if role.writes() {
            self.lock().newest = vec![cell];
        }
    }

    fn host(&self, copies: &mut Copies, role: Role) -> Result<(Cell, HostBlock), Error> {
        let copy = self.host_copy(copies)?;
        if role.reads() {
            self.download(copies, &copy).into_iter().for_each(|it| it.add(&self.engine));
        }
        Ok(copy)
    }

    /// The host's copy, whatever it holds.
    fn host_copy(&self, copies: &mut Copies) -> Result<(Cell, HostBlock), Error> {
        if let Some(copy) = &copies.host {
            return Ok(copy.clone());
        }
        let block = Arc::new(RwLock::new(self.engine.pools.zeros(self.bytes())?));
        Ok(copies.host.insert((Cell::new(), block)).clone())
    }

    /// What the host's copy needs, if anything. That copy now counts as up to date.
    fn download(&self, copies: &mut Copies, to: &(Cell, HostBlock)) -> Option<Download> {
        if copies.newest.contains(&to.0) {
            return None;
        }
        copies.newest.push(to.0);
        let (cell, block, layout) =
            copies.device.iter().find(|copy| copies.newest.contains(&copy.0))?.clone();
        Some(Download { name: self.name.clone(), layout, from: (cell, block), to: to.clone() })
    }

    fn bytes(&self) -> usize {
        Layout::new(self.element, self.extent, [1; 3], None).tight_bytes()
    }

    fn lock(&self) -> MutexGuard<'_, Copies> {
        self.copies.lock().expect("no step runs under a tile's lock")
    }
}

impl Download {
    fn add(self, engine: &Engine) {
        let (Self { name, layout, from, to }, pools) = (self, engine.pools.clone());
        let step = DeviceStep {
            name: format!("download {name}"),
            lane: Lane::Download,
            effort: Effort::Quick,
            on_host: vec![(to.0, Role::Out)],
            on_device: vec![(from.0, Role::In)],
        };
        step.add(engine, move || {
            let ((_, memory), (_, block)) = (from, to);
            let mut bytes = block.write().expect(UNSEEN);
            // SAFETY: the commands keep the block, and the step keeps all others from its cell.
            // It also drops the commands before the closure that owns `unpack`.
            let (commands, unpack) = unsafe {
                let (transfer, unpack) = Unpack::plan(layout, &pools, &memory, &mut bytes)?;
                (pools.downloads()?.start(vec![transfer])?, unpack)
            };
            drop(bytes);
            let commands = commands.keeping((block.clone(), memory));
            Ok((commands, move || unpack.complete(&mut block.write().expect(UNSEEN))))
        });
    }
}

/// Why a lock on a step's data is never found poisoned.
pub(crate) const UNSEEN: &str = "steps after one that panicked are cancelled";
