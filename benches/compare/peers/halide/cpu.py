"""Halide on a CPU, compiled on the spot."""

from importlib import metadata

import numpy as np

from ...job import Array, Entries, Entry, Job
from .library import aligned, interleaved, planar
from .pipeline import element
from .programs import PROGRAMS
from .strips import Strips


def version() -> str:
    return metadata.version("halide")


def entry(own: Strips) -> Entry:
    program, job = PROGRAMS[own.job.case.design], own.job
    output = program.write(own)
    compiled = output.compile_to_callable(list(own.parameters.values()), own.target)
    first, *rest = map(planar, job.inputs.values())
    shape = job.shape
    if output.dimensions() == 3:
        shape = (*shape, 3) if own.is_interleaved else (3, *shape)
    results = [aligned(shape, element(output)) for _ in range(min(own.calls, 2))]

    def run() -> Array:
        state = first
        for turn in range(own.calls):
            compiled(state, *rest, state := results[turn % 2])
        return state

    to_numpy = np.asarray if own.is_interleaved else interleaved
    return Entry(own.how, run, to_numpy, margin=own.margin, levels=program.levels)


def schedules(job: Job) -> list[Entry]:
    return [entry(Strips(job, *own)) for own in PROGRAMS[job.case.design].on_cpu]


ENTRIES: Entries = dict.fromkeys(PROGRAMS, schedules)
