"""What a Halide program is written with. It says where each image lives, and a schedule does the rest.

Sizes are constants, channels are planes, and floats may be contracted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import halide as hl
import numpy as np

from ...job import Job, Shape

CLAMP = hl.BoundaryConditions.repeat_edge
x, y, c = (hl.Var(name) for name in "xyc")


def func(*values: Any) -> Any:
    image = hl.Func()
    image[x, y] = values if len(values) > 1 else values[0]
    return image


def bounds(shape: Shape) -> list[tuple[int, int]]:
    return [(0, side) for side in shape[::-1]]


@dataclass(frozen=True)
class Plane:
    """One channel. `read` takes a column and a row, and a call takes offsets from the pixel."""

    read: Callable[[Any, Any], Any]

    def __call__(self, dx: Any = 0, dy: Any = 0) -> Any:
        value = self.read(x + dx, y + dy)
        return value if isinstance(value, hl.Expr) else hl.Expr(value)


def planes(image: Any) -> list[Plane]:
    """Of a function whose value may be a tuple."""
    if image.outputs() == 1:
        return [Plane(lambda x, y: image[x, y])]

    def plane(at: int) -> Plane:
        return Plane(lambda x, y: image[x, y][at])

    return [plane(at) for at in range(image.outputs())]


@dataclass(frozen=True)
class Stack:
    """Channels in memory, of which the data may choose one."""

    image: Any
    count: int

    def __getitem__(self, at: Any) -> Plane:
        channel = [at] if self.count > 1 else []
        return Plane(lambda x, y: self.image[[x, y, *channel]])

    def __iter__(self) -> Iterator[Plane]:
        return (self[at] for at in range(self.count))


class Pipeline:
    """One schedule of one job. A subclass lays out the loops."""

    target: Any

    def __init__(self, job: Job, stages_input: bool, fused: int) -> None:
        self.job, self.stages_input = job, stages_input
        # How many stages of a chain, or time steps, go through the frame together.
        self.fused = fused
        self.parameters: dict[str, Any] = {}
        # The pixels at each edge for which the program has another rule than stencl's design.
        self.margin = 0
        # How often it runs, each time with its last result for the first input.
        self.calls = 1
        for port, array in job.inputs.items():
            kind = {"u": hl.UInt, "i": hl.Int, "f": hl.Float}[array.dtype.kind]
            image = hl.ImageParam(kind(8 * array.itemsize), array.ndim)
            self.parameters[port] = image
            fix_layout(image, [*array.shape[1::-1], *array.shape[2:]])

    def padded(self, port: str, element: Any = None, rule: Any = CLAMP) -> list[Plane]:
        """An input's channels."""
        count = (*self.job.inputs[port].shape, 1)[2]
        channels = Stack(rule(self.parameters[port]), count)
        return self.loaded(channels, element)

    def loaded(self, stack: Stack, element: Any = None) -> list[Plane]:
        """The channels of an image in memory, for a stencil to read."""

        def cast(plane: Plane) -> Plane:
            return Plane(lambda x, y: hl.cast(element, plane.read(x, y)))

        channels = map(self.in_vectors, stack)
        own = list(map(cast, channels) if element else channels)
        return self.buffered(*(plane() for plane in own)) if self.stages_input else own

    def private(self, *values: Any) -> list[Plane]:
        """In a CPU's line buffer, or a GPU's registers. Only the next image that is not private may need it."""
        return self.keep(func(*values))

    def stored(self, *values: Any, scale: int = 1, clamps: bool = False) -> Stack:
        """A whole image in memory, `scale` times smaller than the frame."""
        image = self.joined(*values)
        self.lay_out(image, scale)
        shape = tuple(-(-side // scale) for side in self.job.shape)
        return Stack(CLAMP(image, bounds(shape)) if clamps else image, len(values))

    def joined(self, *values: Any) -> Any:
        channels = [own() for own in self.before_storing(*values)]
        if len(channels) == 1:
            return func(*channels)
        image = hl.Func()
        image[x, y, c] = hl.mux(c, channels)
        return image.bound(c, 0, len(values)).reorder(c, x, y).unroll(c)

    def output(self, *values: Any) -> Any:
        image = self.joined(*values)
        sides = self.output_shape()[::-1]
        image.bound(x, 0, sides[0]).bound(y, 0, sides[1])
        fix_layout(image.output_buffer(), [*sides, len(values)][: image.dimensions()])
        self.lay_out(image, 1, is_output=True)
        return image

    def repeat(self, calls: int) -> None:
        """Has it run so often, each time with its last result for the first input."""
        self.calls = calls

    def output_shape(self) -> Shape:
        """It may have spare rows."""
        return self.job.shape

    def buffered(self, *values: Any) -> list[Plane]:
        """In a CPU's line buffer, or a GPU's shared memory."""
        return self.private(*values)

    def in_vectors(self, plane: Plane) -> Plane:
        """A channel in memory, as it is best loaded."""
        return plane

    def before_storing(self, *values: Any) -> list[Plane]:
        """The channels of a pixel, as they are best stored."""
        return planes(func(*values))

    def keep(self, image: Any) -> list[Plane]:
        """Makes a function private."""
        raise NotImplementedError

    def edge(self, plane: Plane, reach: int) -> Plane:
        """Repeats an intermediate's edge as stencl does, if that is cheap. It bears on `reach` pixels."""
        raise NotImplementedError

    def lay_out(self, image: Any, scale: int, is_output: bool = False) -> None:
        """The loops of a whole image, and of the intermediates since the last one."""
        raise NotImplementedError


def fix_layout(buffer: Any, sides: list[int]) -> None:
    step = 1
    for axis, side in enumerate(sides):
        buffer.dim(axis).set_bounds(0, side).set_stride(step)
        step *= side


def element(image: Any) -> np.dtype:
    own = image.type()
    kind = "f" if own.is_float() else "u" if own.is_uint() else "i"
    return np.dtype(f"{kind}{own.bits() // 8}")
