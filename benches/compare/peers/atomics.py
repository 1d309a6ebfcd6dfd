"""Gridding as it is usually written for a GPU: a warp adds each visibility to the grid."""

from functools import partial
from importlib import resources
from typing import Any

import cupy
import numpy as np

from ..job import Entries, Entry, Job
from .cupy import wait

BLOCKS_PER_PROCESSOR = (256, 2048, 16384)


def version() -> str:
    return str(cupy.cuda.runtime.runtimeGetVersion())


def by_phase(kernels: Any, oversample: int) -> Any:
    """Mirrored rows, sorted so that a footprint's row is one run. This is not timed."""
    side = kernels.shape[2]
    reach = -(-side // oversample)
    steps = oversample * np.arange(-reach, reach + 1)
    columns = abs(np.arange(oversample)[:, None] + steps).clip(max=side - 1)
    return cupy.asarray(np.ascontiguousarray(kernels[:, :, columns]))


def gridding(job: Job) -> list[Entry]:
    given = job.case.arguments
    table = by_phase(job.inputs["kernels"], int(given["oversample"]))
    macros = {
        name.upper(): given[name]
        for name in ("count", "side", "planes", "kernel_side", "oversample")
    }
    macros |= {"CELL": given["cell"], "W_SCALE": given["w_scale"]}
    options = [f"-D{name}={value}" for name, value in macros.items()]
    source = (resources.files(__package__) / "atomics.cu").read_text()
    kernel = cupy.RawKernel(source, "gridding", tuple(options))
    ports = ("uvw", "vis", "weight", "support")
    inputs = [cupy.asarray(job.inputs[port]) for port in ports]
    processors = cupy.cuda.Device().attributes["MultiProcessorCount"]

    def run(blocks: int) -> Any:
        grid, norm = cupy.zeros((*job.shape, 2), np.float32), cupy.zeros(1)
        kernel((blocks * processors,), (128,), (*inputs, table, grid, norm))
        return grid

    return [
        Entry(f"{n} blocks a processor", partial(run, n), cupy.asnumpy, wait)
        for n in BLOCKS_PER_PROCESSOR
    ]


ENTRIES: Entries = {"gridding": gridding}
