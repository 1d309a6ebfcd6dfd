//! A page of the manual, as the things that it tells a reader to do.

use std::fs;

use crate::exceptions::is_run_by_binding;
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
    /// Part of a file of the repository, or of one that a command has written.
    Excerpt { file: String, text: String },
    /// A file that the reader is to write.
    File { name: String, text: String },
}

impl Page {
    pub fn all() -> Vec<Self> {
        let names =
            fs::read_dir(in_repository("docs")).unwrap().map(|entry| entry.unwrap().file_name());
        let names = names.map(|name| format!("docs/{}", name.display()));
        let mut names: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
        names.extend(["README.md", "CHANGELOG.md"].map(str::to_owned));
        names.sort();
        names.iter().map(|name| Self::read(name)).collect()
    }

    pub fn read(name: &str) -> Self {
        let text = fs::read_to_string(in_repository(name)).unwrap();
        Self::parse(name, &text).unwrap_or_else(|fault| panic!("{name}: {fault}"))
    }

    /// Refuses a page with a block that nothing would check.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        let mut steps = Vec::new();
        for pair in Vec::from_iter(text.split("```")).chunks(2) {
            let prose = pair[0];
            if let Some(other) = ["\n\n    ", "~~~", "<pre"].iter().find(|own| prose.contains(*own))
            {
                return Err(format!("nothing checks a block that starts with {other:?}"));
            }
            if let Some((kind, code)) = pair.get(1).and_then(|block| block.split_once('\n')) {
                steps.extend(match remark(prose) {
                    Some(remark) => remarked(remark, code)?,
                    None if is_run_by_binding(name, kind) => Vec::new(),
                    None => runnable(kind, code)?,
                });
            }
        }
        Ok(Self { name: name.to_owned(), steps })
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

/// The text of the HTML comment with which `prose` ends.
fn remark(prose: &str) -> Option<&str> {
    Some(prose.trim_end().strip_suffix(" -->")?.rsplit_once("<!-- ")?.1)
}

fn remarked(remark: &str, code: &str) -> Result<Vec<Step>, String> {
    let text = code.to_owned();
    match remark.split_once(' ') {
        Some(("from", file)) => Ok(vec![Step::Excerpt { file: file.to_owned(), text }]),
        Some(("file", name)) => Ok(vec![Step::File { name: name.to_owned(), text }]),
        None if remark == "diagram" && code.contains('→') => Ok(Vec::new()),
        _ => Err(format!("nothing checks this block, which is marked {remark:?}:\n{code}")),
    }
}

fn runnable(kind: &str, code: &str) -> Result<Vec<Step>, String> {
    let joined = code.replace("\\\n", " ");
    let command = |line: &str, output: Option<&str>| Step::Command {
        line: line.trim().to_owned(),
        output: output.map(str::to_owned),
    };
    let with_output = |part: &str| {
        let (line, output) = part.split_once('\n').unwrap_or((part, ""));
        command(line, Some(output))
    };
    Ok(match kind {
        "sh" => {
            joined.lines().filter(|line| !line.is_empty()).map(|line| command(line, None)).collect()
        }
        "console" if joined.starts_with("$ ") => {
            joined[2..].split("\n$ ").map(with_output).collect()
        }
        "python" => vec![command(&format!("python3 - <<'END'\n{code}END"), None)],
        "rust,no_run" => vec![Step::Program(code.to_owned())],
        "rust" => vec![Step::DocTest(code.to_owned())],
        _ => return Err(format!("nothing checks this block of {kind:?}:\n{code}")),
    })
}
