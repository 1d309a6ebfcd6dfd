//! Choosing, at run time, among binaries that stand side by side.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use stencl_manifest::Manifest;
use walkdir::WalkDir;

use crate::binary::Binary;
use crate::error::bail;
use crate::{Device, Error, ErrorKind, Mode, Program};

/// Deep enough for a folder of designs, each with its `build/hardware/`.
const LEVELS_DOWN: usize = 4;
/// A binary's own folder and the two above it.
const LEVELS_UP: usize = 3;

/// A binary on disk, with the manifest that it was built from.
#[derive(Clone, Debug)]
pub struct Build {
    path: PathBuf,
    manifest: Manifest,
    mode: Mode,
}

impl Build {
    /// The one build at `path`, a file or a folder, that `device` runs and `wanted` accepts.
    ///
    /// Its manifest is the nearest `.json` file that fits it, in its folder or in one just above.
    /// A profiling build is chosen only if there is no other.
    pub fn find(
        path: impl AsRef<Path>,
        device: &Device,
        wanted: impl Fn(&Self) -> bool,
    ) -> Result<Self, Error> {
        Self::choose(path.as_ref(), device, manifests_near, wanted)
    }

    /// The one build of `manifest` at `path`, a file or a folder, that `device` runs.
    pub fn of(manifest: &Manifest, path: impl AsRef<Path>, device: &Device) -> Result<Self, Error> {
        Self::choose(path.as_ref(), device, |_| vec![Ok(manifest.clone())], |_| true)
    }

    /// The binary's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its ports, kernels and settings.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// What it was built to run on.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Loads it onto `device`.
    pub fn load(&self, device: &Device) -> Result<Program, Error> {
        let bytes = fs::read(&self.path).map_err(|error| Error::io(&self.path, error))?;
        Program::from_binary(device, &self.manifest, &bytes)
            .map_err(|error| error.within(self.path.display()))
    }

    fn choose(
        path: &Path,
        device: &Device,
        manifests: impl Fn(&Path) -> Vec<Result<Manifest, Error>>,
        wanted: impl Fn(&Self) -> bool,
    ) -> Result<Self, Error> {
        let examine = |file: &PathBuf| {
            let bytes = fs::read(file).map_err(|error| Error::io(file, error))?;
            let build = Self::pair(file, &bytes, device, manifests(file));
            let build = build.and_then(|build| match wanted(&build) {
                true => Ok(build),
                false => {
                    bail!(
                        Binary,
                        "it is a build of `{}` for {}, with {}",
                        build.manifest.design,
                        build.mode,
                        build.settings()
                    )
                }
            });
            build.map_err(|error| error.within(file.display()))
        };
        let (fit, unfit): (Vec<_>, Vec<_>) =
            binaries_at(path).iter().map(examine).partition(Result::is_ok);
        let mut fit: Vec<Self> = fit.into_iter().flatten().collect();
        if fit.iter().any(|build| build.mode != Mode::Profiling) {
            fit.retain(|build| build.mode != Mode::Profiling);
        }
        let all = fit.clone();
        fit.retain(|build| !all.iter().any(|other| build.is_working_copy_of(other)));
        let mut reasons: Vec<_> = unfit.into_iter().filter_map(Result::err).collect();
        match (fit.len(), reasons.len()) {
            (1, _) => Ok(fit.remove(0)),
            (0, 0) => bail!(Binary, "{} holds no binary", path.display()),
            (0, 1) => Err(reasons.remove(0)),
            (0, _) => {
                let telling =
                    reasons.iter().map(Error::kind).find(|&kind| kind != ErrorKind::WrongDevice);
                let message =
                    format!("no build fits; {}", list(reasons.iter().map(Error::to_string)));
                Err(Error::new(telling.unwrap_or(ErrorKind::WrongDevice), message))
            }
            _ => {
                let entry =
                    |build: &Self| format!("{} ({})", build.path.display(), build.settings());
                bail!(Binary, "several builds fit: {}", list(fit.iter().map(entry)))
            }
        }
    }

    /// Pairs a binary with the first manifest that fits it, or says why the first does not.
    fn pair(
        path: &Path,
        bytes: &[u8],
        device: &Device,
        manifests: Vec<Result<Manifest, Error>>,
    ) -> Result<Self, Error> {
        let binary = Binary::parse(bytes)?;
        binary.check_device(device)?;
        let fits = |manifest: Result<Manifest, Error>| {
            manifest.and_then(|fitting| binary.check_manifest(&fitting).map(|()| fitting))
        };
        let tried: Vec<_> = manifests.into_iter().map(fits).collect();
        let best = tried.into_iter().min_by_key(Result::is_err);
        let manifest =
            best.unwrap_or(Err(Error::new(ErrorKind::Manifest, "no manifest stands beside it")))?;
        Ok(Self { path: path.to_owned(), manifest, mode: binary.container.mode })
    }

    /// A vendor's tools may leave a copy of their result in a work folder below it.
    fn is_working_copy_of(&self, other: &Self) -> bool {
        let is_below = other.path.parent().is_some_and(|folder| {
            self.path.parent() != Some(folder) && self.path.starts_with(folder)
        });
        is_below && (self.mode, &self.manifest) == (other.mode, &other.manifest)
    }

    fn settings(&self) -> String {
        let settings = self.manifest.settings.iter().map(|(key, value)| format!("{key}={value}"));
        if self.manifest.settings.is_empty() {
            "no settings".to_owned()
        } else {
            settings.collect::<Vec<_>>().join(" ")
        }
    }
}

fn list(entries: impl Iterator<Item = String>) -> String {
    entries.collect::<Vec<_>>().join("; ")
}

/// `path` itself, or the binaries below it. Vendors leave other ELF files in their work folders.
pub(crate) fn binaries_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let is_binary = |file: &PathBuf| {
        let start = || {
            let mut start = [0; 8];
            File::open(file).and_then(|mut file| file.read_exact(&mut start)).ok().map(|()| start)
        };
        file.extension().is_some_and(|extension| Binary::is_announced_by(extension, start))
    };
    files(path, LEVELS_DOWN).filter(is_binary).collect()
}

/// The manifests near `binary`, the nearest and then those of its own name first. Other JSON files
/// are passed over, unless they have its name.
fn manifests_near(binary: &Path) -> Vec<Result<Manifest, Error>> {
    let binary = std::path::absolute(binary).unwrap_or(binary.to_owned());
    let is_namesake = |file: &PathBuf| file.file_stem() == binary.file_stem();
    let in_folder = |folder| {
        let mut found: Vec<_> = files(folder, 1)
            .filter(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")))
            .collect();
        found.sort_by_key(|file| !is_namesake(file));
        found
    };
    let read = |file: PathBuf| {
        Some(read_manifest(&file)).filter(|manifest| manifest.is_ok() || is_namesake(&file))
    };
    binary.ancestors().skip(1).take(LEVELS_UP).flat_map(in_folder).filter_map(read).collect()
}

/// Reads and checks the manifest in a file.
pub fn read_manifest(path: impl AsRef<Path>) -> Result<Manifest, Error> {
    let path = path.as_ref();
    let text = fs::read_to_string(path).map_err(|error| Error::io(path, error))?;
    Manifest::from_json(&text).map_err(|error| Error::from(error).within(path.display()))
}

pub(crate) fn files(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).follow_links(true).max_depth(depth).sort_by_file_name();
    entries
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
}
