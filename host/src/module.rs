//! OpenCL programs that are ready to run, and their kernels.

use std::sync::{Arc, Mutex};

use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
use opencl3::error_codes::{CL_INVALID_KERNEL_NAME, ClError};

use crate::cl::Queue;
use crate::error::{Doing, bail};
use crate::{Device, Error};

const EXACT_DIVISION: &str = "-cl-fp32-correctly-rounded-divide-sqrt";

/// A built OpenCL program.
pub(crate) struct Module {
    pub device: Device,
    raw: opencl3::program::Program,
    /// One for each kernel of the widest pass so far. A launch holds the lock until it has ended,
    /// because two at once would mix their data in the program's channels.
    pub queues: Mutex<Vec<Queue>>,
}

/// One kernel of a [`Module`].
pub(crate) struct Entry {
    pub name: String,
    /// Locked from setting the arguments until the kernel is enqueued.
    pub raw: Mutex<opencl3::kernel::Kernel>,
}

impl Module {
    /// Compiles `source`, which messages call `name`.
    pub fn from_source(
        device: &Device,
        name: &str,
        source: &str,
        options: &[String],
    ) -> Result<Arc<Self>, Error> {
        let options = supported_options(device, options);
        if source.is_empty() || source.contains('\0') || options.contains('\0') {
            bail!(Build, "`{name}` does not build: its source is empty or is not text");
        }
        let raw = opencl3::program::Program::create_from_source(device.context()?, source)
            .doing(format_args!("to take the source of `{name}`"))?;
        let id = device.raw().id();
        let options = std::ffi::CString::new(options).expect("checked above");
        opencl3::program::build_program(raw.get(), &[id], &options, None, std::ptr::null_mut())
            .map_err(|status| {
                Error::build(
                    name,
                    device.name(),
                    ClError(status),
                    raw.get_build_log(id).unwrap_or_default(),
                )
            })?;
        Ok(Arc::new(Self { device: device.clone(), raw, queues: Mutex::default() }))
    }

    /// The kernel called `name`, if it takes that many parameters and fits the device.
    pub fn entry(&self, name: &str, parameters: usize) -> Result<Arc<Entry>, Error> {
        let device = &self.device;
        let created = match name.contains('\0') {
            true => Err(ClError(CL_INVALID_KERNEL_NAME)),
            false => opencl3::kernel::Kernel::create(&self.raw, name),
        };
        let raw = match created {
            Err(ClError(CL_INVALID_KERNEL_NAME)) => {
                bail!(Mismatch, "the program has no kernel `{name}`")
            }
            other => other.doing(format_args!("to create kernel `{name}`"))?,
        };
        if let Ok(found) = raw.num_args()
            && found as usize != parameters
        {
            bail!(
                Mismatch,
                "kernel `{name}` has {found} parameters, but {parameters} are declared"
            );
        }
        if let (Ok(needed), Ok(limit)) =
            (raw.get_local_mem_size(device.raw().id()), device.raw().local_mem_size())
            && needed > limit
        {
            bail!(
                Unsupported,
                "kernel `{name}` needs {needed} bytes of local memory, and {device} has {limit}"
            );
        }
        Ok(Arc::new(Entry { name: name.to_owned(), raw: Mutex::new(raw) }))
    }
}

/// A device without correctly rounded division fails any build that asks for it.
fn supported_options(device: &Device, options: &[String]) -> String {
    let config = device.raw().single_fp_config().unwrap_or(0);
    let exact = config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    let kept =
        options.iter().map(String::as_str).filter(|&option| exact || option != EXACT_DIVISION);
    kept.collect::<Vec<_>>().join(" ")
}
