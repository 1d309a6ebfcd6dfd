//! What the bindings for C and Python share: memory that Rust's rules do not cover, callers on any
//! thread, and no panic that unwinds into them. It is not public.

mod array;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process;
use std::sync::{Mutex, OnceLock, PoisonError};

pub use array::Array;
use array::Region;
use stencl_manifest::{Argument, Bindings, Buffer, Role, Size};

use super::call::{Input, Output};
use super::interface::Interface;
use super::{Call, Loaded};
use crate::control::panic_message;
use crate::error::bail;
use crate::{Error, ErrorKind, Program};

/// A [`Loaded`] design whose callers take turns.
pub struct Design {
    interface: Interface,
    loaded: Mutex<Loaded>,
}

impl Design {
    /// As [`Loaded::open`].
    pub fn open(path: &Path, device: Option<&str>) -> Result<Self, Error> {
        check_process()?;
        Loaded::open(path, device).map(Self::new)
    }

    fn new(loaded: Loaded) -> Self {
        Self { interface: Interface::of(loaded.program()), loaded: Mutex::new(loaded) }
    }

    /// The same program at the start of another video.
    pub fn fresh(&self) -> Self {
        Self::new(Loaded::new(self.program()))
    }

    /// The program that it runs.
    pub fn program(&self) -> &Program {
        &self.interface.program
    }

    /// Its inputs and outputs.
    pub fn ports(&self) -> &[Buffer] {
        &self.interface.ports
    }

    /// The input or the output of this name.
    pub fn port(&self, role: Role, name: &str) -> Result<&Buffer, Error> {
        self.interface.port(role, name)
    }

    /// The run-time argument of this name.
    pub fn argument(&self, name: &str) -> Result<&Argument, Error> {
        self.interface.argument(name)
    }

    /// As [`Loaded::output_sizes`]. It does not look at the inputs' memory.
    pub fn output_sizes(
        &self,
        inputs: &[Array],
        arguments: &Bindings,
    ) -> Result<BTreeMap<String, Size>, Error> {
        let sizes: Vec<_> = inputs.iter().map(|input| (input.name, input.size)).collect();
        self.interface.output_sizes(&sizes, arguments)
    }

    /// As [`Loaded::run`]. An array that is no plain slice goes by way of a copy, and so does an input
    /// that shares memory with an output.
    ///
    /// # Safety
    /// The rows of each array must be there to be read or, for an output, written. No other thread may
    /// write to any of them, or read an output, until the call returns.
    pub unsafe fn run(
        &self,
        inputs: &[Array],
        arguments: Bindings<'static>,
        outputs: &[Array],
    ) -> Result<BTreeMap<String, Size>, Error> {
        check_process()?;
        let (sources, targets) = self.regions(inputs, &arguments, outputs)?;
        // A frame that panics is not counted, so the next finds the state that this one found.
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);

        let gather = |source: &Region| {
            let is_written = targets.iter().any(|target| target.spans_part_of(source));
            // SAFETY: the caller answers for its rows.
            unsafe { (is_written || !source.is_slice_of_elements()).then(|| source.gather()) }
                .transpose()
        };
        let gathered: Vec<_> = sources.iter().map(gather).collect::<Result<_, _>>()?;
        let stage = |target: &Region| (!target.is_slice()).then(|| target.staging()).transpose();
        let mut staged: Vec<_> = targets.iter().map(stage).collect::<Result<_, _>>()?;

        let mut call = Call { arguments, ..Call::new() };
        for (source, copy) in sources.iter().zip(&gathered) {
            let Array { name, element, size, .. } = source.array;
            // SAFETY: it has no gaps, and nothing writes to it.
            let bytes = copy.as_deref().unwrap_or_else(|| unsafe { &*source.bytes() });
            call.inputs.push(Input { name, element, size, bytes });
        }
        for (target, copy) in targets.iter().zip(&mut staged) {
            let Array { name, element, .. } = target.array;
            // SAFETY: it has no gaps, and no other slice of this call shares its memory.
            let bytes = copy.as_deref_mut().unwrap_or_else(|| unsafe { &mut *target.bytes() });
            call.outputs.push(Output { name, element, bytes });
        }
        let sizes = loaded.run(call)?;
        for (target, copy) in targets.iter().zip(&staged) {
            // SAFETY: the caller answers for its rows, and the slices are gone.
            copy.iter().for_each(|copy| unsafe { target.scatter(copy) });
        }
        Ok(sizes)
    }

    /// Makes every check that has to come before the arrays' memory is touched.
    fn regions<'a>(
        &self,
        inputs: &[Array<'a>],
        arguments: &Bindings,
        outputs: &[Array<'a>],
    ) -> Result<(Vec<Region<'a>>, Vec<Region<'a>>), Error> {
        let sizes = self.output_sizes(inputs, arguments)?;
        self.interface.check_names(Role::Output, outputs.iter().map(|output| output.name))?;
        for &Array { name, size, .. } in outputs {
            if size != sizes[name] {
                bail!(Mismatch, "the output `{name}` is {}, but was given {size}", sizes[name]);
            }
        }
        let all = |role, arrays: &[Array<'a>]| -> Result<Vec<_>, Error> {
            arrays.iter().map(|&array| Region::of(array, self.port(role, array.name)?)).collect()
        };
        let (sources, targets) = (all(Role::Input, inputs)?, all(Role::Output, outputs)?);
        Region::check_apart(&targets)?;
        Ok((sources, targets))
    }
}

/// Turns a panic in `work` into an error.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        Err(Error::new(ErrorKind::Task, format!("stencl panicked: {}", panic_message(&*panic))))
    })
}

/// The error for a caller's mistake that only its binding can see.
pub fn mistake(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Mismatch, message)
}

/// The message of `error`, and then what the device's compiler said, if anything.
pub fn describe(error: &Error) -> String {
    error.build_log().map_or_else(|| error.to_string(), |log| format!("{error}\n{log}"))
}

/// A fork has none of the runtime's threads, so it would wait for ever on its first command.
fn check_process() -> Result<(), Error> {
    static FIRST: OnceLock<u32> = OnceLock::new();
    if *FIRST.get_or_init(process::id) != process::id() {
        bail!(
            Unsupported,
            "OpenCL does not work in a fork of a process that has used it; spawn the process, or \
             fork before the first design is loaded"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let error = guarded::<()>(|| panic!("row {} is missing", 3)).unwrap_err();
        assert_eq!(error.to_string(), "stencl panicked: row 3 is missing");
    }
}
