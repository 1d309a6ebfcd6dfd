"""The built-in designs as SciPy computes them, from their definitions in docs/designs.md.

oracle.py DESIGN PHOTOGRAPH[:ROWSxCOLUMNS]... writes src-N.npy and expected-N.npy for each.
"""

import sys

import numpy as np
from scipy import ndimage
from skimage import data

BOX = np.ones((3, 3), int)


def gradients(image):
    return [ndimage.sobel(image, axis, mode="nearest") for axis in (1, 0)]


def gaussian5(src):
    taps = np.array([1, 4, 6, 4, 1]) / 16
    return ndimage.convolve(src.astype(float), np.outer(taps, taps), mode="nearest")


def sobel(src):
    gx, gy = gradients(src.astype(int))
    return np.minimum(255, abs(gx) + abs(gy)).astype(np.uint8)


def unsharp(src):
    soft = ndimage.convolve(src.astype(int), BOX, mode="nearest") // 9
    return np.clip(2 * src.astype(int) - soft, 0, 255).astype(np.uint8)


def harris(src):
    gx, gy = gradients(src.astype(float))
    xx, xy, yy = (
        ndimage.convolve(p, BOX, mode="nearest") for p in (gx * gx, gx * gy, gy * gy)
    )
    return xx * yy - xy**2 - 0.04 * (xx + yy) ** 2


DESIGNS = {
    "gaussian5": (gaussian5, np.float32),
    "sobel": (sobel, np.uint8),
    "unsharp": (unsharp, np.uint8),
    "harris": (harris, np.float32),
    "copy": (np.float64, np.float32),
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


def main(design, *requests):
    compute, dtype = DESIGNS[design]
    for index, request in enumerate(requests):
        levels = photograph(request)
        src = levels if dtype == np.uint8 else (levels / 255).astype(dtype)
        np.save(f"src-{index}.npy", np.ascontiguousarray(src))
        np.save(f"expected-{index}.npy", np.ascontiguousarray(compute(src)))


if __name__ == "__main__":
    main(*sys.argv[1:])
