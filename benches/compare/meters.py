"""Clocks for the peers, and the devices' energy counters."""

import time
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from .job import Entry

RAPL = Path("/sys/class/powercap/intel-rapl:0/energy_uj")
# NVIDIA's counter moves about ten times a second.
ENERGY_SECONDS = 0.6

warnings.filterwarnings("ignore", ".*Profiler clears events")


def repeat(entry: Entry, runs: int) -> int:
    for _ in range(runs):
        result = entry.run()
    entry.wait(result)
    return runs


def back_to_back(entry: Entry, frames: int) -> float:
    """The seconds of a frame, with no wait between frames, after one more."""
    repeat(entry, 1)
    start = time.perf_counter()
    repeat(entry, frames)
    return (time.perf_counter() - start) / frames


def wall_times(entry: Entry, runs: int) -> list[float]:
    """Seconds, after a run that warms the caches."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        repeat(entry, 1)
        times.append(time.perf_counter() - start)
    return times[1:]


def cuda_times(entry: Entry, runs: int) -> list[float]:
    """The seconds of each run's kernels, without launches and the gaps between them.

    PyTorch's profiler sees the kernels of every library in the process.
    """
    import torch

    repeat(entry, 1)
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        repeat(entry, runs)
        torch.cuda.synchronize()
    kernels = sorted(
        (event.start_ns(), event.duration_ns())
        for event in profile.profiler.kineto_results.events()
        if event.device_type() == torch.autograd.DeviceType.CUDA
    )
    each, rest = divmod(len(kernels), runs)
    if rest or not each:
        raise RuntimeError(f"the profiler saw {len(kernels)} kernels in {runs} runs")
    starts = range(0, len(kernels), each)
    return [sum(ns for _, ns in kernels[at : at + each]) / 1e9 for at in starts]


def energy_counter(is_gpu: bool) -> Callable[[], float] | None:
    """Reads the joules that the first GPU or processor has used, if it reports them."""
    if not is_gpu:
        try:
            RAPL.read_text()
        except OSError:
            return None
        return lambda: int(RAPL.read_text()) / 1e6
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()
        card = pynvml.nvmlDeviceGetHandleByIndex(0)
        pynvml.nvmlDeviceGetTotalEnergyConsumption(card)
    except pynvml.NVMLError:
        return None
    return lambda: pynvml.nvmlDeviceGetTotalEnergyConsumption(card) / 1e3


def joules(counter: Callable[[], float], batch: Callable[[], int]) -> float | None:
    """For one run. `batch` does a few, and says how many.

    It counts between two moves of the counter, after the first, which covers idle time too.
    """
    moves, runs, end = [(counter(), 0)], 0, time.monotonic() + ENERGY_SECONDS
    while time.monotonic() < end + (4 * ENERGY_SECONDS if len(moves) < 4 else 0):
        runs += batch()
        if (now := counter()) != moves[-1][0]:
            moves.append((now, runs))
    if len(moves) < 3 or moves[-1][0] < moves[1][0]:
        return None
    return (moves[-1][0] - moves[1][0]) / (moves[-1][1] - moves[1][1])


def import_profiler() -> None:
    """With what it would import on its first use, which takes seconds."""
    import_module("torch._inductor.compile_fx")


def start_profiler() -> None:
    """Its first use takes seconds."""
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        torch.ones(1, device="cuda").item()
