//! The commands of the manual that are not run just as they stand, and why.

use std::fs;

use crate::support::in_repository;

use Reason::{Installs, IsTestedBy, NeedsAnFpga, RunsTestsOrBenchmarks};
use Treatment::{After, In, Instead, NotRun};

/// Pages whose examples need another package, each with the test there that runs them.
const PAGES_OF_BINDINGS: [(&str, &str); 2] =
    [("docs/c.md", "bindings/c/tests/c.rs"), ("docs/python.md", "bindings/python/tests/python.rs")];

pub const EXCEPTIONS: &[Exception] = &[
    anywhere("--device fpga", NotRun(NeedsAnFpga)),
    anywhere("openFPGALoader", NotRun(NeedsAnFpga)),
    anywhere("harris --binary", NotRun(NeedsAnFpga)),
    on("binaries", "--binary build", NotRun(NeedsAnFpga)),
    on("model", "--binary copy", NotRun(NeedsAnFpga)),
    on("tutorial-alveo", "--binary study", NotRun(NeedsAnFpga)),
    anywhere("scripts/", NotRun(RunsTestsOrBenchmarks)),
    anywhere("cargo test", NotRun(RunsTestsOrBenchmarks)),
    anywhere("cargo bench", NotRun(RunsTestsOrBenchmarks)),
    anywhere("cargo install", NotRun(Installs)),
    // These take many seconds, and another test does the same.
    on(
        "akaze",
        "--example match_pictures",
        NotRun(IsTestedBy("tests/akaze/main.rs", "match_pictures::detect")),
    ),
    on("sweeps", "--example camera", NotRun(IsTestedBy("tests/sweep/board.rs", "docs/sweeps.md"))),
    on("vendor-builds", "--slurm", NotRun(IsTestedBy("tests/vendor/slurm.rs", "--slurm"))),
    on(
        "verilog",
        "examples/ulx3s",
        NotRun(IsTestedBy("tests/verilog/builds.rs", "examples/ulx3s")),
    ),
    on("verilog", "build study", NotRun(IsTestedBy("tests/verilog/builds.rs", "build study"))),
    on(
        "verilog",
        "build sobel",
        NotRun(IsTestedBy("tests/verilog/builds.rs", "sobel --board ulx3s")),
    ),
    on("verilog", "import core", NotRun(IsTestedBy("tests/verilog/builds.rs", "import {folder}"))),
    // PoCL stands in for a GPU, `cat` for ffmpeg, and a folder for a board.
    anywhere("--device gpu", Instead("--device cpu --target gpu")),
    on("video", "ffmpeg -i clip.mp4 -f yuv4mpegpipe -", Instead("cat clip.y4m")),
    on("video", "ffmpeg -i - sharp.mp4", Instead("cat >sharp.y4m")),
    anywhere("/run_pynq.py", In("kria.board")),
    on("zynq", "from run_pynq import", In("kria.board/sobel")),
    // The stand-in for `aoc` makes no binary that runs, so the emulator must compile for itself.
    on("tutorial-intel", "--mode emulation", After("rm $ROOT/vendor/aoc")),
    // The page says what this does without Vitis.
    on("vitis-hls", "--mode csim", After("rm $ROOT/vendor/vitis-run")),
    // These need files that the reader has made earlier, or has from elsewhere.
    on(
        "vitis-hls",
        "\"$XILINX_HLS/include\"",
        Instead("\"$STENCL_TOOLS/ap_types\" -I \"$STAND_INS\""),
    ),
    on("command-line", "~/.local/share/bash-completion/completions/", Instead("")),
    // Less work of the same kind.
    anywhere("8192x8192", Instead("64x64")),
    anywhere("--budget 60", Instead("--budget 60 --vary strategy=direct")),
    on("akaze", "1920x1080", Instead("64x48")),
    on("akaze", "vector=1,2,3,4,6,8,12,16,24,32,48,64", Instead("vector=4")),
    on("command-line", "1920x1080", Instead("64x48")),
    on("designs", "128x128x128", Instead("16x16x16")),
    on("designs", "run backproject", Instead("run backproject --arg side=16")),
    on("designs", "512x512x8", Instead("16x16x8")),
    on("fpga", "1920x1080", Instead("64x48")),
    on(
        "model",
        "build copy --board u200 --size 4096x4096",
        Instead("build copy --board u200 --size 64x64"),
    ),
    on("scheduler", "512x512", Instead("64x64")),
    on("stream-ports", "1920x1080", Instead("64x48")),
    on("sweeps", "1920x1080", Instead("64x48")),
    on("sweeps", "--goal 60", Instead("--goal 60 --set compute_units=1 --set vector=1")),
    on("sweeps", "vector=1..50 burst=1..50", Instead("vector=1 burst=1")),
    on("tutorial-alveo", "1920x64", Instead("1920x8")),
    on("tutorial-intel", "640x400", Instead("64x48")),
    on("tutorial-intel", "noise.png", Instead("photo.png")),
    on("vendor-builds", "1920x1080", Instead("64x48")),
    on("verilog", "1920x1080", Instead("64x48")),
    on("video", "1920x1080", Instead("64x48")),
];

pub struct Exception {
    /// The name of the page in `docs/` that it is for, or none for all pages.
    page: Option<&'static str>,
    /// It holds for the commands and programs that have these words.
    pub words: &'static str,
    treatment: Treatment,
}

pub enum Treatment {
    /// These words take the place of the exception's.
    Instead(&'static str),
    /// This command comes first.
    After(&'static str),
    /// It runs in this folder.
    In(&'static str),
    NotRun(Reason),
}

pub enum Reason {
    NeedsAnFpga,
    RunsTestsOrBenchmarks,
    /// `scripts/test-install` does that, since it takes minutes.
    Installs,
    /// The file of a test, and words that show that it does the same.
    IsTestedBy(&'static str, &'static str),
}

const fn anywhere(words: &'static str, treatment: Treatment) -> Exception {
    Exception { page: None, words, treatment }
}

const fn on(page: &'static str, words: &'static str, treatment: Treatment) -> Exception {
    Exception { page: Some(page), words, treatment }
}

impl Exception {
    pub fn holds_for(&self, page: &str, line: &str) -> bool {
        self.page.is_none_or(|own| page == format!("docs/{own}.md")) && line.contains(self.words)
    }
}

/// Whether the test of a binding takes this page's blocks of this `kind`.
pub fn is_run_by_binding(page: &str, kind: &str) -> bool {
    let takes = |test| has(test, page).and(has(test, &format!("blocks(page, {kind:?})"))).is_ok();
    PAGES_OF_BINDINGS.iter().any(|&(own, test)| own == page && takes(test))
}

/// The treatments of a command or a program on a page.
pub fn treatments(page: &str, text: &str) -> Vec<&'static Treatment> {
    EXCEPTIONS.iter().filter(|own| own.holds_for(page, text)).map(|own| &own.treatment).collect()
}

/// A command or a program with the words that are run.
pub fn reworded(page: &str, text: &str) -> String {
    let own = EXCEPTIONS.iter().filter(|own| own.holds_for(page, text));
    own.fold(text.to_owned(), |text, exception| match exception.treatment {
        Instead(words) => text.replace(exception.words, words),
        _ => text,
    })
}

impl Reason {
    /// Fails if this is no true reason not to run `line`.
    pub fn check(&self, line: &str) -> Result<(), String> {
        match self {
            NeedsAnFpga => {
                let is_emulated = line.contains("intel-emu");
                let signs = ["--device fpga", "--binary", "openFPGALoader"];
                ensure(
                    !is_emulated && signs.iter().any(|sign| line.contains(sign)),
                    "it needs no FPGA",
                )
            }
            RunsTestsOrBenchmarks => names_what_exists(line),
            Installs => has("scripts/test-install", "cargo install"),
            IsTestedBy(file, words) => has(file, words),
        }
    }
}

/// Each script, test and benchmark that `line` names is in the repository.
fn names_what_exists(line: &str) -> Result<(), String> {
    let words: Vec<_> = [""].into_iter().chain(line.split_whitespace()).collect();
    words.array_windows().try_for_each(|&[option, word]| {
        let paths = match option {
            "--test" => vec![format!("tests/{word}")],
            "--bench" => ["benches", "host/benches"]
                .iter()
                .flat_map(|folder| [format!("{folder}/{word}"), format!("{folder}/{word}.rs")])
                .collect(),
            _ if word.contains("scripts/") || word.starts_with("tests/") => vec![word.to_owned()],
            _ => return Ok(()),
        };
        ensure(
            paths.iter().any(|path| in_repository(path).exists()),
            &format!("there is no {word}"),
        )
    })
}

fn has(file: &str, words: &str) -> Result<(), String> {
    let text = fs::read_to_string(in_repository(file)).unwrap_or_default();
    ensure(text.contains(words), &format!("{file} does not have {words:?}"))
}

fn ensure(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}
