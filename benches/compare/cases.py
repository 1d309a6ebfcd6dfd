"""The cases, in the order of the report."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .job import FRAMES, Array, Case, Job, Shape

Random = np.random.Generator
Inputs = Callable[[Random, Shape], dict[str, Array]]

APPS = "Halide's apps"
SMALLEST = {"1080p": FRAMES["1080p"]}


def floats(random: Random, shape: Shape) -> dict[str, Array]:
    return {"src": random.random(shape, np.float32)}


def octets(port: str) -> Inputs:
    return lambda random, shape: {port: random.integers(0, 256, shape, np.uint8)}


def chip(random: Random, shape: Shape) -> dict[str, Array]:
    temp, power = (random.random(shape, np.float32) for _ in range(2))
    return {"temp": 320 + 20 * temp, "power": 0.5 * power}


def tiled(name: str, shape: Shape) -> Array:
    """One of scikit-image's photographs, repeated."""
    from skimage import data

    picture = getattr(data, name)()
    copies = [-(-side // own) for side, own in zip(shape, picture.shape)]
    whole = np.tile(picture, [*copies, 1][: picture.ndim])
    return np.ascontiguousarray(whole[: shape[0], : shape[1]])


def photograph(_: Random, shape: Shape) -> dict[str, Array]:
    return {"src": tiled("camera", shape)}


def lit(name: str) -> Inputs:
    """A photograph as floats up to 1, of which none is 0."""
    return lambda _, shape: {"src": (tiled(name, shape) + np.float32(8)) / 263}


def deep_colour(_: Random, shape: Shape) -> dict[str, Array]:
    return {"src": tiled("astronaut", shape) * np.uint16(257)}


def words(random: Random, shape: Shape) -> dict[str, Array]:
    return {"src": random.integers(0, 2**16, shape, np.uint16)}


def mosaic(random: Random, shape: Shape) -> dict[str, Array]:
    """Ten bits with noise. Even rows are green and red, and odd ones blue and green."""
    colour, raw = tiled("astronaut", shape), random.integers(25, 57, shape, np.uint16)
    for row, column, channel in (0, 0, 1), (0, 1, 0), (1, 0, 2), (1, 1, 1):
        raw[row::2, column::2] += np.uint16(3) * colour[row::2, column::2, channel]
    return {"raw": raw}


def colour_octets(random: Random, shape: Shape) -> dict[str, Array]:
    return octets("src")(random, (*shape, 3))


def stereo_pair(random: Random, shape: Shape) -> dict[str, Array]:
    return octets("left")(random, shape) | octets("right")(random, shape)


def waves(random: Random, shape: Shape) -> dict[str, Array]:
    now, before, speed = (random.random(shape, np.float32) for _ in range(3))
    return {"now": now, "before": before, "speed": 0.1 * speed}


def fluid(random: Random, shape: Shape) -> dict[str, Array]:
    """Nearly at rest."""
    cells = random.random((*shape, 9), np.float32)
    cells += 10
    cells *= np.repeat(np.array([16, 4, 1], np.float32) / 360, [1, 4, 4])
    return {"src": cells}


def noisy_pair(random: Random, shape: Shape) -> dict[str, Array]:
    one = tiled("camera", shape)
    return {"one": one, "other": one ^ random.integers(0, 16, shape, np.uint8)}


def blurred(random: Random, shape: Shape) -> dict[str, Array]:
    seen = lit("camera")(random, shape)["src"]
    return {"guess": np.full_like(seen, 0.5), "seen": seen}


def green_screen(_: Random, shape: Shape) -> dict[str, Array]:
    """The astronaut's orange suit is made green."""
    front = tiled("astronaut", shape)
    return {"front": front.take([1, 0, 2], -1), "back": tiled("coffee", shape)}


def pond(random: Random, shape: Shape) -> dict[str, Array]:
    """At rest, with the photograph for its surface."""
    water = np.zeros((*shape, 3), np.float32)
    water[..., 0] = 1 + lit("camera")(random, shape)["src"] / 2
    return {"water": water}


def deep_grey(port: str) -> Inputs:
    """The photograph in 16 bits, with noise."""
    return lambda random, shape: {
        port: tiled("camera", shape) * np.uint16(248)
        + random.integers(0, 2048, shape, np.uint16)
    }


def colour_photograph(_: Random, shape: Shape) -> dict[str, Array]:
    return {"src": tiled("astronaut", shape)}


def shadows(random: Random, shape: Shape) -> dict[str, Array]:
    """The photograph's dark parts are 0."""
    return {"mask": (photograph(random, shape)["src"] > 60) * np.uint8(255)}


def lens(random: Random, shape: Shape) -> dict[str, Array]:
    """The photograph, and the places that undo a barrel distortion. All lie inside."""
    y, x = np.ix_(*(np.linspace(-1, 1, side, dtype=np.float32) for side in shape))
    scale = 0.98 - 0.08 * (x * x + y * y)
    rows, columns = ((own * scale + 1) * (n - 1) / 2 for own, n in zip((y, x), shape))
    return photograph(random, shape) | {"columns": columns, "rows": rows}


def two_thirds(shape: Shape) -> dict[str, int]:
    return {"down": shape[0] * 2 // 3, "across": shape[1] * 2 // 3}


def whole(design: str, inputs: Inputs) -> Case:
    """A function that the libraries have whole."""
    return Case(design, design, inputs, large=((8192, 8192),) * 2, frames=SMALLEST)


def pipeline(design: str, inputs: Inputs, **more: Any) -> Case:
    return Case(design, design, inputs, frames=SMALLEST, **more)


def everyday(design: str, inputs: Inputs, **more: Any) -> Case:
    large = (8192, 8192), FRAMES["4K"]
    return Case(design, design, inputs, large=large, frames=SMALLEST, **more)


def at_one_size(design: str, inputs: Inputs | None, shape: Shape, **more: Any) -> Case:
    return Case(design, design, inputs, large=(shape, shape), frames={}, **more)


def on_a_gpu(design: str, inputs: Inputs | None, shape: Shape, **more: Any) -> Case:
    return at_one_size(design, inputs, shape, devices=("gpu",), **more)


def app(design: str, inputs: Inputs, **more: Any) -> Case:
    return at_one_size(design, inputs, (2560, 1536), **more)


COLOUR = lit("astronaut")


def colour_app(design: str, inputs: Inputs = COLOUR, **more: Any) -> Case:
    return app(design, inputs, with_channels=("src",), **more)


def against_doubles(job: Job, volume: Array) -> tuple[bool, str]:
    from .backprojection import psnr

    decibels = psnr(job.inputs["views"], job.inputs["matrices"], volume)
    return decibels >= 100, f"PSNR {decibels:.1f} dB against f64"


def convolution(radius: int) -> Case:
    side = 2 * radius + 1

    def inputs(random: Random, shape: Shape) -> dict[str, Array]:
        return floats(random, shape) | {"mask": random.random((side, side), np.float32)}

    name, settings = f"conv2d-{side}", {"radius": radius}
    return Case(name, "conv2d", inputs, settings, instructions=side * side)


GROUPS = {
    "Built-in designs": [
        Case("gaussian5", "gaussian5", floats, compares_strategies=True),
        Case("sobel", "sobel", octets("src")),
        Case("unsharp", "unsharp", octets("src")),
        Case("harris", "harris", floats, compares_strategies=True),
        *map(convolution, (1, 3, 7)),
        Case("demosaic", "demosaic", octets("raw")),
        Case(
            "hotspot",
            "hotspot",
            chip,
            arguments={"steps": 400, "chip": 1.6},
            instructions=400 * 12,
            tolerance=1e-4,
        ),
        Case(
            "hotspot3d",
            "hotspot3d",
            chip,
            arguments={"steps": 1, "chip": 1.6},
            large=((512, 512, 512), (256, 256, 256)),
            frames={},
        ),
    ],
    "Held-out pipelines": [
        pipeline(
            "shallow_water",
            pond,
            settings={"math": "fast"},
            arguments={"steps": 12},
            with_channels=("water",),
            large=((4096, 4096),) * 2,
        ),
        pipeline("starlet", deep_grey("src"), arguments={"noise": 600}, levels=1),
        pipeline("occlusion", deep_grey("depth"), levels=1),
        pipeline("land_cover", colour_photograph, with_channels=("src",)),
        pipeline("steerable", photograph),
    ],
    "Longer pipelines": [
        pipeline("ssim", noisy_pair, tolerance=2e-3),
        pipeline("kuwahara", photograph),
        pipeline("deconvolve", blurred, arguments={"steps": 12}, tolerance=1e-4),
        pipeline("vessels", lit("camera"), tolerance=1e-3),
        pipeline("chroma_key", green_screen, with_channels=("front", "back")),
    ],
    APPS: [
        colour_app("nl_means", tolerance=1e-4),
        colour_app("max_filter"),
        colour_app("unsharp_rgb"),
        colour_app("harris_rgb"),
        app("stencil_chain", words, settings={"stages": 32}),
        colour_app("local_laplacian", deep_colour, settings={"scales": 8}),
        app("bilateral_grid", lit("camera")),
        colour_app("iir_blur"),
        app("camera_pipe", mosaic),
    ],
    "Everyday filters": [
        everyday("mean15", octets("src")),
        everyday("erode13", octets("src")),
        everyday("binomial7", colour_octets, with_channels=("src",)),
        everyday("median5", octets("src")),
        everyday("bilateral7", lit("camera"), devices=("gpu",), tolerance=1e-4),
        replace(
            everyday("bilateral7", lit("camera"), devices=("cpu",), tolerance=1e-4),
            name="bilateral7-disc",
            settings={"disc": "true"},
        ),
        everyday("block_matching", stereo_pair, devices=("gpu",)),
    ],
    "Solvers": [
        on_a_gpu("heat7", floats, (512, 512, 512), arguments={"steps": 24}),
        on_a_gpu("wave25", waves, (512, 512, 512)),
        on_a_gpu(
            "lattice",
            fluid,
            (4096, 4096),
            arguments={"steps": 12, "omega": 1.2},
            with_channels=("src",),
        ),
    ],
    "Gathers, contractions and scatters": [
        on_a_gpu(
            "backproject",
            None,
            (512, 512, 512),
            with_channels=("matrices",),
            judge=against_doubles,
        ),
        on_a_gpu("matpow", None, (2560, 2560), instructions=2560),
        on_a_gpu(
            "gridding",
            None,
            (4096, 4096),
            arguments={"count": 30_000_000},
            with_channels=("uvw", "vis", "kernels"),
            tolerance=1e-3,
        ),
    ],
    "Whole functions": [
        whole("integral", photograph),
        whole("distance", shadows),
        replace(whole("resize", photograph), fitted=two_thirds),
        whole("remap", lens),
        replace(
            whole("canny", photograph),
            arguments={"low": 50, "high": 150},
            variants=("canny_in_steps", "canny_in_words"),
        ),
    ],
    "Features": [
        Case(
            "akaze",
            "akaze",
            photograph,
            large=None,
            frames=SMALLEST,
            compares_strategies=True,
        ),
    ],
}
CASES = [replace(case, group=group) for group, own in GROUPS.items() for case in own]
