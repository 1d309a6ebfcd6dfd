"""Each design's program, and the schedules that are tried for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from . import apps, filters, held_out, longer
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


def registers(pixels: tuple[int, int], fused: int = 1) -> Tiling:
    return Tiling((32, 4), pixels, shares=False, fused=fused)


SQUARE, TALL, NARROW = registers((4, 4)), registers((4, 8)), registers((2, 4))
SHARED, SHARED_NARROW = Tiling((32, 8), (4, 4)), Tiling((32, 8), (2, 4))
STAGED = Tiling((16, 8), (4, 4), stages_input=True)
PROGRAMS = {
    program.write.__name__: program
    for program in (
        Program(filters.gaussian5, STRIPS, [SQUARE, TALL]),
        Program(filters.sobel, STRIPS, [SQUARE, TALL]),
        Program(filters.unsharp, STRIPS, [SQUARE, TALL]),
        Program(filters.harris, STRIPS, [SQUARE, NARROW]),
        Program(filters.conv2d, STRIPS, [SQUARE, STAGED]),
        Program(filters.demosaic, STRIPS, [SQUARE, TALL]),
        Program(
            filters.hotspot,
            [(120, True, 4), (120, True, 8)],
            [
                Tiling((16, 8), (4, 4), fused=4),
                replace(SHARED_NARROW, fused=4),
                registers((4, 4), 2),
            ],
        ),
        Program(
            longer.ssim,
            STRIPS,
            [SHARED_NARROW],
        ),
        Program(longer.kuwahara, STRIPS, [SHARED, SQUARE]),
        Program(
            longer.deconvolve,
            [(120, True, 1), (120, True, 3)],
            [SHARED_NARROW],
        ),
        Program(longer.vessels, STRIPS, [SHARED_NARROW]),
        Program(longer.chroma_key, STRIPS, [SQUARE]),
        Program(
            held_out.shallow_water,
            [(32, False, 1), (120, True, 2), (120, True, 4)],
            [
                NARROW,
                Tiling((32, 8), (2, 2), fused=2),
                Tiling((32, 8), (2, 2), fused=3),
            ],
        ),
        Program(
            held_out.starlet,
            [(120, False, 3), (120, True, 3), (270, True, 3)],
            [SQUARE, Tiling((16, 8), (4, 4)), Tiling((16, 8), (4, 4), fused=3)],
        ),
        Program(
            held_out.occlusion,
            [(32, False, 1), (120, False, 1)],
            [SHARED_NARROW, Tiling((16, 8), (4, 2))],
        ),
        Program(
            held_out.land_cover,
            [(32, False, 1), (120, False, 1)],
            [SHARED, Tiling((16, 8), (4, 4)), SQUARE],
        ),
        Program(
            held_out.steerable,
            STRIPS,
            [Tiling((32, 4), (4, 2)), Tiling((16, 8), (4, 2)), Tiling((32, 8), (2, 2))],
        ),
        Program(apps.nl_means, PLAIN, [Tiling((16, 8), (2, 2))]),
        Program(apps.max_filter, PLAIN, [Tiling((32, 4), (1, 4))]),
        # Without shared memory, its 7×7 window of three channels does not fit the registers.
        Program(
            apps.unsharp_rgb,
            PLAIN,
            [Tiling((16, 16), (4, 2)), Tiling((32, 8), (2, 2)), SHARED_NARROW],
        ),
        Program(apps.harris_rgb, PLAIN, [NARROW]),
        Program(apps.stencil_chain, [(120, False, 8)], [SQUARE]),
        Program(apps.iir_blur, PLAIN, [Tiling((32, 1), (1, 1))]),
        Program(apps.bilateral_grid, PLAIN, [Tiling((32, 4), (4, 1))]),
        # A step of its curve is 37 levels of grey, which is 124 of a pure red.
        Program(apps.local_laplacian, PLAIN, [Tiling((16, 8), (2, 2))], levels=124),
        Program(apps.camera_pipe, PLAIN, [SQUARE, Tiling((16, 8), (4, 4))]),
    )
}
