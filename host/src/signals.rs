//! The signals that ask a process to end, and how they are made to wait.

use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{mem, ptr};

const REQUESTS: [libc::c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// A bit for each signal that has arrived.
static ARRIVED: AtomicI32 = AtomicI32::new(0);
/// How many hold the signals, and the actions that they had before.
static HOLDERS: Mutex<(usize, Vec<libc::sigaction>)> = Mutex::new((0, Vec::new()));

/// While any lives, the signals are only noted. A mask would not do, since another thread would get them.
pub(crate) struct Held(());

impl Held {
    pub(crate) fn new() -> Self {
        extern "C" fn note(signal: libc::c_int) {
            ARRIVED.fetch_or(1 << signal, SeqCst);
        }
        let (count, usual) = &mut *HOLDERS.lock().expect("nothing panics under this lock");
        if *count == 0 {
            *usual = set_all(note as *const () as libc::sighandler_t);
        }
        *count += 1;
        Self(())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let (count, usual) = &mut *HOLDERS.lock().expect("nothing panics under this lock");
        *count -= 1;
        if *count > 0 {
            return;
        }
        for (signal, action) in REQUESTS.into_iter().zip(usual) {
            // SAFETY: the action is the one that this signal had, and `raise` takes no pointer.
            unsafe {
                libc::sigaction(signal, action, ptr::null_mut());
                if ARRIVED.fetch_and(!(1 << signal), SeqCst) & 1 << signal != 0 {
                    libc::raise(signal);
                }
            }
        }
    }
}

/// For good.
pub(crate) fn ignore_all() {
    set_all(libc::SIG_IGN);
}

/// Gives the actions that `handler` replaces.
fn set_all(handler: libc::sighandler_t) -> Vec<libc::sigaction> {
    // SAFETY: zeros are an action with an empty mask, and the handlers above touch only an atomic.
    let set = |signal| unsafe {
        let [mut new, mut old]: [libc::sigaction; 2] = mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (handler, libc::SA_RESTART);
        libc::sigaction(signal, &new, &mut old);
        old
    };
    REQUESTS.map(set).into()
}
