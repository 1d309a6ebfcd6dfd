//! How many threads can run at once.

use std::sync::LazyLock;
use std::thread;

/// Asking the system takes several reads of files, so it is asked once.
pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}
