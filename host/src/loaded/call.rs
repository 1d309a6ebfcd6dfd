//! The slices and arguments of one run.

use std::collections::BTreeMap;
use std::{fmt, slice};

use stencl_manifest::{Bindings, Element, Role, Scalar, ScalarType, Size};

use super::interface::{Interface, check_type, kind};
use crate::Error;
use crate::error::bail;

/// The slices and arguments for one run of a [`Loaded`](super::Loaded) design, by name.
///
/// A slice holds row after row and layer after layer, with no padding. The channels of a pixel lie side
/// by side.
#[derive(Default)]
pub struct Call<'a> {
    pub(super) inputs: Vec<Input<'a>>,
    pub(super) outputs: Vec<Output<'a>>,
    pub(super) arguments: Bindings<'static>,
}

pub(super) struct Input<'a> {
    pub name: &'a str,
    pub element: ScalarType,
    pub size: Size,
    pub bytes: &'a [u8],
}

pub(super) struct Output<'a> {
    pub name: &'a str,
    pub element: ScalarType,
    pub bytes: &'a mut [u8],
}

impl<'a> Call<'a> {
    /// No slices or arguments yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the input port `name` these `elements`, which make up `size` pixels.
    #[must_use]
    pub fn input<T: Element>(mut self, name: &'a str, elements: &'a [T], size: Size) -> Self {
        let bytes = bytemuck::cast_slice(elements);
        self.inputs.push(Input { name, element: T::TYPE, size, bytes });
        self
    }

    /// Has the output port `name` written to `elements`. An output without a slice stays on the device.
    #[must_use]
    pub fn output<T: Element>(mut self, name: &'a str, elements: &'a mut [T]) -> Self {
        let length = size_of_val(elements);
        // SAFETY: no element has padding, and a download leaves only 0 or 1 in a `bool`.
        let bytes = unsafe { slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), length) };
        self.outputs.push(Output { name, element: T::TYPE, bytes });
        self
    }

    /// Gives `value` to the run-time argument `name`.
    #[must_use]
    pub fn argument(self, name: &str, value: impl Into<Scalar>) -> Self {
        Self { arguments: self.arguments.argument(name, value), ..self }
    }

    /// Refuses a slice of the wrong type or length, where the outputs have these `sizes`.
    pub(super) fn check(
        &self,
        interface: &Interface,
        sizes: &BTreeMap<String, Size>,
    ) -> Result<(), Error> {
        let check = |role, name: &str, found: ScalarType, size: Size, bytes: &[u8]| {
            let (port, kind) = (interface.port(role, name)?, kind(role));
            check_type(port, found)?;
            let (channels, given) = (port.channels as usize, bytes.len() / found.bytes());
            let needed = size.pixels() * channels;
            if given != needed {
                let each =
                    if channels > 1 { format!(" in {channels} channels") } else { "".into() };
                bail!(
                    Mismatch,
                    "the {kind} `{name}` has {needed} elements at {size}{each}, but its slice has {given}"
                );
            }
            Ok(())
        };
        for Input { name, element, size, bytes } in &self.inputs {
            check(Role::Input, name, *element, *size, bytes)?;
        }
        interface.check_names(Role::Output, self.outputs.iter().map(|output| output.name))?;
        for Output { name, element, bytes } in &self.outputs {
            check(Role::Output, name, *element, sizes[*name], bytes)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = self.inputs.iter().map(|input| input.name);
        let names = inputs.chain(self.outputs.iter().map(|output| output.name));
        f.debug_tuple("Call").field(&Vec::from_iter(names)).finish()
    }
}
