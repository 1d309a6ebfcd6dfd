"""Times a 1080p frame from Python and from Rust, which take turns on one device.

    pip install ./bindings/python
    cargo build --release --package stencl-host --example time_frames
    python bindings/python/benches/frames.py target/release/examples/time_frames cpu kernels/*.json

Each design has one image `src` and one image `dst`, both of u8 or both of f32.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import stencl

TURNS, FRAMES = 40, 10


def timed(call: Callable[[], object]) -> list[float]:
    times = []
    for _ in range(FRAMES):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def compare(program: str, device: str, manifest: str) -> None:
    design = stencl.load(manifest, device)
    ramp = np.arange(1080 * 1920).reshape(1080, 1920) % 251
    # The package's own results are aligned as the Rust program's memory is.
    zeros = np.zeros_like(ramp, design.inputs["src"].dtype)
    src, outputs = design(src=zeros)["dst"], design(src=zeros)
    src[...] = ramp
    ways = {
        "new": lambda: design(src=src),
        "into": lambda: design.into(outputs, src=src),
    }
    command, pipe = [program, manifest, device], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as rust:
        assert rust.stdin and rust.stdout
        for way, call in ways.items():
            from_rust, from_python = [], []
            for _ in range(TURNS):
                print(way, FRAMES, file=rust.stdin, flush=True)
                from_rust += [float(word) for word in rust.stdout.readline().split()]
                from_python += timed(call)
            ours, theirs = map(statistics.median, [from_python, from_rust])
            print(
                f"{design.name} on {design.device}, {way}: Rust {theirs * 1e3:.3f} ms, "
                f"Python {ours * 1e3:.3f} ms, ratio {ours / theirs:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    program, device, *manifests = sys.argv[1:]
    for manifest in manifests:
        compare(program, device, manifest)
