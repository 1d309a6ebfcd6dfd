"""Each design's program, and the schedules that are tried for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import apps, filters
from .pipeline import Pipeline
from .tiles import Tiling

# Rows of a strip, whether the input is staged, and stages that are fused.
STRIPS = [(32, False, 1), (32, True, 1), (120, True, 1)]
PLAIN = [(32, False, 1)]


@dataclass(frozen=True)
class Program:
    write: Callable[[Pipeline], Any]
    on_cpu: Sequence[tuple[int, bool, int]]
    on_gpu: Sequence[Tiling]
    # The most by which an integer may differ. A float that is rounded in another way can fall on
    # the next step of a curve.
    levels: int = 0


T = Tiling
SMALL = [
    T((32, 4), (4, 4), False),
    T((32, 8), (4, 2), False),
    T((32, 4), (4, 8), False),
]
BYTES = [
    T((32, 4), (4, 4), False),
    T((16, 8), (8, 2), False),
    T((32, 4), (4, 8), False),
]
PROGRAMS = {
    program.write.__name__: program
    for program in (
        Program(filters.gaussian5, STRIPS, SMALL),
        Program(filters.sobel, STRIPS, BYTES),
        Program(filters.unsharp, STRIPS, BYTES),
        Program(filters.harris, STRIPS, SMALL),
        Program(
            filters.conv2d,
            STRIPS,
            [T((32, 4), (4, 4), False), T((32, 8), (4, 2), True, True)],
        ),
        Program(filters.demosaic, STRIPS, BYTES[:2]),
        Program(
            filters.hotspot,
            [(120, True, 4), (120, True, 8)],
            [
                T((32, 8), (2, 4), True, False, 4),
                T((16, 8), (4, 4), True, False, 4),
                T((32, 4), (4, 4), False, False, 2),
            ],
        ),
        Program(
            apps.nl_means,
            PLAIN,
            [T((32, 4), (1, 4)), T((16, 8), (2, 2)), T((32, 8), (1, 2))],
        ),
        Program(apps.max_filter, PLAIN, [T((32, 8), (1, 1)), T((32, 8), (1, 2))]),
        Program(
            apps.unsharp_rgb,
            PLAIN,
            [T((32, 8), (2, 2)), T((16, 16), (4, 2)), T((32, 8), (4, 1))],
        ),
        Program(
            apps.harris_rgb,
            PLAIN,
            [T((32, 8), (2, 2)), T((16, 8), (4, 4)), T((32, 4), (4, 4), False)],
        ),
        Program(
            apps.stencil_chain,
            [(120, False, 8)],
            [
                T((32, 8), (2, 4), fused=4),
                T((16, 8), (4, 4), fused=4),
                T((32, 4), (4, 4)),
            ],
        ),
        Program(apps.iir_blur, PLAIN, [T((32, 1), (1, 1))]),
        Program(apps.bilateral_grid, PLAIN, [T((32, 4), (4, 1)), T((32, 4), (1, 4))]),
        Program(
            apps.local_laplacian,
            PLAIN,
            [T((16, 8), (2, 2)), T((16, 8), (1, 1))],
            levels=64,
        ),
        Program(
            apps.camera_pipe,
            PLAIN,
            [T((32, 8), (2, 2)), T((16, 16), (4, 2)), T((16, 16), (2, 2))],
        ),
    )
}
