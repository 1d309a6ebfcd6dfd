//! Writing files whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::FileError;

/// A place where a file was found to be writable, before any work was spent on its contents.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    /// As the user wrote it.
    path: PathBuf,
    /// With links followed, so that a link stays one and two names for a file are seen as such.
    resolved: PathBuf,
}

impl Destination {
    pub(crate) fn check(path: &Path) -> Result<Self, FileError> {
        let resolved = resolve(path).map_err(|error| FileError::new(path, error))?;
        let destination = Self { path: path.to_owned(), resolved };
        destination.draft().map_err(|error| FileError::new(path, error))?;
        Ok(destination)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        self.resolved == other.resolved
    }

    /// Replaces the file once `first` has written its start, and keeps it open for the rest.
    pub(crate) fn start(
        &self,
        first: impl FnOnce(&mut fs::File) -> io::Result<()>,
    ) -> io::Result<fs::File> {
        let mut draft = self.draft()?;
        first(draft.as_file_mut())?;
        Ok(draft.persist(&self.resolved)?)
    }

    /// An empty file beside the destination, with the permissions that the result should have.
    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.resolved.parent().expect("a resolved file is in a folder");
        let mut builder = tempfile::Builder::new();
        let draft = builder.prefix(".stencl-").make_in(folder, |path| fs::File::create_new(path));
        let draft =
            draft.map_err(|e| io::Error::other(format!("its folder takes no file: {e}")))?;
        match fs::metadata(&self.resolved) {
            Ok(old) if !old.is_file() => return Err(io::Error::other("it is not a plain file")),
            Ok(old) if old.permissions().readonly() => {
                return Err(io::Error::other("it is read-only"));
            }
            Ok(old) => draft.as_file().set_permissions(old.permissions())?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        Ok(draft)
    }
}

fn resolve(path: &Path) -> io::Result<PathBuf> {
    if path.exists() {
        return path.canonicalize();
    }
    let path = std::path::absolute(path)?;
    match path.parent().filter(|folder| folder.is_dir()).zip(path.file_name()) {
        Some((folder, name)) => Ok(folder.canonicalize()?.join(name)),
        None => Err(io::Error::other("its folder does not exist")),
    }
}

/// Files that replace their destinations together, once all of them are on disk.
#[derive(Default)]
pub(crate) struct Batch {
    drafts: Vec<(TempPath, Destination)>,
}

impl Batch {
    pub(crate) fn add(&mut self, destination: &Destination, bytes: &[u8]) -> Result<(), FileError> {
        let write = |mut draft: NamedTempFile| {
            draft.as_file_mut().write_all(bytes)?;
            draft.as_file().sync_all()?;
            Ok(draft.into_temp_path())
        };
        let draft = destination.draft().and_then(write);
        let draft = draft.map_err(|error| FileError::new(&destination.path, error))?;
        self.drafts.push((draft, destination.clone()));
        Ok(())
    }

    /// Adds a file called `name` in `folder`, which is made if need be.
    pub(crate) fn add_in(
        &mut self,
        folder: &Path,
        name: &str,
        bytes: &[u8],
    ) -> Result<(), FileError> {
        fs::create_dir_all(folder)
            .map_err(|error| FileError::new(folder, format!("it cannot be a folder: {error}")))?;
        self.add(&Destination::check(&folder.join(name))?, bytes)
    }

    /// Puts every file in its place, and gives their paths.
    pub(crate) fn commit(self) -> Result<Vec<PathBuf>, FileError> {
        let place = |(draft, Destination { path, resolved }): (TempPath, Destination)| {
            draft.persist(resolved).map_err(|failure| FileError::new(&path, failure.error))?;
            Ok(path)
        };
        self.drafts.into_iter().map(place).collect()
    }
}
