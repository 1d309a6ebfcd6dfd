//! What a binary says about itself, so that a wrong one is refused before a runtime sees it:
//! runtimes crash on damaged files, and hang on kernels that they launch with the wrong values.

mod saved;
mod states;

use std::ffi::OsStr;

use stencl_manifest::{Kernel, Manifest};

pub(crate) use saved::Saved;
pub(crate) use states::memories;

use crate::error::bail;
use crate::vendor::{self, Binaries, Container, Mode, Signature, Slot, Vendor};
use crate::{Device, Error};

/// A binary whose container is whole.
pub(crate) struct Binary<'a> {
    pub container: Container<'a>,
    /// What the runtime loads: the container's image, and those of any further parts.
    pub images: Vec<&'a [u8]>,
    origin: Origin,
}

enum Origin {
    Vendor(&'static Vendor, &'static Binaries),
    /// A GPU's or a CPU's runtime, through [`crate::Program::binary`].
    Saved {
        runtime: String,
        manifest: String,
    },
}

impl<'a> Binary<'a> {
    /// Whether a file with this extension, that starts like this, is meant as a binary. Eight bytes are enough.
    pub fn is_announced_by(extension: &OsStr, start: impl FnOnce() -> Option<[u8; 8]>) -> bool {
        let kinds = || {
            let of_vendors =
                vendor::with_binaries().map(|(_, files)| (files.extension, files.magic));
            of_vendors.chain([("bin", saved::MAGIC)])
        };
        kinds().any(|(known, _)| extension.eq_ignore_ascii_case(known))
            && start().is_some_and(|start| kinds().any(|(_, magic)| start.starts_with(magic)))
    }

    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if let Some((vendor, files)) =
            vendor::with_binaries().find(|(_, files)| bytes.starts_with(files.magic))
        {
            let container = (files.parse)(bytes)?;
            Ok(Self {
                images: vec![container.image],
                container,
                origin: Origin::Vendor(vendor, files),
            })
        } else if bytes.starts_with(saved::MAGIC) {
            let Saved { runtime, recipe, images } = Saved::parse(bytes)?;
            let container = Container {
                image: images[0],
                mode: Mode::Hardware,
                kernels: None,
                names: &[],
                wires: Vec::new(),
            };
            Ok(Self { container, images, origin: Origin::Saved { runtime, manifest: recipe } })
        } else {
            let known: Vec<_> = vendor::with_binaries()
                .map(|(_, files)| format!("an .{}", files.extension))
                .collect();
            bail!(Binary, "the binary is not {} or a program saved by stencl", known.join(", "))
        }
    }

    pub fn check_device(&self, device: &Device) -> Result<(), Error> {
        let files = match &self.origin {
            Origin::Saved { runtime, .. } if *runtime == device.runtime() => return Ok(()),
            Origin::Saved { runtime, .. } => {
                bail!(
                    WrongDevice,
                    "the binary was saved from {runtime}, and this is {}",
                    device.runtime()
                )
            }
            Origin::Vendor(Vendor { runtime, owns, .. }, _) if !owns(device.platform()) => {
                bail!(WrongDevice, "the binary is for {runtime}, which {device} does not use")
            }
            Origin::Vendor(_, files) => files,
        };
        let (built, runs) = (self.container.mode, (files.mode_of)(device.kind(), device.name()));
        if built != runs && (built, runs) != (Mode::Profiling, Mode::Hardware) {
            let way_out = (files.way_to)(built).map(|way| format!("; {way}")).unwrap_or_default();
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
            Origin::Saved { manifest: saved, .. }
                if Manifest::from_json(saved).is_ok_and(|saved| saved == *manifest) =>
            {
                return Ok(());
            }
            Origin::Saved { .. } => {
                bail!(Binary, "the binary was not built from this manifest of `{design}`")
            }
            Origin::Vendor(vendor, files) => {
                vendor.targets.contains(target)
                    || (files.emulates_any_target && self.container.mode == Mode::Emulation)
            }
        };
        if !fits_target {
            bail!(
                Binary,
                "the binary is not from the vendor of target {target}, which the manifest names"
            );
        }
        for kernel in manifest.kernels().filter(|kernel| kernel.is_enqueued()) {
            self.check_kernel(manifest, kernel)?;
        }
        let holds = |word: &&String| {
            word.is_empty()
                || self.container.names.windows(word.len()).any(|at| at == word.as_bytes())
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
        let (Some(kernels), name) = (&self.container.kernels, &kernel.name) else { return Ok(()) };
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
