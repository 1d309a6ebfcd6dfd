"""The longer pipelines in Halide. Symmetric filters keep a mirrored border so, and only the inputs need one."""

from typing import Any

import halide as hl

from ... import formulas
from .filters import RULES, keep_rows, total
from .pipeline import CLAMP, Pipeline, Plane, Stack

f32, MIRROR = hl.f32, RULES.mirror_interior


def ssim(own: Pipeline) -> Any:
    def blur(at: Plane, dx: int, dy: int) -> Any:
        return formulas.symmetric(
            lambda far: at(far * dx, far * dy), map(f32, formulas.SSIM_BELL)
        )

    [one], [other] = (own.padded(port, hl.Float(32), MIRROR) for port in own.parameters)
    a, b = one(), other()
    terms = own.private(a, b, a * a + b * b, a * b)
    columns = own.buffered(*(blur(term, 0, 1) for term in terms))
    a, b, squares, product = (blur(term, 1, 0) for term in columns)
    return own.output(formulas.similarity(a, b, squares, product, f32))


def kuwahara(own: Pipeline) -> Any:
    """Each square's variance is found once, for the four pixels that have it as a corner."""
    [at], span = own.padded("src", hl.UInt(16)), range(4)
    column = [at(0, d) for d in span]
    columns = own.private(total(column), total(hl.u32(p * p) for p in column))
    level, squares = (total(p(d, 0) for d in span) for p in columns)
    means, variances = own.buffered(
        hl.u8((level + 8) / 16), 16 * squares - hl.u32(level) * level
    )
    corners = [(means(*own), variances(*own)) for own in formulas.CORNERS]
    return own.output(formulas.calmest(corners, hl.select))


def deconvolve(own: Pipeline) -> Any:
    def defocus(at: Plane) -> Any:
        [three] = own.private(at(0, -1) + at() + at(0, 1))
        [five] = own.private(three() + at(0, -2) + at(0, 2))
        return (three(-2, 0) + five(-1, 0) + five() + five(1, 0) + three(2, 0)) / 21

    keep_rows(own, 16)
    [guess], [seen] = (own.padded(port, rule=MIRROR) for port in own.parameters)
    for step in range(1, own.fused + 1):
        [ratio] = own.buffered(seen() / defocus(guess))
        value = guess() * defocus(ratio)
        if step < own.fused:
            [guess] = own.buffered(value)
    own.repeat(int(own.job.case.arguments["steps"]) // own.fused)
    return own.output(value)


def vessels(own: Pipeline) -> Any:
    def smooth(at: Plane) -> Plane:
        [down] = own.private(formulas.binomial(*(at(0, d) for d in range(-2, 3))))
        return own.buffered(formulas.binomial(*(down(d, 0) for d in range(-2, 3))))[0]

    def tube(at: Plane, variance: int) -> Any:
        # It has no value for numbers far below 0.
        def exp(value: Any) -> Any:
            return hl.fast_exp(hl.max(value, -80))

        return formulas.tube(
            at, variance, hl.sqrt, lambda high: hl.max(high, f32(1e-6)), exp
        )

    keep_rows(own, 16)
    fine = smooth(*own.padded("src", rule=MIRROR))
    coarse = smooth(smooth(fine))
    return own.output(hl.max(tube(fine, 1), tube(coarse, 3)))


def chroma_key(own: Pipeline) -> Any:
    front = own.padded("front", rule=MIRROR)
    red, green, blue = (p() for p in front)
    excess = hl.saturating_sub(green, hl.max(red, blue))
    [matte] = own.buffered(255 - hl.u8_sat(4 * hl.u16(excess)))
    [down] = own.private(hl.min(matte(0, -1), matte(), matte(0, 1)))
    [choked] = own.private(hl.u16(hl.min(down(-1, 0), down(), down(1, 0))))
    [down] = own.private(choked(0, -1) + 2 * choked() + choked(0, 1))
    share = (down(-1, 0) + 2 * down() + down(1, 0) + 8) / 16
    red, green, blue = (p() for p in front)
    back = [own.in_vectors(p)() for p in Stack(CLAMP(own.parameters["back"]), 3)]
    pairs = zip((red, hl.min(green, hl.max(red, blue)), blue), back)
    return own.output(
        *(hl.u8((share * a + (255 - share) * b + 127) / 255) for a, b in pairs)
    )
