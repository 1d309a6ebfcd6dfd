//! Puts the package together from this build of the module, and runs Python on it.

#[path = "../../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use stencl::Target;
use stencl::host::Loaded;
use support::{blocks, designs, library, printed};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Python in `folder`, where it finds the package as a wheel would install it.
fn python(folder: &Path) -> Command {
    let package = folder.join("site/stencl");
    fs::create_dir_all(&package).unwrap();
    for entry in fs::read_dir(Path::new(ROOT).join("python/stencl")).unwrap().flatten() {
        if entry.path().is_file() {
            fs::copy(entry.path(), package.join(entry.file_name())).unwrap();
        }
    }
    fs::copy(library("stencl_python"), package.join("_native.abi3.so")).unwrap();
    let mut python = Command::new("python3");
    python.current_dir(folder).env("PYTHONPATH", folder.join("site")).args(["-B", "-Werror"]);
    python
}

#[test]
fn the_package_agrees_with_numpy_and_refuses_mistakes() {
    let folder = designs::generate();
    let blur = stencl::designs::gaussian5::design();
    for (target, device, file) in
        [(Target::Cpu, "cpu", "saved/blur.bin"), (Target::Aoc, "intel-emu", "emulated/blur.aocx")]
    {
        let file = folder.path().join(file);
        let manifest = designs::write(&blur, target, file.parent().unwrap());
        let binary = Loaded::open(&manifest, Some(device)).unwrap().program().binary().unwrap();
        fs::write(file, binary).unwrap();
        fs::remove_file(manifest.with_extension("cl")).unwrap();
    }
    printed(python(folder.path()).arg(Path::new(ROOT).join("tests/checks.py")));
}

#[test]
fn the_example_and_the_manual_run() {
    let (page, folder) = (include_str!("../../../docs/python.md"), designs::generate());
    let code: Vec<_> = blocks(page, "python").collect();
    assert_eq!(code[0], include_str!("../examples/blur.py"));
    let found = printed(python(folder.path()).args(["-c", &code.concat()]));
    assert_eq!(found, String::from_iter(blocks(page, "text")));
}

/// The module stands alone here, since `stubtest` would otherwise first work through NumPy's stubs.
#[test]
fn the_stubs_match_the_module() {
    let folder = tempfile::tempdir().unwrap();
    let mut python = python(folder.path());
    for name in ["_native.pyi", "_native.abi3.so"] {
        fs::rename(folder.path().join("site/stencl").join(name), folder.path().join(name)).unwrap();
    }
    printed(python.args(["-Wignore", "-m", "mypy.stubtest", "_native"]));
}
