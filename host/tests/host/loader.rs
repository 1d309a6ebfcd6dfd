//! What is left of the environment once OpenCL has been loaded.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::support::in_child;

/// It reads its list of drivers as Khronos's loader does, and finds no platform.
const LOADER: &str = r#"#include <stdlib.h>
#include <string.h>
int clGetPlatformIDs() { return strtok(getenv("OCL_ICD_FILENAMES"), ":") ? -1001 : -1; }"#;

#[test]
fn a_child_process_still_finds_every_driver() {
    let folder = TempDir::new().unwrap();
    let prepare = |command: &mut Command| {
        fs::write(folder.path().join("loader.c"), LOADER).unwrap();
        let mut cc = Command::new("cc");
        cc.current_dir(&folder).args(["-shared", "-fPIC", "loader.c", "-o", "loader.so"]);
        assert!(cc.status().unwrap().success());
        command.env("OPENCL_DYLIB_PATH", folder.path().join("loader.so"));
        command.env("OCL_ICD_FILENAMES", "cpu.so:gpu.so");
    };
    in_child(prepare, || {
        assert!(stencl_host::devices().unwrap().is_empty());
        let child = Command::new("printenv").arg("OCL_ICD_FILENAMES").output().unwrap();
        assert_eq!(String::from_utf8_lossy(&child.stdout), "cpu.so:gpu.so\n");
    });
}
