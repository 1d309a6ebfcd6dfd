"""Plain CUDA kernels, each with several shapes of its blocks."""

from functools import partial
from importlib import resources
from typing import Any

import cupy

from ..job import Array, Entries, Entry, Job
from .cupy import wait

BLOCKS = {2: [(128, 1, 1), (32, 8, 1)], 3: [(128, 2, 1), (64, 4, 2), (32, 4, 4)]}


def version() -> str:
    return str(cupy.cuda.runtime.runtimeGetVersion())


def plain(job: Job) -> list[Entry]:
    """Channels are made planes beforehand, which is not timed."""
    sides, has_channels = (*job.shape[::-1], 1)[:3], bool(job.case.with_channels)
    macros = {**dict(zip("WHD", sides)), **job.case.arguments}
    options = tuple(f"-D{name.upper()}={value}" for name, value in macros.items())
    source = (resources.files(__package__) / "plain.cu").read_text()
    kernel = cupy.RawKernel(source, job.case.design, options)
    first, *rest = map(cupy.asarray, job.inputs.values())
    first = cupy.moveaxis(first, -1, 0).copy() if has_channels else first
    steps = int(job.case.arguments.get("steps", 1))
    states = [cupy.empty_like(first) for _ in range(min(steps, 2))]

    def run(block: tuple[int, ...]) -> Any:
        state, grid = first, tuple(-(-side // own) for side, own in zip(sides, block))
        for step in range(steps):
            kernel(grid, block, (state, *rest, state := states[step % 2]))
        return state

    def to_numpy(result: Any) -> Array:
        array: Array = cupy.asnumpy(
            cupy.moveaxis(result, 0, -1) if has_channels else result
        )
        return array

    return [
        Entry("blocks of {}x{}x{}".format(*block), partial(run, block), to_numpy, wait)
        for block in BLOCKS[len(job.shape)]
    ]


ENTRIES: Entries = dict.fromkeys(
    ("heat7", "wave25", "lattice", "block_matching"), plain
)
