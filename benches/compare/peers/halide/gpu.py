"""Halide on a GPU, from the libraries that `scripts/benchmark halide` compiled."""

import json
import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...job import Entries, Entry, Job, Shape
from .library import Buffer, aligned, load, planar

# Twice Halide's default, which suits blocks of 1,024 threads.
REGISTERS = 128


@dataclass(frozen=True)
class Compiled:
    """What a library's caller must know."""

    file: str
    how: str
    element: str
    shape: list[int]
    calls: int
    margin: int
    levels: int


def folder() -> Path:
    default = Path(__file__).parents[4] / "target" / "halide"
    return Path(os.environ.get("HALIDE_LIBRARIES", default)).absolute()


def index(design: str, case: str, shape: Shape) -> Path:
    """The file that lists a job's libraries."""
    return folder() / design / f"{case}-{'x'.join(map(str, shape[::-1]))}.json"


def version() -> str:
    if not (path := folder() / "version").exists():
        raise ImportError(f"`scripts/benchmark halide` has not made {folder()}")
    return path.read_text()


def entry(compiled: Compiled, inputs: list[Buffer], rows: int) -> Entry:
    bind, element = (
        load(folder() / compiled.file, REGISTERS),
        np.dtype(compiled.element),
    )
    count = min(compiled.calls, 2)
    results = [Buffer(folder(), aligned(compiled.shape, element)) for _ in range(count)]
    states = [inputs[0], *(results[turn % 2] for turn in range(compiled.calls))]
    calls = [
        bind([own.address for own in (old, *inputs[1:], new)])
        for old, new in pairwise(states)
    ]

    def run() -> Buffer:
        for call in calls:
            call()
        return states[-1]

    # The library has only their addresses.
    def wait(result: Buffer, _: object = inputs) -> None:
        result.wait()

    return Entry(
        compiled.how,
        run,
        lambda result: result.to_numpy()[:rows],
        wait,
        compiled.margin,
        compiled.levels,
    )


def schedules(job: Job) -> list[Entry]:
    listed = json.loads(index(job.case.design, job.case.name, job.shape).read_text())
    inputs = [Buffer(folder(), planar(own)) for own in job.inputs.values()]
    return [entry(Compiled(**own), inputs, job.shape[0]) for own in listed]


ENTRIES: Entries = {own.name: schedules for own in folder().glob("*/") if own.is_dir()}
