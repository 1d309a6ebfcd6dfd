//! Unfinished files and folders, and the process that removes them if this one dies.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, PipeReader, PipeWriter, Write};
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::{env, fs, process};

use tempfile::TempDir;

/// What a process leaves behind if it dies.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
enum Litter {
    Drafts { folder: OsString, prefix: String },
    FolderIfEmpty(OsString),
}

/// The pipe to the janitor, and what has gone into it.
type Told = Option<(PipeWriter, BTreeSet<Litter>)>;

static TOLD: Mutex<Told> = Mutex::new(None);

fn told() -> MutexGuard<'static, Told> {
    TOLD.lock().expect("nothing panics under this lock")
}

fn tell(litter: Litter) {
    if let Some((pipe, known)) = &mut *told()
        && known.insert(litter.clone())
    {
        // At worst it is left behind.
        _ = pipe.write_all(&serde_json::to_vec(&litter).expect("it is plain data"));
    }
}

/// How the name of a draft in `folder` is to start.
pub fn prefix_in(folder: &Path) -> String {
    // Processes of other machines and containers may share the folder, and have the same number.
    static TOKEN: LazyLock<u32> = LazyLock::new(|| RandomState::new().hash_one(()) as u32);
    let prefix = format!(".stencl-{}-{:08x}-", process::id(), *TOKEN);
    tell(Litter::Drafts { folder: folder.into(), prefix: prefix.clone() });
    prefix
}

/// A folder within `parent` that is a draft with all that it holds.
pub fn folder_in(parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(&prefix_in(parent)).tempdir_in(parent)
}

/// The same among the system's temporary files.
pub fn folder() -> io::Result<TempDir> {
    folder_in(&env::temp_dir())
}

/// Notes a folder that is made for drafts, and that is not to stay without them.
pub fn note_new_folder(folder: &Path) {
    tell(Litter::FolderIfEmpty(folder.into()));
}

/// Runs `work` while another process stands by to remove its drafts, however this one ends. That needs
/// Linux, and a process that has no other thread yet.
pub fn with_janitor<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "linux")]
    if let Some((pipe, janitor)) = crate::process::survivor(clear_up) {
        *told() = Some((pipe, BTreeSet::new()));
        let outcome = work();
        *told() = None;
        janitor.wait();
        return outcome;
    }
    work()
}

/// Waits until nobody can write into `pipe`, and removes what it has named, the latest first.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
fn clear_up(pipe: PipeReader) {
    let all = serde_json::Deserializer::from_reader(BufReader::new(pipe)).into_iter();
    for litter in Vec::from_iter(all.map_while(Result::ok)).into_iter().rev() {
        match litter {
            Litter::FolderIfEmpty(folder) => _ = fs::remove_dir(folder),
            Litter::Drafts { folder, prefix } => {
                let entries = fs::read_dir(folder).into_iter().flatten().flatten();
                let drafts = entries
                    .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
                for path in drafts.map(|entry| entry.path()) {
                    _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
                }
            }
        }
    }
}

/// Runs `work`, which must be short, and lets a request to end the process wait for it.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "linux")]
    let _held = crate::signals::Held::new();
    work()
}
