//! OpenCL devices.

mod drivers;
mod handle;
mod platforms;
mod select;
mod variable;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use opencl3::context::Context;
use stencl_manifest::Target;

use handle::Handle;
pub use platforms::runtime_faults;
use select::select;

use crate::error::Doing;
use crate::vendor::{self, Vendor};
use crate::{DeviceKind, Error, ErrorKind};

/// Every OpenCL device. There are none without a loader or a driver; [`runtime_faults`] says why.
pub fn devices() -> Result<Vec<Device>, Error> {
    Ok(platforms::handles()?.into_iter().map(Device).collect())
}

/// An OpenCL device. Clones are cheap and share one context.
#[derive(Clone)]
pub struct Device(Arc<Handle>);

impl Device {
    /// The device that `selector` names: `gpu`, `cpu`, `intel-emu` or `fpga` for the first of that
    /// kind, or else part of the name of one device or of its platform, in any case.
    ///
    /// If there is none, the error also gives the [`runtime_faults`].
    pub fn find(selector: &str) -> Result<Self, Error> {
        Self::among(&devices()?, selector).map_err(|why| {
            Error::new(ErrorKind::NoDevice, [&[why], runtime_faults()].concat().join("; "))
        })
    }

    /// A GPU if there is one, or else a CPU. An FPGA is never chosen, since it needs a bitstream.
    pub fn best() -> Option<Self> {
        let all = devices().ok()?;
        ["gpu", "cpu"].into_iter().find_map(|kind| Self::among(&all, kind).ok())
    }

    fn among(all: &[Self], selector: &str) -> Result<Self, String> {
        let identities: Vec<_> = all.iter().map(|device| &device.0.identity).collect();
        Ok(all[select(&identities, selector)?].clone())
    }

    /// The device's own name.
    pub fn name(&self) -> &str {
        &self.0.identity.name
    }

    /// The name of its OpenCL platform.
    pub fn platform(&self) -> &str {
        &self.0.identity.platform
    }

    /// What sort of hardware it is.
    pub fn kind(&self) -> DeviceKind {
        self.0.identity.kind()
    }

    /// The target whose source suits it.
    pub fn target(&self) -> Target {
        match self.kind() {
            DeviceKind::Gpu => Target::Gpu,
            DeviceKind::Cpu => Target::Cpu,
            _ => self.vendor().targets.first().copied().unwrap_or(vendor::USUAL_FPGA_TARGET),
        }
    }

    /// The size of its memory, if it says.
    pub fn memory_bytes(&self) -> Option<u64> {
        self.raw().global_mem_size().ok()
    }

    /// Whether it runs on the host's own cores, and in its memory.
    pub(crate) fn is_the_host(&self) -> bool {
        self.kind() == DeviceKind::Cpu || self.kind().is_emulator()
    }

    /// Whether its runtime has all of OpenCL's commands, and orders them at little cost.
    pub(crate) fn is_gpu_or_cpu(&self) -> bool {
        matches!(self.kind(), DeviceKind::Gpu | DeviceKind::Cpu)
    }

    /// What is particular to its runtime.
    pub(crate) fn vendor(&self) -> &'static Vendor {
        self.0.vendor
    }

    /// All that decides which binaries the device's runtime takes.
    pub(crate) fn runtime(&self) -> String {
        let driver = self.raw().driver_version().unwrap_or_default();
        format!("{self} ({} {driver})", self.platform())
    }

    pub(crate) fn bytes_in_use(&self) -> &AtomicU64 {
        &self.0.bytes_in_use
    }

    pub(crate) fn raw(&self) -> &opencl3::device::Device {
        &self.0.raw
    }

    pub(crate) fn context(&self) -> Result<&Context, Error> {
        let open = || Context::from_device(self.raw()).doing(format_args!("to open {self}"));
        self.0.context.get_or_init(open).as_ref().map_err(Error::clone)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self}, {})", self.kind())
    }
}
