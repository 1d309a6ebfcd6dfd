"""Compares the files that checks.cpp has left in this folder with NumPy's and SciPy's results."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy import ndimage


def read(name, dtype, *shape):
    return np.fromfile(name, dtype).reshape(shape)


def blurred(src):
    taps = np.array([1, 4, 6, 4, 1]) / 16
    return ndimage.correlate(src, np.outer(taps, taps), mode="nearest")


picture = read("picture.before", "f4", 9, 70)
picture[:, 23:43] = blurred(picture[:, 1:21])
picture[:, 45:65] = blurred(picture[:, 45:65])
assert_array_equal(read("picture.after", "f4", 9, 70), picture)

for name, count in [("misaligned", 1), ("threads", 4)]:
    src, dst = (read(f"{name}.{port}", "f4", count, 9, 20) for port in ["src", "dst"])
    assert_array_equal(dst, [blurred(frame) for frame in src])

src, keep = read("grade.src", "u1", 20, 3), read("grade.keep", "u1", 20) != 0
levels = read("grade.curve", "u2", 256)[src].astype(int)
assert_array_equal(read("grade.out", "i4", 20, 3), (300 - levels) * keep[:, None])
assert_array_equal(read("grade.odd", "u1", 20), (src[:, 0] % 2 == 1) != keep)

src = read("survey.src", "u1", 20, 30)
assert_array_equal(read("survey.spots", "i4", -1, 2), np.argwhere(src > 250)[:, ::-1])
assert read("survey.total", "u8") == src.sum()

src = read("slope.src", "f4", 3, 4, 8)[..., :5]
slope = ndimage.correlate1d(src, [-1, 0, 1], axis=0, mode="nearest")
assert_array_equal(read("slope.dst", "f4", 3, 4, 5), slope)

src = read("trail.src", "i4", 4, 6)
sums = [*(src[0] + src[:3].cumsum(0)), 2 * src[3]]
assert_array_equal(read("trail.dst", "i4", 4, 6), sums)
