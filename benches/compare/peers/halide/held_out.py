"""The held-out pipelines in Halide. Each stage keeps its border's symmetry, so only the inputs need one."""

from typing import Any

import halide as hl

from ... import formulas, held_out
from .filters import RULES, keep_rows, total
from .pipeline import Pipeline, Plane, func, planes
from .strips import Strips

f32, MIRROR, FIVE = hl.f32, RULES.mirror_interior, range(-2, 3)


def inlined(*values: Any) -> list[Plane]:
    return planes(func(*values))


def gpu_inverse(positive: Any) -> Any:
    """Two instructions, where CUDA's `fast_inverse` is correctly rounded and takes many."""
    root = hl.fast_inverse_sqrt(positive)
    return root * root


def shallow_water(own: Pipeline) -> Any:
    """A GPU finds each flux once. A CPU keeps only those between rows, as loads cost it more than sums."""
    keep_rows(own, 4)
    is_cpu = isinstance(own, Strips)
    shared = inlined if is_cpu else own.private
    # A CPU's fast inverse has only 12 bits.
    inverse = held_out.reciprocal if is_cpu else gpu_inverse

    def through_face(fluxes: list[Plane], axis: int) -> list[Any]:
        halfway = held_out.halfway(water, fluxes, axis, f32)
        return held_out.flux(halfway, axis, inverse, f32)

    water = own.padded("water", rule=RULES.repeat_image)
    for step in range(1, own.fused + 1):
        cell = [p() for p in water]
        along_x, along_y = (held_out.flux(cell, axis, inverse, f32) for axis in (0, 1))
        xx, xy, yy = shared(along_x[1], along_x[2], along_y[2])
        east = shared(*through_face([water[1], xx, xy], 0))
        south = own.private(*through_face([water[2], xy, yy], 1))
        new = [held_out.balance(p(), e, s, f32) for p, e, s in zip(water, east, south)]
        if step < own.fused:
            water = own.buffered(*new)
    own.repeat(int(own.job.case.arguments["steps"]) // own.fused)
    return own.output(*new)


def starlet(own: Pipeline) -> Any:
    """Unless the scales are fused, each is a pass over the frame."""

    def spline(at: Plane, gap: int) -> Any:
        # At the widest gap, a thread's own pixels have no column in common.
        keep = own.buffered if gap == 4 else own.private
        [down] = keep(formulas.binomial(*(at(0, gap * d) for d in FIVE)))
        return formulas.binomial(*(down(gap * d, 0) for d in FIVE))

    keep_rows(own, 32)
    scales = own.padded("src", hl.Float(32), MIRROR)
    for gap in 1, 2:
        value = spline(scales[-1], gap)
        scales += (
            own.buffered(value) if own.fused > 1 else own.loaded(own.stored(value))
        )
    coarsest = spline(scales[-1], 4)
    levels = [*(p() for p in scales), coarsest]
    result = levels[0] + f32(0.5)
    for fine, coarse, (_, share) in zip(levels, levels[1:], held_out.SCALES):
        limit = f32(3 * share * own.job.case.arguments["noise"])
        result -= hl.clamp(fine - coarse, -limit, limit)
    return own.output(hl.u16(hl.clamp(result, f32(0), f32(65535))))


def occlusion(own: Pipeline) -> Any:
    [raw] = own.padded("depth", hl.Float(32), MIRROR)
    [depth] = own.buffered(raw() / 2048)
    inverse = hl.fast_inverse if isinstance(own, Strips) else gpu_inverse
    levels = held_out.openness(
        depth,
        inverse,
        hl.fast_inverse_sqrt,
        lambda value: hl.max(value, 0),
        f32,
    )
    [sky] = own.buffered(hl.u16(levels))
    [down] = own.private(total(sky(0, d) for d in FIVE))
    return own.output(hl.u8((total(down(d, 0) for d in FIVE) + 12) / 25))


def land_cover(own: Pipeline) -> Any:
    """A CPU counts each class's votes in bytes, and a GPU counts all of them in one word."""
    nearest = hl.min(*held_out.distances([hl.i32(p()) for p in own.padded("src")])) & 7
    classes = range(len(held_out.CLASSES))
    if isinstance(own, Strips):
        [label] = own.private(hl.u8(nearest))
        columns = own.private(
            *(total(hl.u8(label(0, d) == at) for d in FIVE) for at in classes)
        )
        votes = [total(p(d, 0) for d in FIVE) for p in columns]
    else:
        [vote] = own.buffered(hl.u32(1) << hl.u32(5 * nearest))
        [down] = own.private(total(vote(0, d) for d in FIVE))
        word = total(down(d, 0) for d in FIVE)
        votes = [(word >> 5 * at) & 31 for at in classes]
    return own.output(hl.u8(held_out.commonest(votes, hl.max)))


def steerable(own: Pipeline) -> Any:
    """The seven filters share five passes down the columns, and every pass folds its taps in two."""
    [at] = own.padded("src", hl.Float(32))
    passes = (
        held_out.line(at, name, 0, 1, lambda tap: f32(tap / 255))
        for name in held_out.COLUMNS
    )
    columns = dict(zip(held_out.COLUMNS, own.buffered(*passes)))
    responses = [
        held_out.line(columns[down], across, 1, 0, f32)
        for across, down in held_out.BASIS
    ]
    return own.output(held_out.harmonic(responses, hl.sqrt, f32))
