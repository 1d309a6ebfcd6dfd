"""The results as text."""

import statistics

from .results import Race, Results


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines) + "\n"


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.{0 if value >= 100 else 3}f}"


def details(race: Race) -> str:
    """Every entry of one race."""
    ours, size = race.figures[0].ms, "x".join(map(str, race.shape[::-1]))
    rows = [[race.case, size, "ms", "least", "x stencl", "mJ", "result"]]
    for own in race.figures:
        ratio = f"{own.ms / ours:.2f}" if own.ms and ours else ""
        times = [number(own.ms), number(own.least_ms), ratio, number(own.millijoules)]
        result = own.result if own.is_sound else f"WRONG: {own.result}"
        rows.append([f"  {own.who}", own.how, *times, result])
    return table(rows)


def summary(results: Results) -> str:
    """stencl against the roofline and the best peer."""
    rows = [
        ["case", "size", "ms", "copy", "of roofline", "best peer", "ms", "speed-up"]
    ]
    gains: dict[str, list[float]] = {}
    for race in results.races:
        if ours := race.figures[0].ms:
            share, best = f"{results.roofline_ms(race) / ours:.0%}", ["", "", ""]
            for peer, ms in list(race.peers().items())[:1]:
                best = [peer, number(ms), f"{ms / ours:.2f}"]
                gains.setdefault(race.size, []).append(ms / ours)
            times = [number(ours), number(race.copy_ms)]
            rows.append([race.case, race.size, *times, share, *best])
    means = (
        f"{statistics.geometric_mean(own):.2f} ({size})" for size, own in gains.items()
    )
    lines = [
        table(rows),
        f"geometric mean of the speed-ups: {', '.join(means) or 'none'}",
        f"float instructions a second: {1e3 * results.instructions_per_ms:.3g}",
        ", ".join(f"{name} {version}" for name, version in results.versions.items()),
        ", ".join({race.device for race in results.races if race.device}),
    ]
    if not any(own.millijoules for race in results.races for own in race.figures):
        lines.append("no energy was measured")
    return "\n".join(lines)
