//! Built programs, kept on disk between runs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use stencl_manifest::Manifest;

use crate::binary::Saved;
use crate::module::Module;
use crate::{Device, Error, Program, vendor};

/// Past this size the oldest entries go.
const MAX_BYTES: u64 = 256 << 20;
const EXTENSION: &str = "program";

/// A folder of built programs, which any number of threads and processes may share.
///
/// It never causes a failure: a damaged entry is built again, and a folder that cannot be written
/// only costs time.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    is_only_for_speed: bool,
}

impl Cache {
    /// A cache in `folder`, which is made when it is first needed.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), is_only_for_speed: false }
    }

    /// The same, but left out for a runtime that is faster without it, as PoCL is.
    #[must_use]
    pub fn only_where_faster(self) -> Self {
        Self { is_only_for_speed: true, ..self }
    }

    /// [`Program::from_source`], without the compile if the same was built before.
    pub fn program(
        &self,
        device: &Device,
        manifest: &Manifest,
        source: &str,
    ) -> Result<Program, Error> {
        self.program_with_progress(device, manifest, source, |_, _| ())
    }

    /// The same for [`Program::from_source_with_progress`]. With no compile, `progress` hears nothing.
    pub fn program_with_progress(
        &self,
        device: &Device,
        manifest: &Manifest,
        source: &str,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Program, Error> {
        let Manifest { design, build_options, .. } = manifest;
        // An included file could change unseen, and an emulator's stream ports are files of this run.
        let cannot = source.contains("#include") || !manifest.streams.is_empty();
        if cannot || (self.is_only_for_speed && device.vendor().has_better_cache) {
            return Program::from_source_with_progress(device, manifest, source, progress);
        }
        let mut build = || Module::of_design(device, manifest, source, &mut progress);
        let (runtime, recipe) = (device.runtime(), recipe(source, build_options));
        let path = self.path(&runtime, &recipe);
        let fetch = || -> Option<Arc<Module>> {
            let bytes = fs::read(&path).ok()?;
            let saved = Saved::parse(&bytes)
                .ok()
                .filter(|saved| saved.runtime == runtime && saved.recipe == recipe)?;
            Module::from_binaries(device, design, &saved.images, build_options).ok()
        };
        let store = |module: &Arc<Module>| {
            if let Ok(images) = module.binaries() {
                let saved = Saved::new(runtime.clone(), recipe.clone(), &images);
                _ = self.store(&path, &saved.into_bytes());
            }
        };
        Program::new(device, manifest, source, || {
            fetch().map_or_else(|| build().inspect(store), Ok)
        })
    }

    /// An entry holds its whole recipe, so two with one name cost a compile and no more.
    fn path(&self, runtime: &str, recipe: &str) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (runtime, recipe).hash(&mut hasher);
        self.folder.join(format!("{:016x}.{EXTENSION}", hasher.finish()))
    }

    /// The entry appears whole, by a rename, so that a reader needs no lock.
    fn store(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let prefix = crate::drafts::prefix_in(&self.folder);
        let mut file = tempfile::NamedTempFile::with_prefix_in(prefix, &self.folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        self.trim()
    }

    fn trim(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let (path, metadata) = (entry.path(), entry.metadata().ok()?);
            (path.extension()? == EXTENSION).then_some((
                metadata.modified().ok()?,
                metadata.len(),
                path,
            ))
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        entries.sort();
        let mut kept = 0;
        for (_, bytes, path) in entries.iter().rev() {
            kept += bytes;
            if kept > MAX_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

/// All that a compile depends on. Some compilers take options from the environment.
fn recipe(source: &str, options: &[String]) -> String {
    let starts = || vendor::ALL.iter().flat_map(|vendor| vendor.option_variables);
    let steers = |name: &str| starts().any(|start| name.starts_with(start));
    let mut variables: Vec<_> =
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(steers)).collect();
    variables.sort();
    format!("{variables:?}\n{options:?}\n{source}")
}
