"""Compiles the GPU's pipelines into shared libraries, which need neither Halide nor this machine."""

import json
import subprocess
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import halide as hl
import numpy as np

from ...job import Case, Job
from .gpu import Compiled, folder, index
from .pipeline import element
from .programs import PROGRAMS
from .tiles import Tiles, Tiling


def link(objects: Path) -> str:
    library = objects.with_suffix(".so")
    subprocess.check_call(["cc", "-shared", "-s", objects, "-o", library])
    objects.unlink()
    return library.name


def compile_one(job: Job, tiling: Tiling, stem: str) -> Compiled:
    program, own = PROGRAMS[job.case.design], Tiles(job, tiling)
    output, objects = program.write(own), folder() / f"{stem}.o"
    target = own.target.with_feature(hl.TargetFeature.NoRuntime)
    output.compile_to_object(
        str(objects), list(own.parameters.values()), "pipeline", target
    )
    shape = [3, *own.output_shape()][-output.dimensions() :]
    facts = own.calls, own.margin, program.levels
    return Compiled(link(objects), str(tiling), element(output).name, shape, *facts)


def compile_all(cases: list[Case], sizes: list[str]) -> None:
    folder().mkdir(parents=True, exist_ok=True)
    hl.compile_standalone_runtime(str(folder() / "runtime.o"), Tiles.target)
    link(folder() / "runtime.o")
    (folder() / "version").write_text(metadata.version("halide"))
    for case in cases:
        for size, shape in case.sizes(is_gpu=True).items():
            if case.inputs and case.design in PROGRAMS and size in sizes:
                job = Job(case, shape, case.inputs(np.random.default_rng(0), shape))
                path = index(case.design, case.name, shape)
                tilings = enumerate(PROGRAMS[case.design].on_gpu)
                built = [
                    compile_one(job, own, f"{path.stem}-{at}") for at, own in tilings
                ]
                path.parent.mkdir(exist_ok=True)
                path.write_text(json.dumps([asdict(own) for own in built]))
                print(f"compiled {path.stem}", flush=True)
