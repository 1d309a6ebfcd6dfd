//! Commands that a signal ends at a chosen system call. `scripts/soak interrupt` tries every call.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::TINY_PGM;
use crate::support::{Scratch, run};

const HEADER: &str = "YUV4MPEG2 W2 H1 F25:1 Cmono\n";

impl Scratch {
    /// Sends `signal` at the system call that is the `number`th of the `calls`. Gives the files that are
    /// left when the janitor has ended too, since that closes the pipe to `cat`.
    fn interrupt(
        &self,
        line: &str,
        (calls, number, signal): (&str, u32, &str),
    ) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let strace =
            format!("strace --trace={calls} --inject={calls}:signal={signal}:when={number}");
        let mut command = self.command("sh", "-c");
        command.arg(format!("env --default-signal {strace} \"$0\" {line} | cat"));
        let said =
            run(command.arg(env!("CARGO_BIN_EXE_stencl")).env("TMPDIR", self.path(""))).stderr;
        assert!(said.contains(&format!("killed by SIG{signal}")), "{said}");
        self.tree()
    }
}

#[test]
fn an_interrupted_command_leaves_no_draft_and_no_new_folder() {
    let scratch = Scratch::new();
    scratch.write("a.pgm", TINY_PGM);
    scratch.write("b.png", "precious");
    let (before, run) = (scratch.tree(), "run sobel --in src=a.pgm --out dst=b.png --device");
    for (line, moment) in [
        (format!("{run} reference"), ("fsync", 1, "INT")),
        (format!("{run} reference"), ("fsync", 1, "KILL")),
        (format!("{run} csim"), ("/^mkdir", 2, "TERM")),
        ("gen sobel --target aoc --out made/here".to_owned(), ("fsync", 2, "KILL")),
    ] {
        assert_eq!(scratch.interrupt(&line, moment), before, "{line}");
    }
}

#[test]
fn a_request_to_end_waits_until_all_files_are_in_place() {
    let scratch = Scratch::new();
    let line = |vector| format!("gen sobel --target aoc --out . --set vector={vector}");
    scratch.stencl(&line(2)).succeeds();
    let whole = scratch.tree();
    for signal in ["INT", "TERM", "HUP"] {
        scratch.stencl(&line(1)).succeeds();
        assert!(scratch.interrupt(&line(2), ("/^rename", 1, signal)) == whole, "{signal}");
    }
}

#[test]
fn an_interrupted_video_spares_an_older_file_or_else_has_whole_frames() {
    let scratch = Scratch::new();
    scratch.write("a.y4m", HEADER.to_owned() + &"FRAME\nab".repeat(9));
    let line = "run sobel --in src=a.y4m --out dst=b.y4m --device reference";
    // A frame takes two writes, so one of these is in its middle.
    for number in [7, 8] {
        scratch.write("b.y4m", "precious");
        let before = scratch.tree();
        assert_eq!(scratch.interrupt(line, ("write", number, "INT")), before);

        std::fs::remove_file(scratch.path("b.y4m")).unwrap();
        scratch.interrupt(line, ("write", number, "INT"));
        let video = scratch.read("b.y4m");
        let frames = video.splitn(2, |&byte| byte == b'\n').last().unwrap();
        assert!([16, 24, 32].contains(&frames.len()), "{frames:?}");
    }
}
