//! Where compiled programs are kept.

use std::env;
use std::path::PathBuf;

const VARIABLE: &str = "STENCL_CACHE";

/// Whether the user has chosen the folder.
pub(crate) fn is_named() -> bool {
    env::var_os(VARIABLE).is_some()
}

/// The folder that `STENCL_CACHE` names, none if that is empty, or else the user's own.
pub(crate) fn folder() -> Option<PathBuf> {
    match env::var_os(VARIABLE) {
        Some(folder) => (!folder.is_empty()).then(|| folder.into()),
        None => Some(dirs::cache_dir()?.join("stencl/programs")),
    }
}
