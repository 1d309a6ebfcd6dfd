//! The manual's whole programs. They are modules of one executable, since linking takes the time.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::exceptions::reworded;
use crate::page::Page;
use crate::support::outside::build_outside;

/// What `cargo run` starts in a crate from `stencl new`, until a page replaces it.
pub const STARTER: &str = include_str!("../../src/cli/commands/new/starter.rs");

/// Each program with the name of its page.
static SOURCES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let mut sources = vec![(String::new(), STARTER.to_owned())];
    for page in Page::all() {
        sources.extend(page.programs().map(|source| (page.name.clone(), source.to_owned())));
    }
    sources
});

/// It is the program whose [`number`] the variable `PROGRAM` holds.
pub static EXECUTABLE: LazyLock<PathBuf> = LazyLock::new(|| {
    let (mut modules, mut arms) = (String::new(), String::new());
    for (number, (page, source)) in SOURCES.iter().enumerate() {
        let start = "pub fn start() -> std::process::ExitCode { std::process::Termination::report(main()) }";
        let source = reworded(page, source).replace("stencl_host::", "stencl::host::");
        modules += &format!("mod program{number} {{\n{source}\n{start}\n}}\n");
        arms += &format!("Ok(\"{number}\") => program{number}::start(),\n");
    }
    let choice = format!(
        "match std::env::var(\"PROGRAM\").as_deref() {{ {arms} _ => panic!(\"the page has no such program\") }}"
    );
    let source = format!("{modules}fn main() -> std::process::ExitCode {{ {choice} }}");
    build_outside(&[("manual-programs", &source)]).join("manual-programs")
});

pub fn number(source: &str) -> String {
    SOURCES.iter().position(|(_, own)| own == source).unwrap().to_string()
}

/// Whether it is a crate's `src/main.rs`, which `cargo run --` starts.
pub fn is_command_line(source: &str) -> bool {
    source.contains("stencl::main!")
}

/// The name for `cargo run --example`, if its first line says that it is an example.
pub fn example_name(source: &str) -> Option<&str> {
    source.lines().next()?.strip_prefix("// examples/")?.strip_suffix(".rs")
}
