"""A process for each case. They compile side by side, and then take turns to measure."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

from . import meters
from .cases import CASES
from .contender import Contender
from .race import Options, prepare
from .results import Figure, Race


def work(name: str, options: Options, pipe: Connection) -> None:
    case = next(case for case in CASES if case.name == name)
    with (
        TemporaryDirectory() as folder,
        closing(Contender(options.program, options.device, Path(folder))) as ours,
    ):
        heats = prepare(case, options, ours)
        if options.is_gpu and options.peers:
            meters.start_profiler()
        pipe.send("ready")
        pipe.recv()
        pipe.send([heat.measure() for heat in heats])
        # Freeing its memory would disturb the next one's turn.
        pipe.recv()


def run(names: list[str], options: Options) -> Iterator[Race]:
    context, cores = multiprocessing.get_context("spawn"), os.cpu_count() or 1
    for first in range(0, len(names), cores):
        workers = []
        for name in names[first : first + cores]:
            pipe, far_end = context.Pipe()
            process = context.Process(target=work, args=(name, options, far_end))
            process.start()
            far_end.close()
            workers.append((name, process, pipe))
        for _, _, pipe in workers:
            with suppress(EOFError):
                pipe.recv()
        for name, _, pipe in workers:
            try:
                pipe.send("measure")
                yield from pipe.recv()
            except (EOFError, OSError):
                yield Race(name, "", [], figures=[Figure("", "", "failed", False)])
        for _, _, pipe in workers:
            with suppress(OSError):
                pipe.send("end")
        for _, process, _ in workers:
            process.join()
