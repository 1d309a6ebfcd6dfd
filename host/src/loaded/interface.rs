//! What a caller gives to a program and gets from it.

use std::collections::BTreeMap;

use stencl_manifest::{Argument, BindingError, Bindings, Buffer, Feedback, Role, ScalarType, Size};

use crate::error::bail;
use crate::{Error, Program};

pub(super) struct Interface {
    pub program: Program,
    /// Without the ends of a `Previous`, which stay on the device.
    pub ports: Vec<Buffer>,
}

impl Interface {
    pub fn of(program: &Program) -> Self {
        let mut ports = program.manifest().ports();
        ports.retain(|port| !Feedback::is_end(&program.manifest().feedback, port));
        Self { program: program.clone(), ports }
    }

    fn with(&self, role: Role) -> impl Iterator<Item = &Buffer> {
        self.ports.iter().filter(move |port| port.role == role)
    }

    pub fn port(&self, role: Role, name: &str) -> Result<&Buffer, Error> {
        let names = || self.with(role).map(|port| &port.name);
        let found = self.with(role).find(|port| port.name == name);
        found.ok_or_else(|| unknown(kind(role), name, names()))
    }

    pub fn argument(&self, name: &str) -> Result<&Argument, Error> {
        let manifest = self.program.manifest();
        let names = manifest.arguments.iter().map(|argument| &argument.name);
        manifest.argument(name).ok_or_else(|| unknown("argument", name, names))
    }

    /// Refuses names that are no ports of that role, or that come twice.
    pub fn check_names<'a>(
        &self,
        role: Role,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), Error> {
        for (position, name) in names.clone().enumerate() {
            self.port(role, name)?;
            if names.clone().take(position).any(|earlier| earlier == name) {
                bail!(Mismatch, "the {} `{name}` was given twice", kind(role));
            }
        }
        Ok(())
    }

    /// Also refuses inputs that are unknown, missing, or of a size that the design does not take.
    pub fn output_sizes(
        &self,
        inputs: &[(&str, Size)],
        arguments: &Bindings,
    ) -> Result<BTreeMap<String, Size>, Error> {
        self.check_names(Role::Input, inputs.iter().map(|input| input.0))?;
        let mut sizes = Vec::new();
        for port in self.with(Role::Input) {
            let name = &port.name;
            match inputs.iter().find(|input| input.0 == name) {
                Some(&(_, size)) if port.extent.supports(size) => sizes.push((port, size)),
                Some(&(_, size)) if size.pixels() == 0 => {
                    bail!(Mismatch, "the input `{name}` is empty")
                }
                Some(&(_, size)) => {
                    return Err(Error::from(BindingError::UnsupportedSize(size))
                        .within(format_args!("the input `{name}`")));
                }
                None => {
                    let (name, ty) = (name.clone(), port.element);
                    return Err(BindingError::Missing { kind: "input", name, ty }.into());
                }
            }
        }
        let manifest = self.program.manifest();
        let (frame, values) = arguments.measure(&sizes, &manifest.arguments)?;
        Buffer::check_sizes(&manifest.buffers, frame, &values)?;
        let sized = |port: &Buffer| (port.name.clone(), port.size(frame, &values));
        Ok(self.with(Role::Output).map(sized).collect())
    }
}

/// Refuses elements of another type than those of `port`.
pub(super) fn check_type(port: &Buffer, found: ScalarType) -> Result<(), BindingError> {
    let (kind, expected) = (kind(port.role), port.element);
    match found == expected {
        true => Ok(()),
        false => Err(BindingError::WrongType { kind, name: port.name.clone(), expected, found }),
    }
}

/// What messages call a port.
pub(super) fn kind(role: Role) -> &'static str {
    if role == Role::Input { "input" } else { "output" }
}

fn unknown<'a>(kind: &'static str, name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let known: Vec<_> = known.map(|name| format!("`{name}`")).collect();
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    BindingError::Unknown { kind, name: name.to_owned(), known }.into()
}
