//! Choosing a device and a target.

use std::path::PathBuf;

use stencl_codegen::fpga::dialect::{Dialect, Emulation};
use stencl_codegen::{Design, Generated};
use stencl_host::{Cache, Device, DeviceKind, Program};
use stencl_manifest::Target;

use super::backend::{BUILT_IN, Backend, CSIM, REFERENCE, SIMULATOR, VERILATOR};
use crate::csim::Csim;
use crate::failure::{Failure, Result};
use crate::notice::Progress;
use crate::verilator::Verilated;
use crate::{cache, notice, text};

pub(super) struct DeviceChoice {
    pub selector: Option<String>,
    pub target: Option<Target>,
    /// A schedule's target, for the devices that it suits.
    pub preferred: Option<Target>,
    pub waveform: Option<PathBuf>,
}

/// The devices that compile a target's source themselves: each with what it is, and with what it runs.
const SIMULATORS: [(&str, Emulation, &str); 2] =
    [(CSIM, Emulation::Csim, "C++"), (VERILATOR, Emulation::Verilator, "Verilog")];

impl DeviceChoice {
    /// Builds `design` for the chosen device.
    pub(super) fn load(&self, design: &Design, cache: Option<&Cache>) -> Result<Backend> {
        let simulated = self.simulator()?;
        if self.selector.as_deref().and_then(built_in) == Some(SIMULATOR) {
            let target = self.target.or(self.preferred.filter(|target| target.is_fpga()));
            let Generated { manifest, .. } = generate(design, fpga_target(target, design)?)?;
            return Ok(Backend::Simulator(Box::new((design.clone(), manifest))));
        }
        match simulated {
            Some((VERILATOR, target)) => {
                let generated = generate(design, target)?;
                return Ok(Backend::Verilator(Box::new(match &self.waveform {
                    Some(file) => Verilated::with_waveform(&generated, file)?,
                    None => Verilated::new(&generated)?,
                })));
            }
            Some((_, target)) => {
                return Ok(Backend::Csim(Box::new(Csim::new(&generate(design, target)?)?)));
            }
            None => {}
        }
        let backend = match (self.opencl_device()?, self.target) {
            (Some(device), _) => Backend::OpenCl(self.build(&device, design, cache)?),
            (None, None) => Backend::Reference(Box::new(design.clone())),
            (None, Some(target)) => {
                let message =
                    format!("--target {target} needs OpenCL; `{REFERENCE}` runs no source");
                return Err(Failure::usage(message));
            }
        };
        match &backend {
            _ if self.selector.is_some() => {}
            Backend::OpenCl(program) => {
                notice::note(format!("using {}, the best device present", program.device()));
            }
            _ => {
                let mut lines =
                    vec![format!("OpenCL has no GPU or CPU here, so `{REFERENCE}` is used")];
                lines.extend(stencl_host::devices().err().map(|error| error.to_string()));
                lines.extend_from_slice(stencl_host::runtime_faults());
                notice::note(lines.join("; "));
            }
        }
        Ok(backend)
    }

    /// The one of the [`SIMULATORS`] that is named, or that alone runs the target; and its target.
    pub(super) fn simulator(&self) -> Result<Option<(&'static str, Target)>> {
        let mut found = None;
        for (name, emulation, language) in SIMULATORS {
            let runs = |target: &Target| {
                Dialect::of(*target).is_some_and(|it| it.tools.emulation == emulation)
            };
            let mut targets = Target::ALL.iter().copied().filter(runs);
            let is_named = self.selector.as_deref().and_then(built_in) == Some(name);
            match self.target {
                Some(target) if is_named && !runs(&target) => {
                    let targets = text::list(targets);
                    return Err(Failure::usage(format!(
                        "`{name}` runs the {language} of {targets}, not `{target}` source"
                    )));
                }
                Some(target) if runs(&target) && (is_named || self.selector.is_none()) => {
                    found = Some((name, target))
                }
                None if is_named => found = targets.next().map(|target| (name, target)),
                _ => {}
            }
        }
        match &self.waveform {
            Some(_) if !matches!(found, Some((VERILATOR, _))) => {
                Err(Failure::usage(format!("--waveform needs --device {VERILATOR}")))
            }
            Some(file) if !file.extension().is_some_and(|end| end.eq_ignore_ascii_case("vcd")) => {
                Err(Failure::usage(format!(
                    "a waveform's name ends in .vcd, and {file:?} does not"
                )))
            }
            _ => Ok(found),
        }
    }

    /// Generates `design` and compiles it for `device`.
    pub(super) fn build(
        &self,
        device: &Device,
        design: &Design,
        cache: Option<&Cache>,
    ) -> Result<Program> {
        let target = self.target.unwrap_or(target_for(device, self.preferred));
        check_compiles(target, device)?;
        let Generated { manifest, source, .. } = generate(design, target)?;
        let mut bar = None;
        let progress = |done: usize, all: usize| {
            let bar = bar.get_or_insert_with(|| Progress::new("parts compiled", None));
            bar.set(done as u64, all as u64);
        };
        Ok(match cache {
            Some(cache) => cache.program_with_progress(device, &manifest, &source, progress)?,
            None => Program::from_source_with_progress(device, &manifest, &source, progress)?,
        })
    }

    /// The devices to try a binary on: the one named, or else one of each kind.
    pub(super) fn for_binaries(&self) -> Result<Vec<Device>> {
        if self.selector.is_none() {
            // A vendor's devices come first, since most binaries are theirs.
            let kinds = DeviceKind::ALL.iter();
            return Ok(kinds.filter_map(|kind| Device::find(kind.name()).ok()).collect());
        }
        let not_opencl = || Failure::usage("--binary needs an OpenCL device");
        Ok(vec![self.opencl_device()?.ok_or_else(not_opencl)?])
    }

    fn opencl_device(&self) -> Result<Option<Device>> {
        match self.selector.as_deref() {
            None => Ok(Device::best()),
            Some(name) if built_in(name).is_some() => Ok(None),
            Some(name) => Ok(Some(Device::find(name)?)),
        }
    }
}

/// The device without OpenCL that `selector` names, if it names one.
pub(crate) fn built_in(selector: &str) -> Option<&'static str> {
    BUILT_IN.into_iter().find(|name| selector.trim().eq_ignore_ascii_case(name))
}

/// The `preferred` target on a CPU that can compile it. Every other device has one that suits it.
pub(crate) fn target_for(device: &Device, preferred: Option<Target>) -> Target {
    let suits = |&target: &Target| {
        device.kind() == DeviceKind::Cpu && check_compiles(target, device).is_ok()
    };
    preferred.filter(suits).unwrap_or(device.target())
}

/// Channels and pipes are extensions of their vendors' compilers. An FPGA compiles nothing, and says so.
fn check_compiles(target: Target, device: &Device) -> Result {
    let others = match Dialect::of(target).map(|dialect| dialect.tools.emulation) {
        _ if device.kind() == DeviceKind::Fpga => return Ok(()),
        None | Some(Emulation::Portable) => return Ok(()),
        Some(Emulation::Device(kind)) if kind == device.kind().name() => return Ok(()),
        Some(Emulation::Device(kind)) => format!("{kind} or {SIMULATOR}"),
        Some(Emulation::Csim) => format!("{CSIM} or {SIMULATOR}"),
        Some(Emulation::Verilator) => format!("{VERILATOR} or {SIMULATOR}"),
        Some(Emulation::None) => SIMULATOR.to_owned(),
    };
    Err(Failure::usage(format!(
        "{device} cannot compile `{target}` source; use --device {others}, or --binary"
    )))
}

/// Generates `design`, and passes its warnings on.
pub(crate) fn generate(design: &Design, target: Target) -> Result<Generated> {
    let generated = design.generate(target)?;
    generated.warnings.iter().for_each(notice::warn);
    Ok(generated)
}

/// The FPGA target that was asked for, or else the one that suits the design's board, or else the default.
pub(super) fn fpga_target(asked: Option<Target>, design: &Design) -> Result<Target> {
    match asked.or(board_target(design)).unwrap_or(Dialect::DEFAULT_TARGET) {
        target if target.is_fpga() => Ok(target),
        other => {
            let targets = text::list(Target::ALL.iter().filter(|target| target.is_fpga()));
            Err(Failure::usage(format!("`{other}` is no FPGA target; those are {targets}")))
        }
    }
}

pub(super) fn board_target(design: &Design) -> Option<Target> {
    design.board().map(|board| board.targets[0])
}

/// The cache of OpenCL programs, unless the user wants none.
pub(crate) fn user_cache() -> Option<Cache> {
    let cache = Cache::new(cache::folder()?);
    Some(if cache::is_named() { cache } else { cache.only_where_faster() })
}
