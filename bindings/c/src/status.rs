//! How a call ends: a status for the program, and a message for people.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use stencl_host::{Error, ErrorKind, foreign};

/// How a call has ended. For any but `STENCL_OK`, `stencl_error` says why.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum StenclStatus {
    /// It has succeeded.
    StenclOk = 0,
    /// A name, a type, a size, a value or a pointer does not fit the design.
    StenclMismatch = 1,
    /// No device, or more than one, fits the selector.
    StenclNoDevice = 2,
    /// A file cannot be read, is damaged, or does not build for the device.
    StenclBadFile = 3,
    /// The device cannot do it, or has too little memory.
    StenclUnsupported = 4,
    /// The device's runtime has failed, or stencl has.
    StenclFailed = 5,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The message of this thread's last failure. It is never null, and lasts until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn stencl_error() -> *const c_char {
    // A destructor may call this after the thread's own storage has gone.
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Does `work`, and keeps the message of its failure or its panic.
pub(crate) fn attempt(work: impl FnOnce() -> Result<(), Error>) -> StenclStatus {
    let Err(error) = foreign::guarded(work) else { return StenclStatus::StenclOk };
    let text = CString::new(foreign::describe(&error).replace('\0', " ")).unwrap_or_default();
    _ = MESSAGE.try_with(|message| message.replace(text));
    match error.kind() {
        ErrorKind::Mismatch => StenclStatus::StenclMismatch,
        ErrorKind::NoDevice => StenclStatus::StenclNoDevice,
        ErrorKind::Io
        | ErrorKind::Manifest
        | ErrorKind::Build
        | ErrorKind::Binary
        | ErrorKind::WrongDevice => StenclStatus::StenclBadFile,
        ErrorKind::Unsupported => StenclStatus::StenclUnsupported,
        _ => StenclStatus::StenclFailed,
    }
}
