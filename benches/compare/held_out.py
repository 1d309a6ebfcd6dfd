"""The held-out pipelines as array expressions, and the arithmetic that Halide's programs share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .formulas import Formula, Library, Taps, binomial, symmetric, window
from .job import Job

GRAVITY, PACE = 9.8, 0.05
# The gap between the taps of each of `starlet`'s scales, and its share of the noise.
SCALES = (1, 0.889), (2, 0.2), (4, 0.086)
SAMPLES = [
    turned
    for x, y in ((2, 0), (3, 3), (6, 0))
    for turned in ((x, y), (-y, x), (-x, -y), (y, -x))
]
CLASSES = (
    (20, 35, 70),
    (35, 70, 40),
    (110, 150, 70),
    (170, 110, 70),
    (150, 145, 150),
    (235, 230, 225),
)
# What multiplies a Gaussian in each of `steerable`'s lines, and the lines across and down of each filter.
LINES: dict[str, Callable[[float], float]] = {
    "bell": lambda _: 1,
    "slope": lambda t: t,
    "second": lambda t: 0.9213 * (2 * t * t - 1),
    "mixed": lambda t: 1.843 * t,
    "cubic": lambda t: 0.978 * (t * t - 2.254) * t,
    "square": lambda t: 0.978 * (t * t - 0.7515),
}
BASIS = (
    ("second", "bell"),
    ("mixed", "slope"),
    ("bell", "second"),
    ("cubic", "bell"),
    ("square", "slope"),
    ("slope", "square"),
    ("bell", "cubic"),
)
COLUMNS = list(dict.fromkeys(down for _, down in BASIS))
# From the centre outwards. A line that is 0 there is odd.
TAPS = {
    name: [factor(0.67 * far) * math.exp(-((0.67 * far) ** 2)) for far in range(5)]
    for name, factor in LINES.items()
}


def reciprocal(value: Any) -> Any:
    return 1 / value


def flux(
    water: Sequence[Any], axis: int, inverse: Any = reciprocal, number: Any = float
) -> list[Any]:
    speed = water[1 + axis] * inverse(water[0])
    own = [water[1 + axis], water[1] * speed, water[2] * speed]
    own[1 + axis] = own[1 + axis] + number(GRAVITY / 2) * water[0] * water[0]
    return own


def halfway(
    water: Sequence[Taps], fluxes: Sequence[Taps], axis: int, number: Any = float
) -> list[Any]:
    """The water between a cell and the next, half a step later."""
    beyond = 1 - axis, axis
    return [
        (own(0, 0) + own(*beyond)) / 2 - number(PACE / 2) * (f(*beyond) - f(0, 0))
        for own, f in zip(water, fluxes)
    ]


def balance(own: Any, east: Taps, south: Taps, number: Any = float) -> Any:
    return own - number(PACE) * (east(0, 0) - east(-1, 0) + south(0, 0) - south(0, -1))


def shallow_water(lib: Library, job: Job) -> Formula:
    rows, columns = job.shape

    def part(image: Any, start: int, spare: int) -> Taps:
        """The frame, which begins at `start`, with `spare` more rows and columns."""
        return lambda dx, dy: image[
            start + dy : start + dy + rows + spare,
            start + dx : start + dx + columns + spare,
        ]

    def function(water: Any) -> Any:
        padded = [lib.pad_wrap(water[..., at], 1) for at in range(3)]
        cells, faces = [part(own, 0, 1) for own in padded], []
        for axis in 0, 1:
            fluxes = [part(own, 0, 1) for own in flux(padded, axis)]
            through = flux(halfway(cells, fluxes, axis), axis)
            faces.append([part(own, 1, 0) for own in through])
        new = [balance(water[..., at], faces[0][at], faces[1][at]) for at in range(3)]
        return lib.module.stack(new, -1)

    return Formula(function, int(job.case.arguments["steps"]))


def starlet(lib: Library, job: Job) -> Formula:
    """A soft threshold takes away the clamped detail."""
    xp, noise = lib.module, job.case.arguments["noise"]

    def function(src: Any) -> Any:
        result = coarse = lib.cast(src, xp.float32)
        for gap, share in SCALES:
            fine, limit = coarse, 3 * share * noise
            for dx, dy in (gap, 0), (0, gap):
                at = window(lib.pad_mirror, coarse, 2 * gap)
                coarse = binomial(*[at(d * dx, d * dy) for d in range(-2, 3)])
            result = result - xp.clip(fine - coarse, -limit, limit)
        return lib.cast(xp.clip(result + 0.5, 0, 65535), xp.uint16)

    return Formula(function)


def openness(
    depth: Taps, inverse: Any, rsqrt: Any, above_0: Any, number: Any = float
) -> Any:
    """In levels, of which the whole part counts."""
    across, down = (depth(1, 0) - depth(-1, 0)) / 2, (depth(0, 1) - depth(0, -1)) / 2
    scale = rsqrt(across * across + down * down + 1)
    hidden = []
    for dx, dy in SAMPLES:
        dz = depth(dx, dy) - depth(0, 0)
        height = (dx * across + dy * down - dz) * scale
        hidden.append(
            above_0(height - number(0.05)) * inverse(dx * dx + dy * dy + dz * dz)
        )
    return above_0(number(255.5) - number(127.5) * sum(hidden[1:], hidden[0]))


def sums_of_25(pad: Callable[[Any, int], Any], image: Any) -> Any:
    for dx, dy in (1, 0), (0, 1):
        at = window(pad, image, 2)
        image = sum([at(d * dx, d * dy) for d in range(-2, 3)])
    return image


def occlusion(lib: Library, _: Job) -> Formula:
    xp = lib.module

    def function(depth: Any) -> Any:
        at = window(lib.pad_mirror, lib.cast(depth, xp.float32) / 2048, 6)
        levels = openness(
            at,
            reciprocal,
            lambda own: 1 / xp.sqrt(own),
            lambda own: xp.clip(own, 0, None),
        )
        total = sums_of_25(lib.pad_mirror, lib.cast(levels, xp.int16))
        return lib.cast((total + 12) // 25, xp.uint8)

    return Formula(function)


def distances(colour: Sequence[Any]) -> list[Any]:
    """Each class's squared distance, less what all have in common, above three bits with its number."""
    return [
        sum(
            [own * (-16 * band) for own, band in zip(colour, mean)],
            8 * sum([band * band for band in mean]) + at,
        )
        for at, mean in enumerate(CLASSES)
    ]


def commonest(votes: Sequence[Any], maximum: Any) -> Any:
    """The first class with the most votes. All of it fits a byte."""
    best = votes[0] * 8 + 7
    for at in range(1, len(votes)):
        best = maximum(best, votes[at] * 8 + (7 - at))
    return 7 - (best & 7)


def land_cover(lib: Library, _: Job) -> Formula:
    """Each class counts its votes in five bits of one word."""
    xp = lib.module

    def function(src: Any) -> Any:
        least, *rest = distances([lib.cast(src[..., at], xp.int32) for at in range(3)])
        for own in rest:
            least = xp.minimum(least, own)
        words = sums_of_25(lib.pad_edge, xp.ones_like(least) << 5 * (least & 7))
        votes = [(words >> 5 * at) & 31 for at in range(len(CLASSES))]
        return lib.cast(commonest(votes, xp.maximum), xp.uint8)

    return Formula(function)


def line(at: Taps, name: str, dx: int, dy: int, number: Any = float) -> Any:
    """One of `steerable`'s filters along a row or a column."""
    taps = [number(tap) for tap in TAPS[name]]
    if TAPS[name][0]:
        return symmetric(lambda far: at(far * dx, far * dy), taps)
    first, *rest = [
        taps[far] * (at(far * dx, far * dy) - at(-far * dx, -far * dy))
        for far in range(1, 5)
    ]
    return sum(rest, first)


def harmonic(responses: Sequence[Any], sqrt: Any, number: Any = float) -> Any:
    ga, gb, gc, ha, hb, hc, hd = responses
    cosine = (
        (ga * ga - gc * gc) / 2
        + number(0.46875) * (ha * ha - hd * hd)
        + number(0.28125) * (hb * hb - hc * hc)
        + number(0.1875) * (ha * hc - hb * hd)
    )
    sine = (
        gb * (ga + gc)
        + number(0.9375) * (hc * hd + ha * hb)
        + number(1.6875) * hb * hc
        + number(0.1875) * ha * hd
    )
    return sqrt(cosine * cosine + sine * sine)


def steerable(lib: Library, _: Job) -> Formula:
    xp = lib.module

    def function(src: Any) -> Any:
        at = window(lib.pad_edge, lib.cast(src, xp.float32) / 255, 4)
        columns = {own: window(lib.pad_edge, line(at, own, 0, 1), 4) for own in COLUMNS}
        responses = [line(columns[down], across, 1, 0) for across, down in BASIS]
        return harmonic(responses, xp.sqrt)

    return Formula(function)


HELD_OUT = shallow_water, starlet, occlusion, land_cover, steerable
FORMULAS = {formula.__name__: formula for formula in HELD_OUT}
