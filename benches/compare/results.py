"""What a run measured, as it is saved."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

STENCL = "stencl"
Clock = Literal["wall", "kernel"]
CLOCKS: tuple[Clock, ...] = "wall", "kernel"


@dataclass
class Figure:
    """One entry's. The times are medians, and missing if it failed."""

    who: str
    how: str
    result: str = ""
    is_sound: bool = True
    # Of its kernels, or on a CPU of a single run.
    ms: float | None = None
    # Of a frame among many, by the wall clock.
    wall_ms: float | None = None
    least_ms: float | None = None
    millijoules: float | None = None

    def time(self, clock: Clock) -> float | None:
        return (self.wall_ms if clock == "wall" else self.ms) if self.is_sound else None


@dataclass
class Race:
    """One job's figures. The first is stencl's, with its default schedule."""

    case: str
    size: str
    shape: list[int]
    group: str = ""
    device: str = ""
    copy_ms: float = 0.0
    instructions: int = 0
    figures: list[Figure] = field(default_factory=list)

    def peers(self, clock: Clock = "wall") -> dict[str, float]:
        """Each peer's best time, from the fastest peer on."""
        times = [(ms, f.who) for f in self.figures if (ms := f.time(clock))]
        best: dict[str, float] = {}
        for ms, who in sorted(times):
            if who != STENCL:
                best.setdefault(who, ms)
        return best

    def speed_up(self, clock: Clock, peer: str | None = None) -> float | None:
        """Over one peer, or over the fastest by that clock."""
        ours, theirs = self.figures[0].time(clock), self.peers(clock)
        best = theirs.get(peer) if peer else min(theirs.values(), default=None)
        return best / ours if best and ours else None


@dataclass
class Results:
    versions: dict[str, str]
    instructions_per_ms: float
    races: list[Race]

    def device(self) -> str:
        return next((race.device for race in self.races if race.device), "")

    def roofline_ms(self, race: Race) -> float:
        return max(race.copy_ms, race.instructions / self.instructions_per_ms)

    def save(self, path: Path) -> None:
        """A run that is killed meanwhile leaves the last whole file."""
        part = path.with_suffix(".part")
        part.write_text(json.dumps(asdict(self), indent=1) + "\n")
        part.replace(path)

    @staticmethod
    def load(path: Path) -> "Results":
        saved = json.loads(path.read_text())
        races = [
            Race(**race | {"figures": [Figure(**own) for own in race["figures"]]})
            for race in saved["races"]
        ]
        return Results(**saved | {"races": races})
