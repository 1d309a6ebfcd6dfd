//! Writing files whole or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use stencl_host::drafts;
use tempfile::{NamedTempFile, TempPath};

use super::ledger::{Entry, Ledger};
use super::{FileError, check_replaceable};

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

    /// Opens a file that is written piece by piece, once `first` has written its start.
    pub(crate) fn start(
        &self,
        first: impl FnOnce(&mut fs::File) -> io::Result<()>,
    ) -> io::Result<(fs::File, Growing)> {
        let (mut file, draft) = self.draft()?.into_parts();
        first(&mut file)?;
        let mut growing = Growing { draft: Some(draft), destination: self.clone() };
        if !self.resolved.exists() {
            growing.place()?;
        }
        Ok((file, growing))
    }

    /// An empty file beside the destination, with the permissions that the result should have.
    fn draft(&self) -> io::Result<NamedTempFile> {
        let draft = self.beside(|path| fs::File::create_new(path));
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

    /// What is here now, kept under a second name if it is a file.
    fn keep(&self) -> Old {
        match self.beside(|path| fs::hard_link(&self.resolved, path)) {
            Ok(link) => Old::Kept(link.into_temp_path()),
            Err(_) if self.resolved.exists() => Old::Unkept,
            Err(_) => Old::Absent,
        }
    }

    /// Whether `old` could be put back.
    fn restore(&self, old: Old) -> bool {
        match old {
            Old::Absent => fs::remove_file(&self.resolved).is_ok(),
            Old::Kept(link) => link.persist(&self.resolved).is_ok(),
            Old::Unkept => false,
        }
    }

    fn beside<T>(&self, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
        let folder = self.resolved.parent().expect("a resolved file is in a folder");
        tempfile::Builder::new().prefix(&drafts::prefix_in(folder)).make_in(folder, make)
    }
}

/// A file that is still being written. It has its name from the start, unless an older file has that.
#[derive(Debug)]
pub(crate) struct Growing {
    draft: Option<TempPath>,
    destination: Destination,
}

impl Growing {
    /// Where it is now.
    pub(crate) fn path(&self) -> &Path {
        self.draft.as_deref().unwrap_or(&self.destination.resolved)
    }

    /// Lets it replace the older file.
    pub(crate) fn place(&mut self) -> io::Result<()> {
        self.draft.take().map_or(Ok(()), |draft| Ok(draft.persist(&self.destination.resolved)?))
    }
}

/// What a new file took the place of.
enum Old {
    Absent,
    Kept(TempPath),
    /// Not every file system has hard links.
    Unkept,
}

/// The place that `path` names, with every link followed, whether or not a file is there.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    if path.exists() {
        return path.canonicalize();
    }
    let path = std::path::absolute(path)?;
    if let Ok(target) = fs::read_link(&path) {
        // This fails on a circle of links.
        path.try_exists()?;
        return resolve(&path.with_file_name(target));
    }
    match path.parent().filter(|folder| folder.is_dir()).zip(path.file_name()) {
        Some((folder, name)) => Ok(folder.canonicalize()?.join(name)),
        None => Err(io::Error::other("its folder does not exist")),
    }
}

/// Files that replace their destinations together, once all of them are on disk.
#[derive(Default)]
pub(crate) struct Batch {
    drafts: Vec<(TempPath, Destination)>,
    /// What the ledger of each folder is to list.
    entries: BTreeMap<PathBuf, Vec<Entry>>,
    /// After the drafts, so that it is dropped once they are gone.
    folders: NewFolders,
}

/// The folders that a batch has made, the outermost first. Those that stay empty are removed.
#[derive(Default)]
struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    fn make(&mut self, folder: &Path) -> Result<(), FileError> {
        let missing: Vec<_> =
            folder.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
        for folder in missing.into_iter().rev() {
            drafts::note_new_folder(folder);
            self.0.push(folder.to_owned());
        }
        fs::create_dir_all(folder)
            .map_err(|error| FileError::new(folder, format!("it cannot be a folder: {error}")))
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

impl Batch {
    /// Adds a file that the user has named, and that therefore replaces whatever is there.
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

    /// Adds a file that stencl calls `name`, in `folder`, which is made if need be. It replaces only
    /// a file that stencl wrote and that has not changed since.
    pub(crate) fn add_in(
        &mut self,
        folder: &Path,
        name: &str,
        bytes: &[u8],
    ) -> Result<(), FileError> {
        let path = folder.join(name);
        let loses_nothing = || path.is_file() && fs::read(&path).is_ok_and(|old| old == bytes);
        check_replaceable(folder, name)
            .or_else(|refusal| loses_nothing().then_some(()).ok_or(refusal))?;
        self.add_for_editing(folder, name, bytes)?;
        self.entries.entry(folder.to_owned()).or_default().push(Entry::new(name, bytes));
        Ok(())
    }

    /// Adds a file that is the user's from the start. The caller has seen that it does not exist.
    pub(crate) fn add_for_editing(
        &mut self,
        folder: &Path,
        name: &str,
        bytes: &[u8],
    ) -> Result<(), FileError> {
        self.folders.make(folder)?;
        self.add(&Destination::check(&folder.join(name))?, bytes)
    }

    /// The paths of the files so far.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.drafts.iter().map(|(_, destination)| destination.path())
    }

    /// Puts every file in its place, and gives their paths. If one fails, those before it are undone.
    pub(crate) fn commit(self) -> Result<Vec<PathBuf>, FileError> {
        drafts::uninterrupted(|| self.place())
    }

    fn place(mut self) -> Result<Vec<PathBuf>, FileError> {
        let announce = |(folder, entries): (PathBuf, _)| Ledger::announce(&folder, entries);
        let ledgers = std::mem::take(&mut self.entries).into_iter().map(announce);
        let _ledgers: Vec<_> = ledgers.collect::<Result<_, _>>()?;
        let mut placed = Vec::new();
        for (draft, destination) in self.drafts.drain(..) {
            let old = destination.keep();
            if let Err(failure) = draft.persist(&destination.resolved) {
                let cause = format!("{}; {}", failure.error, undo(placed));
                return Err(FileError::new(&destination.path, cause));
            }
            placed.push((destination, old));
        }
        Ok(placed.into_iter().map(|(destination, _)| destination.path).collect())
    }
}

/// Puts the old files back, and says how that went.
fn undo(placed: Vec<(Destination, Old)>) -> String {
    let stays_new = |(destination, old): (Destination, Old)| {
        (!destination.restore(old)).then(|| destination.path.display().to_string())
    };
    let new: Vec<_> = placed.into_iter().rev().filter_map(stays_new).collect();
    if new.is_empty() {
        "no file was changed".to_owned()
    } else {
        format!("only these files are new: {}", new.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_rename_that_fails_undoes_those_before_it() {
        let (folder, mut batch) = (tempfile::tempdir().unwrap(), Batch::default());
        let path = |name| folder.path().join(name);
        fs::write(path("old"), "precious").unwrap();
        for name in ["old", "fresh", "blocked", "later"] {
            batch.add(&Destination::check(&path(name)).unwrap(), b"new").unwrap();
        }
        fs::create_dir(path("blocked")).unwrap();
        let error = batch.commit().unwrap_err().to_string();
        assert!(error.contains("blocked: ") && error.ends_with("no file was changed"), "{error}");
        assert_eq!(fs::read(path("old")).unwrap(), b"precious");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }

    #[test]
    fn a_file_that_cannot_be_put_back_is_named() {
        let destination = Destination { path: "a.png".into(), resolved: "/a.png".into() };
        assert_eq!(undo(vec![(destination, Old::Unkept)]), "only these files are new: a.png");
    }

    #[test]
    fn a_link_to_nothing_is_followed_and_a_circle_is_refused() {
        let (folder, mut batch) = (tempfile::tempdir().unwrap(), Batch::default());
        symlink("target", folder.path().join("link")).unwrap();
        symlink("circle", folder.path().join("circle")).unwrap();
        assert!(batch.add_in(folder.path(), "circle", b"new").is_err());
        batch.add_in(folder.path(), "link", b"new").unwrap();
        batch.commit().unwrap();
        assert_eq!(fs::read(folder.path().join("target")).unwrap(), b"new");
    }
}
