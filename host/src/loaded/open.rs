//! From the name of a file to a program on a device.

use std::fs;
use std::path::{Path, PathBuf};

use stencl_manifest::{Manifest, Target};

use crate::builds::{binaries_at, files};
use crate::error::bail;
use crate::{Build, Device, DeviceKind, Error, ErrorKind, Program, read_manifest};

pub(super) fn program(path: &Path, selector: Option<&str>) -> Result<Program, Error> {
    fs::metadata(path).map_err(|error| Error::io(path, error))?;
    if selector.is_some_and(|name| name.trim().eq_ignore_ascii_case("reference")) {
        bail!(
            NoDevice,
            "`reference` is part of the compiler, and generated kernels need OpenCL; \
             with PoCL installed, use \"cpu\""
        );
    }
    if let Some(manifest) = only_source(path)? {
        return of_manifest(&manifest, selector);
    }
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("json") => return of_manifest(path, selector),
        Some("cl" | "cpp") => {
            let manifest = path.with_extension("json");
            bail!(Binary, "{} is source; give its manifest, {}", path.display(), manifest.display())
        }
        _ => {}
    }
    let load = |device: &Device| Build::find(path, device, |_| true)?.load(device);
    if let Some(selector) = selector {
        return load(&Device::find(selector)?);
    }
    let mut errors = Vec::new();
    for kind in DeviceKind::ALL {
        match Device::find(kind.name()).and_then(|device| load(&device)) {
            Ok(program) => return Ok(program),
            Err(error) => errors.push(error),
        }
    }
    // The device that came furthest has the most to tell.
    let rank = |error: &Error| match error.kind() {
        ErrorKind::NoDevice => 2,
        ErrorKind::WrongDevice => 1,
        _ => 0,
    };
    Err(errors.into_iter().min_by_key(rank).expect("there are kinds of device"))
}

/// The manifest for a GPU or a CPU in a folder that has no binary.
fn only_source(folder: &Path) -> Result<Option<PathBuf>, Error> {
    if !binaries_at(folder).is_empty() {
        return Ok(None);
    }
    let is_manifest = |file: &PathBuf| {
        file.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"))
            && read_manifest(file).is_ok_and(|manifest| !manifest.target.is_fpga())
    };
    match &Vec::from_iter(files(folder, 1).filter(is_manifest))[..] {
        [first, _, ..] => bail!(
            Binary,
            "{} holds no binary, and several manifests; give one of them, such as {}",
            folder.display(),
            first.display()
        ),
        found => Ok(found.first().cloned()),
    }
}

fn of_manifest(path: &Path, selector: Option<&str>) -> Result<Program, Error> {
    let manifest = read_manifest(path)?;
    let Manifest { design, target, source, .. } = &manifest;
    let device = match (selector, target) {
        (_, Target::Verilog) => {
            bail!(
                Unsupported,
                "`{design}` is a Verilog core, which no OpenCL device runs; generate it for `gpu` or `cpu`"
            )
        }
        (Some(selector), _) => Device::find(selector)?,
        (None, Target::Gpu) => Device::best().map_or_else(|| Device::find("gpu"), Ok)?,
        (None, Target::Cpu) => Device::find("cpu")?,
        (None, _) => Device::find("fpga")?,
    };
    if device.kind() == DeviceKind::Fpga {
        let path = std::path::absolute(path).map_err(|error| Error::io(path, error))?;
        return Build::of(&manifest, path.parent().unwrap_or(&path), &device)?.load(&device);
    }
    let source = path.with_file_name(source);
    let text = fs::read_to_string(&source).map_err(|error| Error::io(&source, error))?;
    Program::from_source(&device, &manifest, text.trim_start_matches('\u{feff}'))
}
