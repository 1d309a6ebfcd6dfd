//! OpenCL programs that are ready to run, and their kernels.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::{mem, process, ptr};

use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
use opencl3::error_codes::{
    CL_INVALID_BINARY, CL_INVALID_KERNEL_NAME, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::program::{Program as RawProgram, build_program};

use crate::cl::{Fence, Queue};
use crate::convergence::Convergence;
use crate::error::{Doing, bail};
use crate::vendor::Binaries;
use crate::{Device, DeviceKind, Error};

const EXACT_DIVISION: &str = "-cl-fp32-correctly-rounded-divide-sqrt";

/// A built OpenCL program.
pub(crate) struct Module {
    pub device: Device,
    /// One, or one for each part of its source.
    programs: Vec<RawProgram>,
    /// Every launch counts as writing this, because two at once would mix their data.
    pub channels: Arc<Fence>,
    /// They are locked while a launch is enqueued.
    pub queues: Mutex<Queues>,
}

/// What the launches of a [`Module`] take turns with.
#[derive(Default)]
pub(crate) struct Queues {
    /// Untimed and timed, one for each kernel of the widest pass so far.
    pub by_timing: [Vec<Queue>; 2],
    /// For each iteration that may end early, by its `until`.
    pub flags: BTreeMap<Option<String>, Convergence>,
}

/// One kernel of a [`Module`].
pub(crate) struct Entry {
    pub name: String,
    /// Locked from setting the arguments until the kernel is enqueued.
    pub raw: Mutex<opencl3::kernel::Kernel>,
}

impl Module {
    /// A module of these `programs`, which have no kernel in common.
    pub fn new(device: &Device, programs: Vec<RawProgram>) -> Arc<Self> {
        let (channels, queues) = Default::default();
        Arc::new(Self { device: device.clone(), programs, channels, queues })
    }

    /// Compiles `source`, which messages call `name`.
    pub fn from_source(
        device: &Device,
        name: &str,
        source: &str,
        options: &[String],
    ) -> Result<Arc<Self>, Error> {
        Ok(Self::new(device, vec![compile(device, name, source, options)?]))
    }

    /// Loads a binary for each of its programs.
    pub fn from_binaries(
        device: &Device,
        name: &str,
        images: &[&[u8]],
        options: &[String],
    ) -> Result<Arc<Self>, Error> {
        let programs = images.iter().map(|image| load(device, name, image, options));
        Ok(Self::new(device, programs.collect::<Result<_, _>>()?))
    }

    /// The reverse.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>, Error> {
        self.programs.iter().map(|program| binary(&self.device, program)).collect()
    }

    /// The kernel called `name`, if it takes that many parameters and fits the device.
    pub fn entry(&self, name: &str, parameters: usize) -> Result<Arc<Entry>, Error> {
        let device = &self.device;
        let programs = self.programs.iter().filter(|_| !name.contains('\0'));
        let created = programs
            .map(|program| opencl3::kernel::Kernel::create(program, name))
            .find(|created| !matches!(created, Err(ClError(CL_INVALID_KERNEL_NAME))));
        let Some(created) = created else { bail!(Mismatch, "the program has no kernel `{name}`") };
        let raw = created.doing(format_args!("to create kernel `{name}`"))?;
        if let Ok(found) = raw.num_args()
            && found as usize != parameters
        {
            bail!(
                Mismatch,
                "kernel `{name}` has {found} parameters, but {parameters} are declared"
            );
        }
        // A bitstream brings its own local memory.
        if device.kind() != DeviceKind::Fpga
            && let Ok(needed) = raw.get_local_mem_size(device.raw().id())
            && let Ok(limit) = device.raw().local_mem_size()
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

/// Compiles `source`, which messages call `name`.
pub(crate) fn compile(
    device: &Device,
    name: &str,
    source: &str,
    options: &[String],
) -> Result<RawProgram, Error> {
    if source.is_empty() || source.contains('\0') {
        bail!(Build, "`{name}` does not build: its source is empty or is not text");
    }
    if device.kind() == DeviceKind::Fpga {
        bail!(
            Unsupported,
            "{device} cannot compile `{name}`: an FPGA needs a binary that was built for it"
        );
    }
    let raw = RawProgram::create_from_source(device.context()?, source);
    build(device, name, raw.doing(format_args!("to take the source of `{name}`"))?, options)
}

/// Loads a binary whose container has been checked. On an FPGA this configures the device.
pub(crate) fn load(
    device: &Device,
    name: &str,
    image: &[u8],
    options: &[String],
) -> Result<RawProgram, Error> {
    let (context, files) = (device.context()?, device.vendor().binaries.as_ref());
    // SAFETY: the device is the context's own, and there is one binary for it, which is
    // trusted like any linked code.
    let raw = match unsafe {
        RawProgram::create_from_binary(context, &[device.raw().id()], &[image])
    } {
        Err(ClError(CL_OUT_OF_RESOURCES))
            if let Some(Binaries { extension, is_exclusive: true, .. }) = files =>
        {
            bail!(
                Binary,
                "{device} cannot load `{name}` while a program from another .{extension} is in use"
            )
        }
        Err(ClError(CL_INVALID_BINARY)) => {
            let why = files.and_then(|files| files.why_invalid);
            bail!(
                Binary,
                "{device} rejects `{name}`: {}",
                why.unwrap_or("it is for another board or release")
            )
        }
        other => other.doing(format_args!("to load `{name}`"))?,
    };
    // Options are for a compiler, and an FPGA's has run already.
    build(device, name, raw, if device.kind() == DeviceKind::Fpga { &[] } else { options })
}

/// Intel's runtime needs this step for a binary too.
fn build(
    device: &Device,
    name: &str,
    raw: RawProgram,
    options: &[String],
) -> Result<RawProgram, Error> {
    let Ok(options) = CString::new(supported_options(device, options)) else {
        bail!(Build, "`{name}` does not build: its options are not text");
    };
    let id = device.raw().id();
    // opencl3's own `build` goes on to a query that OpenCL 1.0 runtimes lack.
    // SAFETY: cl3 calls this function safe, but it takes raw handles. `raw` keeps the program
    // alive, the device is its context's own, and there is no callback to read the null.
    let built = compiling(|| build_program(raw.get(), &[id], &options, None, ptr::null_mut()));
    if let Err(status) = built {
        let log = (device.vendor().compiler_fault)().or_else(|| raw.get_build_log(id).ok());
        return Err(Error::build(name, device.name(), ClError(status), log.unwrap_or_default()));
    }
    Ok(raw)
}

/// What the runtime would take in place of a program's source.
pub(crate) fn binary(device: &Device, program: &RawProgram) -> Result<Vec<u8>, Error> {
    match compiling(|| program.get_binaries()).doing("to give the program's binary")?.pop() {
        Some(image) if !image.is_empty() => Ok(image),
        _ => bail!(Unsupported, "{device} does not give out binaries"),
    }
}

/// Runs a runtime's compiler. PoCL lets C++'s `bad_alloc` escape with its locks held, so releasing
/// anything would hang. Rust cannot catch that exception, and would abort after the releases.
fn compiling<T>(call: impl FnOnce() -> T) -> T {
    struct AbortOnUnwind;
    impl Drop for AbortOnUnwind {
        fn drop(&mut self) {
            _ = writeln!(io::stderr(), "the OpenCL compiler threw an exception: out of memory?");
            process::abort();
        }
    }
    let guard = AbortOnUnwind;
    let outcome = call();
    mem::forget(guard);
    outcome
}

/// A device without correctly rounded division fails any build that asks for it.
fn supported_options(device: &Device, options: &[String]) -> String {
    let config = device.raw().single_fp_config().unwrap_or(0);
    let exact = config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    let kept =
        options.iter().map(String::as_str).filter(|&option| exact || option != EXACT_DIVISION);
    kept.collect::<Vec<_>>().join(" ")
}
