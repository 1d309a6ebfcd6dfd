"""Building the programs that a soak runs, and running one test of them."""

import json
import os
import resource
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path("target/soak").absolute()


def build(line: str, **variables: str) -> dict[str, Path]:
    """Runs Cargo, and gives each program that it built by the name of its target."""
    command = [
        "cargo",
        *line.split(),
        "--locked",
        "--message-format=json-render-diagnostics",
    ]
    output = subprocess.check_output(command, env=os.environ | variables)
    built = [
        message
        for message in map(json.loads, output.splitlines())
        if message.get("executable")
    ]
    return {message["target"]["name"]: Path(message["executable"]) for message in built}


def kept(program: Path, folder: str) -> Path:
    """A copy, so that a build during the soak does not change what is tested."""
    return Path(shutil.copy(program, folder))


@dataclass
class Outcome:
    status: int
    output: str
    cpu_seconds: float


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run_test(program: Path, name: str, **variables: str) -> Outcome:
    """It has a process of its own, and what it leaves among the temporary files is removed."""
    before = cpu_seconds()
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [program, "--exact", name, "--nocapture"],
            env=os.environ | {"TMPDIR": folder, "POCL_CACHE_DIR": folder} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
    output = done.stdout.decode(errors="replace")
    if "running 1 test" not in output:
        raise SystemExit(f"{program} did not run {name}:\n{output}")
    return Outcome(done.returncode, output, cpu_seconds() - before)
