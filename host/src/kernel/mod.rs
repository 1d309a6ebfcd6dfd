//! Kernels written by hand, as steps of a controller.

mod shape;
mod signature;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use opencl3::kernel::CL_KERNEL_ARG_ADDRESS_PRIVATE;
use stencl_manifest::ScalarType;

pub use shape::Shape;
pub use signature::{Arguments, Signature};
use signature::{Declared, Given};

use stencl_manifest::Layout;

use crate::binary::Binary;
use crate::cl::Extent;
use crate::control::{self, Engine, Operand};
use crate::elements::opencl_type;
use crate::error::bail;
use crate::launch::{Launch, check_work_group};
use crate::module::{Entry, Module};
use crate::rounds::{Call, Value};
use crate::{Device, DeviceKind, Error};

/// One form of a hand-written kernel.
#[derive(Clone, Copy, Debug)]
pub struct Version<'a> {
    code: Code<'a>,
    shape: Shape,
    kind: Option<DeviceKind>,
}

#[derive(Clone, Copy, Debug)]
enum Code<'a> {
    Source(&'a str),
    Binary(&'a [u8]),
}

impl<'a> Version<'a> {
    /// OpenCL C, for any kind of device that has no version of its own.
    pub fn source(source: &'a str, shape: Shape) -> Self {
        Self { code: Code::Source(source), shape, kind: None }
    }

    /// An `.aocx` or an `.xclbin`, for an FPGA unless [`Self::on`] says otherwise.
    pub fn binary(binary: &'a [u8], shape: Shape) -> Self {
        Self { code: Code::Binary(binary), shape, kind: Some(DeviceKind::Fpga) }
    }

    /// Keeps this version for one kind of device.
    #[must_use]
    pub fn on(self, kind: DeviceKind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    fn build(&self, device: &Device, name: &str) -> Result<Arc<Module>, Error> {
        self.shape.check(name)?;
        if device.kind() != DeviceKind::Fpga {
            check_work_group(device, name, self.shape.multiples())?;
        }
        match self.code {
            Code::Source(source) => {
                let attributes = self.shape.attributes_for(device.vendor());
                let source = source.trim_start_matches('\u{feff}');
                let source = format!("#define SHAPE {attributes}\n#line 1\n{source}");
                Module::from_source(device, name, &source, &["-cl-kernel-arg-info".to_owned()])
            }
            Code::Binary(bytes) => {
                let binary = Binary::parse(bytes)?;
                binary.check_device(device)?;
                Module::from_binaries(device, name, &binary.images, &[])
            }
        }
    }
}

/// A hand-written OpenCL kernel, whose parameters and their roles are the tuple `P`.
///
/// ```
/// # use stencl_host::*;
/// # let device = Device::find("cpu")?;
/// let source = "kernel void axpy(float a, global const float* x, global float* y) {
///     y[get_global_id(0)] += a * x[get_global_id(0)];
/// }";
/// let axpy: Kernel<(f32, In<f32>, InOut<f32>)> =
///     Kernel::new(&device, "axpy", &[Version::source(source, Shape::work_groups([64]))])?;
///
/// let controller = Controller::new(&device, &Options::new());
/// let (x, y) = (controller.tile([3])?, controller.tile([3])?);
/// x.write(&[1.0, 2.0, 3.0])?;
/// controller.launch(&axpy, [3], (2.0, &x, &y))?;
/// controller.launch(&axpy, [3], (0.5, &x, &y))?;
/// assert_eq!(y.read()?, [2.5, 5.0, 7.5]);
/// # Ok::<(), Error>(())
/// ```
pub struct Kernel<P> {
    module: Arc<Module>,
    entry: Arc<Entry>,
    shape: Shape,
    parameters: PhantomData<fn(P)>,
}

impl<P: Signature> Kernel<P> {
    /// Builds the kernel `name` from the version for `device`'s kind, or else from a general one.
    pub fn new(device: &Device, name: &str, versions: &[Version]) -> Result<Self, Error> {
        let of = |kind| versions.iter().find(|version| version.kind == kind);
        let Some(version) = of(Some(device.kind())).or(of(None)) else {
            bail!(
                Unsupported,
                "kernel `{name}` has no version for {device}, whose kind is {}",
                device.kind()
            );
        };
        let module = version.build(device, name)?;
        let entry = module.entry(name, P::PARAMETERS.len())?;
        if matches!(version.code, Code::Source(_)) {
            (0..)
                .zip(P::PARAMETERS)
                .try_for_each(|(index, declared)| check_parameter(&entry, index, declared))?;
        }
        Ok(Self { module, entry, shape: version.shape, parameters: PhantomData })
    }
}

impl<P> Kernel<P> {
    /// The shape of the version that was chosen.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub(crate) fn launch(
        &self,
        engine: &Engine,
        grid: Extent,
        given: &[Given],
    ) -> Result<(), Error> {
        let name = &self.entry.name;
        if grid.contains(&0) {
            bail!(Mismatch, "the grid of kernel `{name}` has a side of 0");
        }
        let mut operands = Vec::new();
        for given in given {
            if let &Given::Tile(store, role) = given {
                let layout = Layout::new(store.element, store.extent, self.shape.multiples(), None);
                operands.push(Operand { store, role, layout });
            }
        }
        control::launch(engine, name, &self.module.device, &operands, |memories| {
            let mut memories = memories.into_iter();
            let value = |given: &Given| match given {
                Given::Tile(_, role) => {
                    Value::Memory(memories.next().expect("one for each tile"), role.writes())
                }
                Given::Scalar(scalar) => Value::Scalar(*scalar),
            };
            let values = given.iter().map(value).collect();
            let call = Call {
                entry: self.entry.clone(),
                values,
                range: self.shape.range(grid),
                is_set: None,
            };
            Launch::of_call(&self.module, call)
        })
    }
}

impl<P> fmt::Debug for Kernel<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} on {})", self.entry.name, self.module.device)
    }
}

/// Compares a declared parameter with the source's, as far as the runtime tells. A pointer may be
/// to vectors of the declared type.
fn check_parameter(entry: &Entry, index: u32, declared: &Declared) -> Result<(), Error> {
    let kernel = entry.raw.lock().expect("no launch panics");
    let (Ok(space), Ok(written)) =
        (kernel.get_arg_address_qualifier(index), kernel.get_arg_type_name(index))
    else {
        return Ok(());
    };
    let is_pointer = space != CL_KERNEL_ARG_ADDRESS_PRIVATE;
    let element = opencl_type(written.trim_end_matches(|c: char| !c.is_alphabetic()));
    let ty = if declared.ty == ScalarType::Bool { ScalarType::U8 } else { declared.ty };
    if is_pointer != declared.is_tile || element.is_some_and(|element| element != ty) {
        let (name, what) = (&entry.name, if declared.is_tile { "a tile" } else { "a value" });
        bail!(
            Mismatch,
            "parameter {index} of kernel `{name}` is `{written}`, but {what} of {} is declared",
            declared.ty
        );
    }
    Ok(())
}
