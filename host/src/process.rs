//! What the standard library cannot do to this process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::process::ExitStatus;
use std::time::Duration;
use std::{env, process};

use crate::signals;

/// One of the two processes that [`fork`] leaves.
pub enum Fork {
    /// The original, with the copy.
    Parent(Child),
    /// The copy, which is killed if its parent ends. It has what was its standard error, which is now a
    /// pipe to the parent.
    Child(File),
}

/// The copy of this process.
pub struct Child {
    id: libc::pid_t,
    stderr: PipeReader,
}

/// Makes a copy of this process, unless it has other threads or the system refuses.
pub fn fork() -> Option<Fork> {
    let (reader, writer) = io::pipe().ok().filter(|_| has_one_thread())?;
    let (stderr, parent) = (io::stderr().as_fd().try_clone_to_owned().ok()?, process::id());
    // SAFETY: no other thread can hold a lock that the copy would wait for.
    match checked(unsafe { libc::fork() }).ok()? {
        0 => {
            // SAFETY: neither call takes a pointer, and standard error stays an open descriptor.
            unsafe {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                libc::dup2(writer.as_raw_fd(), libc::STDERR_FILENO);
            }
            if parent_id() != parent {
                process::exit(1);
            }
            Some(Fork::Child(stderr.into()))
        }
        id => Some(Fork::Parent(Child { id, stderr: reader })),
    }
}

impl Child {
    /// Reads its standard error, or fails with [`io::ErrorKind::TimedOut`] if that stays quiet.
    pub fn read_stderr(&mut self, to: &mut [u8], patience: Duration) -> io::Result<usize> {
        let mut pipe =
            libc::pollfd { fd: self.stderr.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the list has one entry.
        match checked(unsafe { libc::poll(&mut pipe, 1, patience.as_millis() as libc::c_int) })? {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => self.stderr.read(to),
        }
    }

    /// Waits until it has ended.
    pub fn wait(self) -> io::Result<ExitStatus> {
        wait(self.id)
    }
}

/// A copy of this process that the signals to it and to its group do not end.
pub(crate) struct Survivor(libc::pid_t);

/// Starts one that does `work` with the other end of the pipe, unless this process has other threads or the
/// system refuses.
pub(crate) fn survivor(work: fn(PipeReader)) -> Option<(PipeWriter, Survivor)> {
    let (reader, writer) = io::pipe().ok().filter(|_| has_one_thread())?;
    // SAFETY: no other thread can hold a lock that the copy would wait for.
    let id = checked(unsafe { libc::fork() }).ok()?;
    // SAFETY: it takes no pointer. Both processes call it, since either may run first.
    unsafe { libc::setpgid(id, id) };
    if id != 0 {
        return Some((writer, Survivor(id)));
    }
    signals::ignore_all();
    drop(writer);
    work(reader);
    // SAFETY: it takes no pointer. The buffers and exit handlers that it skips are the original's.
    unsafe { libc::_exit(0) }
}

impl Survivor {
    /// Waits until it has ended. In a later copy of this process it does not wait.
    pub(crate) fn wait(self) {
        _ = wait(self.0);
    }
}

fn wait(child: libc::pid_t) -> io::Result<ExitStatus> {
    let mut status = 0;
    // SAFETY: the status is written to a live integer.
    checked(unsafe { libc::waitpid(child, &mut status, 0) })?;
    Ok(ExitStatus::from_raw(status))
}

/// The lower of the limits on this process's address space and on its data, in bytes, with the
/// option of `ulimit` that sets it.
pub fn memory_limit() -> Option<(libc::rlim_t, &'static str)> {
    let limits = [(libc::RLIMIT_AS, "-v"), (libc::RLIMIT_DATA, "-d")].map(|(resource, option)| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the limit is written to a live structure.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur, option)
    });
    limits.into_iter().filter(|(bytes, _)| *bytes != libc::RLIM_INFINITY).min()
}

pub(crate) fn user_id() -> u32 {
    // SAFETY: it takes nothing, and cannot fail.
    unsafe { libc::geteuid() }
}

/// Sets a variable of the environment, unless another thread might be reading that.
pub(crate) fn try_set_variable(name: &str, value: impl AsRef<OsStr>) {
    if has_one_thread() {
        // SAFETY: there is no other thread.
        unsafe { env::set_var(name, value) };
    }
}

/// Runs `work` while the threads that C code starts get stacks of at least `bytes`.
pub(crate) fn with_thread_stacks<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    type Attributes = libc::pthread_attr_t;
    unsafe extern "C" {
        fn pthread_getattr_default_np(attributes: *mut Attributes) -> libc::c_int;
        fn pthread_setattr_default_np(attributes: *const Attributes) -> libc::c_int;
    }
    let (mut attributes, mut usual) = (MaybeUninit::<Attributes>::uninit(), 0);
    let attributes = attributes.as_mut_ptr();
    // SAFETY: the first call initialises the attributes, and only the last destroys them.
    unsafe {
        if pthread_getattr_default_np(attributes) != 0 {
            return work();
        }
        let set = |bytes| {
            libc::pthread_attr_setstacksize(attributes, bytes);
            pthread_setattr_default_np(attributes);
        };
        libc::pthread_attr_getstacksize(attributes, &mut usual);
        set(bytes.max(usual));
        let outcome = work();
        set(usual);
        libc::pthread_attr_destroy(attributes);
        outcome
    }
}

fn has_one_thread() -> bool {
    fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1)
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
