//! What is said of an OpenCL installation that is missing or broken.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use serde_json::json;

use crate::support::{Outcome, POCL, Scratch, assert_has, run};

const POCL_LIBRARY: &str = "libpocl.so.2\n";

/// A machine whose only drivers are those in a scratch folder.
struct Machine {
    folder: Scratch,
    variables: Vec<(&'static str, String)>,
}

impl Machine {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Scratch::new();
        files.iter().for_each(|(name, text)| folder.write(name, text));
        Self { folder, variables: Vec::new() }
    }

    fn set(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    /// Runs with Khronos's loader, which comes with Intel's emulator, and then with the system's.
    fn stencl(&self, line: &str) -> [Outcome; 2] {
        let loaders: [fn(&mut Command) -> &mut Command; 2] =
            [|command| command, |command| command.env_remove("LD_LIBRARY_PATH")];
        loaders.map(|choose| {
            let mut command = self.folder.stencl_command(line);
            choose(&mut command).env_remove("OCL_ICD_FILENAMES").env_remove("OPENCL_DYLIB_PATH");
            command.env_remove("POCL_CACHE_DIR");
            run(command.env("OCL_ICD_VENDORS", self.folder.path("")).envs(self.variables.clone()))
        })
    }

    /// Asserts that `devices` lists these platforms and says `words`, and that asking for a GPU says
    /// them too.
    #[track_caller]
    fn explains(&self, platforms: &[&str], words: &[&str]) {
        for outcome in self.stencl("devices --json").map(Outcome::succeeds) {
            let report = outcome.json();
            let listed = report.as_array().unwrap().iter().map(|device| &device["platform"]);
            assert_eq!(json!(Vec::from_iter(listed)), json!([&["built in"], platforms].concat()));
            let notes = 1 + usize::from(platforms.is_empty());
            assert_eq!(outcome.stderr.lines().count(), notes, "{outcome:#?}");
            assert_has(&outcome.stderr, words);
        }
        self.stencl("verify sobel --device gpu").into_iter().for_each(|own| own.fails(1, words));
    }
}

#[test]
fn a_loader_that_does_not_open_is_explained() {
    // The dynamic linker stops at this file, and so never finds the real one.
    let machine = Machine::with(&[("libOpenCL.so.1", "")]).set("LD_LIBRARY_PATH", ".");
    machine.explains(&[], &["no usable OpenCL loader", "libOpenCL.so.1", "ocl-icd-libopencl1"]);
}

#[test]
fn another_library_in_the_loaders_place_is_explained() {
    let machine = Machine::with(&[]).set("OPENCL_DYLIB_PATH", "libm.so.6");
    machine.explains(&[], &["is no OpenCL loader", "unset OPENCL_DYLIB_PATH"]);
}

#[test]
fn a_named_loader_that_does_not_open_is_not_passed_over() {
    for (path, cause) in
        [("/absent/libOpenCL.so", "No such file"), ("absent.so;./cut.so", "too short")]
    {
        let machine = Machine::with(&[("pocl.icd", POCL_LIBRARY), ("cut.so", "\x7fELF")]);
        let machine = machine.set("OPENCL_DYLIB_PATH", path);
        machine.explains(&[], &["OPENCL_DYLIB_PATH names", path, cause]);
        for outcome in machine.stencl("verify sobel --size 5x3").map(Outcome::succeeds) {
            assert_has(&outcome.stderr, &["`reference` is used; OPENCL_DYLIB_PATH names"]);
        }
    }
}

/// A machine with PoCL, on which no folder can be made under the variable `name`.
fn with_a_file_as(name: &'static str) -> Machine {
    let machine = Machine::with(&[("pocl.icd", POCL_LIBRARY), ("file", "")]);
    let [file, folder] = ["file", ""].map(|own| machine.folder.path(own).display().to_string());
    machine.set("XDG_CACHE_HOME", "").set("TMPDIR", &folder).set(name, &file)
}

#[test]
fn pocl_runs_though_its_usual_cache_cannot_be_written() {
    for name in ["HOME", "XDG_CACHE_HOME"] {
        for outcome in with_a_file_as(name).stencl("verify copy --device cpu --size 5x3") {
            assert_has(&outcome.succeeds().stdout, &["target cpu", "passed"]);
        }
    }
}

#[test]
fn a_cache_that_pocl_cannot_do_without_is_explained() {
    let words = ["PoCL cannot write its cache", "/file", "set POCL_CACHE_DIR"];
    // PoCL then has a device, but compiles nothing.
    for outcome in with_a_file_as("POCL_CACHE_DIR").stencl("verify copy --device cpu") {
        outcome.fails(1, &words);
    }
    with_a_file_as("HOME").set("TMPDIR", "file").explains(&[], &words);

    // PoCL would run any code that others put there.
    let machine = with_a_file_as("HOME");
    let user = fs::metadata(machine.folder.path("file")).unwrap().uid();
    let shared = machine.folder.path(&format!("stencl-pocl-{user}"));
    fs::create_dir(&shared).unwrap();
    fs::set_permissions(&shared, Permissions::from_mode(0o777)).unwrap();
    machine.explains(&[], &words);
}

#[test]
fn a_loader_with_no_driver_is_explained() {
    let machine = Machine::with(&[("pocl.txt", POCL_LIBRARY)]);
    let folder = machine.folder.path("").display().to_string();
    machine.explains(&[], &["no .icd file in", &folder, "OCL_ICD_VENDORS", "pocl-opencl-icd"]);
}

#[test]
fn each_kind_of_broken_driver_is_explained() {
    for (text, words) in [
        ("libabsent.so.1\n", ["\"libabsent.so.1\"", "No such file", "reinstall"]),
        ("./cut.so\n", ["\"./cut.so\"", "file too short", "reinstall"]),
        ("libm.so.6\n", ["\"libm.so.6\"", "is no OpenCL driver", "reinstall"]),
        ("libpocl.so.2\r\n", ["\"libpocl.so.2\\r\"", "stray characters", "Unix line end"]),
    ] {
        let machine = Machine::with(&[("gpu.icd", text), ("cut.so", "\x7fELF")]);
        machine.explains(&[], &[&["gpu.icd names"], &words[..]].concat());
    }
}

#[test]
fn a_broken_driver_is_explained_beside_one_that_works() {
    let machine = Machine::with(&[("gpu.icd", "libabsent.so.1\n"), ("pocl.icd", POCL_LIBRARY)]);
    machine.explains(&[POCL], &["gpu.icd names \"libabsent.so.1\", which will not load"]);
}

#[test]
fn a_driver_that_finds_no_hardware_is_explained() {
    let source = "#[unsafe(no_mangle)]
        extern \"C\" fn clGetExtensionFunctionAddress(name: *const std::ffi::c_char) -> usize {
            let name = unsafe { std::ffi::CStr::from_ptr(name) };
            if name == c\"clIcdGetPlatformIDsKHR\" { no_platform as *const () as usize } else { 0 }
        }
        extern \"C\" fn no_platform(_: u32, _: usize, _: usize) -> i32 { -1001 }";
    let machine = Machine::with(&[("gpu.icd", "./libgpu.so\n"), ("gpu.rs", source)]);
    run(&mut machine.folder.command("rustc", "--edition 2024 --crate-type cdylib gpu.rs"))
        .succeeds();
    machine.explains(&[], &["gpu.icd names", "offers no platform", "kernel module"]);
}

#[test]
fn a_platform_with_no_device_is_explained() {
    let machine = Machine::with(&[("pocl.icd", POCL_LIBRARY)]).set("POCL_DEVICES", "none");
    machine.explains(&[], &[POCL, "has no device", "hardware is present"]);
}

#[test]
fn a_driver_file_that_cannot_be_read_is_explained() {
    let machine = Machine::with(&[]);
    fs::create_dir(machine.folder.path("gpu.icd")).unwrap();
    machine.explains(&[], &["gpu.icd cannot be read", "mend or remove it"]);
}
