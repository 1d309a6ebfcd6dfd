//! The reports of Intel's and Xilinx's compilers, and of Yosys and nextpnr: clock, II, latency and area.
//!
//! ```no_run
//! let report = stencl::import::read(&["kernels/build/report"])?;
//! println!("{:?} MHz at II {:?}", report.figures.clock_mhz, report.figures.ii);
//! # Ok::<(), stencl::Failure>(())
//! ```
//!
//! [`builds`](crate::builds) gives such figures to the points of a sweep.

mod calls;
mod consistency;
#[cfg(test)]
mod damage;
mod figures;
mod finding;
mod formats;
mod hls;
mod intel;
mod merge;
mod report;
mod slowness;
mod table;
mod text;
mod vitis;
mod yosys;

use std::fs;
use std::path::{Path, PathBuf};

use stencl_codegen::fpga::{Mode, Recipe};
use stencl_manifest::Manifest;
use walkdir::{DirEntry, WalkDir};

pub use self::figures::{Area, Figures, Kernel, Loop, Resources, Stage, Vendor};
pub use self::report::Report;
pub(crate) use self::slowness::slower_than_planned;

use self::formats::{Format, Source};
use crate::failure::Failure;
use crate::files::{Fault, FileError, plain_text};

const MAX_MEGABYTES: u64 = 256;
/// Where Xilinx's linker unpacks the platform, whose own IP may come with reports.
const PLATFORM_FOLDER: &str = ".local";
/// The builds of one design that leave reports, the most telling first.
pub(crate) const REPORTING_MODES: [Mode; 3] = [Mode::Hardware, Mode::Profile, Mode::Report];

/// The figures of one build, from its report files and from the folders that hold them.
pub fn read(paths: &[impl AsRef<Path>]) -> Result<Report, Failure> {
    let figures = figures_in(paths)?;
    let plan = paths
        .iter()
        .find_map(|path| manifest_of(path.as_ref()))
        .map(|manifest| manifest.slow_loops);
    let slow = slower_than_planned(&figures, &plan.unwrap_or_default());
    let flags = slow.into_iter().map(|(slow, _)| slow.to_string()).collect();
    Ok(Report { figures, flags })
}

/// The manifest in a generated design's folder, if `path` is that or lies in one of its builds.
pub(crate) fn manifest_of(path: &Path) -> Option<Manifest> {
    let path = path.canonicalize().ok()?;
    let holds = |folder: &&Path| {
        REPORTING_MODES.iter().any(|&mode| path.starts_with(folder_of(folder, mode)))
    };
    let files = fs::read_dir(path.ancestors().find(holds).unwrap_or(&path))
        .ok()?
        .flatten()
        .map(|file| file.path());
    let mut manifests = files.filter(|file| file.extension().is_some_and(|end| end == "json"));
    manifests.find_map(|file| Manifest::from_json(&read_text(&file).ok()?).ok())
}

/// Each format turns one file into a finding. The findings of one build overlap, and are merged.
fn figures_in(paths: &[impl AsRef<Path>]) -> Result<Figures, FileError> {
    let mut sources = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let found = if path.is_dir() { read_build(path)? } else { vec![read_file(path)?] };
        if found.is_empty() {
            let cause = match manifest_of(path).and_then(|own| report_command(&own, path)) {
                Some(command) => format!("it holds no report yet; `{command}` makes one"),
                None => format!("it holds no report; stencl reads {}", Format::names()),
            };
            return Err(FileError::new(path, cause));
        }
        sources.extend(found);
    }
    merge::merge(sources)
}

/// The command that makes the reports of a design in `folder`, if it is for an FPGA.
pub(crate) fn report_command(manifest: &Manifest, folder: &Path) -> Option<String> {
    let recipe = manifest.target.is_fpga().then(|| Recipe::new(manifest, Mode::Report))?;
    folder.join(&recipe.makefile).is_file().then(|| recipe.command(folder))
}

/// Where the makefile of the design in `folder` builds for `mode`.
pub(crate) fn folder_of(folder: &Path, mode: Mode) -> PathBuf {
    folder.join("build").join(mode.name())
}

/// Of a generated design's folder, only the build that went furthest counts.
fn read_build(folder: &Path) -> Result<Vec<Source>, FileError> {
    for mode in REPORTING_MODES {
        let build = folder_of(folder, mode);
        let sources = if build.is_dir() { read_folder(&build)? } else { continue };
        if !sources.is_empty() {
            return Ok(sources);
        }
    }
    read_folder(folder)
}

fn read_folder(folder: &Path) -> Result<Vec<Source>, FileError> {
    let mut sources = Vec::new();
    let is_own = |entry: &DirEntry| entry.depth() == 0 || entry.file_name() != PLATFORM_FOLDER;
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_own) {
        let path = entry.map_err(|error| FileError::new(folder, error))?.into_path();
        let Some(format) = Format::named(&path).filter(|_| path.is_file()) else { continue };
        let text = read_text(&path)?;
        // A design may be called `area` or `loops`.
        if Manifest::from_json(&text).is_err() && !formats::is_redundant(&text) {
            sources.push(parse(&path, format, &text)?);
        }
    }
    Ok(sources)
}

fn read_file(path: &Path) -> Result<Source, FileError> {
    let text = read_text(path)?;
    let format =
        Format::marked(&text).or(Format::named(path).filter(|_| !formats::is_redundant(&text)));
    parse(path, format.ok_or_else(|| FileError::new(path, formats::refusal(&text)))?, &text)
}

fn read_text(path: &Path) -> Result<String, FileError> {
    let read = || -> Result<_, Fault> {
        match fs::metadata(path)? {
            file if !file.is_file() => Err("it is not a plain file".into()),
            file if file.len() > MAX_MEGABYTES << 20 => {
                Err(format!("it is too large for a report: over {MAX_MEGABYTES} MiB").into())
            }
            // A report that was copied from a web page or a mail has spaces that do not break.
            _ => Ok(plain_text(&fs::read(path)?).replace('\u{a0}', " ")),
        }
    };
    read().map_err(|fault| FileError::new(path, fault))
}

fn parse(path: &Path, format: &'static Format, text: &str) -> Result<Source, FileError> {
    let refuse = |fault| {
        FileError::new(path, format!("as {} it is damaged or incomplete: {fault}", format.title))
    };
    Ok(Source { path: path.to_owned(), format, finding: (format.parse)(text).map_err(refuse)? })
}
