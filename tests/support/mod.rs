//! Helpers that several test programs share.

#![allow(dead_code, reason = "each test program uses only some of them")]

pub mod agreement;
pub mod emulator;
pub mod oclgrind;
pub mod outside;
pub mod random;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use stencl::host::Device;
use tempfile::TempDir;
use wait_timeout::ChildExt;

/// Long enough for a loaded machine; only a hang should reach it.
pub const TIME_LIMIT: Duration = Duration::from_secs(600);

/// The `--device` that names PoCL, whatever else the machine has.
pub const POCL: &str = "Portable Computing Language";

/// The variable that makes Intel's emulator honour channel depths.
pub const STRICT_DEPTHS: (&str, &str) = ("CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE", "strict");

/// What Intel's emulator prints by itself on some machines.
const UNKNOWN_PROCESSOR: &str = "SYCL CPU RT Warning: Unknown host CPU.\n";

/// PoCL's device. Its absence fails the test.
pub fn pocl() -> Device {
    Device::find(POCL).expect("PoCL is needed; run the tests with scripts/test")
}

/// A path from the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What a child process did.
#[derive(Debug)]
pub struct Outcome {
    pub command: String,
    /// None if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to its end, or kills it at `limit` and gives none.
pub fn run_within(command: &mut Command, limit: Duration) -> Option<Outcome> {
    // Files, since a full pipe would stop the child while it is being waited for.
    let [out, err] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    command.stdin(Stdio::null()).stdout(out.try_clone().unwrap()).stderr(err.try_clone().unwrap());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let Some(status) = child.wait_timeout(limit).unwrap() else {
        child.kill().and_then(|()| child.wait()).unwrap();
        return None;
    };
    let text = |mut file: File| {
        let mut text = String::new();
        file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
        text
    };
    let command = format!("{command:?}");
    let stderr = text(err).replace(UNKNOWN_PROCESSOR, "");
    Some(Outcome { command, status: status.code(), stdout: text(out), stderr })
}

/// Runs `command`, which must end within [`TIME_LIMIT`].
pub fn run(command: &mut Command) -> Outcome {
    run_within(command, TIME_LIMIT).unwrap_or_else(|| panic!("{command:?} did not end"))
}

/// The command that runs the current test again, for what a runtime reads from the environment.
pub fn this_test() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "--exact", std::thread::current().name().unwrap()]);
    command
}

impl Outcome {
    /// Asserts exit status 0.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "{}\n{}{}", self.command, self.stdout, self.stderr);
        self
    }

    /// Asserts `status`, nothing on stdout, and one line on stderr that has all of `words`.
    #[track_caller]
    pub fn fails(self, status: i32, words: &[&str]) {
        assert_eq!((self.status, &*self.stdout), (Some(status), ""), "{self:#?}");
        assert_eq!(self.stderr.lines().count(), 1, "{self:#?}");
        assert!(self.stderr.starts_with("error: "), "{self:#?}");
        assert_has(&self.stderr, words);
    }

    /// All of stdout, as one JSON value.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// Asserts that each of `words` is in `text`.
#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in {text:?}");
    }
}

/// A temporary folder that commands run in.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// The names in the folder, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Every folder and file below this one, with its contents.
    pub fn tree(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let entries = walkdir::WalkDir::new(self.path("")).into_iter().map(Result::unwrap);
        entries.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).ok())).collect()
    }

    /// `program` in this folder, with the words of `line` as its arguments.
    pub fn command(&self, program: impl AsRef<Path>, line: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    /// Runs Python, with NumPy as `np`, and gives what it printed. It must succeed.
    #[track_caller]
    pub fn python(&self, code: &str) -> String {
        let code = format!("import numpy as np\n{code}");
        run(self.command("python3", "-c").arg(code)).succeeds().stdout
    }
}
