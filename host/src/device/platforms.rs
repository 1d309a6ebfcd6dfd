//! What OpenCL offers on this machine, and why it offers no more.

use std::env;
use std::mem::ManuallyDrop;
use std::sync::{Arc, LazyLock, OnceLock};

use dlopen2::raw::Library;
use opencl3::device::CL_DEVICE_TYPE_ALL;
use opencl3::error_codes::{
    CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_FUNCTION_NOT_AVAILABLE, DLOPEN_RUNTIME_LOAD_FAILED,
};
use opencl3::platform::get_platforms;

use super::drivers::{Drivers, cause};
use super::handle::Handle;
use super::variable::keeping;
use crate::Error;
use crate::error::{Doing, bail};
use crate::vendor::{self, pocl};

const LOADER: &str = "OPENCL_DYLIB_PATH";
const GET_A_LOADER: &str = "install one (ocl-icd-libopencl1 on Debian and Ubuntu)";
const GET_A_DRIVER: &str =
    "your GPU's driver, or PoCL for the CPU (pocl-opencl-icd on Debian and Ubuntu)";

/// Made once only: some runtimes crash when two threads race through their start-up.
static INSTALLATION: LazyLock<Result<Installation, Error>> =
    LazyLock::new(|| pocl::with_deep_stacks(Installation::new));

struct Installation {
    drivers: Drivers,
    /// Each platform's name and devices.
    platforms: Vec<(String, Vec<Arc<Handle>>)>,
    /// Worked out only when asked for, since that opens every driver.
    faults: OnceLock<Vec<String>>,
}

/// The devices of all platforms.
pub(super) fn handles() -> Result<Vec<Arc<Handle>>, Error> {
    let installed = INSTALLATION.as_ref().map_err(Error::clone)?;
    Ok(installed.platforms.iter().flat_map(|(_, devices)| devices).cloned().collect())
}

/// What keeps devices out of [`devices`](crate::devices): for each missing or broken part of this machine's OpenCL,
/// one line with the cause and the remedy. There are none where [`devices`](crate::devices) fails and says why.
pub fn runtime_faults() -> &'static [String] {
    INSTALLATION
        .as_ref()
        .map_or(&[], |installed| installed.faults.get_or_init(|| installed.find_faults()))
}

impl Installation {
    fn new() -> Result<Self, Error> {
        let drivers = Drivers::registered();
        drivers.check()?;
        check_named_loader()?;
        // Khronos's loader cuts this short, which would hide all drivers but the first from a child.
        let platforms = match keeping(c"OCL_ICD_FILENAMES", get_platforms) {
            Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED | CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
            Err(ClError(DLOPEN_FUNCTION_NOT_AVAILABLE)) => bail!(
                Runtime,
                "the library that was opened for OpenCL is no OpenCL loader: correct or unset \
                 {LOADER}, or {GET_A_LOADER}"
            ),
            platforms => platforms.doing("to list platforms")?,
        };
        // A platform that cannot list its devices has none, so that it does not hide the others.
        let platforms = platforms.iter().map(|platform| {
            let name = platform.name().unwrap_or_default();
            let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
            let devices =
                ids.into_iter().filter_map(|id| Handle::new(id, &name)).map(Arc::new).collect();
            (name, devices)
        });
        Ok(Self { drivers, platforms: platforms.collect(), faults: OnceLock::new() })
    }

    fn find_faults(&self) -> Vec<String> {
        if let Err(error) = cl3::load_library() {
            let cause = cause(error);
            return vec![format!(
                "there is no usable OpenCL loader ({cause}): {GET_A_LOADER}, and {GET_A_DRIVER}"
            )];
        }
        let mut faults = self.drivers.faults();
        for (name, devices) in &self.platforms {
            let lacks =
                || format!("the OpenCL platform {name:?} has no device: {}", Drivers::CHECK);
            let fault = (vendor::of(name).compiler_fault)();
            faults.extend(fault.or_else(|| devices.is_empty().then(lacks)));
        }
        if faults.is_empty() && self.platforms.is_empty() {
            let place = self.drivers.place();
            faults.push(match self.drivers.is_empty() {
                true => format!("no .icd file in {place} names an OpenCL driver: install {GET_A_DRIVER}"),
                false => format!(
                    "the OpenCL loader takes no driver from {place}: set OCL_ICD_VENDORS to a folder \
                     of .icd files"
                ),
            });
        }
        faults
    }
}

/// cl3 would pass over the loaders that the user names, and silently take the system's.
fn check_named_loader() -> Result<(), Error> {
    let Some(named) = env::var_os(LOADER).filter(|named| !named.is_empty()) else { return Ok(()) };
    let mut why = "it is not UTF-8".to_owned();
    for path in named.to_str().into_iter().flat_map(|list| list.split(';')) {
        // One that opens is about to be loaded for good.
        match Library::open(path).map(ManuallyDrop::new) {
            Ok(_) => return Ok(()),
            Err(error) => why = cause(&error),
        }
    }
    bail!(Runtime, "{LOADER} names {named:?}, which will not load ({why}): correct or unset it")
}
