"""What is computed, and what a library hands back to have it timed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# As NumPy has it: rows before columns.
Shape = tuple[int, ...]

FRAMES: dict[str, Shape] = {"1080p": (1080, 1920), "4K": (2160, 3840)}


@dataclass(frozen=True)
class Case:
    """A design with its parameters and data."""

    name: str
    design: str
    # With none, the design makes up its own inputs and arguments.
    inputs: Callable[[np.random.Generator, Shape], dict[str, Array]] | None
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Further settings, for a size.
    fitted: Callable[[Shape], Mapping[str, int]] = lambda _: {}
    arguments: Mapping[str, float] = field(default_factory=dict)
    # The large size on a GPU and on a CPU, and the smaller ones.
    large: tuple[Shape, Shape] | None = ((8192, 8192), (4096, 4096))
    frames: Mapping[str, Shape] = field(default_factory=lambda: FRAMES)
    # The fewest float instructions for each pixel, where they may bound the time.
    instructions: int = 0
    # For floats that are summed in another order, as a share of the largest result.
    tolerance: float = 1e-5
    # For integers that are rounded from such floats, the most by which they may differ.
    levels: int = 0
    # Other designs with the same result, which are timed too.
    variants: tuple[str, ...] = ()
    compares_strategies: bool = False
    devices: tuple[str, ...] = ("gpu", "cpu")
    # The table that it is reported in.
    group: str = ""
    # The inputs whose last axis is their channels.
    with_channels: tuple[str, ...] = ()
    # Judges stencl's result by itself, where no peer does.
    judge: Callable[["Job", Array], tuple[bool, str]] | None = None

    def sizes(self, is_gpu: bool) -> dict[str, Shape]:
        """From the smallest to the largest."""
        if ("gpu" if is_gpu else "cpu") not in self.devices:
            return {}
        large = {"large": self.large[0 if is_gpu else 1]} if self.large else {}
        return {**self.frames, **large}


@dataclass(frozen=True)
class Job:
    """A case at one size."""

    case: Case
    shape: Shape
    inputs: dict[str, Array]


@dataclass(frozen=True)
class Entry:
    """One way in which a peer computes a job, on data that is already on its device."""

    how: str
    # Starts one run, and gives its result.
    run: Callable[[], Any]
    to_numpy: Callable[[Any], Array] = np.asarray
    wait: Callable[[Any], object] = lambda _: None
    # The pixels at each edge for which it has another rule.
    margin: int = 0
    # For integers that it rounds in another way, the most by which they may differ.
    levels: int = 0
    # Why its result is not expected to agree.
    differs: str = ""


# What a peer has for each design that it can compute.
Entries = Mapping[str, Callable[[Job], list[Entry]]]
