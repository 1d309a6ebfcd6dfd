//! What a binary says about itself, so that a wrong one is refused before a runtime sees it:
//! runtimes crash on damaged files, and hang on kernels that they launch with the wrong values.

mod aocx;
mod saved;
mod xclbin;

use std::{env, fmt};

use stencl_manifest::{Kernel, Manifest, Parameter, Shape, Target};

pub(crate) use saved::Saved;

use crate::error::bail;
use crate::{Device, DeviceKind, Error};

/// What a binary was built to run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// A vendor's software emulator.
    Emulation,
    /// A vendor's simulator of the synthesised circuit.
    Simulation,
    /// A real device.
    Hardware,
    /// A real FPGA, with performance counters built in.
    Profiling,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Emulation => "emulation",
            Self::Simulation => "simulation",
            Self::Hardware => "hardware",
            Self::Profiling => "profiling",
        })
    }
}

/// A binary whose container is whole.
pub(crate) struct Binary<'a> {
    /// What the runtime is given.
    pub image: &'a [u8],
    pub mode: Mode,
    origin: Origin,
    /// The kernels, if the container lists them.
    kernels: Option<Vec<Signature>>,
    /// The part of the file that holds the names of kernels and parameters.
    names: &'a [u8],
}

enum Origin {
    Intel,
    Xilinx,
    /// A GPU's or a CPU's runtime, through [`crate::Program::binary`].
    Saved {
        runtime: String,
        manifest: String,
    },
}

struct Signature {
    name: String,
    parameters: Vec<Slot>,
}

#[derive(Clone, Copy)]
enum Slot {
    Pointer,
    Value { bytes: Option<usize> },
}

impl<'a> Binary<'a> {
    /// Whether a file that starts like this is meant as a binary. Eight bytes are enough.
    pub fn is_announced_by(start: &[u8]) -> bool {
        [aocx::MAGIC, xclbin::MAGIC, saved::MAGIC].iter().any(|magic| start.starts_with(magic))
    }

    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if bytes.starts_with(aocx::MAGIC) {
            aocx::parse(bytes)
        } else if bytes.starts_with(xclbin::MAGIC) {
            xclbin::parse(bytes)
        } else if bytes.starts_with(saved::MAGIC) {
            let Saved { runtime, recipe, image } = Saved::parse(bytes)?;
            let origin = Origin::Saved { runtime, manifest: recipe };
            Ok(Self { image, mode: Mode::Hardware, origin, kernels: None, names: &[] })
        } else {
            bail!(Binary, "the binary is not an .aocx, an .xclbin or a program saved by stencl")
        }
    }

    pub fn check_device(&self, device: &Device) -> Result<(), Error> {
        match &self.origin {
            Origin::Saved { runtime, .. } if *runtime == device.runtime() => return Ok(()),
            Origin::Saved { runtime, .. } => {
                bail!(
                    WrongDevice,
                    "the binary was saved from {runtime}, and this is {}",
                    device.runtime()
                )
            }
            Origin::Intel if !device.is_intel_fpga() => {
                bail!(
                    WrongDevice,
                    "the binary is for Intel's FPGA runtime, which {device} does not use"
                )
            }
            Origin::Xilinx if !device.is_xilinx() => {
                bail!(
                    WrongDevice,
                    "the binary is for Xilinx's runtime, which {device} does not use"
                )
            }
            Origin::Intel | Origin::Xilinx => {}
        }
        let (built, runs) = (self.mode, mode_of(device));
        if built != runs && (built, runs) != (Mode::Profiling, Mode::Hardware) {
            let way_out = match built {
                _ if !device.is_xilinx() => "",
                Mode::Emulation => "; it needs XCL_EMULATION_MODE=sw_emu, and EMCONFIG_PATH",
                Mode::Simulation => "; it needs XCL_EMULATION_MODE=hw_emu, and EMCONFIG_PATH",
                Mode::Hardware | Mode::Profiling => "; unset XCL_EMULATION_MODE",
            };
            bail!(
                WrongDevice,
                "the binary was built for {built}, and {device} runs builds for {runs}{way_out}"
            );
        }
        Ok(())
    }

    pub fn check_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        let Manifest { design, target, fingerprint, .. } = manifest;
        let fits_target = match &self.origin {
            Origin::Saved { manifest: own, .. }
                if Manifest::from_json(own).is_ok_and(|own| own == *manifest) =>
            {
                return Ok(());
            }
            Origin::Saved { .. } => {
                bail!(Binary, "the binary was not built from this manifest of `{design}`")
            }
            // The emulator builds any OpenCL.
            Origin::Intel => *target == Target::Aoc || self.mode == Mode::Emulation,
            Origin::Xilinx => matches!(target, Target::Sdaccel | Target::Vitis),
        };
        if !fits_target {
            bail!(
                Binary,
                "the binary is not from the vendor of target {target}, which the manifest names"
            );
        }
        for kernel in manifest.kernels().filter(|kernel| kernel.shape != Shape::Autorun) {
            self.check_kernel(manifest, kernel)?;
        }
        let holds = |word: &&String| {
            word.is_empty() || self.names.windows(word.len()).any(|at| at == word.as_bytes())
        };
        if let Some(word) = fingerprint.as_ref().filter(|word| !holds(word)) {
            bail!(
                Binary,
                "the binary was built from another source of `{design}`: it lacks the fingerprint {word}"
            );
        }
        Ok(())
    }

    fn check_kernel(&self, manifest: &Manifest, kernel: &Kernel) -> Result<(), Error> {
        let (Some(kernels), name) = (&self.kernels, &kernel.name) else { return Ok(()) };
        let Some(Signature { parameters, .. }) = kernels.iter().find(|built| built.name == *name)
        else {
            bail!(Binary, "the binary has no kernel `{name}`");
        };
        let (found, declared) = (parameters.len(), kernel.parameters.len());
        if found != declared {
            bail!(
                Binary,
                "kernel `{name}` has {found} parameters in the binary and {declared} in the manifest"
            );
        }
        for (index, (&found, declared)) in parameters.iter().zip(&kernel.parameters).enumerate() {
            let declared = Slot::of(manifest, declared);
            if !found.takes(declared) {
                bail!(
                    Binary,
                    "parameter {index} of kernel `{name}` is {found} in the binary and {declared} in the manifest"
                );
            }
        }
        Ok(())
    }
}

fn mode_of(device: &Device) -> Mode {
    match env::var("XCL_EMULATION_MODE").as_deref() {
        Ok("sw_emu") if device.is_xilinx() => Mode::Emulation,
        Ok("hw_emu") if device.is_xilinx() => Mode::Simulation,
        _ if device.kind() == DeviceKind::IntelEmulator => Mode::Emulation,
        _ if device.name().starts_with(aocx::SIMULATOR) => Mode::Simulation,
        _ => Mode::Hardware,
    }
}

impl Slot {
    fn of(manifest: &Manifest, parameter: &Parameter) -> Self {
        match parameter {
            Parameter::Buffer { .. } | Parameter::Texture => Self::Pointer,
            Parameter::Argument { name } => {
                Self::Value { bytes: manifest.argument(name).map(|argument| argument.ty.bytes()) }
            }
            _ => Self::Value { bytes: Some(size_of::<i32>()) },
        }
    }

    fn takes(self, given: Self) -> bool {
        match (self, given) {
            (Self::Pointer, Self::Pointer) => true,
            (Self::Value { bytes }, Self::Value { bytes: given }) => {
                bytes.is_none() || bytes == given
            }
            _ => false,
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pointer => write!(f, "a buffer"),
            Self::Value { bytes: None } => write!(f, "a value"),
            Self::Value { bytes: Some(bytes) } => write!(f, "a value of {} bits", 8 * bytes),
        }
    }
}

/// The `kernel` elements of a vendor's XML, with the parameters that `slot` finds among their
/// children, in the order of the indices that it gives.
fn signatures(
    xml: &[u8],
    slot: fn(roxmltree::Node) -> Option<(u32, Slot)>,
) -> Result<Vec<Signature>, Error> {
    let text = String::from_utf8_lossy(xml);
    let document = match roxmltree::Document::parse(text.trim_matches(['\0', '\n', ' '])) {
        Ok(document) => document,
        Err(error) => bail!(Binary, "the binary's list of kernels is damaged: {error}"),
    };
    let signature = |kernel: roxmltree::Node| {
        let mut slots: Vec<_> = kernel.children().filter_map(slot).collect();
        slots.sort_by_key(|(index, _)| *index);
        let parameters = slots.into_iter().map(|(_, slot)| slot).collect();
        Some(Signature { name: kernel.attribute("name")?.to_owned(), parameters })
    };
    Ok(document
        .descendants()
        .filter(|node| node.has_tag_name("kernel"))
        .filter_map(signature)
        .collect())
}
