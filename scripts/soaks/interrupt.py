"""Ends each command that writes with SIGINT, SIGTERM and SIGKILL, at its system calls."""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .programs import build, kept

Tree = dict[Path, bytes | None]

CALLS = "write,rename,renameat,renameat2,linkat,unlink,mkdir,fchmod,fsync,fdatasync,ftruncate,flock,wait4"
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
# How long the processes that outlive a command may take to clear up.
PATIENCE_SECONDS = 60


@dataclass
class Case:
    # It is run with 1 for `{}` to make the older outputs, and then interrupted with 2.
    line: str
    # Whether a polite signal leaves only older files, or only new ones.
    is_one_step: bool = True
    # Whether its files hold times, or change several times. They are then only checked for their form.
    varies: bool = False
    prepare: str = ""


RUN = "run sobel --in src=../{}.pgm --out dst=b.png"
VIDEO = "run sobel --in src=../{}.y4m --out dst="
SWEEP = (
    "sweep sobel --board arria10-pac --size 64x64 --jobs 1 --out study --vary vector=1,"
)
CASES = {
    "run": Case(f"{RUN} --device reference"),
    "csim": Case(f"{RUN} --device csim"),
    "waveform": Case(f"{RUN} --device verilator --waveform b.vcd", False, True),
    "video": Case(f"{VIDEO}b.y4m --device reference"),
    "trace": Case(f"{VIDEO}b.y4m --device cpu --trace t.json", False, True),
    "sequence": Case(f"{VIDEO}b%d.png --device reference", False),
    "sample": Case("sample hotspot --size 9x9 --seed {} --out temp=a.npy power=b.csv"),
    "gen": Case("gen sobel --board kv260 --set vector={} --out made/here"),
    "build": Case(
        "build sobel --board arria10-pac --mode report --set vector={} --out made",
        False,
        True,
    ),
    "calibrate": Case(
        "calibrate copy --board u200 --size 4096x4096 --ms 1{} --out own.toml"
    ),
    "demo": Case("demo ../{}.pgm --device reference"),
    "new": Case("new crate{}"),
    "sweep": Case(SWEEP + "{}0", False, True),
    "builds": Case(
        "build study --best {} --mode report --jobs 1", False, True, SWEEP + "2"
    ),
    "import": Case(
        "import ../intel/json --sweep study --point vector={}", False, True, SWEEP + "2"
    ),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases", nargs="*", help=f"some of {', '.join(CASES)} (default: all)"
    )
    parser.add_argument(
        "--moments",
        type=int,
        default=100,
        help="the most for each case and signal (default: 100)",
    )


def run(options: argparse.Namespace) -> int:
    if unknown := set(options.cases) - set(CASES):
        raise SystemExit(f"there is no case {unknown.pop()}; see --help")
    # A shell ignores it in a background job, and the commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    program, faults = build("build --workspace --bin stencl")["stencl"], 0
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), kept(program, folder))
        for name in options.cases or CASES:
            verdicts = list(bench.interrupt(CASES[name], options.moments))
            print(
                *filter(None, verdicts),
                f"{name}: {len(verdicts)} interruptions",
                sep="\n",
                flush=True,
            )
            faults += sum(map(bool, verdicts))
    return faults


class Bench:
    """A folder with the inputs, and with one within it in which the commands run."""

    def __init__(self, root: Path, program: Path) -> None:
        self.program, self.folder, self.log = (
            program,
            root / "work",
            root / "strace.log",
        )
        shutil.copytree("tests/vendor/reports/intel", root / "intel")
        for number in 1, 2:
            pixels = bytes(at * at * number % 251 for at in range(64))
            (root / f"{number}.pgm").write_bytes(b"P5 8 8 255\n" + pixels)
            (root / f"{number}.y4m").write_bytes(
                b"YUV4MPEG2 W8 H8 F25:1 Cmono\n" + 4 * (b"FRAME\n" + pixels)
            )
        stand_ins = Path("tests/vendor/bin").absolute()
        self.variables = os.environ | {
            "TMPDIR": str(self.folder / "tmp"),
            "PATH": f"{stand_ins}:{os.environ['PATH']}",
            "ROOT": str(root),
            "CXXFLAGS": "-O0",
        }

    def stencl(self, line: str, *tracing: str) -> subprocess.CompletedProcess[bytes]:
        strace = ["strace", f"--output={self.log}", *tracing] if tracing else []
        command = [*strace, str(self.program), *line.split()]
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.variables,
            capture_output=True,
            check=False,
        )

    def finish(self, line: str, *tracing: str) -> Tree:
        done = self.stencl(line, *tracing)
        if done.returncode != 0:
            raise SystemExit(f"`{line}` failed: {done.stderr.decode()}")
        return self.tree()

    def tree(self) -> Tree:
        return {
            path: path.read_bytes() if path.is_file() else None
            for path in sorted(self.folder.rglob("*"))
        }

    def restore(self, tree: Tree) -> Tree:
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "tmp").mkdir(parents=True)
        for path, contents in tree.items():
            path.mkdir(exist_ok=True) if contents is None else path.write_bytes(
                contents
            )
        return self.tree()

    def interrupt(self, case: Case, most: int) -> Iterator[str]:
        """Gives what is wrong after each interruption, over older outputs and without them."""
        line, empty = case.line.format(2), self.restore({})
        fresh = self.finish(case.prepare) if case.prepare else empty
        for before in self.finish(case.line.format(1)), fresh:
            self.restore(before)
            after = self.finish(line, f"--trace={CALLS}")
            counts = Counter(
                re.findall(r"^(\w+)\(", self.log.read_text(), re.MULTILINE)
            )
            moments = [
                (call, number + 1)
                for call, count in counts.items()
                for number in range(count)
            ]
            step = -(-2 * len(moments) // most)
            for turn, ending in enumerate(SIGNALS):
                for call, number in moments[turn % step :: step]:
                    self.restore(before)
                    injection = f"--inject={call}:signal={ending.name}:when={number}"
                    if (
                        self.stencl(line, f"--trace={call}", injection).returncode
                        == -ending
                    ):
                        fault = self.judge(case, before, after, ending)
                        yield fault and f"strace {injection} stencl {line}: {fault}"

    def judge(
        self, case: Case, before: Tree, after: Tree, ending: signal.Signals
    ) -> str:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while litter := set(self.folder.rglob("*")) - set(before) - set(after):
            if time.monotonic() > deadline:
                return f"{litter.pop().name} is left"
            time.sleep(0.1)
        now = self.tree()
        if lost := (set(before) & set(after)) - set(now):
            return f"{lost.pop().name} is lost"
        for path, contents in now.items():
            old, new = before.get(path), after.get(path)
            if contents not in (old, new) and not is_whole(
                path, contents or b"", old, new or b"", case
            ):
                return f"{path.name} is half-written"
        grows = any(path.suffix == ".y4m" for path in set(now) - set(before))
        if (
            case.is_one_step
            and ending != signal.SIGKILL
            and not grows
            and now not in (before, after)
        ):
            return "only some of the files are new"
        if (
            ending == signal.SIGKILL
            and (again := self.stencl(case.line.format(2))).returncode != 0
        ):
            return (
                ""
                if b"`new` replaces nothing" in again.stderr
                else f"it then fails: {again.stderr!r}"
            )
        return ""


def is_whole(
    path: Path, contents: bytes, old: bytes | None, new: bytes, case: Case
) -> bool:
    """For a file that is neither as it was nor as it ends."""
    match path.suffix:
        case ".sums":
            return True
        case ".jsonl" | ".log":
            return contents.startswith(old or b"")
        case ".y4m" if old is None:
            return new.startswith(contents)
        case _ if old is None and path.name in ("b.vcd", "t.json"):
            return True
        case ".json" if case.varies:
            try:
                return bool(json.loads(contents))
            except ValueError:
                return False
    return case.varies and contents[-1:] == new[-1:]
