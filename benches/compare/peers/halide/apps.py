"""The designs of benches/contender/apps in Halide."""

from collections.abc import Callable, Sequence
from typing import Any

import halide as hl

from ... import formulas, sensor
from .filters import RULES, by_site, corners, total
from .pipeline import Pipeline, Plane, Stack, c, func, x, y
from .tiles import Tiles, block_x, block_y, column, row

f32 = hl.f32


def luma(colours: Sequence[Any]) -> Any:
    return total(f32(w) * own for w, own in zip(formulas.LUMA, colours))


def nl_means(own: Pipeline) -> Any:
    """A pass over the frame for each row of the search area."""
    span, own.margin = range(-3, 4), 3
    falloff, sums = f32(-1 / (49 * 0.12**2)), [f32(0)] * 4
    for dy in span:
        src = own.padded("src")
        apart = own.buffered(
            *(total((p() - p(dx, dy)) * (p() - p(dx, dy)) for p in src) for dx in span)
        )
        columns = own.buffered(*(total(p(0, d) for d in span) for p in apart))
        for dx, p in zip(span, columns):
            weight = hl.fast_exp(falloff * total(p(d, 0) for d in span))
            terms = [*(weight * colour(dx, dy) for colour in src), weight]
            sums = [a + b for a, b in zip(sums, terms)]
        if dy < span[-1]:
            sums = [plane() for plane in own.stored(*sums)]
    return own.output(*(hl.clamp(s / sums[3], f32(0), f32(1)) for s in sums[:3]))


def max_filter(own: Pipeline) -> Any:
    """Each column of the disc is two runs of 8, 16 or 32 rows, which may overlap."""

    def taller(runs: Any, rows: int, count: int) -> list[Any]:
        return [hl.max(*(p(0, rows * at) for at in range(count))) for p in runs]

    eights = own.stored(*taller(own.padded("src"), 1, 8))
    longer = list(own.stored(*taller(eights, 8, 2), *taller(eights, 8, 4)))
    runs = {8: list(eights), 16: longer[:3], 32: longer[3:]}

    def disc(channel: int) -> Any:
        ends = []
        for dx, reach in formulas.DISC.items():
            rows = max(rows for rows in runs if rows <= 2 * reach + 1)
            ends += [runs[rows][channel](dx, dy) for dy in (-reach, reach + 1 - rows)]
        return hl.max(*ends)

    return own.output(*map(disc, range(3)))


def unsharp_rgb(own: Pipeline) -> Any:
    def blur(at: Callable[[int], Any]) -> Any:
        return formulas.symmetric(at, map(f32, formulas.BELL))

    src = own.padded("src")
    [grey] = own.buffered(luma([p() for p in src]))
    [down] = own.private(blur(lambda far: grey(0, far)))
    gain = (2 * grey() - blur(lambda far: down(far, 0))) / grey()
    return own.output(*(gain * p() for p in src))


def harris_rgb(own: Pipeline) -> Any:
    [grey] = own.buffered(luma([p() for p in own.padded("src")]))
    slopes = own.private(*(slope / 12 for slope in formulas.slopes(grey)))
    return own.output(corners(*(own.edge(slope, 1) for slope in slopes)))


def stencil_chain(own: Pipeline) -> Any:
    """The weights are factored by hand."""
    stages, span = own.job.case.settings["stages"], range(-2, 3)
    [at], own.margin = own.padded("src"), 2 * stages
    for stage in range(1, stages + 1):
        [down] = own.private(total((d + 3) * at(0, d) for d in span))
        value = total((d + 3) * down(d, 0) for d in span)
        if stage < stages:
            [at] = (
                own.buffered(value)
                if stage % own.fused
                else own.loaded(own.stored(value))
            )
    return own.output(value)


def iir_blur(own: Pipeline) -> Any:
    """Sweeps down and up the columns, which are the only parallel work, and transposes. Twice."""
    image, alpha = own.parameters["src"], f32(0.5)
    for rows in own.job.shape:
        down, up, turned, step = (
            hl.Func(),
            hl.Func(),
            hl.Func(),
            hl.RDom([(1, rows - 1)]),
        )
        for swept, source, first, way in (down, image, 0, 1), (up, down, rows - 1, -1):
            at = first + way * step.x
            swept[x, y, c] = hl.undef(hl.Float(32))
            swept[x, first, c] = source[x, first, c]
            swept[x, at, c] = (1 - alpha) * swept[x, at - way, c] + alpha * source[
                x, at, c
            ]
            swept.compute_root()
            for update in map(swept.update, range(2)):
                if isinstance(own, Tiles):
                    update.gpu_tile(x, block_x, column, 32).gpu_blocks(c)
                else:
                    update.vectorize(x, 16).parallel(c)
            swept.update(1).unroll(step.x, 32, hl.TailStrategy.GuardWithIf)
        turned[x, y, c] = up[y, x, c]
        image = turned.compute_root().bound(c, 0, 3)
        if isinstance(own, Tiles):
            turned.tile(x, y, block_x, block_y, x, y, 32, 32).split(y, y, row, 4)
            turned.unroll(row).gpu_threads(x, y).gpu_blocks(block_x, block_y, c)
            staged = up.in_(turned).compute_at(turned, block_x).align_storage(x, 33)
            staged.split(y, y, row, 4).unroll(row).gpu_threads(x, y)
    return image


def bilateral_grid(own: Pipeline) -> Any:
    """A thread has all the layers of a cell in its registers."""
    cell, layers, own.margin = 8, 12, 32
    src, pixel = RULES.repeat_edge(own.parameters["src"]), hl.RDom([(-4, 8)] * 2)
    value = hl.clamp(src[cell * x + pixel.x, cell * y + pixel.y], f32(0), f32(1))
    layer, votes = hl.i32(value * 10 + f32(0.5)), func(*[f32(0)] * 2 * layers)
    votes[x, y] = tuple(
        votes[x, y][at]
        + hl.select(layer == at // 2, f32(1) if at % 2 else value, f32(0))
        for at in range(2 * layers)
    )
    grid = [f32(0)] * 4 + [p() for p in own.keep(votes)] + [f32(0)] * 4
    blurred = (formulas.binomial(*grid[at : at + 9 : 2]) for at in range(2 * layers))
    stack = own.stored(*blurred, scale=cell)
    for dx, dy in (1, 0), (0, 1):
        taps = ([p(d * dx, d * dy) for d in range(-2, 3)] for p in stack)
        stack = own.stored(*(formulas.binomial(*five) for five in taps), scale=cell)
    level = hl.clamp(src[x, y], f32(0), f32(1)) * 10
    below = hl.clamp(hl.i32(level), 0, layers - 2)

    def flat(at: Any) -> Any:
        def line(dy: int) -> Any:
            ends = (stack[at].read(x / cell + dx, y / cell + dy) for dx in (0, 1))
            return hl.lerp(*ends, f32(x % cell) / cell)

        return hl.lerp(line(0), line(1), f32(y % cell) / cell)

    sums = [
        hl.lerp(flat(2 * below + at), flat(2 * below + 2 + at), level - below)
        for at in (0, 1)
    ]
    return own.output(sums[0] / sums[1])


def halved(plane: Plane) -> Any:
    def smooth(at: Callable[[int], Any]) -> Any:
        return (at(-1) + 3 * (at(0) + at(1)) + at(2)) / 8

    return smooth(lambda dx: smooth(lambda dy: plane.read(2 * x + dx, 2 * y + dy)))


def doubled(plane: Plane) -> Any:
    def blend(at: Callable[[Any], Any], place: Any) -> Any:
        return hl.lerp(
            at((place - 1) / 2), at((place + 1) / 2), f32(3 - place % 2 * 2) / 4
        )

    return blend(lambda v: blend(lambda u: plane.read(u, v), x), y)


def local_laplacian(own: Pipeline) -> Any:
    """The last channel of each scale is the grey picture itself."""
    levels, scales = 8, own.job.case.settings["scales"]
    steps, src = levels - 1, Stack(RULES.repeat_edge(own.parameters["src"]), 3)
    grey = luma([f32(p()) / 65535 for p in src])

    def enhanced(level: Any) -> Any:
        far = (
            hl.floor(hl.clamp(grey * (steps * 256), f32(0), f32(steps * 256))) / 256
            - level
        )
        return grey + far * hl.fast_exp(far * far / -2) / steps

    pyramid: list[Any] = [own.buffered(*map(enhanced, range(levels)), grey)]
    for scale in range(1, scales):
        pyramid.append(
            own.stored(*map(halved, pyramid[-1]), scale=2**scale, clamps=True)
        )
    for scale in reversed(range(scales)):
        level = steps * (pyramid[scale][levels]() if scale else grey)
        below = hl.clamp(hl.i32(level), 0, levels - 2)
        bands = [
            pyramid[scale][at]() if scale else enhanced(at) for at in (below, below + 1)
        ]
        if scale == scales - 1:
            value = hl.lerp(*bands, level - below)
            continue
        coarse = [doubled(pyramid[scale + 1][at]) for at in (below, below + 1)]
        [result] = own.stored(value, scale=2 << scale, clamps=True)
        value = doubled(result) + hl.lerp(
            bands[0] - coarse[0], bands[1] - coarse[1], level - below
        )
    gain = (value + f32(0.01)) / (grey + f32(0.01))
    return own.output(*(hl.u16(hl.clamp(gain * p(), f32(0), f32(65535))) for p in src))


def camera_pipe(own: Pipeline) -> Any:
    def mean(a: Any, b: Any) -> Any:
        return hl.cast(a.type(), (hl.i32(a) + b + 1) >> 1)

    def middle(at: Plane, dx: int, dy: int) -> Any:
        return mean(at(-dx, -dy), at(dx, dy))

    def is_smoother(one: tuple[int, int], other: tuple[int, int]) -> Any:
        a, b = (hl.absd(raw(-dx, -dy), raw(dx, dy)) for dx, dy in (one, other))
        return a < b

    def along(dx: int, dy: int) -> Any:
        return middle(raw, dx, dy) + green() - middle(green, dx, dy)

    [hot] = own.padded("raw", rule=RULES.mirror_interior)
    around = hl.max(hot(-2, 0), hot(2, 0), hot(0, -2), hot(0, 2))
    [raw] = own.buffered(hl.min(hot(), around))
    guess = hl.select(is_smoother((1, 0), (0, 1)), middle(raw, 1, 0), middle(raw, 0, 1))
    [green] = own.buffered(by_site(raw(), guess, guess, raw()))
    diagonal = hl.select(is_smoother((1, -1), (1, 1)), along(1, -1), along(1, 1))
    red = by_site(along(1, 0), raw(), diagonal, along(0, 1))
    blue = by_site(along(0, 1), diagonal, raw(), along(1, 0))
    sensed = [*(hl.i32(hl.i16(colour)) for colour in (red, green(), blue)), 1]
    mixed = (
        total(w * s for w, s in zip(ws, sensed)) for ws in sensor.matrix().tolist()
    )
    curve = hl.Buffer(sensor.tone_curve()).copy()
    developed = own.buffered(
        *(curve[hl.i32(hl.clamp(hl.i16(m >> 8), 0, 1023))] for m in mixed)
    )

    def sharpened(at: Plane) -> Any:
        left, centre, right = (
            mean(mean(at(d, -1), at(d, 1)), at(d, 0)) for d in (-1, 0, 1)
        )
        return hl.u8_sat(2 * hl.i16(at()) - mean(mean(left, right), centre))

    return own.output(*(sharpened(own.edge(plane, 1)) for plane in developed))
