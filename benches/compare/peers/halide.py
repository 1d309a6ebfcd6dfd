"""Halide, scheduled as its own apps are: parallel strips of rows, vectors, and line buffers.

Sizes are constants, and floats may be contracted. Each design has several schedules.
"""

from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

import halide as hl
import numpy as np

from .. import formulas
from ..job import Array, Entries, Entry, Job

TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)
CLAMP, REFLECT = hl.BoundaryConditions.repeat_edge, hl.BoundaryConditions.mirror_image
x, y, c, strip = (hl.Var(name) for name in ("x", "y", "c", "strip"))


def version() -> str:
    return metadata.version("halide")


def zeros(image: Any) -> Any:
    return hl.BoundaryConditions.constant_exterior(image, 0)


def func(value: Any) -> Any:
    image = hl.Func()
    image[x, y] = value
    return image


def taps(image: Any) -> formulas.Taps:
    return lambda dx, dy: image[x + dx, y + dy]


class Pipeline:
    """One schedule of a job. With `stages_input`, padded rows of the input are kept too."""

    def __init__(self, job: Job, rows: int, stages_input: bool) -> None:
        self.job, self.rows, self.stages_input = job, rows, stages_input
        self.bounds = [(0, side) for side in job.shape[::-1]]
        self.parameters: list[Any] = []
        self.lines: list[Any] = []
        self.how = f"{rows} rows{', input staged' if stages_input else ''}"

    def input(self, port: str) -> Any:
        array = self.job.inputs[port]
        image = hl.ImageParam(hl.Buffer(array).type(), 2)
        image.dim(0).set_bounds(0, array.shape[1])
        image.dim(1).set_bounds(0, array.shape[0]).set_stride(array.shape[1])
        self.parameters.append(image)
        return image

    def padded(
        self, port: str, element: Any = None, rule: Any = CLAMP
    ) -> formulas.Taps:
        image = rule(self.input(port))
        image = func(hl.cast(element, image[x, y]) if element else image[x, y])
        self.lines += [image] if self.stages_input else []
        return taps(image)

    def buffered(self, value: Any, clamps: bool = True) -> formulas.Taps:
        """An intermediate in a line buffer."""
        self.lines.append(image := func(value))
        return taps(CLAMP(image, self.bounds) if clamps else image)

    def compile(self, output: Any, lanes: int) -> Any:
        output.bound(x, *self.bounds[0]).bound(y, *self.bounds[1])
        output.split(y, strip, y, self.rows).parallel(strip).vectorize(x, lanes)
        for line in self.lines:
            line.store_at(output, strip).compute_at(output, y)
            line.vectorize(x, TARGET.natural_vector_size(line.type()))
        return output.compile_to_callable(self.parameters, TARGET)

    def entry(self, value: Any, vectors: int = 2) -> Entry:
        output, inputs = func(value), list(self.job.inputs.values())
        compiled = self.compile(
            output, vectors * TARGET.natural_vector_size(value.type())
        )
        dst = np.empty(self.job.shape, inputs[0].dtype)
        return Entry(self.how, partial(into, dst, compiled, *inputs, dst))


def into(result: Array, compiled: Any, *arrays: Any) -> Array:
    compiled(*arrays)
    return result


def gaussian5(own: Pipeline) -> Entry:
    at = own.padded("src")
    at = own.buffered(formulas.binomial(*(at(d, 0) for d in range(-2, 3))), False)
    return own.entry(formulas.binomial(*(at(0, d) for d in range(-2, 3))))


def sobel(own: Pipeline) -> Entry:
    gx, gy = formulas.slopes(own.padded("src", hl.Int(16)))
    return own.entry(hl.u8_sat(hl.abs(gx) + hl.abs(gy)), 1)


def unsharp(own: Pipeline) -> Entry:
    at = own.padded("src", hl.UInt(16))
    return own.entry(hl.u8_sat(2 * hl.i16(at(0, 0)) - hl.i16(formulas.box(at) / 9)), 1)


def harris(own: Pipeline) -> Entry:
    gx, gy = (own.buffered(slope) for slope in formulas.slopes(own.padded("src")))
    own.lines[-1].compute_with(own.lines[-2], x)

    def total(a: formulas.Taps, b: formulas.Taps) -> Any:
        return formulas.box(lambda dx, dy: a(dx, dy) * b(dx, dy))

    sums = total(gx, gx), total(gy, gy), total(gx, gy)
    return own.entry(formulas.corner_response(*sums, hl.f32(0.04)), 1)


def conv2d(own: Pipeline) -> Entry:
    """Four vectors of sums stay in registers while the loop goes through the mask's rows."""
    at, mask = own.padded("src", rule=zeros), own.input("mask")
    r, lanes = own.job.case.settings["radius"], TARGET.natural_vector_size(hl.Float(32))
    tap, total = hl.RDom([(-r, 2 * r + 1)] * 2), func(hl.f32(0))
    total[x, y] += at(tap.x, tap.y) * mask[r - tap.x, r - tap.y]
    output = func(total[x, y])
    total.compute_at(output, x).vectorize(x, lanes).unroll(x)
    total.update().reorder(x, tap.x, tap.y).vectorize(x, lanes).unroll(x).unroll(tap.x)
    if r <= 3:
        total.update().unroll(tap.y)
    compiled, dst = own.compile(output, 4 * lanes), np.empty(own.job.shape, np.float32)
    return Entry(own.how, partial(into, dst, compiled, *own.job.inputs.values(), dst))


def demosaic(own: Pipeline) -> Entry:
    """Rows go in pairs, so that each has only its own filters."""
    at = own.padded("raw", hl.Int(16), rule=hl.BoundaryConditions.mirror_interior)
    cross, diagonal, row, column = (
        hl.u8_sat((f + 8) >> 4) for f in formulas.malvar(at)
    )
    raw, rgb, pair = hl.u8(at(0, 0)), hl.Func(), hl.Var("pair")

    def by_site(red: Any, beside: Any, below: Any, blue: Any) -> Any:
        even, odd = (
            hl.select(x % 2 == 0, red, beside),
            hl.select(x % 2 == 0, below, blue),
        )
        return hl.select(y % 2 == 0, even, odd)

    colours = [
        by_site(raw, row, column, diagonal),
        by_site(cross, raw, raw, cross),
        by_site(diagonal, column, row, raw),
    ]
    rgb[c, x, y] = hl.mux(c, colours)
    rgb.output_buffer().dim(1).set_stride(3)
    rgb.bound(c, 0, 3).unroll(c).split(y, y, pair, 2).unroll(pair)
    own.rows //= 2
    compiled = own.compile(rgb, TARGET.natural_vector_size(hl.UInt(8)))
    dst = np.empty((*own.job.shape, 3), np.uint8)
    return Entry(own.how, partial(into, dst, compiled, own.job.inputs["raw"], dst))


def hotspot(own: Pipeline, fused: int) -> Entry:
    """A step keeps a reflected border reflected, so only the inputs need one."""
    cell = [hl.f32(number) for number in formulas.chip_cell(own.job)]
    at, power = (
        own.padded("temp", rule=REFLECT),
        own.padded("power", rule=REFLECT)(0, 0),
    )
    for _ in range(fused - 1):
        at = own.buffered(formulas.heat_step(at, power, cell), False)
    lanes = 2 * TARGET.natural_vector_size(hl.Float(32))
    compiled = own.compile(func(formulas.heat_step(at, power, cell)), lanes)
    states = [np.empty(own.job.shape, np.float32) for _ in range(2)]

    def run() -> Array:
        temp, heating = own.job.inputs.values()
        for turn in range(int(own.job.case.arguments["steps"]) // fused):
            temp = into(states[turn % 2], compiled, temp, heating, states[turn % 2])
        return temp

    return Entry(f"{own.how}, {fused} steps fused", run)


def schedules(design: Callable[[Pipeline], Entry], job: Job) -> list[Entry]:
    choices = [(32, False), (32, True), (120, True)]
    return [design(Pipeline(job, *choice)) for choice in choices]


def time_steps(job: Job) -> list[Entry]:
    return [hotspot(Pipeline(job, 120, True), fused) for fused in (4, 8)]


ENTRIES: Entries = {
    **{
        own.__name__: partial(schedules, own)
        for own in (gaussian5, sobel, unsharp, harris, conv2d, demosaic)
    },
    "hotspot": time_steps,
}
