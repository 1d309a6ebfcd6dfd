//! XRT's no-op mode, which checks calls but computes nothing.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Makes the empty folder `root` an installation of XRT, and the only runtime that `command` sees.
pub fn set_up<'a>(command: &'a mut Command, root: &Path) -> &'a mut Command {
    let libraries = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    std::os::unix::fs::symlink(libraries, root.join("lib")).unwrap();
    fs::write(root.join("xilinx.icd"), "libxilinxopencl.so.2\n").unwrap();
    command.env("OCL_ICD_VENDORS", root).env("XILINX_XRT", root).env("XCL_EMULATION_MODE", "noop")
}
