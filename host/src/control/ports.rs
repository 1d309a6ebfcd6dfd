//! A generated design as one step.

use std::collections::BTreeMap;
use std::sync::Arc;

use stencl_manifest::{BindingError, Bindings, Buffer, Element, Manifest, Scalar, Size};

use super::Tile;
use super::engine::{Engine, Operand};
use super::graph::Role;
use super::store::Store;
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

    /// Gives `tile` to the input or output port `name`.
    #[must_use]
    pub fn tile<T: Element>(mut self, name: &'a str, tile: &'a Tile<T>) -> Self {
        self.tiles.insert(name, &tile.store);
        self
    }

    /// Gives `value` to the run-time argument `name`.
    #[must_use]
    pub fn argument(self, name: &str, value: impl Into<Scalar>) -> Self {
        Self { arguments: self.arguments.argument(name, value), ..self }
    }

    /// One tile for each of the manifest's ports, in order, and their common size.
    fn bind(&self, manifest: &Manifest) -> Result<(Vec<&'a Store>, Size), BindingError> {
        let kind = "port";
        if let Some(name) =
            self.tiles.keys().find(|name| ports(manifest).all(|(port, _)| port.name != **name))
        {
            return Err(unknown_port(name, ports(manifest).map(|(port, _)| port)));
        }
        let (mut stores, mut common) = (Vec::new(), None);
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
            let [width, height, _] = store.extent.map(|side| side.try_into().unwrap_or(u32::MAX));
            let found = Size::new(width, height);
            let &mut (first, expected) = common.get_or_insert((&port.name, found));
            if found != expected {
                return Err(BindingError::UnequalSizes {
                    first: first.clone(),
                    expected,
                    name: name(),
                    found,
                });
            }
            stores.push(store);
        }
        Ok((stores, common.ok_or(BindingError::NoInput)?.1))
    }
}

impl std::fmt::Debug for Ports<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Ports").field(&self.tiles.keys()).finish()
    }
}

pub(crate) fn unknown_port<'p>(
    name: &str,
    known: impl Iterator<Item = &'p Buffer>,
) -> BindingError {
    let known: Vec<_> = known.map(|port| format!("`{}`", port.name)).collect();
    BindingError::Unknown { kind: "port", name: name.to_owned(), known: known.join(", ") }
}

/// The buffers that are not scratch memory, in order.
pub(crate) fn ports(manifest: &Manifest) -> impl Iterator<Item = (&Buffer, Role)> {
    manifest.buffers.iter().filter_map(|buffer| Some((buffer, role(buffer)?)))
}

fn role(buffer: &Buffer) -> Option<Role> {
    match buffer.role {
        stencl_manifest::Role::Input => Some(Role::In),
        stencl_manifest::Role::Output => Some(Role::Out),
        _ => None,
    }
}

impl Engine {
    pub fn run(&self, program: &Program, given: &Ports) -> Result<(), Error> {
        let manifest = program.manifest();
        let (stores, size) = given.bind(manifest)?;
        let arguments = given.arguments.bind_arguments(&manifest.arguments)?;
        program.check_size(size)?;
        let operand =
            |((port, role), store)| Operand { store, role, layout: program.layout(port, size) };
        let needed = ports(manifest).zip(stores).filter(|((port, _), _)| program.needs(port));
        let operands: Vec<_> = needed.map(operand).collect();

        self.launch(&manifest.design, program.device(), &operands, |of_ports| {
            let (mut of_ports, mut scratch, mut memories) =
                (of_ports.into_iter(), Vec::new(), Vec::new());
            for buffer in program.buffers() {
                if role(buffer).is_some() {
                    memories.extend(of_ports.next());
                } else {
                    let lease =
                        self.pools.scratch(program.layout(buffer, size).bytes(), buffer.bank)?;
                    memories.push(Arc::clone(&*lease));
                    scratch.push(lease);
                }
            }
            program.launch(size, &memories, &arguments)
        })
    }
}
