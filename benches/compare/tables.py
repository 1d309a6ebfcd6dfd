"""The tables of docs/performance.md: one for each group of cases."""

from .cases import APPS, CASES
from .report import mean, number, ratio
from .results import CLOCKS, STENCL, Race, Results

# A case's races by size, from the smallest.
Sizes = dict[str, Race]


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]]) + "\n"


def gain(races: list[Race], peer: str | None = None) -> str:
    """The mean speed-up by the wall clock, and in brackets by kernel time. A loss is in bold."""
    gains = [mean(race.speed_up(clock, peer) for race in races) for clock in CLOCKS]
    wall, kernel = (f"**{ratio(g)}**" if g and g < 1 else ratio(g) for g in gains)
    return wall and f"{wall} ({kernel})"


def times(wall: float | None, kernel: float | None) -> str:
    return f"{number(wall)} ({number(kernel)})" if wall else ""


def peer_times(race: Race, peer: str) -> str:
    return times(*(race.peers(clock).get(peer) for clock in CLOCKS))


def largest(sizes: Sizes) -> Race:
    return list(sizes.values())[-1]


def own_cells(results: Results, race: Race) -> list[str]:
    ours = race.figures[0]
    share = f"{results.roofline_ms(race) / ours.ms:.0%}" if ours.ms else "failed"
    return [f"`{race.case}`", times(ours.wall_ms, ours.ms), share]


def against_the_best(results: Results, cases: list[Sizes]) -> str:
    """The times are at each case's largest size."""
    smaller = [size for own in cases for size in list(own)[-2::-1]]
    smaller = list(dict.fromkeys(smaller))

    def gains(cases: list[Sizes]) -> list[str]:
        rest = ([own[size] for own in cases if size in own] for size in smaller)
        return [gain(list(map(largest, cases))), *map(gain, rest)]

    rows = []
    for sizes in cases:
        race = largest(sizes)
        peer = next(iter(race.peers()), "")
        best = [peer, peer_times(race, peer)]
        rows.append([*own_cells(results, race), *best, *gains([sizes])])
    head = [
        "Design",
        "Time, ms",
        "Of the roofline",
        "Best peer",
        "Its time",
        "Speed-up",
    ]
    rows.append(["Geometric mean", "", "", "", "", *gains(cases)])
    return table([*head, *(f"At {size}" for size in smaller)], rows)


def against_each(results: Results, cases: list[Sizes]) -> str:
    races = list(map(largest, cases))
    peers = sorted({peer for race in races for peer in race.peers()})
    head, means = ["Design", "Time, ms", "Of the roofline"], ["Geometric mean", "", ""]
    rows = [own_cells(results, race) for race in races]
    for peer in peers:
        head += [peer, "Speed-up"]
        means += ["", gain(races, peer)]
        for row, race in zip(rows, races):
            row += [peer_times(race, peer), gain([race], peer)]
    return table(head, [*rows, means])


def alternatives(races: list[Race]) -> str:
    """stencl's other strategies and designs, beside the fastest peer."""
    rows = []
    for race in races:
        best = min(race.peers("kernel").values(), default=None)
        shown = [own for own in race.figures if own.who == STENCL or own.ms == best]
        if sum(own.who == STENCL for own in shown) > 1:
            for own in shown:
                who = own.how if own.who == STENCL else own.who
                figures = times(own.wall_ms, own.ms), number(own.millijoules)
                rows.append([f"`{race.case}`", race.size, who, *figures])
    return (
        table(["Design", "Size", "Entry", "Time, ms", "Energy, mJ"], rows)
        if rows
        else ""
    )


def markdown(results: Results) -> str:
    groups: dict[str, list[Sizes]] = {}
    for case in CASES:
        if sizes := {
            race.size: race for race in results.races if race.case == case.name
        }:
            groups.setdefault(case.group, []).append(sizes)
    versions = ", ".join(f"{name} {own}" for name, own in results.versions.items())
    parts = [f"## {results.device()}\n\n{versions}\n"]
    for group, cases in groups.items():
        layout = against_each if group == APPS else against_the_best
        parts.append(f"### {group}\n\n{layout(results, cases)}")
    if others := alternatives(results.races):
        parts.append(f"### Strategies and variants\n\n{others}")
    for race in results.races:
        for own in race.figures:
            if not own.is_sound:
                entry = f"`{race.case}` {race.size} {own.who} {own.how}"
                parts.append(f"Left out of the tables: {entry}: {own.result}\n")
    return "\n".join(parts)
