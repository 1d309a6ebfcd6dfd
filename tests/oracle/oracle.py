"""The built-in designs as SciPy, NumPy and colour-demosaicing compute them.

oracle.py PHOTOGRAPH[:ROWSxCOLUMNS]... makes cases of each design. It writes their inputs
and expected-N.npy, and prints for each the words that run it into actual.npy.
"""

import sys
import warnings

import numpy as np
from scipy import ndimage, signal
from skimage import data

BOX = np.ones((3, 3), int)
MOSAICS = ["rggb", "grbg", "gbrg", "bggr"]


def gradients(image):
    return [ndimage.sobel(image, axis, mode="nearest") for axis in (1, 0)]


def unit(levels):
    return np.float32(levels / 255)


def copy(levels, _):
    return {"src": unit(levels)}, "", np.float64(unit(levels))


def gaussian5(levels, _):
    src, taps = unit(levels), np.array([1, 4, 6, 4, 1]) / 16
    dst = ndimage.convolve(src.astype(float), np.outer(taps, taps), mode="nearest")
    return {"src": src}, "", dst


def sobel(src, _):
    gx, gy = gradients(src.astype(int))
    return {"src": src}, "", np.minimum(255, abs(gx) + abs(gy)).astype(np.uint8)


def unsharp(src, _):
    soft = ndimage.convolve(src.astype(int), BOX, mode="nearest") // 9
    dst = np.clip(2 * src.astype(int) - soft, 0, 255).astype(np.uint8)
    return {"src": src}, "", dst


def harris(levels, _):
    src = unit(levels)
    gx, gy = gradients(src.astype(float))
    xx, xy, yy = (
        ndimage.convolve(p, BOX, mode="nearest") for p in (gx * gx, gx * gy, gy * gy)
    )
    return {"src": src}, "", xx * yy - xy**2 - 0.04 * (xx + yy) ** 2


def conv2d(levels, radius):
    src, side = unit(levels), 2 * radius + 1
    mask = np.random.default_rng(radius).uniform(-0.2, 1, (side, side)).astype("f4")
    dst = signal.convolve2d(src.astype(float), mask, mode="same")
    return {"src": src, "mask": mask}, f"--set radius={radius}", dst


def demosaic(levels, pattern):
    with warnings.catch_warnings(action="ignore"):
        from colour_demosaicing import demosaicing_CFA_Bayer_Malvar2004 as malvar

    # One pattern has ten bits. Noise makes the colours overshoot at both ends.
    white, dtype = (1000, np.uint16) if pattern == "gbrg" else (255, np.uint8)
    noise = np.random.default_rng(1).integers(-40, 40, levels.shape)
    raw = ((levels + noise) * white // 255).clip(0, white).astype(dtype)
    # The library's own border repeats the edge pixel, which mixes the colours.
    padded = np.pad(raw.astype(float), 2, mode="reflect")
    rgb = np.floor(malvar(padded, pattern.upper()) + 0.5)[2:-2, 2:-2]
    options = f"--set pattern={pattern} --arg white={white}"
    return {"raw": raw}, options, rgb.clip(0, white).astype(dtype)


def heat(levels, variant):
    """Rodinia's model, with cells as small as on its chip at so many to a side."""
    steps, cells = variant
    temp, power = np.float32(323 + levels / 12), np.float32(np.flip(levels) / 1e4)
    *layers, rows, columns = levels.shape
    chip = float(np.float32(0.016 / cells * max(rows, columns)))
    w, h, t, k = chip / columns, chip / rows, 0.0005, 100
    gain = 0.001 * (0.5 * t * 1.75e6) / 3e6 / (0.5 * 1.75e6 * t * w * h)
    rx, ry, rz = (
        w / (2 * k * t * h),
        h / (2 * k * t * w),
        t / (k * w * h) / np.prod(layers),
    )
    if cells > 1385:
        gain = 1 / (4 / rx + 4 / ry + (5 if layers else 1) / rz)
    now = temp.astype(float)
    for _ in range(steps):
        bends = [
            ndimage.convolve1d(now, [1, -2, 1], axis, mode="nearest")
            for axis in range(now.ndim)
        ]
        vertical = (80 - now) + (bends[0] if layers else 0)
        now = now + gain * (power + bends[-1] / rx + bends[-2] / ry + vertical / rz)
    assert 320 < now.min() and now.max() < 350
    return {"temp": temp, "power": power}, f"--arg steps={steps} --arg chip={chip}", now


def heat3d(levels, variant):
    plane = levels[:150, :200]
    return heat(np.stack([plane, ~plane, np.flip(plane)]), variant)


DESIGNS = {
    "gaussian5": (gaussian5, "dst", [None]),
    "sobel": (sobel, "dst", [None]),
    "unsharp": (unsharp, "dst", [None]),
    "harris": (harris, "dst", [None]),
    "conv2d": (conv2d, "dst", [1, 3]),
    "demosaic": (demosaic, "rgb", MOSAICS),
    "hotspot": (heat, "dst", [(11, 1024), (1, 1024), (9, 2048)]),
    "hotspot3d": (heat3d, "dst", [(5, 1024), (2, 4096)]),
    "copy": (copy, "dst", [None]),
}


def photograph(request):
    """A photograph's green channel, or a crop from its middle."""
    name, _, crop = request.partition(":")
    picture = getattr(data, name)()
    grey = picture[..., 1] if picture.ndim == 3 else picture
    if not crop:
        return grey
    rows, columns = map(int, crop.split("x"))
    return grey[grey.shape[0] // 3 :, grey.shape[1] // 2 :][:rows, :columns]


def cases(requests):
    """Each variant sees the first photograph, and the first variant sees them all."""
    for design, (compute, output, variants) in DESIGNS.items():
        for variant in variants:
            for request in requests if variant == variants[0] else requests[:1]:
                yield design, output, *compute(photograph(request), variant)


def main(*requests):
    for index, (design, output, inputs, options, expected) in enumerate(
        cases(requests)
    ):
        for port, array in inputs.items():
            np.save(f"{port}-{index}.npy", np.ascontiguousarray(array))
            options += f" --in {port}={port}-{index}.npy"
        np.save(f"expected-{index}.npy", np.ascontiguousarray(expected))
        print(f"{design} {options} --out {output}=actual.npy")


if __name__ == "__main__":
    main(*sys.argv[1:])
