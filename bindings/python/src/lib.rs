//! The module `stencl._native`. It takes plain buffers, and the package around it knows NumPy.

#![expect(unsafe_code, reason = "Python's buffers are lent to the device")]

mod run;

use std::path::PathBuf;

use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stencl_host::{Argument, Buffer, ErrorKind, Role, ScalarType, foreign};
use stencl_manifest::Values;

pyo3::create_exception!(
    stencl,
    Error,
    PyRuntimeError,
    "A design could not be loaded, or its device has failed."
);

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Design, Error, run::Run};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Does `work`, and turns its failure or its panic into an exception.
fn attempt<T>(work: impl FnOnce() -> Result<T, stencl_host::Error>) -> PyResult<T> {
    foreign::guarded(work).map_err(|error| {
        let message = foreign::describe(&error);
        match error.kind() {
            ErrorKind::Mismatch => PyValueError::new_err(message),
            ErrorKind::Io => PyOSError::new_err(message),
            _ => Error::new_err(message),
        }
    })
}

/// A design on a device.
#[pyclass(frozen, module = "stencl._native")]
struct Design(foreign::Design);

#[pymethods]
impl Design {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, device: Option<&str>) -> PyResult<Self> {
        py.detach(|| attempt(|| foreign::Design::open(&path, device))).map(Self)
    }

    fn fresh(&self) -> Self {
        Self(self.0.fresh())
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.program().manifest().design
    }

    #[getter]
    fn device(&self) -> &str {
        self.0.program().device().name()
    }

    /// The inputs, and the arguments that neither have a default nor are the length of an axis.
    fn required(&self) -> Vec<&str> {
        let inputs = || self.0.ports().iter().filter(|port| port.role == Role::Input);
        let is_required = |&(position, argument): &(usize, &Argument)| {
            argument.default_value().is_none()
                && argument.sides.is_empty()
                && !inputs().any(|port| port.extent.has_length(position))
        };
        let arguments = self.0.program().manifest().arguments.iter().enumerate();
        let arguments = arguments.filter(is_required).map(|(_, argument)| &*argument.name);
        inputs().map(|port| &*port.name).chain(arguments).collect()
    }

    fn ports<'py>(&self, py: Python<'py>, is_input: bool) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let describe = |port: &Buffer| {
            let fields = describe(py, &port.name, port.element, port.values)?;
            fields.set_item("channels", port.channels)?;
            fields.set_item("is_complex", port.values.complex)?;
            Ok(fields)
        };
        let ports = self.0.ports().iter();
        ports.filter(|port| (port.role == Role::Input) == is_input).map(describe).collect()
    }

    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let describe =
            |argument: &Argument| describe(py, &argument.name, argument.ty, argument.values);
        self.0.program().manifest().arguments.iter().map(describe).collect()
    }
}

/// What ports and arguments have in common.
fn describe<'py>(
    py: Python<'py>,
    name: &str,
    ty: ScalarType,
    values: Values,
) -> PyResult<Bound<'py, PyDict>> {
    let kind = match ty {
        ScalarType::Bool => 'b',
        _ if ty.is_float() => 'f',
        _ if ty.is_signed() => 'i',
        _ => 'u',
    };
    let fields = PyDict::new(py);
    fields.set_item("name", name)?;
    fields.set_item("dtype", format!("{kind}{}", ty.bytes()))?;
    fields.set_item("point", values.point)?;
    fields.set_item("range", values.range.map(|[least, greatest]| (least, greatest)))?;
    Ok(fields)
}
