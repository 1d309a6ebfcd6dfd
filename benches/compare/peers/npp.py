"""NVIDIA Performance Primitives, on CuPy's arrays."""

import ctypes
import os
from ctypes import byref, c_double, c_float, c_int, c_size_t, c_void_p
from ctypes.util import find_library
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from ..formulas import BINOMIAL7
from ..job import Entries, Entry, Job
from .cupy import wait

REPLICATE, MASK_3X3, NORM_L1, RGGB, LINEAR, SOBEL = 2, 200, 1, 1, 2, 0
MASK_7X7 = 400


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", c_int), ("y", c_int))


class Rectangle(ctypes.Structure):
    _fields_ = (("corner", Pair), ("size", Pair))


class Context(ctypes.Structure):
    """NppStreamContext."""

    _fields_ = (
        ("stream", c_void_p),
        ("device", c_int),
        ("processors", c_int),
        ("threads_per_processor", c_int),
        ("threads_per_block", c_int),
        ("shared_bytes", c_size_t),
        ("major", c_int),
        ("minor", c_int),
        ("stream_flags", c_int),
        ("reserved", c_size_t * 8),
    )


@cache
def library(name: str) -> ctypes.CDLL:
    toolkit = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))
    if name != "nppc":
        library("nppc")
    return ctypes.CDLL(find_library(name) or str(toolkit / "lib64" / f"lib{name}.so"))


def version() -> str:
    function = library("nppc").nppGetLibVersion
    function.restype = ctypes.POINTER(c_int * 3)
    return ".".join(map(str, function().contents))


def context() -> Context:
    card = cupy.cuda.runtime.getDeviceProperties(0)
    keys = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock major minor"
    return Context(None, 0, *(card[key] for key in keys.split()))


def entry(part: str, name: str, result: Any, *arguments: Any, **notes: Any) -> Entry:
    """An image among `arguments` stands for its address and its rows' bytes."""
    function, words = library(part)[f"nppi{name}_Ctx"], []
    for own in (*arguments, context()):
        is_array = isinstance(own, cupy.ndarray)
        words.append(c_void_p(own.data.ptr) if is_array else own)
        words += [own.strides[0]] if is_array and own.ndim > 1 else []

    # The words have only the arrays' addresses.
    def run(_: object = arguments) -> Any:
        if status := function(*words):
            raise RuntimeError(f"nppi{name} gave status {status}")
        return result

    return Entry(
        name.split("_")[0], run, wait=wait, **{"to_numpy": cupy.asnumpy} | notes
    )


def source(job: Job) -> tuple[Any, Pair]:
    return cupy.asarray(next(iter(job.inputs.values()))), Pair(*job.shape[::-1])


def scratch(name: str, *arguments: Any, after: tuple[Any, ...] = ()) -> Any:
    """The memory that a filter asks for."""
    length = c_size_t()
    if status := library("nppif")[f"nppi{name}"](*arguments, byref(length), *after):
        raise RuntimeError(f"nppi{name} gave status {status}")
    return cupy.empty(max(length.value, 1), np.uint8)


def filtered(
    job: Job, name: str, *arguments: Any, part: str = "nppif", **notes: Any
) -> Entry:
    """A filter whose border repeats the edge."""
    src, size = source(job)
    dst, element = cupy.empty_like(src), "32f" if src.dtype.kind == "f" else "8u"
    words = src, size, Pair(), dst, size, *arguments, REPLICATE
    channels = (*src.shape, 1)[2]
    return entry(part, f"{name}_{element}_C{channels}R", dst, *words, **notes)


def window(side: int) -> tuple[Pair, Pair]:
    """Its size and its centre."""
    return Pair(side, side), Pair(side // 2, side // 2)


def convolved(job: Job, mask: Any, margin: int) -> Entry:
    taps = cupy.asarray(mask.ravel())
    return filtered(job, "FilterBorder", taps, *window(len(mask)), margin=margin)


def mean15(job: Job) -> list[Entry]:
    src, size = source(job)
    dst, room = (
        cupy.empty_like(src),
        scratch("FilterBoxBorderAdvancedGetDeviceBufferSize", size, 1),
    )
    words = src, size, Pair(), dst, size, *window(15), REPLICATE, room
    return [
        filtered(job, "FilterBoxBorder", *window(15), levels=1),
        entry("nppif", "FilterBoxBorderAdvanced_8u_C1R", dst, *words, levels=1),
    ]


def erode13(job: Job) -> list[Entry]:
    mask = cupy.ones(13 * 13, np.uint8)
    return [
        filtered(job, "FilterMinBorder", *window(13)),
        filtered(job, "ErodeBorder", mask, *window(13), part="nppim"),
    ]


def binomial7(job: Job) -> list[Entry]:
    taps = cupy.asarray(BINOMIAL7, np.int32)
    mask, shares = cupy.outer(taps, taps).ravel(), taps.astype(np.float32) / 64
    return [
        filtered(job, "FilterGaussAdvancedBorder", 7, shares, levels=2),
        filtered(job, "FilterGaussBorder", MASK_7X7, differs="another bell"),
        filtered(job, "FilterBorder", mask, *window(7), 4096, levels=1),
    ]


def median5(job: Job) -> list[Entry]:
    name, sides = "FilterMedianBorderGetBufferSize_8u_C1R_Ctx", Pair(*job.shape[::-1])
    room = scratch(name, sides, Pair(5, 5), after=(REPLICATE, context()))
    return [filtered(job, "FilterMedianBorder", *window(5), room)]


def bilateral7(job: Job) -> list[Entry]:
    variances = c_float(0.1**2), c_float(2.0**2)
    return [filtered(job, "FilterBilateralGaussBorder", 3, 1, *variances)]


def gaussian5(job: Job) -> list[Entry]:
    taps = np.array([1, 4, 6, 4, 1], np.float32) / 16
    separable = filtered(job, "FilterGaussAdvancedBorder", 5, cupy.asarray(taps))
    return [separable, convolved(job, np.outer(taps, taps), 0)]


def conv2d(job: Job) -> list[Entry]:
    return [convolved(job, job.inputs["mask"], job.case.settings["radius"])]


def sobel(job: Job) -> list[Entry]:
    """Its result has 16 bits, and is cut to 8 for the comparison only."""
    src, size = source(job)
    dst, unused = cupy.empty(job.shape, np.int16), (None, 0)
    images = src, size, Pair(), *unused, *unused, dst, *unused
    words = *images, size, MASK_3X3, NORM_L1, REPLICATE
    name = "GradientVectorSobelBorder_8u16s_C1R"
    return [entry("nppif", name, dst, *words, to_numpy=lambda x: x.get().clip(0, 255))]


def demosaic(job: Job) -> list[Entry]:
    raw, size = source(job)
    rgb = cupy.empty((*job.shape, 3), np.uint8)
    words = raw, size, Rectangle(Pair(), size), rgb, RGGB, 0
    return [
        entry("nppicc", "CFAToRGB_8u_C1C3R", rgb, *words, differs="a simpler filter")
    ]


def integral(job: Job) -> list[Entry]:
    """Its result starts with a row and a column of zeros."""
    src, size = source(job)
    sums = cupy.empty([n + 1 for n in job.shape], np.uint32)
    return [entry("nppist", "Integral_8u32s_C1R", sums[1:, 1:], src, sums, size, 0)]


def distance(job: Job) -> list[Entry]:
    src, size = source(job)
    dst, unused = cupy.empty(job.shape, np.uint16), (None, 0) * 3
    words = (
        src,
        0,
        0,
        *unused,
        dst,
        size,
        scratch("DistanceTransformPBAGetBufferSize", size),
    )
    name = "DistanceTransformPBA_8u16u_C1R"
    return [entry("nppif", name, dst, *words, differs="Euclidean")]


def resize(job: Job) -> list[Entry]:
    (src, size), sides = source(job), job.case.fitted(job.shape)
    dst = cupy.empty((sides["down"], sides["across"]), np.uint8)
    fitted = Pair(sides["across"], sides["down"])
    words: tuple[Any, ...]
    words = src, size, Rectangle(Pair(), size), dst, fitted, Rectangle(Pair(), fitted)
    why = "it aligns the corners of pixels"
    plain = entry("nppig", "Resize_8u_C1R", dst, *words, LINEAR, differs=why)
    scale = map(c_double, (fitted.x / size.x, fitted.y / size.y, 0, 0))
    words = src.ravel(), size, src.strides[0], words[2], dst, words[-1], *scale, LINEAR
    return [plain, entry("nppig", "ResizeSqrPixel_8u_C1R", dst, *words, levels=1)]


def remap(job: Job) -> list[Entry]:
    """Its source's size comes between the address and the rows' bytes."""
    src, size = source(job)
    dst, whole = cupy.empty_like(src), Rectangle(Pair(), size)
    places = (cupy.asarray(job.inputs[port]) for port in ("columns", "rows"))
    words = src.ravel(), size, src.strides[0], whole, *places, dst, size, LINEAR
    return [entry("nppig", "Remap_8u_C1R", dst, *words, levels=1)]


def canny(job: Job) -> list[Entry]:
    src, size = source(job)
    dst, room = cupy.empty_like(src), scratch("FilterCannyBorderGetBufferSize", size)
    levels = (int(job.case.arguments[name]) for name in ("low", "high"))
    words = src, size, Pair(), dst, size, SOBEL, MASK_3X3, *levels, NORM_L1, REPLICATE
    why = "it follows an edge for one pixel"
    notes = {"differs": why, "to_numpy": lambda result: result.get() // 255}
    return [entry("nppif", "FilterCannyBorder_8u_C1R", dst, *words, room, **notes)]


FILTERS = gaussian5, sobel, conv2d, demosaic
EVERYDAY = mean15, erode13, binomial7, median5, bilateral7
WHOLE = integral, distance, resize, remap, canny
ENTRIES: Entries = {own.__name__: own for own in (*FILTERS, *EVERYDAY, *WHOLE)}
