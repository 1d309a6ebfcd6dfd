//! Finding devices and telling them apart.

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::{env, fmt, fs};

use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use stencl_manifest::Target;

use crate::Error;
use crate::error::{Doing, bail};

/// What sort of hardware a [`Device`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    Gpu,
    /// The host's processor, or a simulator that runs on it.
    Cpu,
    /// An FPGA board, or another accelerator.
    Fpga,
    /// Intel's FPGA emulator.
    IntelEmulator,
}

impl DeviceKind {
    const ALL: [Self; 4] = [Self::Gpu, Self::Cpu, Self::IntelEmulator, Self::Fpga];

    /// The selector that [`Device::find`] takes for this kind.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Fpga => "fpga",
            Self::IntelEmulator => "intel-emu",
        }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An OpenCL device. Clones are cheap and share one context.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    identity: Identity,
    raw: opencl3::device::Device,
    context: OnceLock<Result<Context, Error>>,
    bytes_in_use: AtomicU64,
}

/// What a device says about itself.
struct Identity {
    name: String,
    platform: String,
    type_bits: u64,
}

/// Every OpenCL device; none if there is no OpenCL library or platform.
pub fn devices() -> Result<Vec<Device>, Error> {
    // Once only: some runtimes crash when two threads race through their start-up.
    static DEVICES: OnceLock<Result<Vec<Device>, Error>> = OnceLock::new();
    let list = || match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED | CL_PLATFORM_NOT_FOUND_KHR)) => Ok(Vec::new()),
        platforms => Ok(platforms.doing("to list platforms")?.iter().flat_map(members).collect()),
    };
    DEVICES.get_or_init(|| check_xrt().and_then(|()| list())).clone()
}

/// XRT aborts the whole process if it is asked for its platform without being told where it lives.
fn check_xrt() -> Result<(), Error> {
    let folder = env::var_os("OCL_ICD_VENDORS").unwrap_or("/etc/OpenCL/vendors".into());
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut drivers = files.filter(|file| file.extension().is_some_and(|end| end == "icd"));
    let is_xrt =
        |file: &PathBuf| fs::read_to_string(file).is_ok_and(|s| s.contains("libxilinxopencl"));
    if let (None, Some(file)) = (env::var_os("XILINX_XRT"), drivers.find(is_xrt)) {
        bail!(
            Runtime,
            "{} loads XRT, which needs XILINX_XRT: source XRT's setup.sh",
            file.display()
        );
    }
    Ok(())
}

/// A platform that cannot list its devices has none, so that it does not hide the others.
fn members(platform: &Platform) -> Vec<Device> {
    let describe = |id| {
        let raw = opencl3::device::Device::new(id);
        let platform = platform.name().ok()?;
        let name = raw.name().unwrap_or_default();
        let name = if name.trim().is_empty() { &platform } else { name.trim() }.to_owned();
        let identity = Identity { name, platform, type_bits: raw.dev_type().ok()? };
        Some(Device(Arc::new(Shared {
            identity,
            raw,
            context: OnceLock::new(),
            bytes_in_use: 0.into(),
        })))
    };
    let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
    ids.into_iter().filter_map(describe).collect()
}

impl Device {
    /// The device that `selector` names: `gpu`, `cpu`, `intel-emu` or `fpga` for the first of that
    /// kind, or else part of the name of one device or of its platform, in any case.
    pub fn find(selector: &str) -> Result<Self, Error> {
        let mut all = devices()?;
        let identities: Vec<_> = all.iter().map(|device| &device.0.identity).collect();
        let index = select(&identities, selector)?;
        Ok(all.swap_remove(index))
    }

    /// A GPU if there is one, or else a CPU. An FPGA is never chosen, since it needs a bitstream.
    pub fn best() -> Option<Self> {
        Self::find("gpu").or_else(|_| Self::find("cpu")).ok()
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
            DeviceKind::Fpga if self.is_xilinx() => Target::Vitis,
            DeviceKind::Fpga | DeviceKind::IntelEmulator => Target::Aoc,
        }
    }

    /// The size of its memory, if it says.
    pub fn memory_bytes(&self) -> Option<u64> {
        self.raw().global_mem_size().ok()
    }

    pub(crate) fn is_xilinx(&self) -> bool {
        self.platform() == "Xilinx"
    }

    pub(crate) fn is_intel_fpga(&self) -> bool {
        self.platform().contains("FPGA") && !self.is_xilinx()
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

impl Identity {
    fn kind(&self) -> DeviceKind {
        if self.platform.contains("FPGA Emulation") || self.name.starts_with("EmulatorDevice") {
            DeviceKind::IntelEmulator
        } else if self.type_bits & CL_DEVICE_TYPE_CPU != 0 {
            DeviceKind::Cpu
        } else if self.type_bits & CL_DEVICE_TYPE_GPU != 0 {
            DeviceKind::Gpu
        } else {
            DeviceKind::Fpga
        }
    }

    /// Oclgrind claims to be a CPU and a GPU at once, and is far too slow to stand in for either.
    fn is_simulator(&self) -> bool {
        let both = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
        self.type_bits & both == both
    }
}

/// The index of the device that `selector` names.
fn select(all: &[&Identity], selector: &str) -> Result<usize, Error> {
    let wanted = selector.trim().to_lowercase();
    let those = |fits: &dyn Fn(&Identity) -> bool| -> Vec<usize> {
        (0..all.len()).filter(|&index| fits(all[index])).collect()
    };
    let matches = match DeviceKind::ALL.into_iter().find(|kind| kind.name() == wanted) {
        Some(kind) => those(&|device| device.kind() == kind && !device.is_simulator()),
        None => [
            those(&|device| device.name.to_lowercase() == wanted),
            those(&|device| device.name.to_lowercase().contains(&wanted)),
            those(&|device| device.platform.to_lowercase().contains(&wanted)),
        ]
        .into_iter()
        .find(|matches| !matches.is_empty())
        .unwrap_or_default(),
    };
    let list = |indices: &[usize]| {
        let entry = |&index: &usize| format!("{} ({})", all[index].name, all[index].kind());
        indices.iter().map(entry).collect::<Vec<_>>().join(", ")
    };
    let is_kind = DeviceKind::ALL.iter().any(|kind| kind.name() == wanted);
    match matches[..] {
        [] if all.is_empty() => bail!(NoDevice, "there is no device {selector:?}: OpenCL has none"),
        [] => bail!(
            NoDevice,
            "there is no device {selector:?}; OpenCL has {}",
            list(&those(&|_| true))
        ),
        // No name could tell identical cards apart.
        [first, ..] if is_kind || matches.iter().all(|&m| all[m].name == all[first].name) => {
            Ok(first)
        }
        _ => bail!(NoDevice, "{selector:?} fits several devices: {}", list(&matches)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(selector: &str) -> Result<usize, String> {
        let machine = [
            ("Oclgrind Simulator", "Oclgrind", 0b1111),
            ("Intel(R) FPGA Emulation Device", "Intel(R) FPGA Emulation Platform", 8),
            ("pthread-Intel(R) Xeon", "Portable Computing Language", 2),
            ("NVIDIA H100", "NVIDIA CUDA", 4),
            ("NVIDIA H100", "NVIDIA CUDA", 4),
        ]
        .map(|(name, platform, type_bits)| Identity {
            name: name.into(),
            platform: platform.into(),
            type_bits,
        });
        select(&machine.each_ref(), selector).map_err(|error| error.to_string())
    }

    #[test]
    fn a_kind_passes_over_emulators_and_simulators() {
        assert_eq!(["gpu", "CPU", "intel-emu"].map(choose), [Ok(3), Ok(2), Ok(1)]);
        assert!(choose("fpga").unwrap_err().contains("NVIDIA H100 (gpu)"));
    }

    #[test]
    fn part_of_a_name_must_fit_one_device() {
        assert_eq!(["oclgrind", "h100", "portable"].map(choose), [Ok(0), Ok(3), Ok(2)]);
        assert_eq!(
            choose("intel").unwrap_err(),
            "\"intel\" fits several devices: Intel(R) FPGA Emulation Device (intel-emu), \
             pthread-Intel(R) Xeon (cpu)"
        );
    }
}
