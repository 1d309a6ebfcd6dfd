"""A process for each case. They compile side by side, and then take turns to measure."""

import multiprocessing
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import meters
from .contender import Contender
from .job import Case
from .race import Options, contenders_for, prepare
from .results import Figure, Race


def work(case: Case, options: Options, pipe: Connection) -> None:
    with TemporaryDirectory() as folder, ExitStack() as stack:
        start, place = time.monotonic(), (options.program, options.device, Path(folder))
        count = contenders_for(case, options)
        ours = [stack.enter_context(closing(Contender(*place))) for _ in range(count)]
        heats = prepare(case, options, ours)
        if options.is_gpu and any(heat.entries for heat in heats):
            meters.start_profiler()
        seconds = time.monotonic() - start
        print(f"{case.name} is ready after {seconds:.0f} s", file=sys.stderr)
        pipe.send("ready")
        pipe.recv()
        pipe.send([heat.measure() for heat in heats])
        # Freeing its memory would disturb the next one's turn.
        pipe.recv()


def receive(name: str, process: BaseProcess, pipe: Connection, end: float) -> Any:
    """Kills a worker that has not answered by `end`."""
    if not pipe.poll(max(0, end - time.monotonic())):
        print(f"{name} took too long", file=sys.stderr)
        process.kill()
        process.join()
    return pipe.recv()


def run(
    cases: list[Case], options: Options, at_once: int, patience: int
) -> Iterator[Race]:
    """The workers are forks, so that the peers are imported once. None may have started CUDA."""
    context = multiprocessing.get_context("fork")
    if options.is_gpu and options.peers:
        meters.import_profiler()
    for first in range(0, len(cases), at_once):
        workers = []
        for case in cases[first : first + at_once]:
            pipe, far_end = context.Pipe()
            process = context.Process(target=work, args=(case, options, far_end))
            process.start()
            far_end.close()
            workers.append((case.name, process, pipe))
        end = time.monotonic() + patience
        for name, process, pipe in workers:
            with suppress(EOFError):
                receive(name, process, pipe, end)
        for name, process, pipe in workers:
            try:
                pipe.send("measure")
                yield from receive(name, process, pipe, time.monotonic() + patience)
            except (EOFError, OSError):
                yield Race(name, "", [], figures=[Figure("", "", "failed", False)])
        for _, _, pipe in workers:
            with suppress(OSError):
                pipe.send("end")
        for _, process, _ in workers:
            process.join()
