"""What a run measured, as it is saved."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

STENCL = "stencl"


@dataclass
class Figure:
    """One entry's. `ms` is the median, and missing if it failed."""

    who: str
    how: str
    result: str = ""
    is_sound: bool = True
    ms: float | None = None
    least_ms: float | None = None
    millijoules: float | None = None


@dataclass
class Race:
    """One job's figures. The first is stencl's, with its default schedule."""

    case: str
    size: str
    shape: list[int]
    device: str = ""
    copy_ms: float = 0.0
    instructions: int = 0
    figures: list[Figure] = field(default_factory=list)

    def peers(self) -> dict[str, float]:
        """Each peer's best time, from the fastest peer on."""
        times = [(f.ms, f.who) for f in self.figures if f.ms and f.is_sound]
        best: dict[str, float] = {}
        for ms, who in sorted(times):
            if who != STENCL:
                best.setdefault(who, ms)
        return best


@dataclass
class Results:
    versions: dict[str, str]
    instructions_per_ms: float
    races: list[Race]

    def roofline_ms(self, race: Race) -> float:
        return max(race.copy_ms, race.instructions / self.instructions_per_ms)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        saved = json.loads(path.read_text())
        races = [
            Race(**race | {"figures": [Figure(**own) for own in race["figures"]]})
            for race in saved["races"]
        ]
        return Results(**saved | {"races": races})
