"""The tables of the design `camera_pipe`, at its default parameters."""

import numpy as np

from .job import Array

WARM = np.array(
    [[1.7, -0.3, -0.4, -42], [-0.35, 1.1, 0.6, -37], [-0.2, -1.4, 3.9, -27]], np.float32
)
COLD = np.array(
    [[2.3, -0.45, 0.15, -39], [-0.4, 1.6, -0.2, -25], [-0.1, -0.7, 2.3, -20]],
    np.float32,
)


def matrix() -> Array:
    """At 3,700 K, in 256ths."""
    part = (1 / 3700 - 1 / 3200) / (1 / 7000 - 1 / 3200)
    return np.asarray((WARM * part + COLD * (1 - part)) * 256).astype(np.int16)


def tone_curve() -> Array:
    """For a gamma of 2 and a contrast of 50."""
    level, slope = np.sqrt((np.arange(1024) - 25).clip(0) / 998), 2 - 2**0.5
    near = np.minimum(level, 1 - level)
    toe = (2 - 2 * slope) * near * near + slope * near
    return np.asarray(np.where(level > 0.5, 1 - toe, toe) * 255 + 0.5).astype(np.uint8)
