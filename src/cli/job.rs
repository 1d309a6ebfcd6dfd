//! What `run`, `verify` and `bench` work on: a design on a device, from source or from `--binary`.

use std::path::{Path, PathBuf};

use stencl_codegen::Design;
use stencl_host::{Build, Cache, Device, ErrorKind, Mode, Program, read_manifest};
use stencl_manifest::{Buffer, Manifest, Size};

use super::arguments::ArgumentOptions;
use super::device::{DeviceOptions, Runner};
use super::failure::{Failure, Result};
use super::options::{Choice, DesignOptions, Pair};
use super::{overlaps, report};
use crate::files::video::{Source, VideoFormat};
use crate::sweep::is_parameter;

/// A design, and where it runs.
#[derive(clap::Args)]
pub(super) struct JobOptions {
    #[command(flatten)]
    design: DesignOptions,
    #[command(flatten)]
    device: DeviceOptions,
    /// Run this .aocx or .xclbin, or the one in this folder that fits the device and --set
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    binary: Option<PathBuf>,
    /// The binary's manifest [default: the one beside it that fits]
    #[arg(long, value_name = "FILE", requires = "binary")]
    manifest: Option<PathBuf>,
    /// Choose the profiling build in the folder
    #[arg(long, requires = "binary", conflicts_with = "manifest")]
    profiling: bool,
}

/// A design whose parameters are those of its binary, if it has one.
pub(super) struct Job {
    pub design: Design,
    choice: Choice,
    device: DeviceOptions,
    build: Option<(Device, Build)>,
}

impl JobOptions {
    pub(super) fn choose(&self, designs: &[Design], arguments: &ArgumentOptions) -> Result<Job> {
        let choice = self.design.resolved()?;
        let mut design = arguments.fit(choice.choose(designs)?)?;
        let find = |path| self.find(path, &choice, &design);
        let build = self.binary.as_deref().map(find).transpose()?;
        if let Some((_, build)) = &build {
            design = as_built(design, build.manifest())?;
        }
        Ok(Job { design, device: self.device.preferring(choice.target), choice, build })
    }

    /// The same, where a port that takes either of two types gets that of its file.
    pub(super) fn choose_for(
        &self,
        designs: &[Design],
        arguments: &ArgumentOptions,
        inputs: &[Pair],
        raw: Option<&VideoFormat>,
    ) -> Result<Job> {
        let mut job = self.choose(designs, arguments)?;
        for Pair { name, value } in inputs {
            let is_open = job.build.is_none()
                && is_parameter(&job.design, name)
                && job.choice.set.iter().all(|set| set.name != *name);
            if let Some(ty) = is_open.then(|| Source::stored_type(Path::new(value), raw)).flatten()
                && let Ok(fitted) = job.design.clone().set(name, ty)
                && fitted.interface().is_ok()
            {
                job.design = fitted;
            }
        }
        Ok(job)
    }

    /// The files that `job` was made from.
    pub(super) fn files(&self, job: &Job) -> Result<Vec<PathBuf>> {
        let mut files = overlaps::design_files(&self.design)?;
        files.extend(self.manifest.clone());
        if let Some((_, build)) = &job.build {
            // Its manifest is in its own folder or in one above.
            let binary = std::path::absolute(build.path()).map_err(Failure::job)?;
            let near =
                binary.ancestors().skip(1).take(3).flat_map(std::fs::read_dir).flatten().flatten();
            let is_its_manifest = |file: &PathBuf| {
                file.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"))
                    && read_manifest(file).is_ok_and(|own| own == *build.manifest())
            };
            files.extend(near.map(|entry| entry.path()).filter(is_its_manifest));
            files.push(build.path().to_owned());
        }
        Ok(files)
    }

    /// With no `--device`, the build decides which device it is.
    fn find(&self, path: &Path, choice: &Choice, design: &Design) -> Result<(Device, Build)> {
        let manifest = self.manifest.as_ref().map(read_manifest).transpose()?;
        if manifest.as_ref().is_some_and(|manifest| !Self::asks_for(choice, design, manifest)) {
            return Err(Failure::job(format!(
                "the manifest is not of `{}` with these settings",
                self.design.design
            )));
        }
        let wanted = |build: &Build| {
            Self::asks_for(choice, design, build.manifest())
                && (!self.profiling || build.mode() == Mode::Profiling)
        };
        let mut errors = Vec::new();
        for device in self.device.for_binaries()? {
            let found = match &manifest {
                Some(manifest) => Build::of(manifest, path, &device),
                None => Build::find(path, &device, wanted),
            };
            match found {
                Ok(build) => return Ok((device, build)),
                Err(error) => errors.push(error),
            }
        }
        let telling = errors.into_iter().min_by_key(|error| error.kind() == ErrorKind::WrongDevice);
        Err(telling.map_or_else(
            || Failure::job("--binary needs an OpenCL device, and there is none"),
            Failure::from,
        ))
    }

    fn asks_for(choice: &Choice, design: &Design, manifest: &Manifest) -> bool {
        let holds = |Pair { name, value }: &Pair| {
            manifest.settings.get(name).is_some_and(|own| own == value.trim())
        };
        let is_built_for = |board: &String| {
            let name = Path::new(board.trim()).file_stem().unwrap_or_default();
            manifest.settings.get("board").is_some_and(|own| name.eq_ignore_ascii_case(own))
        };
        // A manifest spells some values differently, and leaves out some that are the default.
        let is_generated = || {
            let design = manifest.size.into_iter().fold(design.clone(), Design::with_size);
            design
                .generate(manifest.target)
                .is_ok_and(|own| own.manifest.settings == manifest.settings)
        };
        manifest.design == choice.design
            && choice.size.zip(manifest.size).is_none_or(|(asked, baked)| asked == baked)
            && choice.board.iter().all(is_built_for)
            && (choice.set.iter().all(holds) || is_generated())
    }
}

impl Job {
    /// The one frame size of the binary, or of the schedule.
    pub(super) fn size(&self) -> Option<Size> {
        self.build.as_ref().and_then(|(_, build)| build.manifest().size).or(self.choice.size)
    }

    /// The schedule's very kernels, unless frames of other `sizes` have to go through them.
    fn kernels(&self, sizes: &[Size]) -> Design {
        let baked = self.choice.size.filter(|own| sizes.iter().all(|size| size == own));
        baked.into_iter().fold(self.design.clone(), Design::with_size)
    }

    /// Loads the binary, or else builds the design, for frames of `sizes`.
    pub(super) fn load(&self, sizes: &[Size], cache: Option<&Cache>) -> Result<Runner> {
        let Some((device, build)) = &self.build else {
            return self.device.load(&self.kernels(sizes), cache);
        };
        let program = build.load(device)?;
        if !self.device.is_named() {
            report::note(format!("using {device}, which runs {}", build.path().display()));
        }
        Ok(Runner::OpenCl(program))
    }

    /// Builds the design for one more device.
    pub(super) fn build_for(
        &self,
        device: &str,
        sizes: &[Size],
        cache: Option<&Cache>,
    ) -> Result<Program> {
        self.device.build(&Device::find(device)?, &self.kernels(sizes), cache)
    }
}

/// Takes over the settings that change results, so that `verify` has the right reference.
fn as_built(design: Design, manifest: &Manifest) -> Result<Design> {
    let mut settings = manifest.settings.iter().filter(|(key, value)| {
        is_parameter(&design, key) || (key.rsplit('.').next() == Some("math") && *value == "fast")
    });
    let built = settings.try_fold(design.clone(), |design, (key, value)| design.set(key, value))?;

    let interface = built.interface()?;
    if Buffer::ports(&manifest.buffers) != interface.ports
        || interface.arguments != manifest.arguments
    {
        return Err(Failure::job(format!(
            "the ports or arguments of `{}` have changed since its binary was built",
            built.name()
        )));
    }
    Ok(built)
}
