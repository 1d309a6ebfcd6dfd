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


def first_near(kept, y, x, radius):
    """Where the first survivor within the radius is, in an image of their responses."""
    dy, dx = np.mgrid[-radius:radius, -radius:radius]
    near = dy**2 + dx**2 <= radius**2
    ys, xs = y + dy[near], x + dx[near]
    return next(((v, u) for v, u in zip(ys, xs) if kept[v, u]), None)


def suppress(responses, spacings, threshold):
    """For each level, an image that is zero but at the survivors."""
    levels = [np.zeros_like(response) for response in responses]
    for kept, response, spacing in zip(levels, responses, spacings):
        for y, x in extrema(response, spacing, threshold):
            rival = first_near(kept, y, x, spacing)
            if rival and kept[rival] >= response[y, x]:
                continue
            if rival:
                kept[rival] = 0
            kept[y, x] = response[y, x]

    pairs = [(upper, upper - 1) for upper in range(1, len(levels))]
    for own, other in pairs + [pair[::-1] for pair in pairs[::-1]]:
        scale = 2.0 ** (own // 4 - other // 4)
        radius = int(spacings[max(own, other)] * max(scale, 1))
        for y, x in np.argwhere(levels[own]):
            rival = first_near(levels[other], int(y * scale), int(x * scale), radius)
            if rival and levels[other][rival] < levels[own][y, x]:
                levels[other][rival] = 0
    return levels


def detect(picture, octaves=1, threshold=0.001):
    """Rows of x, y, size, response and level."""
    responses, spacings = [], []
    for level, smooth in enumerate(smoothed(picture, octaves)):
        spacing = round(1.5 * sigma(level) / 2 ** (level // 4))
        (xx, xy), (_, yy) = (scharr(d, spacing) for d in scharr(smooth, spacing))
        responses.append((xx * yy - xy**2) / 32**4)
        spacings.append(spacing)

    found = []
    for level, kept in enumerate(suppress(responses, spacings, threshold)):
        scale = 2 ** (level // 4)
        for y, x in np.argwhere(kept):
            r = responses[level][y - 1 :, x - 1 :][:3, :3]
            twist = (r[0, 0] + r[2, 2] - r[0, 2] - r[2, 0]) / 4
            hessian = [[r[1] @ [1, -2, 1], twist], [twist, r[:, 1] @ [1, -2, 1]]]
            step = np.linalg.solve(hessian, [r[1, 0] - r[1, 2], r[0, 1] - r[2, 1]]) / 2
            if abs(step).max() <= 1:
                at = scale * (step + (x, y)) + (scale - 1) / 2
                found.append([*at, 3 * sigma(level), r[1, 1], level])
    return np.array(found).reshape(-1, 5)
