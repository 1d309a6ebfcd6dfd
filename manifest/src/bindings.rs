//! The inputs of one run, and their check against what a design takes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::{
    Argument, BindingError, Buffer, Extent, Frame, FrameView, Role, Scalar, ScalarType, Size,
    Values,
};

/// Frames for a design's input ports and values for its run-time arguments, by name.
#[derive(Clone, Debug, Default)]
pub struct Bindings<'a> {
    frames: BTreeMap<String, FrameView<'a>>,
    arguments: BTreeMap<String, Scalar>,
    ignores_reports: bool,
}

/// Bindings that fit a design, in the design's own order.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Bound<'a> {
    /// The size of the frame: that of every input image that declares no other.
    pub size: Size,
    /// One frame for each input port.
    pub frames: Vec<FrameView<'a>>,
    /// One value for each argument, defaults filled in.
    pub arguments: Vec<Scalar>,
    ignores_reports: bool,
}

impl<'a> Bindings<'a> {
    /// No inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `frame` to the input port `name`.
    #[must_use]
    pub fn input(self, name: &str, frame: &'a Frame) -> Self {
        self.view(name, frame.into())
    }

    /// The same for pixels in any memory, which are not copied.
    #[must_use]
    pub fn view(mut self, name: &str, view: FrameView<'a>) -> Self {
        self.frames.insert(name.to_owned(), view);
        self
    }

    /// Gives `value` to the run-time argument `name`.
    #[must_use]
    pub fn argument(mut self, name: &str, value: impl Into<Scalar>) -> Self {
        self.arguments.insert(name.to_owned(), value.into());
        self
    }

    /// The same for a run that gives its outputs whatever its kernels report.
    #[must_use]
    #[doc(hidden)]
    pub fn ignoring_reports(self) -> Self {
        Self { ignores_reports: true, ..self }
    }

    /// Checks names, types and sizes against a design's buffers and arguments.
    #[doc(hidden)]
    pub fn bind(
        &self,
        buffers: &[Buffer],
        arguments: &[Argument],
    ) -> Result<Bound<'a>, BindingError> {
        let mut ports = Buffer::ports(buffers);
        ports.retain(|port| port.role == Role::Input);
        let slots = ports.iter().map(|port| (port.name.as_str(), port.element, None));
        let frames = fill("input", slots.collect(), &self.frames, FrameView::element)?;

        let sizes: Vec<_> = ports.iter().zip(frames.iter().map(|frame| frame.size())).collect();
        let (size, arguments) = self.measure(&sizes, arguments)?;
        for (port, frame) in ports.iter().zip(&frames) {
            let expected = port.size(size, &arguments);
            port.check_frame(*frame, expected).map_err(|error| match error {
                BindingError::WrongSize { found, .. } => port.misfit(&sizes, expected, found),
                other => other,
            })?;
        }
        Buffer::check_sizes(buffers, size, &arguments)?;
        Ok(Bound { size, frames, arguments, ignores_reports: self.ignores_reports })
    }

    /// The value that the argument `name` was given.
    #[doc(hidden)]
    pub fn given(&self, name: &str) -> Option<Scalar> {
        self.arguments.get(name).copied()
    }

    /// One value for each of `arguments`, defaults filled in.
    #[doc(hidden)]
    pub fn bind_arguments(&self, arguments: &[Argument]) -> Result<Vec<Scalar>, BindingError> {
        let slots = arguments.iter().map(|a| (a.name.as_str(), a.ty, a.default_value()));
        let values = fill("argument", slots.collect(), &self.arguments, Scalar::ty)?;
        for (argument, &value) in arguments.iter().zip(&values) {
            let refused = Some(value).filter(|&value| !argument.values.admits(value));
            refuse("argument", &argument.name, argument.values, refused)?;
        }
        Ok(values)
    }
}

impl<'a> Bound<'a> {
    /// The [outputs](Buffer::outputs) of its run, unless one of the reports among `buffers` fails that.
    pub fn outputs<E: From<BindingError>>(
        &self,
        buffers: &[Buffer],
        mut read: impl FnMut(usize) -> Result<Frame, E>,
    ) -> Result<Vec<(String, Frame)>, E> {
        self.check_reports(buffers, &mut read)?;
        Buffer::outputs(buffers, read)
    }

    /// Refuses a run for what `read` finds in one of the reports among `buffers`.
    pub fn check_reports<E: From<BindingError>>(
        &self,
        buffers: &[Buffer],
        mut read: impl FnMut(usize) -> Result<Frame, E>,
    ) -> Result<(), E> {
        for (position, buffer) in buffers.iter().enumerate().filter(|_| !self.ignores_reports) {
            if let Some(total) = &buffer.overflow_of {
                total.check(read(position)?.pixels().expect("a report is in `i64`"))?;
            }
        }
        Ok(())
    }

    /// The whole port that the input buffer at `position` among `buffers` belongs to.
    pub fn port(&self, buffers: &[Buffer], position: usize) -> FrameView<'a> {
        let ports = buffers[..=position].chunk_by(|a, b| a.port() == b.port());
        self.frames[ports.filter(|planes| planes[0].role == Role::Input).count() - 1]
    }

    /// What the input buffer at `position` among `buffers` holds: a port's frame, or a plane of it.
    pub fn input(&self, buffers: &[Buffer], position: usize) -> Cow<'a, Frame> {
        let (buffer, earlier) = (&buffers[position], &buffers[..position]);
        let frame = self.port(buffers, position);
        match buffer.plane_of {
            None => frame.to_frame(),
            Some(_) => {
                let planes = earlier.iter().filter(|plane| plane.port() == buffer.port());
                Cow::Owned(frame.plane(planes.count() as u32))
            }
        }
    }
}

impl Buffer {
    /// The error for a `name` that none of the `known` has.
    #[doc(hidden)]
    pub fn unknown<'p>(
        kind: &'static str,
        name: &str,
        known: impl Iterator<Item = &'p Self>,
    ) -> BindingError {
        let known: Vec<_> = known.map(|port| format!("`{}`", port.name)).collect();
        BindingError::Unknown { kind, name: name.to_owned(), known: known.join(", ") }
    }

    /// Refuses a frame's `size` and `arguments` with which any of `buffers` is past the limits, or is
    /// too small for its crops.
    #[doc(hidden)]
    pub fn check_sizes(
        buffers: &[Self],
        size: Size,
        arguments: &[Scalar],
    ) -> Result<(), BindingError> {
        Self::check_crops(buffers, size)?;
        let extents =
            [Extent::VOLUME].into_iter().chain(buffers.iter().map(|buffer| buffer.extent));
        let mut sizes = extents.map(|extent| (extent, extent.given(size, arguments)));
        let unsupported = sizes.find(|&(extent, size)| !extent.supports(size));
        unsupported.map_or(Ok(()), |(_, size)| Err(BindingError::UnsupportedSize(size)))
    }

    /// Refuses a frame's `size` that is below the `least` of one of `buffers`.
    #[doc(hidden)]
    pub fn check_crops(buffers: &[Self], size: Size) -> Result<(), BindingError> {
        for buffer in buffers {
            if let Some(least) = buffer.least.filter(|&least| size.at_least(least) != size) {
                let name = buffer.port().to_owned();
                return Err(BindingError::TooSmall { name, least, found: size });
            }
        }
        Ok(())
    }

    /// Refuses a `frame` that this input port cannot take where it has the size `expected`.
    #[doc(hidden)]
    pub fn check_frame(&self, frame: FrameView<'_>, expected: Size) -> Result<(), BindingError> {
        let (kind, name, found) = ("input", self.name.clone(), frame.size());
        // A table of one row may come as a column.
        let is_upright = self.extent.fixed().is_some_and(|table| {
            table == Size::new(found.height, 1) && found == Size::new(1, table.width)
        });
        if frame.element() != self.element {
            Err(BindingError::WrongType {
                kind,
                name,
                expected: self.element,
                found: frame.element(),
            })
        } else if frame.channels() != self.channels {
            Err(BindingError::WrongChannels {
                name,
                expected: self.channels,
                found: frame.channels(),
            })
        } else if found == expected || is_upright {
            refuse(kind, &name, self.values, frame.first_outside(self.values))
        } else {
            Err(BindingError::WrongSize { name, expected, found })
        }
    }
}

/// The error for what was `found` that `values` do not allow, if anything was.
fn refuse(
    kind: &'static str,
    name: &str,
    values: Values,
    found: Option<Scalar>,
) -> Result<(), BindingError> {
    let Some(found) = found else { return Ok(()) };
    let name = name.to_owned();
    Err(match values.range.filter(|_| !values.finite) {
        Some(range) => BindingError::OutOfRange { kind, name, range, found },
        None => BindingError::NotFinite { kind, name, found },
    })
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
