//! A page of the manual, as the things that it tells a reader to do.

use std::fs;

use crate::exceptions::PAGES_OF_BINDINGS;
use crate::support::in_repository;

pub struct Page {
    /// Its path in the repository.
    pub name: String,
    pub steps: Vec<Step>,
}

pub enum Step {
    /// A line for the shell, and what the page shows as its output.
    Command { line: String, output: Option<String> },
    /// Rust with a `main`.
    Program(String),
    /// Rust for rustdoc to run.
    DocTest(String),
}

impl Page {
    /// All but those of the bindings.
    pub fn all() -> Vec<Self> {
        let names =
            fs::read_dir(in_repository("docs")).unwrap().map(|entry| entry.unwrap().file_name());
        let names = names.map(|name| format!("docs/{}", name.display()));
        let mut names: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
        names.retain(|name| PAGES_OF_BINDINGS.iter().all(|(page, _)| page != name));
        names.push("README.md".to_owned());
        names.sort();
        names.iter().map(|name| Self::read(name)).collect()
    }

    pub fn read(name: &str) -> Self {
        Self::parse(name, &fs::read_to_string(in_repository(name)).unwrap())
    }

    pub fn parse(name: &str, text: &str) -> Self {
        let mut steps = Vec::new();
        for block in text.split("```").skip(1).step_by(2) {
            let (kind, code) = block.split_once('\n').unwrap();
            let joined = code.replace("\\\n", " ");
            let command = |line: &str, output: Option<&str>| Step::Command {
                line: line.trim().to_owned(),
                output: output.map(str::to_owned),
            };
            match kind {
                "sh" => steps.extend(
                    joined.lines().filter(|line| !line.is_empty()).map(|line| command(line, None)),
                ),
                "console" => {
                    steps.extend(format!("\n{joined}").split("\n$ ").skip(1).map(|part| {
                        let (line, output) = part.split_once('\n').unwrap_or((part, ""));
                        command(line, Some(output))
                    }))
                }
                "python" => steps.push(command(&format!("python3 - <<'END'\n{code}END"), None)),
                "rust,no_run" => steps.push(Step::Program(code.to_owned())),
                "rust" => steps.push(Step::DocTest(code.to_owned())),
                // Diagrams, data, and excerpts of generated source.
                "text" | "toml" | "json" | "cpp" => {}
                _ => panic!("{name}: nothing runs a block of {kind:?}"),
            }
        }
        Self { name: name.to_owned(), steps }
    }

    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Command { line, .. } => Some(&**line),
            _ => None,
        })
    }

    pub fn programs(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Program(code) => Some(&**code),
            _ => None,
        })
    }
}
