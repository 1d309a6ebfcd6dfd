"""Times each design beside its peers on the same data, and compares their results."""

import argparse
import math
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from . import contender, peers, report, workers
from .cases import CASES, floats
from .job import FRAMES, Case, Job
from .race import RUNS, Options
from .results import Results

YARDSTICK = Case("", "multiply_adds", floats, instructions=520)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for device, own in peers.PEERS.items():
        run = commands.add_parser(device, help=f"against {', '.join(own)}")
        for option, all_of in {
            "--cases": [case.name for case in CASES],
            "--sizes": [*FRAMES, "large"],
            "--peers": list(own),
        }.items():
            run.add_argument(option, nargs="*", choices=all_of, default=all_of)
        for option, text in {
            "--strategies": "also time the four strategies",
            "--energy": "measure the energy of a frame, by NVML or RAPL",
        }.items():
            action = argparse.BooleanOptionalAction
            run.add_argument(option, action=action, default=True, help=text)
        run.add_argument("--save", type=Path, metavar="JSON", help="for `chart`")
        run.add_argument(
            "--contender", type=Path, help="benches/contender, if it is built"
        )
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
    program = given.contender or contender.build()
    options = Options(
        given.command, program, given.sizes, given.peers, given.strategies, given.energy
    )
    results = Results(peers.versions(given.peers), instructions_per_ms(options), [])
    for race in workers.run(given.cases, options):
        print(report.details(race), flush=True)
        results.races.append(race)
        if given.save:
            results.save(given.save)
    print(report.summary(results))
    return int(any(not own.is_sound for race in results.races for own in race.figures))


if __name__ == "__main__":
    sys.exit(main())
