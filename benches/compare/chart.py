"""The chart of docs/performance.md: a panel for each device."""

import textwrap
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from .cases import CASES
from .results import Race, Results

MARKERS = "osD^vP*X<>"
INCHES_A_ROW = 0.2


def draw(runs: list[Results], path: Path) -> None:
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    height = 1.8 + INCHES_A_ROW * max(len(largest(results)) for results in runs)
    figure = Figure(figsize=(4.8 * len(runs), height), layout="constrained")
    peers = sorted(
        {peer for own in runs for race in own.races for peer in race.peers()}
    )
    for axes, results in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs):
        panel(axes, results, peers)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def largest(results: Results) -> list[Race]:
    """Each case that has a peer, at its largest size."""
    last = {race.case: race for race in results.races if race.speed_up("wall")}
    return [last[case.name] for case in CASES if case.name in last]


def panel(axes: Any, results: Results, peers: list[str]) -> None:
    """Each peer's time over stencl's. A peer has the same mark in every panel."""
    races = largest(results)
    for at, peer in enumerate(peers):
        gains = (race.speed_up("wall", peer) for race in races)
        if points := [(gain, row) for row, gain in enumerate(gains) if gain]:
            style = {"marker": MARKERS[at], "color": f"C{at}", "s": 24}
            axes.scatter(*zip(*points), label=peer, zorder=3, **style)
    for row, (above, below) in enumerate(pairwise(races)):
        if above.group != below.group:
            axes.axhline(row + 0.5, color="0.5", linewidth=0.8)
    axes.axvline(1, color="black", label="stencl")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(
        lambda value, _: f"{value:g}×" if value >= 1 else f"1/{1 / value:g}"
    )
    axes.set_yticks(range(len(races)), [race.case for race in races])
    axes.set_ylim(len(races) - 0.5, -0.5)
    axes.grid(color="0.9")
    axes.set_xlabel("time by the wall clock, as a multiple of stencl's")
    axes.set_title(textwrap.fill(results.device(), 40), fontsize=9)
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.45 / (axes.figure.get_figheight() - 1.8)),
        ncols=4,
        frameon=False,
        columnspacing=0.6,
        handletextpad=0.2,
    )
