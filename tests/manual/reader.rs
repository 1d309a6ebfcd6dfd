//! Does what a page says, in a folder of its own, with stand-ins for what this machine lacks.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Instant;
use std::{env, fs};

use regex_lite::Regex;

use crate::exceptions::{Treatment, reworded, treatments};
use crate::page::{Page, Step};
use crate::programs::{self, EXECUTABLE};
use crate::support::{Outcome, Scratch, in_repository, run};

/// The folder of the stand-ins and of what they leave, which no page's command names.
const ROOT: &str = "stand-ins";

/// The stand-ins that the tests of builds and of Zynq boards use, and the reports that they copy.
const LINKS: [(&str, &str); 6] = [
    ("vendor/aoc", "tests/vendor/bin/aoc"),
    ("vendor/v++", "tests/vendor/bin/v++"),
    ("vendor/vitis-run", "tests/zynq/stand_ins/bin/vitis-run"),
    ("vendor/vivado", "tests/zynq/stand_ins/bin/vivado"),
    ("intel", "tests/vendor/reports/intel"),
    ("summary", "tests/vendor/reports/summary"),
];

/// The folder of the files that pages take a reader to have.
static INPUTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("manual-inputs");
    fs::create_dir_all(&folder).unwrap();
    let script = in_repository("tests/manual/inputs.py");
    run(std::process::Command::new("python3").arg(script).current_dir(&folder)).succeeds();
    folder
});

pub struct Reader {
    scratch: Scratch,
    /// Where the last `cd` has led.
    folder: PathBuf,
    /// The variables that tell `bin/cargo` which program each `cargo run` means.
    programs: BTreeMap<String, String>,
}

impl Reader {
    /// Gives the folder, or else says which step went wrong.
    pub fn follow(page: &Page) -> Result<Scratch, String> {
        let scratch = Scratch::new();
        fs::create_dir_all(scratch.path(ROOT).join("vendor")).unwrap();
        for (link, target) in LINKS {
            symlink(in_repository(target), scratch.path(ROOT).join(link)).unwrap();
        }
        let mut reader = Self { folder: scratch.path(""), scratch, programs: BTreeMap::new() };
        reader.programs.insert("MAIN".to_owned(), programs::number(programs::STARTER));
        // These go on in the crate of the first tutorial.
        if page.name.starts_with("docs/tutorial-") {
            let first = Page::read("docs/tutorial.md");
            first.programs().try_for_each(|source| reader.take_program(&first.name, source))?;
        }
        for step in &page.steps {
            let done = match step {
                Step::Command { line, output } => {
                    reader.take_command(&page.name, line, output.as_deref())
                }
                Step::Program(source) => reader.take_program(&page.name, source),
                Step::DocTest(_) => Ok(()),
                Step::Excerpt { file, text } => reader.compare(file, text),
                Step::File { name, text } => reader.save(page, name, text),
            };
            done.map_err(|fault| format!("{}: {fault}", page.name))?;
        }
        Ok(reader.scratch)
    }

    fn compare(&self, file: &str, excerpt: &str) -> Result<(), String> {
        let read = |path: PathBuf| fs::read_to_string(path);
        match read(self.folder.join(file)).or_else(|_| read(in_repository(file))) {
            Ok(whole) if quotes(excerpt, &whole) => Ok(()),
            Ok(_) => Err(format!("{file} does not have:\n{excerpt}")),
            Err(error) => Err(format!("{file}: {error}")),
        }
    }

    fn save(&self, page: &Page, name: &str, text: &str) -> Result<(), String> {
        if !page.commands().any(|line| line.contains(name)) {
            return Err(format!("no command reads {name}"));
        }
        fs::write(self.folder.join(name), text).map_err(|error| format!("{name}: {error}"))
    }

    fn take_program(&mut self, page: &str, source: &str) -> Result<(), String> {
        let number = programs::number(source);
        if let Some(name) = programs::example_name(source) {
            self.programs.insert(format!("EXAMPLE_{name}"), number);
            Ok(())
        } else if programs::is_command_line(source) {
            self.programs.insert("MAIN".to_owned(), number);
            self.shell("cargo run -- list", None)
        } else {
            self.treated(page, source, format!("PROGRAM={number} \"$PROGRAMS\""), None)
        }
    }

    fn take_command(&mut self, page: &str, line: &str, output: Option<&str>) -> Result<(), String> {
        let mut script = reworded(page, line);
        // A compile for PoCL takes seconds, and `reference` needs far less for these pictures.
        let runs_a_design = Regex::new(r"(stencl|--) (run|demo)\b").unwrap().is_match(line);
        if runs_a_design && !line.contains("--device") {
            script = format!("export OCL_ICD_VENDORS=\"$ROOT/vendor\"; {script}");
        }
        self.treated(page, line, script, output)
    }

    /// Runs `script`, which stands for the page's `text`, as the exceptions for that text say.
    fn treated(
        &mut self,
        page: &str,
        text: &str,
        mut script: String,
        output: Option<&str>,
    ) -> Result<(), String> {
        for treatment in treatments(page, text) {
            match treatment {
                Treatment::Instead(_) => {}
                Treatment::After(first) => script = format!("{first}; {script}"),
                Treatment::In(folder) => script = format!("(cd \"$ROOT/{folder}\"; {script}\n)"),
                Treatment::NotRun(reason) => {
                    reason.check(text).map_err(|fault| format!("`{text}`: {fault}"))?;
                    return self.check_options(text);
                }
            }
        }
        self.shell(&script, output)
    }

    /// With `--help` at its end, a command checks its options and does nothing.
    fn check_options(&mut self, line: &str) -> Result<(), String> {
        let command = r"^(?:\w+=\S+ )*(?:stencl|cargo run(?: --example \w+)? --) ([^#]*)";
        match Regex::new(command).unwrap().captures(line) {
            Some(found) => self.shell(&format!("stencl {} --help", &found[1]), None),
            None => Ok(()),
        }
    }

    /// Runs `script`, which must succeed unless `output` shows an error.
    fn shell(&mut self, script: &str, output: Option<&str>) -> Result<(), String> {
        let start = Instant::now();
        let Outcome { status, stdout, .. } = self.bash(script);
        println!("{:5.1} s  {script}", start.elapsed().as_secs_f32());
        let should_fail = output.is_some_and(|output| output.starts_with("error: "));
        match output {
            _ if should_fail && status == Some(0) => Err(format!("`{script}` should fail")),
            _ if !should_fail && status != Some(0) => Err(format!("`{script}` failed:\n{stdout}")),
            Some(output) if !shows(output, &stdout) => {
                Err(format!("`{script}` now prints:\n{stdout}"))
            }
            _ => Ok(()),
        }
    }

    fn bash(&mut self, script: &str) -> Outcome {
        let (root, stand_ins) = (self.scratch.path(ROOT), in_repository("tests/zynq/stand_ins"));
        let stencl = Path::new(env!("CARGO_BIN_EXE_stencl")).parent().unwrap().to_owned();
        let ours = [root.join("vendor"), in_repository("tests/manual/bin"), stencl];
        let path = env::var_os("PATH").unwrap();
        let path = env::join_paths(ours.into_iter().chain(env::split_paths(&path))).unwrap();

        let whole = format!("exec 2>&1; cp -u \"$INPUTS\"/* .\n{script}\npwd >\"$ROOT/folder\"");
        let mut bash = self.scratch.command("bash", "-e -o pipefail -c");
        bash.arg(whole).current_dir(&self.folder).envs(&self.programs);
        bash.env("PATH", path)
            .env("ROOT", &root)
            .env("INPUTS", &*INPUTS)
            .env("PROGRAMS", &*EXECUTABLE);
        bash.env("STAND_INS", &stand_ins)
            .env("PYTHONPATH", &stand_ins)
            .env("BOARD_FILES", &stand_ins);
        bash.env("AP_INT", in_repository("src/csim/include")).env("PYTHONDONTWRITEBYTECODE", "1");
        let outcome = run(&mut bash);
        if let Ok(folder) = fs::read_to_string(root.join("folder")) {
            self.folder = folder.trim_end().into();
        }
        outcome
    }
}

/// Whether `shown` is `printed`, where `…` is any text, or on a line of its own any lines.
/// Columns may have other widths.
pub fn shows(shown: &str, printed: &str) -> bool {
    let narrow = |text: &str| Regex::new(" +").unwrap().replace_all(text, " ").into_owned();
    let line = |line: &str| match line.trim_end() {
        "…" => "(?:.*\n)*".to_owned(),
        line => regex_lite::escape(&narrow(line)).replace('…', ".*") + " *\n",
    };
    let pattern: String = shown.trim_end().lines().map(line).collect();
    Regex::new(&format!(r"\A{pattern}\s*\z")).unwrap().is_match(&narrow(printed))
}

/// Whether `whole` has the pieces of `excerpt` in order, where `…` parts them. Spacing may differ.
fn quotes(excerpt: &str, whole: &str) -> bool {
    let tight = |text: &str| String::from_iter(text.split_whitespace());
    let whole = tight(whole);
    let after = |rest: &str, piece: &str| Some(rest.find(piece)? + piece.len());
    let mut pieces = excerpt.split('…').map(tight);
    pieces.try_fold(0, |start, piece| Some(start + after(&whole[start..], &piece)?)).is_some()
}
