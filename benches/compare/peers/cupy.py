"""CuPy's image filters."""

from collections.abc import Callable
from typing import Any

import cupy
from cupyx.scipy import ndimage

from ..formulas import corner_response
from ..job import Entries, Entry, Job


def version() -> str:
    return str(cupy.__version__)


def wait(_: Any) -> None:
    cupy.cuda.runtime.deviceSynchronize()


def entry(how: str, function: Callable[..., Any], job: Job) -> list[Entry]:
    inputs = [cupy.asarray(own) for own in job.inputs.values()]
    return [Entry(how, lambda: function(*inputs), cupy.asnumpy, wait)]


def separable(across: list[float], down: list[float], element: Any = None) -> Any:
    first, second = (cupy.asarray(taps, cupy.float32) for taps in (across, down))

    def function(image: Any) -> Any:
        rows = ndimage.correlate1d(image, first, 1, element, "nearest")
        return ndimage.correlate1d(rows, second, 0, element, "nearest")

    return function


def slopes(element: Any) -> list[Any]:
    slope, smooth = [-1.0, 0.0, 1.0], [1.0, 2.0, 1.0]
    return [separable(slope, smooth, element), separable(smooth, slope, element)]


def gaussian5(job: Job) -> list[Entry]:
    taps = [tap / 16 for tap in (1, 4, 6, 4, 1)]
    return entry("correlate1d", separable(taps, taps), job)


def sobel(job: Job) -> list[Entry]:
    gx, gy = slopes(cupy.int16)
    code = "sum = min(abs(gx) + abs(gy), 255)"
    strength = cupy.ElementwiseKernel("int16 gx, int16 gy", "uint8 sum", code)
    return entry("correlate1d", lambda src: strength(gx(src), gy(src)), job)


def harris(job: Job) -> list[Entry]:
    filters, box = slopes(cupy.float32), separable([1.0] * 3, [1.0] * 3)
    response = cupy.fuse(corner_response)

    def function(src: Any) -> Any:
        gx, gy = (own(src) for own in filters)
        return response(box(gx * gx), box(gy * gy), box(gx * gy))

    return entry("correlate1d, fuse", function, job)


def conv2d(job: Job) -> list[Entry]:
    return entry(
        "convolve", lambda x, mask: ndimage.convolve(x, mask, mode="constant"), job
    )


ENTRIES: Entries = {own.__name__: own for own in (gaussian5, sobel, harris, conv2d)}
