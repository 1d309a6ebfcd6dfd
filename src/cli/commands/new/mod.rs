//! `new`: a crate with one design and the whole command line.

mod origin;

use std::fmt;
use std::path::{self, Path, PathBuf};

use serde::Serialize;

use crate::cli::report::ReportOptions;
use crate::failure::Result;
use crate::files::{Batch, FileError};
use crate::text;

/// Cargo keeps the first four for its own folders.
const TAKEN_NAMES: [&str; 5] = ["build", "deps", "examples", "incremental", "stencl"];
const FIRST_STEPS: [(&str, &str); 4] = [
    ("demo", "run src/main.rs's design on a picture"),
    ("verify sharpen", "compare a device with the reference"),
    ("gen sharpen --board kv260 --out kernels", "write a project for an FPGA board"),
    (
        "sweep sharpen --board u200 --size 1920x1080 --out study",
        "find its fastest settings for a board",
    ),
];

#[derive(clap::Args)]
pub(in crate::cli) struct New {
    /// The crate's folder. It is made if it does not exist
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report {
    name: String,
    folder: PathBuf,
    files: Vec<PathBuf>,
}

impl New {
    pub(super) fn run(self) -> Result {
        let absolute = path::absolute(&self.folder).map_err(|e| FileError::new(&self.folder, e))?;
        let name = package_name(&absolute);
        let manifest = include_str!("Cargo.toml.in").replace("NAME", &name);
        let manifest = manifest.replace("SOURCE", &origin::dependency());
        let source = self.folder.join("src");
        let mut files = vec![
            (&self.folder, "Cargo.toml", &*manifest),
            (&source, "main.rs", include_str!("starter.rs")),
        ];
        let mut paths = files.iter().map(|(folder, file, _)| folder.join(file));
        if let Some(taken) = paths.find(|path| path.exists()) {
            return Err(FileError::new(&taken, "it exists, and `new` replaces nothing").into());
        }
        if !self.folder.join(".gitignore").exists() {
            files.push((&self.folder, ".gitignore", "/target/\n"));
        }

        let mut batch = Batch::default();
        for (folder, file, text) in files {
            batch.add_for_editing(folder, file, text.as_bytes())?;
        }
        self.report.print(&Report { name, files: batch.commit()?, folder: self.folder })
    }
}

/// The folder's name, as far as Cargo takes it.
fn package_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    match words[..] {
        [] => words.push("stencils"),
        [only] if TAKEN_NAMES.contains(&only) => words.insert(0, "my"),
        [first, ..] if first.starts_with(|c: char| c.is_ascii_digit()) => words.insert(0, "my"),
        _ => {}
    }
    words.join("-")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "wrote {}", file.display()))?;
        writeln!(f, "\nIn {}, try:", self.folder.display())?;
        let row = |(line, why)| [format!("  cargo run -- {line}"), format!("# {why}")];
        text::table(f, FIRST_STEPS.map(row))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_name_that_cargo_takes() {
        let cases = [
            ("/a/Edge_finder", "edge_finder"),
            ("/a/mon \"filtre\" à moi", "mon-filtre-moi"),
            ("/a/3d.wave", "my-3d-wave"),
            ("/a/build", "my-build"),
            ("/a/模板", "stencils"),
            ("/", "stencils"),
        ];
        for (folder, name) in cases {
            assert_eq!(package_name(Path::new(folder)), name);
        }
    }
}
