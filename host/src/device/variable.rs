//! A variable of the environment that a library damages as it reads it.

use std::ffi::CStr;

/// Runs `work`, and undoes what that writes into the value of the variable `name`. Setting it again
/// would not be safe in a program that has other threads.
pub(super) fn keeping<T>(name: &CStr, work: impl FnOnce() -> T) -> T {
    // SAFETY: the name is a string. A program may not change its environment while a thread reads it.
    let find = || unsafe { libc::getenv(name.as_ptr()) };
    let place = find();
    // SAFETY: a value is a string.
    let value = (!place.is_null()).then(|| unsafe { CStr::from_ptr(place) }.to_owned());
    let result = work();
    // SAFETY: the same, since the variable is still there.
    let is_damaged = |value: &CStr| find() == place && unsafe { CStr::from_ptr(place) } != value;
    if let Some(value) = value.as_deref().filter(|value| is_damaged(value)) {
        // SAFETY: these bytes were there before, and `work` has written to them.
        unsafe { place.copy_from(value.as_ptr(), value.count_bytes()) };
    }
    result
}
