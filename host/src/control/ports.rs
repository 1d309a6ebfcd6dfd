//! A generated design as one step.

use std::collections::BTreeMap;
use std::sync::Arc;

use stencl_manifest::{BindingError, Bindings, Buffer, Element, Manifest, Scalar, Size};

use super::claims::{Claims, Operand, launch};
use super::engine::Engine;
use super::graph::Role;
use super::store::Store;
use super::{Reading, Tile, Uses, Writing, task};
use crate::{Error, Program};

/// Tiles for a design's ports and values for its arguments, by name.
///
/// These are checked at the launch; [`rust_module`](crate::rust_module) makes a form that the
/// compiler checks.
#[derive(Clone, Default)]
pub struct Ports<'a> {
    pub(crate) tiles: BTreeMap<&'a str, &'a Store>,
    pub(crate) arguments: Bindings<'a>,
}

impl<'a> Ports<'a> {
    /// Nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `tile` to the manifest's buffer `name`: a port, a plane of one, or a list's count.
    /// Channels that lie side by side count as columns.
    #[must_use]
    pub fn tile<T: Element, const D: usize>(mut self, name: &'a str, tile: &'a Tile<T, D>) -> Self {
        self.tiles.insert(name, &tile.store);
        self
    }

    /// Gives `value` to the run-time argument `name`.
    #[must_use]
    pub fn argument(self, name: &str, value: impl Into<Scalar>) -> Self {
        Self { arguments: self.arguments.argument(name, value), ..self }
    }

    /// One tile for each of the manifest's ports, in order, the frame's size, and the arguments.
    fn bind(
        &self,
        manifest: &Manifest,
    ) -> Result<(Vec<&'a Store>, Size, Vec<Scalar>), BindingError> {
        let kind = "port";
        if let Some(name) =
            self.tiles.keys().find(|name| ports(manifest).all(|(port, _)| port.name != **name))
        {
            return Err(Buffer::unknown(kind, name, ports(manifest).map(|(port, _)| port)));
        }
        let mut stores = Vec::new();
        for (port, _) in ports(manifest) {
            let (name, expected) = (|| port.name.clone(), port.element);
            let missing = || BindingError::Missing { kind, name: name(), ty: expected };
            let store = *self.tiles.get(port.name.as_str()).ok_or_else(missing)?;
            if store.element != expected {
                return Err(BindingError::WrongType {
                    kind,
                    name: name(),
                    expected,
                    found: store.element,
                });
            }
            stores.push(store);
        }
        let sizes = || {
            ports(manifest).zip(&stores).map(|((port, _), store)| (port, store.size(port.channels)))
        };
        let inputs: Vec<_> =
            sizes().filter(|(port, _)| port.role == stencl_manifest::Role::Input).collect();
        let (size, arguments) = self.arguments.measure(&inputs, &manifest.arguments)?;
        for ((port, found), store) in sizes().zip(&stores) {
            let (name, expected) = (port.name.clone(), port.size(size, &arguments));
            if store.extent[0] % port.channels as usize != 0 {
                let (expected, found) = (port.channels, store.extent[0] as u32 % port.channels);
                return Err(BindingError::WrongChannels { name, expected, found });
            } else if found != expected {
                return Err(port.misfit(&inputs, expected, found));
            }
        }
        Ok((stores, size, arguments))
    }
}

/// A list's count. It is claimed as if to be changed, so that a task that fails spoils it.
struct Count<'a>(&'a Store);

impl<'a> Uses<'a> for Count<'a> {
    type Held = Writing<u32>;

    fn claim(self, claims: &mut Claims<'a>) -> Result<Self::Held, Error> {
        claims.on_host(self.0, Role::InOut).map(Writing::new)
    }
}

/// The report on a sum. A task that fails on it spoils the run's outputs.
struct Report<'a> {
    overflows: &'a Store,
    outputs: &'a [&'a Store],
}

impl<'a> Uses<'a> for Report<'a> {
    type Held = Reading<i64>;

    fn claim(self, claims: &mut Claims<'a>) -> Result<Self::Held, Error> {
        self.outputs.iter().for_each(|output| claims.vouch_for(output));
        claims.on_host(self.overflows, Role::In).map(Reading::new)
    }
}

impl std::fmt::Debug for Ports<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Ports").field(&self.tiles.keys()).finish()
    }
}

/// The buffers that the host fills or reads, in order.
pub(crate) fn ports(manifest: &Manifest) -> impl Iterator<Item = (&Buffer, Role)> {
    manifest.buffers.iter().filter_map(|buffer| Some((buffer, role(manifest, buffer)?)))
}

/// Whether two manifests have the same ports and arguments, so that one can stand in for the other.
pub(crate) fn same_interface(a: &Manifest, b: &Manifest) -> bool {
    let describe = |manifest| {
        ports(manifest)
            .map(|(port, role)| (&port.name, port.element, port.extent, port.channels, role))
    };
    describe(a).eq(describe(b)) && a.arguments == b.arguments
}

fn role(manifest: &Manifest, buffer: &Buffer) -> Option<Role> {
    let counts = |list: &Buffer| list.count.as_ref() == Some(&buffer.name);
    match buffer.role {
        stencl_manifest::Role::Input => Some(Role::In),
        stencl_manifest::Role::Output => Some(Role::Out),
        _ if buffer.overflow_of.is_some() => Some(Role::Out),
        _ => manifest.buffers.iter().any(counts).then_some(Role::Out),
    }
}

impl Ports<'_> {
    /// Runs a design with tiles of our own for the reports on its sums, and checks what it has found.
    pub(crate) fn run_checked(&self, engine: &Arc<Engine>, program: &Program) -> Result<(), Error> {
        let Manifest { design, buffers, .. } = program.manifest();
        let mut reports = Vec::new();
        for buffer in buffers {
            if let Some(total) = &buffer.overflow_of {
                let extent = program.layout(buffer, Size::new(1, 1), &[]).extent;
                let store = Store::new(engine, buffer.name.clone(), buffer.element, extent)?;
                reports.push((store, total.clone()));
            }
        }
        let mut all = self.clone();
        all.tiles.extend(reports.iter().map(|(store, _)| (store.name(), store)));
        all.run(engine, program)?;

        let outputs = buffers.iter().filter(|buffer| buffer.role == stencl_manifest::Role::Output);
        let outputs: Vec<_> = outputs.map(|buffer| self.tiles[buffer.name.as_str()]).collect();
        for (overflows, total) in &reports {
            let (report, total) = (Report { overflows, outputs: &outputs }, total.clone());
            task(engine, design, report, move |found: &[i64]| Ok(total.check(found)?))?;
        }
        self.check_lists(engine, program)
    }

    /// Adds a task for each list, which fails if the run before it has found too many entries.
    fn check_lists(&self, engine: &Engine, program: &Program) -> Result<(), Error> {
        for list in &program.manifest().buffers {
            if let Some(count) = &list.count {
                let (list, count) = (list.clone(), Count(self.tiles[count.as_str()]));
                let check = move |found: &mut [u32]| Ok(list.check_count(found[0]).map(drop)?);
                task(engine, &program.manifest().design, count, check)?;
            }
        }
        Ok(())
    }

    pub(crate) fn run(&self, engine: &Engine, program: &Program) -> Result<(), Error> {
        let manifest = program.manifest();
        let (stores, size, arguments) = self.bind(manifest)?;
        program.check_size(size, &arguments)?;
        let operand = |((port, role), store)| Operand {
            store,
            role,
            layout: program.layout(port, size, &arguments),
        };
        let needed = ports(manifest).zip(stores).filter(|((port, _), _)| program.needs(port));
        let operands: Vec<_> = needed.map(operand).collect();

        launch(engine, &manifest.design, program.device(), &operands, |of_ports| {
            let (mut of_ports, mut scratch, mut memories) =
                (of_ports.into_iter(), Vec::new(), Vec::new());
            for buffer in program.buffers() {
                if role(manifest, buffer).is_some() {
                    memories.extend(of_ports.next());
                } else {
                    let layout = program.layout(buffer, size, &arguments);
                    let lease = engine.pools.scratch(layout.bytes(), layout.bank)?;
                    memories.push(Arc::clone(&*lease));
                    scratch.push(lease);
                }
            }
            program.launch(size, &memories, &arguments)
        })
    }
}
