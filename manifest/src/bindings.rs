//! The inputs of one run, and their check against what a design takes.

use std::collections::BTreeMap;

use crate::{Argument, Buffer, Frame, Role, Scalar, ScalarType, Size};

/// Frames for a design's input ports and values for its run-time arguments, by name.
#[derive(Clone, Debug, Default)]
pub struct Bindings<'a> {
    frames: BTreeMap<String, &'a Frame>,
    arguments: BTreeMap<String, Scalar>,
}

/// Bindings that fit a design, in the design's own order.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Bound<'a> {
    /// The size of every frame.
    pub size: Size,
    /// One frame for each input port.
    pub frames: Vec<&'a Frame>,
    /// One value for each argument, defaults filled in.
    pub arguments: Vec<Scalar>,
}

/// Why bindings do not fit a design.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum BindingError {
    #[error("there is no {kind} {name:?}; the design has {known}")]
    Unknown { kind: &'static str, name: String, known: String },
    #[error("the {kind} `{name}` ({ty}) was not given")]
    Missing { kind: &'static str, name: String, ty: ScalarType },
    #[error("the {kind} `{name}` takes {expected}, but was given {found}")]
    WrongType { kind: &'static str, name: String, expected: ScalarType, found: ScalarType },
    #[error("inputs must have one size, but `{first}` is {expected} and `{name}` is {found}")]
    UnequalSizes { first: String, expected: Size, name: String, found: Size },
    #[error("a frame of {0} is not supported: frames have {limits}", limits = Size::limits())]
    UnsupportedSize(Size),
    #[error("the design has no input to take its size from")]
    NoInput,
}

impl<'a> Bindings<'a> {
    /// No inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `frame` to the input port `name`.
    #[must_use]
    pub fn input(mut self, name: &str, frame: &'a Frame) -> Self {
        self.frames.insert(name.to_owned(), frame);
        self
    }

    /// Gives `value` to the run-time argument `name`.
    #[must_use]
    pub fn argument(mut self, name: &str, value: impl Into<Scalar>) -> Self {
        self.arguments.insert(name.to_owned(), value.into());
        self
    }

    /// Checks names, types and sizes against a design's buffers and arguments.
    #[doc(hidden)]
    pub fn bind(
        &self,
        buffers: &[Buffer],
        arguments: &[Argument],
    ) -> Result<Bound<'a>, BindingError> {
        let ports: Vec<_> = buffers.iter().filter(|buffer| buffer.role == Role::Input).collect();
        let slots = ports.iter().map(|port| (port.name.as_str(), port.element, None));
        let frames = fill("input", slots.collect(), &self.frames, Frame::element)?;

        let size = frames.first().ok_or(BindingError::NoInput)?.size();
        if let Some((port, frame)) = ports.iter().zip(&frames).find(|(_, f)| f.size() != size) {
            return Err(BindingError::UnequalSizes {
                first: ports[0].name.clone(),
                expected: size,
                name: port.name.clone(),
                found: frame.size(),
            });
        }
        if !size.is_supported() {
            return Err(BindingError::UnsupportedSize(size));
        }
        Ok(Bound { size, frames, arguments: self.bind_arguments(arguments)? })
    }

    /// One value for each of `arguments`, defaults filled in.
    #[doc(hidden)]
    pub fn bind_arguments(&self, arguments: &[Argument]) -> Result<Vec<Scalar>, BindingError> {
        let slots = arguments.iter().map(|a| (a.name.as_str(), a.ty, a.default_value()));
        fill("argument", slots.collect(), &self.arguments, Scalar::ty)
    }
}

/// Picks for each slot (name, type, default) the given value of its name.
fn fill<V: Copy>(
    kind: &'static str,
    slots: Vec<(&str, ScalarType, Option<V>)>,
    given: &BTreeMap<String, V>,
    type_of: fn(V) -> ScalarType,
) -> Result<Vec<V>, BindingError> {
    if let Some(name) = given.keys().find(|name| slots.iter().all(|slot| slot.0 != *name)) {
        let names: Vec<_> = slots.iter().map(|slot| format!("`{}`", slot.0)).collect();
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        return Err(BindingError::Unknown { kind, name: name.clone(), known });
    }
    let pick = |(name, ty, default): (&str, ScalarType, Option<V>)| {
        let value = given.get(name).copied().or(default);
        let name = name.to_owned();
        match value.map(|value| (value, type_of(value))) {
            Some((value, found)) if found == ty => Ok(value),
            Some((_, found)) => Err(BindingError::WrongType { kind, name, expected: ty, found }),
            None => Err(BindingError::Missing { kind, name, ty }),
        }
    };
    slots.into_iter().map(pick).collect()
}
