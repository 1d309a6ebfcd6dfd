"""The chart of docs/performance.md: a panel for each device."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from .results import Results

MARKERS = "osD^vP*X"


def draw(runs: list[Results], path: Path) -> None:
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    figure = Figure(figsize=(4.8 * len(runs), 4.8), layout="constrained")
    for axes, results in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs):
        panel(axes, results)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def panel(axes: Any, results: Results) -> None:
    """Each peer's time over stencl's, at each case's largest size."""
    largest = {race.case: race for race in results.races if race.peers()}
    points: dict[str, list[tuple[float, int]]] = {}
    for row, race in enumerate(largest.values()):
        for peer, ms in race.peers().items():
            if ours := race.figures[0].ms:
                points.setdefault(peer, []).append((ms / ours, row))
    for (peer, own), marker in zip(sorted(points.items()), MARKERS):
        axes.scatter(*zip(*own), marker=marker, label=peer, zorder=3)
    axes.axvline(1, color="black", label="stencl")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(largest)), list(largest))
    axes.invert_yaxis()
    axes.grid(color="0.9")
    axes.set_xlabel("time, as a multiple of stencl's")
    axes.set_title(textwrap.fill(results.races[0].device, 40), fontsize=9)
    axes.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.12),
        ncols=5,
        frameon=False,
        columnspacing=0.6,
        handletextpad=0.2,
    )
