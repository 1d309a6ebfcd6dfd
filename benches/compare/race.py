"""One case: compiles every entry, checks its result, and times it."""

import math
import statistics
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from . import meters, peers
from .agreement import Verdict, compare
from .contender import Contender, take_all
from .job import Array, Case, Entry
from .results import STENCL, Figure, Race

STRATEGIES = ("direct", "block", "local", "slide")
RUNS = 21
# A slow entry gets fewer runs, to take about this long in all.
SECONDS = 0.25
# A run that takes longer evens out its own noise, and is timed once by each clock.
LONG_SECONDS = 1.5
# A CPU shares its caches and its clock with other work, so the entries take turns.
CPU_ROUNDS = 7
# Frames run back to back in series of about this long, and the median series counts.
SERIES_SECONDS = 0.015
GPU_SERIES = 3
MOST_FRAMES = 500
ENERGY_BATCH_SECONDS = 0.02


@dataclass(frozen=True)
class Options:
    device: str
    program: Path
    sizes: list[str]
    peers: list[str]
    strategies: bool
    energy: bool

    @property
    def is_gpu(self) -> bool:
        return self.device == "gpu"


@dataclass
class Runner:
    figure: Figure
    # The seconds of each of so many runs.
    time: Callable[[int], list[float]]
    # The seconds of a frame, when so many run back to back after one more.
    back_to_back: Callable[[int], float]
    seconds: list[float] = field(default_factory=list)
    series: list[float] = field(default_factory=list)

    def take_turn(self, rounds: int, series: int) -> None:
        first = self.series[0] if self.series else self.back_to_back(1)
        runs = min(RUNS, max(3, int(SECONDS / first)))
        if first > LONG_SECONDS:
            self.seconds, self.series, runs = self.seconds or self.time(1), [first], 1
        if len(self.seconds) < runs:
            self.seconds += self.time(math.ceil(runs / rounds))
            frames = min(MOST_FRAMES, max(2, math.ceil(SERIES_SECONDS / first)))
            count = series if first < SERIES_SECONDS else 1
            self.series += [self.back_to_back(frames) for _ in range(count)]
        self.figure.ms = 1e3 * statistics.median(self.seconds)
        self.figure.least_ms = 1e3 * min(self.seconds)
        self.figure.wall_ms = 1e3 * statistics.median(self.series)

    def batch(self, frames: int) -> int:
        """Says how many frames it ran."""
        self.back_to_back(frames)
        return frames + 1


@contextmanager
def noting_failure(figure: Figure) -> Iterator[None]:
    """A library's failure costs its own figure and the exit status, not the others'."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        traceback.print_exc()
        why = f"{type(error).__name__}: {error}".splitlines()[0]
        figure.result, figure.is_sound = f"failed, {why}", False


class Heat:
    """A case at one size. stencl starts to compile at once, beside the peers."""

    def __init__(
        self, case: Case, size: str, options: Options, ours: Sequence[Contender]
    ) -> None:
        sizes = case.sizes(options.is_gpu)
        shape, is_largest = sizes[size], size == list(sizes)[-1]
        self.job = ours[0].make_job(case, shape)
        self.race = Race(case.name, size, list(shape), case.group)
        self.race.instructions = case.instructions * math.prod(shape)
        self.options, self.ours = options, ours
        self.measures_energy = (
            options.energy and case.compares_strategies and is_largest
        )
        self.runners: list[Runner] = []
        self.entries: list[tuple[Figure, Entry]] = []
        self.written = 0
        self.schedules: list[dict[str, str]] = [{}]
        if options.strategies and case.compares_strategies and is_largest:
            self.schedules += [{"strategy": strategy} for strategy in STRATEGIES]
        self.schedules += [{"design": design} for design in case.variants]
        for contender, keys in zip(ours, self.schedules):
            contender.start_loading(self.job, keys)
            how = ", ".join(f"{key}={value}" for key, value in keys.items())
            self.race.figures.append(Figure(STENCL, how or "default schedule"))

    def compile_peers(self) -> None:
        for peer in self.options.peers:
            absent = Figure(peer, "")
            with noting_failure(absent):
                for entry in peers.entries(self.options.device, peer, self.job):
                    self.race.figures.append(figure := Figure(peer, entry.how))
                    with noting_failure(figure):
                        meters.repeat(entry, 1)
                        self.entries.append((figure, entry))
            if not absent.is_sound:
                self.race.figures.append(absent)

    def check(self) -> None:
        """Takes stencl's answers, and compares all results with the first."""
        default, *others = self.race.figures[: len(self.schedules)]
        expected = self.loaded(default, self.ours[0])
        self.written = sum(array.nbytes for array in expected)
        if judge := self.job.case.judge:
            note(default, Verdict(*judge(self.job, expected[0])))
        for figure, contender in zip(others, self.ours[1:]):
            with noting_failure(figure):
                # Another design has only its largest result in common.
                common = expected[: 1 if self.job.case.variants else None]
                is_same = all(
                    map(np.array_equal, common, self.loaded(figure, contender))
                )
                note(figure, Verdict(is_same, "identical" if is_same else "differs"))
        clock = meters.cuda_times if self.options.is_gpu else meters.wall_times
        for figure, entry in self.entries:
            with noting_failure(figure):
                theirs, case = entry.to_numpy(entry.run()), self.job.case
                levels = max(case.levels, entry.levels)
                verdict = compare(
                    expected[0], theirs, case.tolerance, entry.margin, levels
                )
                if entry.differs:
                    verdict = Verdict(True, f"{entry.differs}: {verdict.text}")
                note(figure, verdict)
                clocks = partial(clock, entry), partial(meters.back_to_back, entry)
                self.runners.append(Runner(figure, *clocks))

    def loaded(self, figure: Figure, contender: Contender) -> list[Array]:
        answer = contender.receive()
        self.race.device, job = answer["device"], answer["job"]
        clocks = partial(contender.time, job), partial(contender.back_to_back, job)
        self.runners.append(Runner(figure, *clocks))
        return list(take_all(answer["outputs"]).values())

    def measure(self) -> Race:
        """Nothing else may run meanwhile."""
        read = sum(array.nbytes for array in self.job.inputs.values())
        copies = self.ours[0].time_copy(read, self.written, RUNS)
        self.race.copy_ms = 1e3 * statistics.median(copies)
        rounds, series = (1, GPU_SERIES) if self.options.is_gpu else (CPU_ROUNDS, 1)
        for _ in range(rounds):
            for runner in self.runners:
                with noting_failure(runner.figure):
                    runner.take_turn(rounds, series)
        if self.measures_energy:
            self.measure_energy()
        return self.race

    def measure_energy(self) -> None:
        """Of stencl's schedules, and of the fastest peer."""
        counter = meters.energy_counter(self.options.is_gpu)
        best = min(self.race.peers("kernel").values(), default=None)
        for runner in self.runners:
            figure = runner.figure
            if counter and figure.ms and (figure.who == STENCL or figure.ms == best):
                runs = math.ceil(1e3 * ENERGY_BATCH_SECONDS / figure.ms)
                joules = meters.joules(counter, partial(runner.batch, runs))
                figure.millijoules = joules and 1e3 * joules


def note(figure: Figure, verdict: Verdict) -> None:
    figure.result, figure.is_sound = verdict.text, verdict.agrees


def contenders_for(case: Case, options: Options) -> int:
    """Each schedule has a process, so that they compile side by side."""
    compares = options.strategies and case.compares_strategies
    return 1 + compares * len(STRATEGIES) + len(case.variants)


def prepare(case: Case, options: Options, ours: Sequence[Contender]) -> list[Heat]:
    sizes = (size for size in case.sizes(options.is_gpu) if size in options.sizes)
    heats = [Heat(case, size, options, ours) for size in sizes]
    for heat in heats:
        heat.compile_peers()
    for heat in heats:
        heat.check()
    return heats
