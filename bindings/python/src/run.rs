//! One run, which first has its inputs and then gets room for its outputs.

use std::collections::BTreeMap;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use stencl_host::foreign::{self, Array, mistake};
use stencl_host::{Argument, Bindings, Buffer, Error, Role, Scalar, Size};
use stencl_manifest::with_element;

use crate::{Design, attempt};

/// Inputs and arguments that fit a design.
#[pyclass(frozen, module = "stencl._native")]
pub struct Run {
    design: Py<Design>,
    inputs: Vec<Lent>,
    arguments: Bindings<'static>,
    sizes: BTreeMap<String, Size>,
}

/// The memory for a port. Python keeps it in place for as long as this lives.
struct Lent {
    name: String,
    buffer: PyUntypedBuffer,
    size: Size,
}

#[pymethods]
impl Run {
    #[new]
    fn new(
        design: Py<Design>,
        inputs: &Bound<'_, PyDict>,
        arguments: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let loaded = &design.get().0;
        let inputs = lend(inputs, |name, buffer| size_of(loaded.port(Role::Input, name)?, buffer))?;
        let arguments = arguments.iter().try_fold(Bindings::new(), |all, (name, value)| {
            let name = name.extract()?;
            PyResult::Ok(all.argument(name, scalar(attempt(|| loaded.argument(name))?, &value)?))
        })?;
        let sizes =
            attempt(|| loaded.output_sizes(&arrays(loaded, Role::Input, &inputs)?, &arguments))?;
        Ok(Self { design, inputs, arguments, sizes })
    }

    /// The shape of an output. A list has its capacity.
    fn shape<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyTuple>> {
        let port = || self.design.get().0.port(Role::Output, name);
        PyTuple::new(py, attempt(|| Ok(port()?.shape(self.sizes[name])))?)
    }

    /// Runs the design, and gives the number of entries that were found for each list.
    fn finish(&self, outputs: &Bound<'_, PyDict>) -> PyResult<BTreeMap<String, u32>> {
        let (py, loaded) = (outputs.py(), &self.design.get().0);
        let outputs =
            lend(outputs, |name, _| loaded.port(Role::Output, name).map(|_| self.sizes[name]))?;
        let run = || {
            let inputs = arrays(loaded, Role::Input, &self.inputs)?;
            let outputs = arrays(loaded, Role::Output, &outputs)?;
            // SAFETY: each array is all of a buffer that is held until the end. As with NumPy's own
            // functions, it is for the caller to keep other threads off them.
            let sizes = unsafe { loaded.run(&inputs, self.arguments.clone(), &outputs) }?;
            let is_list =
                |name: &str| loaded.port(Role::Output, name).is_ok_and(|port| port.count.is_some());
            let lists = sizes.into_iter().filter(|(name, _)| is_list(name));
            Ok(lists.map(|(name, size)| (name, size.width)).collect())
        };
        py.detach(|| attempt(run))
    }
}

fn lend(
    objects: &Bound<'_, PyDict>,
    size: impl Fn(&str, &PyUntypedBuffer) -> Result<Size, Error>,
) -> PyResult<Vec<Lent>> {
    let lend = |(name, object): (Bound<'_, PyAny>, _)| {
        let (name, buffer) = (name.extract::<String>()?, PyUntypedBuffer::get(&object)?);
        Ok(Lent { size: attempt(|| size(&name, &buffer))?, name, buffer })
    };
    objects.iter().map(lend).collect()
}

/// The size that the shape of `buffer` gives an input.
fn size_of(port: &Buffer, buffer: &PyUntypedBuffer) -> Result<Size, Error> {
    let shape: Vec<_> = buffer.shape().iter().map(|&side| side as u64).collect();
    let misfit = |axes| {
        let sides: Vec<_> = shape.iter().map(u64::to_string).collect();
        let (name, shape) = (&port.name, sides.join(", "));
        mistake(format!("the input `{name}` takes the shape {axes}, but was given ({shape})"))
    };
    let sides = port.sides(&shape).map_err(misfit)?;
    let [width, height, layers] = sides.map(|side| u32::try_from(side).unwrap_or(u32::MAX));
    Ok(Size { width, height, layers })
}

/// Refuses buffers that are not just what their ports need. The package hands over no others.
fn arrays<'a>(
    design: &foreign::Design,
    role: Role,
    all: &'a [Lent],
) -> Result<Vec<Array<'a>>, Error> {
    let array = |Lent { name, buffer, size }: &'a Lent| {
        let &Buffer { element, channels, .. } = design.port(role, name)?;
        let bytes = size.pixels().saturating_mul(channels as usize * element.bytes());
        let is_locked = role == Role::Output && buffer.readonly();
        if is_locked || !buffer.is_c_contiguous() || buffer.len_bytes() != bytes {
            return Err(mistake(format!("the buffer for `{name}` does not suit {size} pixels")));
        }
        Ok(Array { name, data: buffer.buf_ptr().cast(), element, size: *size, channels, pitch: 0 })
    };
    all.iter().map(array).collect()
}

/// An integer is never cut or wrapped to fit.
fn scalar(argument: &Argument, value: &Bound<'_, PyAny>) -> PyResult<Scalar> {
    let Argument { name, ty, .. } = argument;
    with_element!(*ty, T => value.extract::<T>().map(Scalar::from)).map_err(|cause| {
        let message = format!("the argument `{name}` takes {ty}, but was given {value:?}");
        match cause.is_instance_of::<PyOverflowError>(value.py()) {
            true => PyValueError::new_err(message),
            false => PyTypeError::new_err(message),
        }
    })
}
