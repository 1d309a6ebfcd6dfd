"""The designs as array expressions, for the libraries that compile those."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .job import Job

AMBIENT = 80.0
BINOMIAL7 = 1, 6, 15, 20, 15, 6, 1
LUMA = 0.299, 0.587, 0.114
# Half of `unsharp_rgb`'s Gaussian, from its centre.
BELL = [math.exp(-(far**2) / 4.5) / (math.sqrt(math.tau) * 1.5) for far in range(4)]
# How far each column of `max_filter`'s disc reaches.
DISC = {dx: math.isqrt(689 - dx * dx) + 1 for dx in range(-26, 27)}
SSIM_HALF = [math.exp(-(far**2) / 4.5) for far in range(6)]
SSIM_BELL = [tap / (2 * sum(SSIM_HALF) - 1) for tap in SSIM_HALF]
# Where `kuwahara`'s four squares start, and the taps of `deconvolve`.
CORNERS = (-3, -3), (0, -3), (-3, 0), (0, 0)
LENS = [(dx, dy) for dy in range(-2, 3) for dx in range(-2, 3) if abs(dx * dy) < 4]
Taps = Callable[..., Any]


@dataclass(frozen=True)
class Library:
    """What array libraries spell differently."""

    # Has `where`, `clip`, `stack`, `minimum`, `maximum`, `sqrt`, `exp` and the element types.
    module: Any
    # Each takes an array and a radius.
    pad_edge: Callable[[Any, int], Any]
    pad_zero: Callable[[Any, int], Any]
    pad_mirror: Callable[[Any, int], Any]
    pad_wrap: Callable[[Any, int], Any]
    cast: Callable[[Any, Any], Any]
    arange: Callable[[int], Any]


@dataclass(frozen=True)
class Formula:
    """A function of the job's inputs. With `steps`, its result is the next first input."""

    function: Callable[..., Any]
    steps: int = 1


def window(pad: Callable[[Any, int], Any], image: Any, radius: int) -> Taps:
    """Gives the image shifted by dx, dy and, in a volume, dz."""
    padded = pad(image, radius)

    def at(*offsets: int) -> Any:
        spans = zip(offsets[::-1], image.shape)
        return padded[tuple(slice(radius + d, radius + d + n) for d, n in spans)]

    return at


def slopes(at: Taps) -> tuple[Any, Any]:
    """Sobel's derivatives."""
    left, right = (at(d, -1) + 2 * at(d, 0) + at(d, 1) for d in (-1, 1))
    above, below = (at(-1, d) + 2 * at(0, d) + at(1, d) for d in (-1, 1))
    return right - left, below - above


def binomial(a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    return (a + e + 4 * (b + d) + 6 * c) / 16


def box(at: Taps) -> Any:
    left, middle, right = (at(d, -1) + at(d, 0) + at(d, 1) for d in (-1, 0, 1))
    return left + middle + right


def corner_response(xx: Any, yy: Any, xy: Any, k: Any = 0.04) -> Any:
    return xx * yy - xy * xy - k * ((xx + yy) * (xx + yy))


def malvar(at: Taps) -> tuple[Any, Any, Any, Any]:
    """16 times the filters: cross, diagonal, along the row, and along the column."""
    own, corners = at(0, 0), at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1)
    near_x, far_x = (at(-d, 0) + at(d, 0) for d in (1, 2))
    near_y, far_y = (at(0, -d) + at(0, d) for d in (1, 2))
    return (
        8 * own + 4 * (near_x + near_y) - 2 * (far_x + far_y),
        12 * own + 4 * corners - 3 * (far_x + far_y),
        10 * own + 8 * near_x - 2 * (corners + far_x) + far_y,
        10 * own + 8 * near_y - 2 * (corners + far_y) + far_x,
    )


def chip_cell(job: Job) -> list[float]:
    """A cell's warming in a step for each watt, and its conductances along x, y and z."""
    layers, rows, columns = (1, *job.shape)[-3:]
    width, height = (job.case.arguments["chip"] / n for n in (columns, rows))
    thickness, conductivity, area = 0.0005, 100.0, width * height
    sheet = 2 * conductivity * thickness
    along_z = conductivity * area * layers / thickness
    cell = [0.001 / 3e6 / area, sheet * height / width, sheet * width / height, along_z]
    return [float(np.float32(number)) for number in cell]


def heat_step(at: Taps, power: Any, cell: list[Any]) -> Any:
    gain, gx, gy, gz = cell
    own = at(0, 0)
    vertical = (at(0, 1) + at(0, -1) - 2 * own) * gy
    horizontal = (at(1, 0) + at(-1, 0) - 2 * own) * gx
    return own + gain * (power + vertical + horizontal + (AMBIENT - own) * gz)


def gaussian5(lib: Library, _: Job) -> Formula:
    def function(src: Any) -> Any:
        at = window(lib.pad_edge, src, 2)
        at = window(lib.pad_edge, binomial(*[at(d, 0) for d in range(-2, 3)]), 2)
        return binomial(*[at(0, d) for d in range(-2, 3)])

    return Formula(function)


def sobel(lib: Library, _: Job) -> Formula:
    def function(src: Any) -> Any:
        gx, gy = slopes(window(lib.pad_edge, lib.cast(src, lib.module.int16), 1))
        return lib.cast(lib.module.clip(abs(gx) + abs(gy), 0, 255), lib.module.uint8)

    return Formula(function)


def unsharp(lib: Library, _: Job) -> Formula:
    def function(src: Any) -> Any:
        wide = lib.cast(src, lib.module.int16)
        sharp = 2 * wide - box(window(lib.pad_edge, wide, 1)) // 9
        return lib.cast(lib.module.clip(sharp, 0, 255), lib.module.uint8)

    return Formula(function)


def harris(lib: Library, _: Job) -> Formula:
    def function(src: Any) -> Any:
        gx, gy = slopes(window(lib.pad_edge, src, 1))
        products = gx * gx, gy * gy, gx * gy
        return corner_response(*[box(window(lib.pad_edge, own, 1)) for own in products])

    return Formula(function)


def conv2d(lib: Library, job: Job) -> Formula:
    r = job.case.settings["radius"]

    def function(src: Any, mask: Any) -> Any:
        at, span = window(lib.pad_zero, src, r), range(-r, r + 1)
        return sum([at(dx, dy) * mask[r - dy, r - dx] for dy in span for dx in span])

    return Formula(function)


def demosaic(lib: Library, job: Job) -> Formula:
    xp = lib.module

    def function(raw: Any) -> Any:
        own = lib.cast(raw, xp.int16)
        filtered = malvar(window(lib.pad_mirror, own, 2))
        cross, diagonal, row, column = [xp.clip((f + 8) >> 4, 0, 255) for f in filtered]
        red_row, red_column = [lib.arange(n) % 2 == 0 for n in job.shape]

        def by_site(red: Any, beside: Any, below: Any, blue: Any) -> Any:
            even = xp.where(red_column, red, beside)
            return xp.where(red_row[:, None], even, xp.where(red_column, below, blue))

        colours = [
            by_site(own, row, column, diagonal),
            by_site(cross, own, own, cross),
            by_site(diagonal, column, row, own),
        ]
        return lib.cast(xp.stack(colours, -1), xp.uint8)

    return Formula(function)


def hotspot(lib: Library, job: Job) -> Formula:
    cell = chip_cell(job)

    def function(temp: Any, power: Any) -> Any:
        return heat_step(window(lib.pad_edge, temp, 1), power, cell)

    return Formula(function, int(job.case.arguments["steps"]))


def hotspot3d(lib: Library, job: Job) -> Formula:
    gain, *conductances = chip_cell(job)
    cx, cy, cz = (gain * own for own in conductances)

    def function(temp: Any, power: Any) -> Any:
        at = window(lib.pad_edge, temp, 1)
        flat = cx * (at(-1, 0, 0) + at(1, 0, 0)) + cy * (at(0, -1, 0) + at(0, 1, 0))
        solid = flat + cz * (at(0, 0, -1) + at(0, 0, 1) + AMBIENT)
        return (1 - 2 * cx - 2 * cy - 3 * cz) * temp + solid + gain * power

    return Formula(function, int(job.case.arguments["steps"]))


def symmetric(at: Callable[[int], Any], taps: Iterable[Any]) -> Any:
    """A filter along a line, by its taps from the centre outwards."""
    first, *rest = taps
    pairs = [tap * (at(-far) + at(far)) for far, tap in enumerate(rest, 1)]
    return sum(pairs, first * at(0))


def similarity(a: Any, b: Any, squares: Any, product: Any, number: Any = float) -> Any:
    """Of two means, the mean of both squares' sum, and the mean product."""
    dark, flat = number(6.5025), number(58.5225)
    cross, own = a * b, a * a + b * b
    return (
        (2 * cross + dark)
        * (2 * (product - cross) + flat)
        / ((own + dark) * (squares - own + flat))
    )


def ssim(lib: Library, _: Job) -> Formula:
    def blur(image: Any) -> Any:
        down = window(lib.pad_mirror, image, 5)
        across = window(
            lib.pad_mirror, symmetric(lambda far: down(0, far), SSIM_BELL), 5
        )
        return symmetric(lambda far: across(far, 0), SSIM_BELL)

    def function(one: Any, other: Any) -> Any:
        a, b = (lib.cast(own, lib.module.float32) for own in (one, other))
        return similarity(blur(a), blur(b), blur(a * a + b * b), blur(a * b))

    return Formula(function)


def calmest(corners: list[tuple[Any, Any]], where: Any) -> Any:
    """Of values with their variances, the first that has the least."""
    best, least = corners[0]
    for value, variance in corners[1:]:
        is_less = variance < least
        best, least = where(is_less, value, best), where(is_less, variance, least)
    return best


def kuwahara(lib: Library, job: Job) -> Formula:
    xp, (rows, columns) = lib.module, job.shape

    def boxes(image: Any) -> Any:
        image = sum([image[d : d + rows + 3] for d in range(4)])
        return sum([image[:, d : d + columns + 3] for d in range(4)])

    def function(src: Any) -> Any:
        padded = lib.pad_edge(lib.cast(src, xp.int32), 3)
        sums = boxes(padded)
        variances = 16 * boxes(padded * padded) - sums * sums
        parts = [
            (slice(3 + dy, 3 + dy + rows), slice(3 + dx, 3 + dx + columns))
            for dx, dy in CORNERS
        ]
        best = calmest([(sums[own], variances[own]) for own in parts], xp.where)
        return lib.cast((best + 8) >> 4, xp.uint8)

    return Formula(function)


def deconvolve(lib: Library, job: Job) -> Formula:
    def defocus(image: Any) -> Any:
        at = window(lib.pad_mirror, image, 2)
        return sum([at(dx, dy) for dx, dy in LENS]) / 21

    def function(guess: Any, seen: Any) -> Any:
        return guess * defocus(seen / defocus(guess))

    return Formula(function, int(job.case.arguments["steps"]))


def tube(at: Taps, variance: int, sqrt: Any, above_0: Any, exp: Any) -> Any:
    """Frangi's measure at one scale."""
    xx, yy = at(-1, 0) + at(1, 0) - 2 * at(0, 0), at(0, -1) + at(0, 1) - 2 * at(0, 0)
    xy = (at(-1, -1) + at(1, 1) - at(1, -1) - at(-1, 1)) / 4
    mean, spread = (xx + yy) / 2, sqrt((xx - yy) * (xx - yy) / 4 + xy * xy)
    low, high = mean - spread, above_0(mean + spread)
    strength = variance * variance * (low * low + high * high)
    return exp(-2 * (low / high) * (low / high)) * (1 - exp(-200 * strength))


def vessels(lib: Library, _: Job) -> Formula:
    xp = lib.module

    def smooth(image: Any) -> Any:
        for dx, dy in (1, 0), (0, 1):
            at = window(lib.pad_mirror, image, 2)
            image = binomial(*[at(d * dx, d * dy) for d in range(-2, 3)])
        return image

    def measure(image: Any, variance: int) -> Any:
        at = window(lib.pad_mirror, image, 1)
        return tube(
            at, variance, xp.sqrt, lambda high: xp.clip(high, 1e-6, None), xp.exp
        )

    def function(src: Any) -> Any:
        fine = smooth(src)
        return xp.maximum(measure(fine, 1), measure(smooth(smooth(fine)), 3))

    return Formula(function)


def chroma_key(lib: Library, _: Job) -> Formula:
    xp, square = lib.module, [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]

    def function(front: Any, back: Any) -> Any:
        red, green, blue = [lib.cast(front[..., at], xp.int32) for at in range(3)]
        most = xp.maximum(red, blue)
        matte = lib.cast(xp.clip(255 - 4 * (green - most), 0, 255), xp.uint8)
        at = window(lib.pad_mirror, matte, 1)
        for tap in square:
            matte = xp.minimum(matte, at(*tap))
        at = window(lib.pad_mirror, lib.cast(matte, xp.int32), 1)
        soft: Any = sum([at(dx, dy) * (4 >> abs(dx) + abs(dy)) for dx, dy in square])
        share = ((soft + 8) >> 4)[..., None]
        front = xp.stack([red, xp.minimum(green, most), blue], -1)
        return lib.cast((share * front + (255 - share) * back + 127) // 255, xp.uint8)

    return Formula(function)


BUILT_IN = gaussian5, sobel, unsharp, harris, conv2d, demosaic, hotspot, hotspot3d
LONGER = ssim, kuwahara, deconvolve, vessels, chroma_key
FORMULAS = {formula.__name__: formula for formula in (*BUILT_IN, *LONGER)}
