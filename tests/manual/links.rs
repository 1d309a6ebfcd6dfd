//! The manual's links lead somewhere, and its list of the API is whole.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex_lite::Regex;

use crate::support::in_repository;

/// The first group of each match.
fn found(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|own| own[1].to_owned()).collect()
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
    let headings = found(r"(?m)^#+ (.*)", &fs::read_to_string(page).unwrap().to_lowercase());
    headings.iter().any(|own| own.replace(' ', "-").chars().filter(is_kept).eq(anchor.chars()))
}

pub fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || has_heading(&target, anchor))
}

#[test]
fn every_link_leads_to_a_file_or_a_heading() {
    let docs = fs::read_dir(in_repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|own| own == "md"));
    for page in pages.chain(["README.md", "CHANGELOG.md"].map(in_repository)) {
        for link in found(r"\]\(([^\s):]+)\)", &fs::read_to_string(&page).unwrap()) {
            assert!(leads_somewhere(&page, &link), "{}: {link}", page.display());
        }
    }
}

#[test]
fn every_export_is_listed() {
    let listed = found(r"`(\w+)`", include_str!("../../docs/api.md"));
    for root in [include_str!("../../src/lib.rs"), include_str!("../../host/src/lib.rs")] {
        let statements = String::from_iter(found(r"(?m)^pub (?:use|mod) ([\w\s:{},]+;)", root));
        let exports = found(r"\b([A-Za-z]\w*)[,};]", &statements);
        assert!(exports.len() > 30);
        assert_eq!(Vec::from_iter(exports.difference(&listed)), [""; 0]);
    }
}
