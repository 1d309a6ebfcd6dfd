"""AKAZE in plain NumPy and f64, written from its definition in docs/akaze.md."""

import numpy as np
from scipy import ndimage


def blur(image, sigma, radius):
    return ndimage.gaussian_filter(image, sigma, radius=radius, mode="nearest")


def scharr(image, spacing=1):
    along, across = np.zeros((2, 2 * spacing + 1))
    along[::spacing], across[::spacing] = (-1, 0, 1), (3, 10, 3)
    kernel = np.outer(across, along)
    return [ndimage.correlate(image, k, mode="mirror") for k in (kernel, kernel.T)]


def contrast(image):
    slopes = np.hypot(*scharr(blur(image, 1, 2)))[1:-1, 1:-1]
    if slopes.size == 0 or slopes.max() < 1e-9:
        return 0.03
    counts = np.bincount((299 * slopes / slopes.max()).astype(int).ravel())
    wanted = int(0.7 * counts[1:].sum())
    reached = (b for b in range(1, 300) if counts[1:b].sum() >= wanted)
    return next((slopes.max() * b / 300 for b in reached), 0.03)


def halve(image):
    for _ in range(2):
        length = len(image)
        edges = np.linspace(0, length, length // 2 + 1)
        covered = np.clip(edges[:, None] - np.arange(length), 0, 1)
        shares = np.diff(covered, axis=0)
        image = (shares / shares.sum(axis=1, keepdims=True) @ image).T
    return image


def sigma(level):
    return 1.6 * 2 ** (level / 4)


def time_steps(level):
    time = (sigma(level) ** 2 - sigma(level - 1) ** 2) / 2
    n = int(np.ceil(np.sqrt(12 * time + 0.25) - 0.5 - 1e-8))
    angles = np.pi * (2 * np.arange(n) + 1) / (4 * n + 2)
    # The steps commute, and f64 has the room to take them in any order.
    return 3 * time / (2 * n * (n + 1) * np.cos(angles) ** 2)[::-1]


def diffuse(image, flow, time):
    change = np.zeros_like(image)
    for own, g, out in ((image, flow, change), (image.T, flow.T, change.T)):
        flux = (g[1:] + g[:-1]) * np.diff(own, axis=0)
        out[:-1] += flux
        out[1:] -= flux
    return image + time / 2 * change


def smoothed(picture, octaves):
    image = picture / 255
    k = contrast(image)
    image = blur(image, 1.6, 4)
    yield image
    for level in range(1, 4 * octaves):
        if level % 4 == 0:
            image, k = halve(image), 0.75 * k
            if image.shape[1] < 80 or image.shape[0] < 40:
                return
        smooth = blur(image, 1, 2)
        yield smooth
        flow = 1 / (1 + np.hypot(*scharr(smooth)) ** 2 / k**2)
        steps = time_steps(level)
        for time in np.stack([steps, steps[::-1]], axis=1).ravel()[: len(steps)]:
            image = diffuse(image, flow, time)


def extrema(response, spacing, threshold):
    ring = np.ones((3, 3))
    ring[1, 1] = 0
    rival = np.maximum(ndimage.maximum_filter(response, footprint=ring), threshold)
    margin = round(10 * np.sqrt(2) * spacing) + 1
    return np.argwhere((response > rival)[margin:-margin, margin:-margin]) + margin


def detect(picture, octaves=1, threshold=0.001):
    """Rows of x, y, size, response and level."""
    responses, points = [], np.zeros((0, 6))
    for level, smooth in enumerate(smoothed(picture, octaves)):
        scale, radius = 2 ** (level // 4), 1.5 * sigma(level)
        spacing = round(radius / scale)
        (xx, xy), (_, yy) = (scharr(d, spacing) for d in scharr(smooth, spacing))
        responses.append((xx * yy - xy**2) / 32**4)
        for y, x in extrema(responses[-1], spacing, threshold):
            at, strength = scale * np.array([x, y]), responses[-1][y, x]
            new = [*(at + (scale - 1) / 2), strength, level, x, y]
            near = np.hypot(*(points[:, :2] - at).T) <= radius
            rivals = np.flatnonzero(near & (points[:, 3] >= level - 1))
            if len(rivals) == 0:
                points = np.vstack([points, new])
            elif points[rivals[0], 2] < strength:
                points[rivals[0]] = new

    found = []
    for index, (*at, strength, level, x, y) in enumerate(points):
        later, radius = points[index + 1 :], 1.5 * sigma(level)
        near = np.hypot(*(later[:, :2] - at).T) <= radius
        if np.any(near & (later[:, 3] == level + 1) & (later[:, 2] > strength)):
            continue
        r = responses[int(level)][int(y) - 1 :, int(x) - 1 :][:3, :3]
        twist = (r[0, 0] + r[2, 2] - r[0, 2] - r[2, 0]) / 4
        hessian = [[r[1] @ [1, -2, 1], twist], [twist, r[:, 1] @ [1, -2, 1]]]
        step = np.linalg.solve(hessian, [r[1, 0] - r[1, 2], r[0, 1] - r[2, 1]]) / 2
        if abs(step).max() <= 1:
            found.append(
                [*(at + 2 ** (level // 4) * step), 2 * radius, strength, level]
            )
    return np.array(found).reshape(-1, 5)
