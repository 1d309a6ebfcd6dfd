"""The peers. Each is a module with `ENTRIES`, by design, and `version()`."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from types import ModuleType

from ..job import Entries, Entry, Job

PEERS = {
    "gpu": {
        "NPP": ".npp",
        "Halide": ".halide.gpu",
        "plain CUDA": ".cuda",
        "cuBLAS": ".cublas",
        "torch.compile": ".torch",
        "JAX": ".jax",
        "CuPy": ".cupy",
        "CUDA atomics": ".atomics",
    },
    "cpu": {"OpenCV": ".opencv", "Halide": ".halide.cpu"},
}

# Otherwise PyTorch starts CUDA to look for it, and no fork could use it.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"


def module(device: str, peer: str) -> ModuleType:
    return import_module(PEERS[device][peer], __name__)


def entries(device: str, peer: str, job: Job) -> list[Entry]:
    """None if the peer has nothing for the job's design."""
    own: Entries = module(device, peer).ENTRIES
    return own[job.case.design](job) if job.case.design in own else []


def versions(device: str, peers: list[str]) -> dict[str, str]:
    """Imports the peers here, but asks them in a fork, since that may start CUDA."""
    found = {}
    try:
        for peer in peers:
            module(device, peer)
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
            for peer in peers:
                found[peer] = fork.submit(module(device, peer).version).result()
    except (ImportError, OSError) as error:
        sys.exit(f"{peer} is missing ({error}): install it, or leave it out of --peers")
    return found
