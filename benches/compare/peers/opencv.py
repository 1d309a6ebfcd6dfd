"""OpenCV's filters, into arrays that are allocated beforehand."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

from ..formulas import AMBIENT, BINOMIAL7, LENS, chip_cell
from ..job import Array, Entries, Entry, Job

CLAMP: dict[str, Any] = {"borderType": cv2.BORDER_REPLICATE}

cv2.ocl.setUseOpenCL(False)


def version() -> str:
    return f"{cv2.__version__} on {cv2.getNumThreads()} threads"


def like(job: Job, element: Any, count: int) -> list[Array]:
    return [np.empty(job.shape, element) for _ in range(count)]


def gaussian5(job: Job) -> list[Entry]:
    src, [dst] = job.inputs["src"], like(job, np.float32, 1)
    return [
        Entry("GaussianBlur", lambda: cv2.GaussianBlur(src, (5, 5), 0, dst, **CLAMP))
    ]


def sobel(job: Job) -> list[Entry]:
    src, [gx, gy], [x, y] = (
        job.inputs["src"],
        like(job, np.int16, 2),
        like(job, np.uint8, 2),
    )

    def run() -> Array:
        cv2.spatialGradient(src, gx, gy, **CLAMP)
        return cv2.add(cv2.convertScaleAbs(gx, x), cv2.convertScaleAbs(gy, y), x)

    return [Entry("spatialGradient", run)]


def harris(job: Job) -> list[Entry]:
    """Its derivatives are a twelfth of Sobel's, which is undone for the comparison only."""
    src, [dst] = job.inputs["src"], like(job, np.float32, 1)

    def run() -> Array:
        return cv2.cornerHarris(src, 3, 3, 0.04, dst, **CLAMP)

    return [Entry("cornerHarris", run, lambda result: result * 12**4)]


def conv2d(job: Job) -> list[Entry]:
    src, [dst] = job.inputs["src"], like(job, np.float32, 1)
    mask, zero = job.inputs["mask"][::-1, ::-1].copy(), cv2.BORDER_CONSTANT
    return [
        Entry("filter2D", lambda: cv2.filter2D(src, -1, mask, dst, borderType=zero))
    ]


def demosaic(job: Job) -> list[Entry]:
    raw, rgb = job.inputs["raw"], np.empty((*job.shape, 3), np.uint8)

    def run() -> Array:
        return cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2RGB, rgb)

    return [Entry("cvtColor", run, differs="bilinear")]


def hotspot(job: Job) -> list[Entry]:
    (gain, gx, gy, gz), buffers = chip_cell(job), like(job, np.float32, 2)
    links = gain * np.array([[0, gy, 0], [gx, -2 * (gx + gy) - gz, gx], [0, gy, 0]])
    heating = gain * (job.inputs["power"] + AMBIENT * gz)

    def run() -> Array:
        change, temp = buffers[0], job.inputs["temp"]
        for _ in range(int(job.case.arguments["steps"])):
            cv2.filter2D(temp, -1, links, change, **CLAMP)
            temp = cv2.add(temp, cv2.add(change, heating, change), buffers[1])
        return temp

    return [Entry("filter2D, add", run)]


def integral(job: Job) -> list[Entry]:
    """Its result starts with a row and a column of zeros."""
    src, sums = job.inputs["src"], np.empty([n + 1 for n in job.shape], np.int32)

    def run() -> Array:
        return cv2.integral(src, sums, cv2.CV_32S)

    return [Entry("integral", run, lambda result: result[1:, 1:].view(np.uint32))]


def distance(job: Job) -> list[Entry]:
    src = job.inputs["mask"]

    def entry(element: Any, depth: int, differs: str = "") -> Entry:
        dst = np.empty(job.shape, element)
        return Entry(
            f"distanceTransform to {dst.dtype}",
            lambda: cv2.distanceTransform(src, cv2.DIST_L1, 3, dst, depth),
            lambda result: result.astype(np.uint16),
            differs=differs,
        )

    return [entry(np.uint8, cv2.CV_8U, "up to 255"), entry(np.float32, cv2.CV_32F)]


def resize(job: Job) -> list[Entry]:
    src, sides = job.inputs["src"], job.case.fitted(job.shape)
    dst = np.empty((sides["down"], sides["across"]), np.uint8)
    return [Entry("resize", lambda: cv2.resize(src, dst.shape[::-1], dst), levels=1)]


def remap(job: Job) -> list[Entry]:
    """It rounds a place to 1/32 of a pixel, which is up to 4 levels along each axis."""
    src, x, y = (job.inputs[port] for port in ("src", "columns", "rows"))
    [dst], edge = like(job, np.uint8, 1), cv2.BORDER_REPLICATE
    run = partial(cv2.remap, src, x, y, cv2.INTER_LINEAR, dst, edge)
    return [Entry("remap", run, levels=8)]


def canny(job: Job) -> list[Entry]:
    src, [dst] = job.inputs["src"], like(job, np.uint8, 1)
    low, high = (job.case.arguments[name] for name in ("low", "high"))
    return [Entry("Canny", lambda: cv2.Canny(src, low, high, dst), lambda x: x // 255)]


def filtered(
    job: Job, function: Any, *before: Any, **after: Any
) -> Callable[[], Array]:
    src = job.inputs["src"]
    return partial(function, src, *before, dst=np.empty_like(src), **after)


def mean15(job: Job) -> list[Entry]:
    return [Entry("blur", filtered(job, cv2.blur, (15, 15), **CLAMP), levels=1)]


def erode13(job: Job) -> list[Entry]:
    return [Entry("erode", filtered(job, cv2.erode, np.ones((13, 13), np.uint8)))]


def binomial7(job: Job) -> list[Entry]:
    taps, why = np.array(BINOMIAL7, np.float32) / 64, "a wider bell"
    same = filtered(job, cv2.sepFilter2D, -1, taps, taps, **CLAMP)
    usual = filtered(job, cv2.GaussianBlur, (7, 7), 0, **CLAMP)
    return [
        Entry("sepFilter2D", same, levels=1),
        Entry("GaussianBlur", usual, differs=why),
    ]


def median5(job: Job) -> list[Entry]:
    return [Entry("medianBlur", filtered(job, cv2.medianBlur, 5))]


def bilateral7(job: Job) -> list[Entry]:
    run = filtered(job, cv2.bilateralFilter, 7, 0.1, 2.0, **CLAMP)
    return [Entry("bilateralFilter", run)]


def ssim(job: Job) -> list[Entry]:
    """OpenCV's own `QualitySSIM` does these steps and more, and allocates for each."""
    a, b, squares, product, spare = like(job, np.float32, 5)

    def run() -> Array:
        a[...], b[...] = job.inputs.values()
        cv2.accumulateSquare(b, cv2.multiply(a, a, squares))
        cv2.multiply(a, b, product)
        for image in a, b, squares, product:
            cv2.GaussianBlur(image, (11, 11), 1.5, image)
        cross = cv2.multiply(a, b, spare)
        own = cv2.accumulateSquare(b, cv2.multiply(a, a, a))
        cv2.addWeighted(product, 2, cross, -2, 58.5225, product)
        cv2.addWeighted(squares, 1, own, -1, 58.5225, squares)
        cv2.multiply(
            product, cv2.addWeighted(cross, 1, cross, 1, 6.5025, cross), product
        )
        cv2.multiply(squares, cv2.addWeighted(own, 1, own, 0, 6.5025, own), squares)
        return cv2.divide(product, squares, spare)

    return [Entry("GaussianBlur, arithmetic", run)]


def deconvolve(job: Job) -> list[Entry]:
    lens, [ratio, gain, dst] = np.zeros((5, 5), np.float32), like(job, np.float32, 3)
    for dx, dy in LENS:
        lens[2 + dy, 2 + dx] = 1 / 21

    def run() -> Array:
        guess, seen = job.inputs.values()
        for _ in range(int(job.case.arguments["steps"])):
            cv2.divide(seen, cv2.filter2D(guess, -1, lens, ratio), ratio)
            guess = cv2.multiply(guess, cv2.filter2D(ratio, -1, lens, gain), dst)
        return guess

    return [Entry("filter2D, arithmetic", run)]


FILTERS = gaussian5, sobel, harris, conv2d, demosaic, hotspot, ssim, deconvolve
EVERYDAY = mean15, erode13, binomial7, median5, bilateral7
WHOLE = integral, distance, resize, remap, canny
ENTRIES: Entries = {own.__name__: own for own in (*FILTERS, *EVERYDAY, *WHOLE)}
