"""The built-in designs in Halide. Each gives its output, with its loops laid out."""

from functools import reduce
from itertools import product
from typing import Any

import halide as hl

from ... import formulas
from .pipeline import Pipeline, Plane, c, func, x, y
from .strips import Strips

RULES = hl.BoundaryConditions


def total(terms: Any) -> Any:
    return reduce(lambda a, b: a + b, terms)


def two_vectors(own: Pipeline) -> None:
    if isinstance(own, Strips):
        own.vectors = 2


def keep_rows(own: Pipeline, rows: int) -> None:
    if isinstance(own, Strips):
        own.kept_rows = rows


def gaussian5(own: Pipeline) -> Any:
    two_vectors(own)
    [at] = own.padded("src")
    [at] = own.private(formulas.binomial(*(at(d, 0) for d in range(-2, 3))))
    return own.output(formulas.binomial(*(at(0, d) for d in range(-2, 3))))


def sobel(own: Pipeline) -> Any:
    gx, gy = formulas.slopes(*own.padded("src", hl.Int(16)))
    return own.output(hl.u8_sat(hl.abs(gx) + hl.abs(gy)))


def unsharp(own: Pipeline) -> Any:
    [at] = own.padded("src", hl.UInt(16))
    return own.output(hl.u8_sat(2 * hl.i16(at()) - hl.i16(formulas.box(at) / 9)))


def corners(gx: Plane, gy: Plane) -> Any:
    def box(a: Plane, b: Plane) -> Any:
        return formulas.box(lambda dx, dy: a(dx, dy) * b(dx, dy))

    sums = box(gx, gx), box(gy, gy), box(gx, gy)
    return formulas.corner_response(*sums, hl.f32(0.04))


def harris(own: Pipeline) -> Any:
    slopes = own.private(*formulas.slopes(*own.padded("src")))
    return own.output(corners(*(own.edge(slope, 1) for slope in slopes)))


def conv2d(own: Pipeline) -> Any:
    """On a CPU, four vectors of sums stay in registers while the loop goes through the mask's rows."""
    [at] = own.padded("src", rule=lambda image: RULES.constant_exterior(image, 0))
    r, mask = own.job.case.settings["radius"], own.parameters["mask"]
    if not isinstance(own, Strips):
        square = product(range(-r, r + 1), repeat=2)
        return own.output(total(at(dx, dy) * mask[r - dx, r - dy] for dy, dx in square))
    tap, sums = hl.RDom([(-r, 2 * r + 1)] * 2), func(hl.f32(0))
    sums[x, y] += at(tap.x, tap.y) * mask[r - tap.x, r - tap.y]
    own.vectors, lanes = 4, own.lanes(sums)
    output = own.output(sums[x, y])
    sums.compute_at(output, x).vectorize(x, lanes).unroll(x)
    sums.update().reorder(x, tap.x, tap.y).vectorize(x, lanes).unroll(x).unroll(tap.x)
    if r <= 3:
        sums.update().unroll(tap.y)
    return output


def by_site(first: Any, beside: Any, below: Any, last: Any) -> Any:
    """One value for each place in a mosaic's square."""
    even = hl.select(x % 2 == 0, first, beside)
    return hl.select(y % 2 == 0, even, hl.select(x % 2 == 0, below, last))


def demosaic(own: Pipeline) -> Any:
    [at] = own.padded("raw", hl.Int(16), RULES.mirror_interior)
    raw, filtered = hl.u8(at()), formulas.malvar(at)
    cross, diagonal, row, column = (hl.u8_sat((f + 8) >> 4) for f in filtered)
    colours = [
        by_site(raw, row, column, diagonal),
        by_site(cross, raw, raw, cross),
        by_site(diagonal, column, row, raw),
    ]
    if not isinstance(own, Strips):
        return own.output(*colours)
    # Rows go in pairs, so that each has only its own filters.
    rgb, pair, (height, width) = hl.Func(), hl.Var("pair"), own.job.shape
    rgb[c, x, y] = hl.mux(c, colours)
    rgb.output_buffer().dim(1).set_stride(3)
    rgb.bound(c, 0, 3).bound(x, 0, width).bound(y, 0, height)
    rgb.unroll(c).split(y, y, pair, 2).unroll(pair)
    own.rows, own.is_interleaved = own.rows // 2, True
    own.lay_out(rgb, 1)
    return rgb


def hotspot(own: Pipeline) -> Any:
    """A step keeps a reflected border reflected, so only the inputs need one."""
    two_vectors(own)
    cell = [hl.f32(number) for number in formulas.chip_cell(own.job)]
    [at], [power] = (
        own.padded(port, rule=RULES.mirror_image) for port in own.parameters
    )
    for _ in range(own.fused - 1):
        [at] = own.buffered(formulas.heat_step(at, power(), cell))
    own.repeat(int(own.job.case.arguments["steps"]) // own.fused)
    return own.output(formulas.heat_step(at, power(), cell))
