"""The peers. Each is a module with `ENTRIES`, by design, and `version()`."""

import sys
from importlib import import_module
from types import ModuleType

from ..job import Entries, Entry, Job

PEERS = {
    "gpu": {
        "NPP": "npp",
        "cuBLAS": "cublas",
        "torch.compile": "torch",
        "JAX": "jax",
        "CuPy": "cupy",
        "CUDA atomics": "atomics",
    },
    "cpu": {"OpenCV": "opencv", "Halide": "halide"},
}


def module(peer: str) -> ModuleType:
    return import_module(f".{(PEERS['gpu'] | PEERS['cpu'])[peer]}", __name__)


def entries(peer: str, job: Job) -> list[Entry]:
    """None if the peer has nothing for the job's design."""
    own: Entries = module(peer).ENTRIES
    return own[job.case.design](job) if job.case.design in own else []


def versions(peers: list[str]) -> dict[str, str]:
    found = {}
    for peer in peers:
        try:
            found[peer] = module(peer).version()
        except (ImportError, OSError) as error:
            sys.exit(
                f"{peer} is missing ({error}): install it, or leave it out of --peers"
            )
    return found
