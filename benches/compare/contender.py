"""stencl's side: a process of `benches/contender`, which keeps its jobs on the device."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from .job import Array, Case, Job, Shape


def build() -> Path:
    """The program, as Cargo builds it."""
    command = "cargo bench --bench contender --no-run --message-format=json-render-diagnostics"
    root = Path(__file__).parents[2]
    lines = subprocess.check_output(command.split(), cwd=root).splitlines()
    built = (json.loads(line) for line in lines)
    own = (item for item in built if item.get("target", {}).get("name") == "contender")
    return Path(next(own)["executable"])


def size_of(shape: Shape) -> dict[str, int]:
    return dict(zip(("width", "height", "layers"), (*shape[::-1], 1)))


class Contender:
    """Answers come in the order of the requests, so several may be under way."""

    def __init__(self, program: Path, device: str, folder: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [program.absolute(), device], stdin=pipe, stdout=pipe
        )
        self.folder = folder

    def send(self, **request: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        answer = json.loads(self.process.stdout.readline() or '{"error": "it crashed"}')
        if "error" in answer:
            raise RuntimeError(f"stencl: {answer['error']}")
        return answer

    def make_job(self, case: Case, shape: Shape) -> Job:
        """No answer may be under way, if the design makes up the inputs."""
        if case.inputs:
            return Job(case, shape, case.inputs(np.random.default_rng(0), shape))
        self.send(sample=self.describe(Job(case, shape, {}), {}))
        made = self.receive()
        arguments = {key: json.loads(text) for key, text in made["arguments"].items()}
        inputs = take_all(made["inputs"])
        return Job(replace(case, arguments=arguments), shape, inputs)

    def start_loading(self, job: Job, keys: Mapping[str, str]) -> None:
        """The answer has the job's number, the device's name, and its `outputs`."""
        self.send(load=self.describe(job, keys))

    def describe(self, job: Job, keys: Mapping[str, str]) -> dict[str, object]:
        case, folder = job.case, Path(mkdtemp(dir=self.folder))
        inputs = {}
        for port, array in job.inputs.items():
            path = self.folder / f"{port}-{'x'.join(map(str, job.shape))}"
            if not path.exists():
                array.tofile(path)
            shape = array.shape if port in case.with_channels else (*array.shape, 1)
            inputs[port] = {
                "path": str(path),
                "element": f"{array.dtype.kind}{8 * array.itemsize}",
                "size": size_of(shape[:-1]),
                "channels": shape[-1],
            }
        given = {**case.settings, **case.fitted(job.shape), **keys}
        settings = {key: str(value) for key, value in given.items()}
        return {
            "design": settings.pop("design", case.design),
            "size": size_of(job.shape),
            "settings": settings,
            "arguments": {key: str(value) for key, value in case.arguments.items()},
            "inputs": inputs,
            "folder": str(folder),
        }

    def time(self, job: int, runs: int) -> list[float]:
        """Seconds. One more run comes first."""
        self.send(time={"job": job, "runs": runs})
        return list(self.receive()["seconds"])

    def back_to_back(self, job: int, frames: int) -> float:
        """The seconds of a frame."""
        self.send(back_to_back={"job": job, "frames": frames})
        return float(self.receive()["seconds"][0])

    def time_copy(self, read: int, written: int, runs: int) -> list[float]:
        self.send(copy={"read": read, "written": written, "runs": runs})
        return list(self.receive()["seconds"])

    def close(self) -> None:
        self.process.communicate()


def take_all(files: Any) -> dict[str, Array]:
    """By port, the largest first."""
    arrays = {Path(file["path"]).name: take(file) for file in files}
    return dict(sorted(arrays.items(), key=lambda item: -item[1].nbytes))


def take(output: Any) -> Array:
    """Reads an output's file, and removes it."""
    element, size, path = output["element"], output["size"], Path(output["path"])
    kind = "u1" if element == "bool" else f"{element[0]}{int(element[1:]) // 8}"
    array = np.fromfile(path, kind)
    path.unlink()
    layers = [size["layers"]] if "layers" in size else []
    channels = [output["channels"]] if output["channels"] > 1 else []
    return array.reshape(*layers, size["height"], size["width"], *channels)
