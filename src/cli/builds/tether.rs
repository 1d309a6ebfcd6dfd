//! Processes that end with this one, however it ends.

use std::fs::File;
use std::io;
use std::process::{Child, Command, Stdio};

/// Once its input closes, it ends its own process group. The pause lets `make` delete a half-made file.
const WATCHDOG: &str = "trap '' TERM; read -r line; kill -TERM 0; sleep 2; kill -KILL 0";

/// A process group, led by a watchdog whose input is a pipe from this process.
///
/// A vendor's compiler is a tree of processes, which would run for hours after `make` was killed.
pub(super) struct Tether {
    watchdog: Child,
}

#[derive(Clone, Copy)]
pub(super) struct Group(u32);

impl Tether {
    /// `lock` stays held for as long as the group may run.
    pub(super) fn new(lock: &File) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG]).stdin(Stdio::piped());
        Group(0).admit(command.stdout(lock.try_clone()?).stderr(Stdio::null()));
        Ok(Self { watchdog: command.spawn()? })
    }

    pub(super) fn group(&self) -> Group {
        Group(self.watchdog.id())
    }

    /// Ends every process of the group.
    pub(super) fn cut(mut self) -> io::Result<()> {
        self.watchdog.wait().map(drop)
    }

    /// Leaves the group alone.
    pub(super) fn release(mut self) -> io::Result<()> {
        self.watchdog.kill()?;
        self.cut()
    }
}

impl Group {
    /// Makes `command` start in this group; group 0 is a new one.
    pub(super) fn admit(self, command: &mut Command) {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, self.0.cast_signed());
    }
}
