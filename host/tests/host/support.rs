//! Child processes and timelines.

use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use stencl_host::{Options, Policy, Trace};
use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

pub const POLICIES: [Policy; 2] = [Policy::Synchronous, Policy::Asynchronous];
/// Long enough for a loaded machine; only a test that fails waits for it.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Runs `body` in a new process, for what changes a runtime for good. The process must also end.
pub fn in_child(prepare: impl FnOnce(&mut Command), body: impl FnOnce()) {
    const MARK: &str = "STENCL_TEST_CHILD";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let log = NamedTempFile::new().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(MARK, "1");
    prepare(command.stdout(log.as_file().try_clone().unwrap()));
    let mut child = command.spawn().unwrap();
    if child.wait_timeout(PATIENCE).unwrap().is_none() {
        child.kill().unwrap();
    }
    let (status, log) = (child.wait().unwrap(), fs::read_to_string(log).unwrap());
    assert!(status.success() && log.contains("1 passed"), "{status}\n{log}");
}

/// The events of the timeline that `body` leaves, given options that trace.
pub fn timeline(options: Options, body: impl FnOnce(&Options)) -> Vec<serde_json::Value> {
    let file = NamedTempFile::new().unwrap();
    let trace = Trace::new(file.reopen().unwrap());
    body(&options.trace(&trace));
    trace.finish().unwrap();
    serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap()
}

/// The names of the transfers in a timeline, sorted.
pub fn transfers(timeline: &[serde_json::Value]) -> Vec<&str> {
    let names = timeline.iter().map(|event| event["name"].as_str().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.contains("load ")).collect();
    names.sort();
    names
}
