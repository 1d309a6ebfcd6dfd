"""cuBLAS's SGEMM, without tensor cores, as CuPy calls it."""

import cupy
from cupy_backends.cuda.libs import cublas

from ..job import Entries, Entry, Job
from .cupy import entry


def version() -> str:
    return str(cublas.getVersion(cupy.cuda.device.get_cublas_handle()))


def matpow(job: Job) -> list[Entry]:
    return entry("SGEMM", lambda a: a @ a, job)


ENTRIES: Entries = {"matpow": matpow}
