"""A GPU's schedule: a block for each tile, shared memory, and several pixels for each thread."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import halide as hl

from ...job import Job, Shape
from .pipeline import Pipeline, Plane, func, planes, x, y

TARGET = "x86-64-linux-avx2-cuda-cuda_capability_86-no_asserts-no_bounds_query"
column, row, block_x, block_y = (
    hl.Var(name) for name in ("column", "row", "block_x", "block_y")
)


@dataclass(frozen=True)
class Tiling:
    threads: tuple[int, int]
    # Each thread's columns and rows.
    pixels: tuple[int, int]
    # Without, every intermediate is in registers.
    shares: bool = True
    stages_input: bool = False
    fused: int = 1

    def __str__(self) -> str:
        text = "{}x{} threads of {}x{}".format(*self.threads, *self.pixels)
        text += ", registers" * (not self.shares) + ", input staged" * self.stages_input
        return text + f", {self.fused} fused" * (self.fused > 1)


class Place(Enum):
    SHARED = auto()
    REGISTERS = auto()
    # A copy in registers, by aligned vectors.
    LOADED = auto()


class Tiles(Pipeline):
    """Only loads and stores are vectors: a shifted vector of registers would go through memory."""

    target = hl.Target(TARGET)

    def __init__(self, job: Job, tiling: Tiling) -> None:
        super().__init__(job, tiling.stages_input, tiling.fused)
        self.tiling = tiling
        self.lines: list[tuple[Any, Place]] = []
        # The copies that the threads of the next shared or stored image load.
        self.copies: dict[Plane, Plane] = {}
        for image in self.parameters.values():
            image.set_host_alignment(16)

    def keep(self, image: Any, place: Place = Place.REGISTERS) -> list[Plane]:
        self.lines.append((image, place))
        return planes(image)

    def buffered(self, *values: Any) -> list[Plane]:
        own = self.private(*values)
        if not self.tiling.shares:
            return own
        shared = self.keep(func(*(plane() for plane in own)), Place.SHARED)
        self.copies = {}
        return list(map(self.in_vectors, shared))

    def in_vectors(self, plane: Plane) -> Plane:
        def read(x: Any, y: Any) -> Any:
            if plane not in self.copies:
                [self.copies[plane]] = self.keep(func(plane()), Place.LOADED)
            return self.copies[plane].read(x, y)

        return Plane(read)

    def before_storing(self, *values: Any) -> list[Plane]:
        return self.private(*values)

    def output_shape(self) -> Shape:
        """Whole tiles, so that no kernel has a tail."""
        rows, columns = self.job.shape
        wide, high = (a * b for a, b in zip(self.tiling.threads, self.tiling.pixels))
        if columns % wide:
            raise ValueError(f"tiles of {wide} columns do not fill {columns}")
        return -(-rows // high) * high, columns

    def repeat(self, calls: int) -> None:
        """A result's spare rows put its channels further apart than the first input's."""
        super().repeat(calls)
        state = next(iter(self.parameters.values()))
        if state.dimensions() == 3:
            state.dim(2).set_stride(hl.Expr())
            state.dim(2).set_stride(state.dim(2).stride() / 16 * 16)

    def edge(self, plane: Plane, reach: int) -> Plane:
        """A clamped index would take an intermediate out of the registers."""
        self.margin = max(self.margin, reach)
        return plane

    def lay_out(self, image: Any, scale: int, is_output: bool = False) -> None:
        # A small image needs every thread that it can get.
        across, down = self.tiling.pixels if scale == 1 else (1, 1)
        tail, (wide, high) = hl.TailStrategy.RoundUp, self.tiling.threads
        if is_output:
            image.output_buffer().set_host_alignment(16)
        else:
            image.align_bounds(x, across).align_storage(x, 16)
        image.compute_root()
        image.tile(x, y, block_x, block_y, x, y, wide * across, high * down, tail)
        give_threads(image.gpu_blocks(block_x, block_y), across, down)
        consumer = image
        for own, place in reversed(self.lines):
            if place == Place.SHARED:
                # On even rows, so that a mosaic's pattern is known in the unrolled code.
                own.align_bounds(x, across).align_bounds(y, min(down, 2))
                consumer = give_threads(own.compute_at(image, block_x), across, down)
            elif place == Place.REGISTERS:
                own.compute_at(consumer, x).unroll(x).unroll(y)
                for update in map(own.update, range(own.num_update_definitions())):
                    update.unroll(own.rvars()[0]).unroll(x).unroll(y)
            elif across > 1:
                own.compute_at(consumer, x).align_bounds(x, across)
                own.vectorize(x, across).unroll(x).unroll(y)
        self.lines, self.copies = [], {}


def give_threads(image: Any, across: int, down: int) -> Any:
    inner, tail = [], hl.TailStrategy.RoundUp
    if across > 1:
        image.split(x, x, column, across, tail).vectorize(column)
        inner.append(column)
    if down > 1:
        image.split(y, y, row, down, tail).unroll(row)
        inner.append(row)
    return image.reorder(*inner, x, y).gpu_threads(x, y)
