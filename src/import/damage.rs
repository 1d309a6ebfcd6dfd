//! Damaged reports give a message: never a panic, and never half a number.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::formats::{Format, is_redundant};
use super::{merge, parse};
use crate::files::plain_text;
use crate::mutate::survives_mutants;

const MUTANTS: u64 = 400;

fn fixtures() -> Vec<(PathBuf, &'static Format, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/vendor/reports");
    let paths =
        WalkDir::new(folder).sort_by_file_name().into_iter().map(|e| e.unwrap().into_path());
    let read = |path: PathBuf| {
        let (format, text) = (Format::named(&path)?, fs::read_to_string(&path).unwrap());
        (!is_redundant(&text)).then_some((path, format, text))
    };
    let fixtures: Vec<_> = paths.filter_map(read).collect();
    let is_covered = |pattern: &str| {
        let wanted = Format::named(Path::new(pattern)).unwrap();
        fixtures.iter().any(|(_, format, _)| format.title == wanted.title)
    };
    assert!(Format::names().split(", ").all(is_covered));
    fixtures
}

#[test]
fn a_report_cut_anywhere_is_refused_or_reads_the_same() {
    for (path, format, text) in fixtures() {
        let whole = (format.parse)(&text).unwrap();
        for length in 0..text.len() {
            let cut = (format.parse)(&text[..length]);
            assert!(cut.is_err() || cut.is_ok_and(|cut| cut == whole), "{path:?} at {length}");
        }
    }
}

#[test]
fn a_mutated_report_is_refused_or_read() {
    for (path, format, text) in fixtures() {
        println!("{}", path.display());
        survives_mutants(text.as_bytes(), MUTANTS, move |bytes| {
            let source = parse(&path, format, &plain_text(bytes));
            source.and_then(|source| merge::merge(vec![source])).is_ok()
        });
    }
}
