"""Times each design beside its peers on the same data, and compares their results."""

import argparse
import math
import os
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from . import contender, peers, report, tables, workers
from .cases import CASES, floats
from .job import FRAMES, Case, Job
from .race import RUNS, Options
from .results import Results

YARDSTICK = Case("", "multiply_adds", floats, instructions=520)


def add_choices(parser: argparse.ArgumentParser, **more: list[str]) -> None:
    cases, sizes = [case.name for case in CASES], [*FRAMES, "large"]
    for option, all_of in {"cases": cases, "sizes": sizes, **more}.items():
        parser.add_argument(f"--{option}", nargs="*", choices=all_of, default=all_of)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for device, own in peers.PEERS.items():
        run = commands.add_parser(device, help=f"against {', '.join(own)}")
        add_choices(run, peers=list(own))
        for option, text in {
            "--strategies": "also time the four strategies",
            "--energy": "measure the energy of their frames, by NVML or RAPL",
        }.items():
            action = argparse.BooleanOptionalAction
            run.add_argument(option, action=action, default=True, help=text)
        text = "how many cases compile side by side, and share the device's memory"
        run.add_argument(
            "--at-once", type=int, default=os.cpu_count() or 1, metavar="N", help=text
        )
        text = "a case fails if it takes longer to compile, or to measure"
        run.add_argument(
            "--patience", type=int, default=3600, metavar="SECONDS", help=text
        )
        run.add_argument(
            "--save", type=Path, metavar="JSON", help="for `tables` and `chart`"
        )
        run.add_argument(
            "--contender", type=Path, help="benches/contender, if it is built"
        )
    text = "compile Halide's GPU pipelines into $HALIDE_LIBRARIES, or target/halide"
    add_choices(commands.add_parser("halide", help=text))
    markdown = commands.add_parser("tables", help="print saved results as Markdown")
    markdown.add_argument("results", type=Path, nargs="+", metavar="JSON")
    chart = commands.add_parser("chart", help="draw saved results")
    chart.add_argument("results", type=Path, nargs="+", metavar="JSON")
    chart.add_argument("--out", type=Path, required=True, metavar="SVG")
    return parser.parse_args()


def instructions_per_ms(options: Options) -> float:
    shape = YARDSTICK.sizes(options.is_gpu)["large"]
    job = Job(YARDSTICK, shape, floats(np.random.default_rng(0), shape))
    with TemporaryDirectory() as folder:
        ours = contender.Contender(options.program, options.device, Path(folder))
        with closing(ours):
            ours.start_loading(job, {})
            seconds = min(ours.time(ours.receive()["job"], RUNS))
    return YARDSTICK.instructions * math.prod(shape) / (1e3 * seconds)


def main() -> int:
    given = parse()
    if given.command == "chart":
        from .chart import draw

        draw([Results.load(path) for path in given.results], given.out)
        return 0
    if given.command == "tables":
        print(
            *(tables.markdown(Results.load(path)) for path in given.results), sep="\n"
        )
        return 0
    cases = [case for name in given.cases for case in CASES if case.name == name]
    if given.command == "halide":
        from .peers.halide.ahead import compile_all

        compile_all(cases, given.sizes)
        return 0
    program = given.contender or contender.build()
    options = Options(
        given.command, program, given.sizes, given.peers, given.strategies, given.energy
    )
    versions = peers.versions(options.device, options.peers)
    results = Results(versions, instructions_per_ms(options), [])
    cases = [case for case in cases if case.sizes(options.is_gpu).keys() & given.sizes]
    for race in workers.run(cases, options, given.at_once, given.patience):
        print(report.details(race), flush=True)
        results.races.append(race)
        if given.save:
            results.save(given.save)
    print(report.summary(results))
    return int(any(not own.is_sound for race in results.races for own in race.figures))


if __name__ == "__main__":
    sys.exit(main())
