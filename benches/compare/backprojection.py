"""RabbitCT's formula in f64, on a few slices and on the GPU."""

import math

import cupy
import numpy as np

from .job import Array

CUBE_MM = 256
PEAK = 4095
SLICES = 8


def psnr(views: Array, matrices: Array, volume: Array) -> float:
    """In decibels, with the densest voxel of the slices scaled to `PEAK`."""
    side, (_, rows, columns) = len(volume), views.shape
    layers = (2 * np.arange(SLICES) + 1) * side // (2 * SLICES)
    axis = (cupy.arange(side) - (side - 1) / 2) * CUBE_MM / side
    z, y, x = cupy.ix_(axis[cupy.asarray(layers)], axis, axis)
    exact = cupy.zeros((SLICES, side, side))
    for view, a in zip(views, matrices.reshape(-1, 12).tolist(), strict=True):
        u, v, w = (a[i] * x + a[i + 3] * y + a[i + 6] * z + a[i + 9] for i in range(3))
        # A ray that misses the detector lands on a ring of zeros.
        padded = cupy.pad(cupy.asarray(view).astype(float), (1, 2))
        u, v = (u / w + 1).clip(0, columns + 1), (v / w + 1).clip(0, rows + 1)
        left, top = u.astype(int), v.astype(int)
        upper, lower = (
            (left + 1 - u) * padded[row, left] + (u - left) * padded[row, left + 1]
            for row in (top, top + 1)
        )
        exact += ((top + 1 - v) * upper + (v - top) * lower) / (w * w)
    errors = (cupy.asarray(volume[layers]) - exact) * PEAK / exact.max()
    return 10 * math.log10(PEAK**2 / float((errors * errors).mean()))
