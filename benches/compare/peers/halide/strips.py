"""A CPU's schedule, as Halide's own apps have it: parallel strips of rows, vectors and line buffers."""

from typing import Any

import halide as hl

from ...job import Job
from .pipeline import CLAMP, Pipeline, Plane, bounds, func, planes, x, y

strip = hl.Var("strip")


class Strips(Pipeline):
    target = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)

    def __init__(self, job: Job, rows: int, stages_input: bool, fused: int = 1) -> None:
        super().__init__(job, stages_input, fused)
        self.rows = rows
        self.lines: list[Any] = []
        # How many vectors of the result a turn of the loop makes.
        self.vectors = 1
        # The rows of a line buffer, where Halide cannot tell and would keep a whole strip.
        self.kept_rows = 0
        self.is_interleaved = False
        self.how = f"{rows} rows" + ", input staged" * stages_input
        self.how += f", {fused} fused" * (fused > 1)

    def lanes(self, image: Any) -> int:
        return int(self.target.natural_vector_size(image.types()[0]))

    def keep(self, image: Any) -> list[Plane]:
        self.lines.append(image)
        return planes(image)

    def buffered(self, *values: Any) -> list[Plane]:
        own = self.private(*values)
        if self.kept_rows:
            self.lines[-1].fold_storage(y, self.kept_rows)
        return own

    def edge(self, plane: Plane, reach: int) -> Plane:
        return planes(CLAMP(func(plane()), bounds(self.job.shape)))[0]

    def lay_out(self, image: Any, scale: int, is_output: bool = False) -> None:
        image.compute_root().split(y, strip, y, max(1, self.rows // scale))
        image.parallel(strip).vectorize(x, self.vectors * self.lanes(image))
        for line in self.lines:
            line.store_at(image, strip).compute_at(image, y)
            line.vectorize(x, self.lanes(line))
        self.lines = []
