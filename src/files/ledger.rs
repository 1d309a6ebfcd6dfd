//! Which files of a folder stencl wrote, and whether they have changed since.
//!
//! A folder's ledger has a line for each: the XXH64 of its contents, two spaces, and its name.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh64::xxh64;

use super::{FileError, marks};

const NAME: &str = ".stencl.sums";

/// One version of a file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    name: String,
    sum: u64,
}

impl Entry {
    pub(super) fn new(name: &str, contents: &[u8]) -> Self {
        Self { name: name.to_owned(), sum: xxh64(contents, 0) }
    }

    fn parse(line: &str) -> Option<Self> {
        let (sum, name) = line.split_once("  ")?;
        Some(Self { name: name.to_owned(), sum: u64::from_str_radix(sum, 16).ok()? })
    }
}

/// Refuses to let the file `name` of `folder` go, if that would lose any of the user's work.
pub(crate) fn check_replaceable(folder: &Path, name: &str) -> Result<(), FileError> {
    let path = folder.join(name);
    // The lock is held until the file has been read too, so that the two are of the same moment.
    let mut ledger = File::open(folder.join(NAME)).ok();
    let entries = ledger.as_mut().map_or(Ok(Vec::new()), |file| {
        let _ = file.lock_shared();
        entries(file).map_err(|error| FileError::new(&folder.join(NAME), error))
    })?;
    if !path.is_file() {
        return Ok(());
    }
    let contents = fs::read(&path).map_err(|error| FileError::new(&path, error))?;
    let cause = match entries.iter().any(|entry| entry.name == name) {
        true if entries.contains(&Entry::new(name, &contents)) => return Ok(()),
        true => "it has been changed since stencl wrote it",
        false if marks::is_generated(&path, &contents, ledger.is_some()) => return Ok(()),
        false => "stencl did not write it",
    };
    let hint = "move it away, or choose another folder";
    Err(FileError::new(&path, format!("{cause}, so it is not replaced; {hint}")))
}

/// A folder's ledger, which no other process can use while files are replaced.
pub(super) struct Ledger {
    folder: PathBuf,
    file: File,
    entries: Vec<Entry>,
}

impl Ledger {
    /// Lists the `new` versions beside the old ones, so that a process that is killed while it
    /// replaces them leaves no file that looks edited.
    pub(super) fn announce(folder: &Path, new: Vec<Entry>) -> Result<Self, FileError> {
        let path = folder.join(NAME);
        let announce = || {
            let mut options = File::options();
            let mut file =
                options.read(true).write(true).create(true).truncate(false).open(&path)?;
            // Some network file systems have no locks, and one process alone needs none.
            let _ = file.lock();
            let entries = [entries(&mut file)?, new].concat();
            let mut ledger = Self { folder: folder.to_owned(), file, entries };
            ledger.save().map(|()| ledger)
        };
        announce().map_err(|error| FileError::new(&path, error))
    }

    fn save(&mut self) -> io::Result<()> {
        let line = |Entry { name, sum }: &Entry| format!("{sum:016x}  {name}\n");
        let text: String = self.entries.iter().map(line).collect();
        self.file.rewind()?;
        self.file.write_all(text.as_bytes())?;
        self.file.set_len(text.len() as u64)
    }
}

impl Drop for Ledger {
    /// Forgets the files that are gone, and the versions that lost to another.
    fn drop(&mut self) {
        self.entries.sort();
        self.entries.dedup();
        let current = |versions: &[Entry]| {
            let name = &versions[0].name;
            let path = Some(self.folder.join(name)).filter(|path| path.is_file())?;
            let found = match versions {
                [_] => None,
                _ => fs::read(path).ok().map(|contents| Entry::new(name, &contents)),
            };
            found.filter(|found| versions.contains(found)).or(Some(versions[0].clone()))
        };
        self.entries = self.entries.chunk_by(|a, b| a.name == b.name).filter_map(current).collect();
        // If this fails, the ledger only keeps lines that it does not need.
        let _ = match self.entries[..] {
            [] => fs::remove_file(self.folder.join(NAME)),
            _ => self.save(),
        };
    }
}

fn entries(file: &mut File) -> io::Result<Vec<Entry>> {
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    Ok(String::from_utf8_lossy(&text).lines().filter_map(Entry::parse).collect())
}
