"""The results as text."""

import math
import statistics
from collections.abc import Iterable

from .results import CLOCKS, Race, Results


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines) + "\n"


def number(value: float | None) -> str:
    """With three significant digits, or all before the point."""
    if not value:
        return ""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}" if value >= 0.1 else f"{value:.1g}"


def mean(values: Iterable[float | None]) -> float | None:
    """The geometric mean of those that there are."""
    known = [value for value in values if value]
    return statistics.geometric_mean(known) if known else None


def details(race: Race) -> str:
    """Every entry of one race."""
    size = "x".join(map(str, race.shape[::-1]))
    times = ["wall ms", "x stencl", "kernel ms", "x stencl", "least"]
    rows = [[race.case, size, *times, "mJ", "result"]]
    for own in race.figures:
        times = []
        for clock in CLOCKS:
            ms, ours = own.time(clock), race.figures[0].time(clock)
            times += [number(ms), ratio(ms / ours if ms and ours else None)]
        times += [number(own.least_ms), number(own.millijoules)]
        result = own.result if own.is_sound else f"WRONG: {own.result}"
        rows.append([f"  {own.who}", own.how, *times, result])
    return table(rows)


def summary(results: Results) -> str:
    """stencl against the roofline and the best peer."""
    times = ["wall ms", "kernel ms", "copy", "of roofline"]
    rows = [["case", "size", *times, "best peer", "wall ms", "speed-up", "of kernels"]]
    groups: dict[tuple[str, str], list[Race]] = {}
    for race in results.races:
        if (ours := race.figures[0]).ms:
            share, best = f"{results.roofline_ms(race) / ours.ms:.0%}", ["", ""]
            for peer, ms in list(race.peers().items())[:1]:
                best = [peer, number(ms)]
                groups.setdefault((race.group, race.size), []).append(race)
            times = [number(ours.wall_ms), number(ours.ms), number(race.copy_ms), share]
            gains = [ratio(race.speed_up(clock)) for clock in CLOCKS]
            rows.append([race.case, race.size, *times, *best, *gains])
    means = [["geometric means", "size", "cases", "speed-up", "of kernels"]]
    for key, races in groups.items():
        gains = [ratio(mean(own.speed_up(clock) for own in races)) for clock in CLOCKS]
        means.append([*key, str(len(races)), *gains])
    lines = [
        table(rows),
        table(means),
        f"float instructions a second: {1e3 * results.instructions_per_ms:.3g}",
        ", ".join(f"{name} {version}" for name, version in results.versions.items()),
        results.device(),
    ]
    if not any(own.millijoules for race in results.races for own in race.figures):
        lines.append("no energy was measured")
    return "\n".join(lines)
