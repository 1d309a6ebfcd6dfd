"""The benchmark's designs, as NumPy, SciPy and OpenCV compute them, in f64 where they can.

benchmark.py prepare NAME… writes the inputs, and prints a line of ports for each design.
benchmark.py judge NAME… then checks the outputs. A function yields its inputs, and then its result.
"""

import itertools
import sys

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal
from skimage import data

EDGE = {"borderType": cv2.BORDER_REPLICATE}
LUMA = np.array([0.299, 0.587, 0.114])
RGB = data.astronaut()[90:208:4, 160:308:4]
GREY = RGB[..., 1]
COLOUR = (RGB + np.float32(8)) / 263
SHADES = COLOUR[..., 1]
# How far a result may be off: in levels, or for floats as a share of the largest.
LIMITS = {"local_laplacian": 40, "ssim": 2e-3, "vessels": 1e-4}
# The published taps of the steerable filters have four digits.
LIMITS |= {"steerable": 5e-4}
# These round a float to a level.
LIMITS |= {"starlet": 0.55, "occlusion": 0.6}


def noise(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def separable(image, taps, mode="nearest", axes=(0, 1)):
    for axis in axes:
        image = ndimage.correlate1d(image.astype(float), taps, axis, mode=mode)
    return image


def shifted(image, dx, dy, mode="edge"):
    far, (rows, columns) = max(abs(dx), abs(dy)), image.shape[:2]
    padded = np.pad(image, [(far, far), (far, far), (0, 0)][: image.ndim], mode)
    return padded[far + dy :, far + dx :][:rows, :columns]


def mean15():
    yield {"src": GREY}
    yield cv2.blur(GREY, (15, 15), **EDGE)


def erode13():
    yield {"src": GREY}
    yield cv2.erode(GREY, np.ones((13, 13)))


def binomial7():
    yield {"src": RGB}
    yield (separable(RGB, [1, 6, 15, 20, 15, 6, 1]) + 2048) // 4096


def median5():
    yield {"src": GREY}
    yield cv2.medianBlur(GREY, 5)


def bilateral7():
    yield {"src": SHADES}
    yield cv2.bilateralFilter(SHADES, 7, 0.1, 2.0, **EDGE)


def block_matching():
    right = np.roll(GREY, -5, 1) ^ (16 * noise(*GREY.shape)).astype("u1")
    yield {"left": GREY, "right": right}
    left = np.pad(GREY, 3, "edge").astype(int)
    right = np.pad(right, [(3, 3), (34, 3)], "edge")
    apart = [abs(left - right[:, 31 - d :][:, : left.shape[1]]) for d in range(32)]
    yield sliding_window_view(apart, (7, 7), (1, 2)).sum((3, 4)).argmin(0)


def heat7():
    yield {"src": (heat := noise(7, 9, 12))}
    for _ in range(24):
        heat = heat + 0.1 * ndimage.laplace(heat.astype(float), mode="nearest")
    yield heat


def wave25():
    now, before, speed = noise(3, 10, 11, 12)
    yield {"now": now, "before": before, "speed": speed}
    # The weights that differentiate every polynomial up to the eighth degree twice.
    powers = np.vander(np.arange(-4, 5), increasing=True).T
    weights = np.linalg.solve(powers, 2 * np.eye(9)[2])
    laplacian = sum(separable(now, weights, axes=[axis]) for axis in range(3))
    yield 2 * now - before + speed * laplacian


def lattice():
    ways = np.array([[0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1]]).T
    shares = 4 / 9 / 4.0 ** abs(ways).sum(1)
    yield {"src": (f := (shares * (1 + noise(9, 14, 9) / 4)).astype("f4"))}
    for _ in range(12):
        f = np.dstack([np.roll(f[..., i], way, (1, 0)) for i, way in enumerate(ways)])
        density = f.sum(2, float, keepdims=True)
        flow = f @ ways / density
        along, square = flow @ ways.T, (flow * flow).sum(2, keepdims=True)
        balance = shares * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * square)
        f = f + 1.2 * (balance - f)
    yield f


def bilateral_grid():
    yield {"src": SHADES}
    y, x = np.indices(SHADES.shape)
    values, results = shifted(SHADES, -4, -4), []
    for votes in values, 1:
        grid = np.zeros((12, y.max() // 8 + 1, x.max() // 8 + 1))
        np.add.at(grid, (np.rint(10 * values).astype(int), y // 8, x // 8), votes)
        grid = separable(grid, [1, 4, 6, 4, 1], "constant", [0])
        grid = separable(grid, [1, 4, 6, 4, 1], axes=(1, 2))
        at = 10 * SHADES, y / 8, x / 8
        results.append(ndimage.map_coordinates(grid, at, order=1, mode="nearest"))
    yield results[0] / results[1]


def camera_pipe():
    def ends(image, way, mode="reflect"):
        return [shifted(image, side * way[0], side * way[1], mode) for side in (-1, 1)]

    def mean(a, b):
        return (a + b + 1) // 2

    def smoother(one, other, value):
        a, b = (abs(np.subtract(*ends(raw, way))) for way in (one, other))
        return np.where(a < b, value(one), value(other))

    def along(way):
        return mean(*ends(raw, way)) + green - mean(*ends(green, way))

    y, x = np.indices(GREY.shape)
    site = 2 * (y % 2) + x % 2
    raw = 40 + 3 * np.choose(site, [RGB[..., at].astype(int) for at in (1, 0, 2, 1)])
    yield {"raw": raw.astype("u2")}
    raw = np.minimum(raw, np.max([*ends(raw, (2, 0)), *ends(raw, (0, 2))], 0))
    guess = smoother((1, 0), (0, 1), lambda way: mean(*ends(raw, way)))
    green = np.choose(site, [raw, guess, guess, raw])
    row, column, far = along((1, 0)), along((0, 1)), smoother((1, -1), (1, 1), along)
    red, blue = (
        np.choose(site, own)
        for own in ([row, raw, far, column], [column, far, raw, row])
    )
    warm = [[1.7, -0.3, -0.4, -42], [-0.35, 1.1, 0.6, -37], [-0.2, -1.4, 3.9, -27]]
    cold = [[2.3, -0.45, 0.15, -39], [-0.4, 1.6, -0.2, -25], [-0.1, -0.7, 2.3, -20]]
    part = (1 / 3700 - 1 / 3200) / (1 / 7000 - 1 / 3200)
    matrix = (256 * np.average([warm, cold], 0, [part, 1 - part])).astype(int)
    mixed = np.dstack([red, green, blue, np.ones_like(red)]) @ matrix.T // 256
    level, toe = (
        np.sqrt(((mixed - 25) / 998).clip(0, 1)),
        np.poly1d([8**0.5 - 2, 2 - 2**0.5, 0]),
    )
    soft = toned = np.rint(255 * np.where(level > 0.5, 1 - toe(1 - level), toe(level)))
    for way in (0, 1), (1, 0):
        soft = mean(mean(*ends(soft, way, "edge")), soft)
    yield (2 * toned - soft).clip(0, 255)


def harris_rgb():
    yield {"src": COLOUR}
    yield cv2.cornerHarris((COLOUR @ LUMA).astype("f4"), 3, 3, 0.04, **EDGE)


def iir_blur():
    yield {"src": (image := COLOUR)}
    for axis in 0, 0, 1, 1:
        start = 0.5 * image.take([0], axis)
        image = np.flip(signal.lfilter([0.5], [1, -0.5], image, axis, start)[0], axis)
    yield image


def local_laplacian():
    def pyramid(image):
        scales = [image]
        for _ in range(3):
            scales.append(
                separable(scales[-1], np.array([0, 1, 3, 3, 1]) / 8)[::2, ::2]
            )
        return scales

    def double(small, like):
        return cv2.resize(small, None, fx=2, fy=2)[: len(like), : like.shape[1]]

    yield {"src": (src := RGB * np.uint16(257))}
    grey = src @ LUMA / 65535
    fars = (np.floor(grey * 7 * 256) / 256 - level for level in range(8))
    levels = [pyramid(grey + far * np.exp(-far * far / 2) / 7) for far in fars]
    result = None
    for scale, guide in reversed(list(enumerate(pyramid(grey)))):
        result = 0 if result is None else double(result, guide)
        for level, own in enumerate(levels):
            band = own[scale] - (double(own[scale + 1], guide) if scale < 3 else 0)
            result += band * (1 - abs(7 * guide - level)).clip(0)
    yield (src * ((result + 0.01) / (grey + 0.01))[..., None]).clip(0, 65535)


def max_filter():
    yield {"src": (src := noise(31, 33, 3))}
    y, x = np.ogrid[-27:28, -26:27]
    disc = ndimage.binary_dilation(x * x + y * y < 26.25**2, np.ones((3, 1)))
    yield cv2.dilate(src, disc.astype("u1"), **EDGE)


def nl_means():
    yield {"src": COLOUR}
    sums = weights = 0
    for dx, dy in itertools.product(range(-3, 4), repeat=2):
        other = shifted(COLOUR, dx, dy)
        apart = separable(((COLOUR - other) ** 2).sum(2), np.ones(7) / 7)
        weight = np.exp(-apart / 0.12**2)[..., None]
        sums, weights = sums + weight * other, weights + weight
    yield sums / weights


def stencil_chain():
    yield {"src": (image := (65535 * noise(20, 23)).astype("u2"))}
    for _ in range(32):
        image = separable(image, [1, 2, 3, 4, 5]) % 65536
    yield image


def unsharp_rgb():
    yield {"src": COLOUR}
    bell = signal.windows.gaussian(7, 1.5) / (1.5 * np.sqrt(2 * np.pi))
    grey = COLOUR @ LUMA
    yield COLOUR * (2 - separable(grey, bell) / grey)[..., None]


def ssim():
    yield {"one": GREY, "other": RGB[..., 0]}
    yield cv2.quality.QualitySSIM_compute(GREY, RGB[..., 0])[1]


def kuwahara():
    yield {"src": GREY}
    squares = sliding_window_view(np.pad(GREY, 3, "edge"), (4, 4))
    rows, columns = GREY.shape
    corners = np.array(
        [squares[y:, x:][:rows, :columns] for y in (0, 3) for x in (0, 3)]
    )
    yield np.choose(corners.var((3, 4)).argmin(0), np.floor(corners.mean((3, 4)) + 0.5))


def deconvolve():
    lens = np.ones((5, 5)) / 21
    lens[::4, ::4] = 0
    yield {"guess": (guess := COLOUR[..., 0]), "seen": SHADES}
    for _ in range(12):
        ratio = SHADES / ndimage.convolve(guess, lens, float, "mirror")
        guess = guess * ndimage.correlate(ratio, lens, mode="mirror")
    yield guess


def vessels():
    yield {"src": SHADES}
    scales = []
    for variance in 1, 3:
        image = SHADES
        for _ in range(2 * variance):
            image = separable(image, [0.25, 0.5, 0.25], "mirror")
        xx, yy = (separable(image, [1, -2, 1], "mirror", [axis]) for axis in (1, 0))
        xy = separable(image, [-0.5, 0, 0.5], "mirror")
        low, high = variance * np.linalg.eigvalsh(np.array([[xx, xy], [xy, yy]]).T).T
        shape = np.exp(-((low / high) ** 2) / (2 * 0.5**2)) * (high > 0)
        scales.append(shape * -np.expm1(-(low**2 + high**2) / (2 * 0.05**2)))
    yield np.maximum(*scales)


def chroma_key():
    front, back = RGB[..., [1, 0, 2]], RGB[::-1]
    yield {"front": front, "back": back}
    red, green, blue = front.astype(int).transpose(2, 0, 1)
    matte = (255 - 4 * (green - np.maximum(red, blue))).clip(0, 255).astype("u1")
    share = cv2.GaussianBlur(cv2.erode(matte, None), (3, 3), 0)[..., None] / 255
    front = np.dstack([red, np.minimum(green, np.maximum(red, blue)), blue])
    yield np.rint(share * front + (1 - share) * back)


def shallow_water():
    def flux(water, axis):
        depth, momenta = water[..., :1], water[..., 1:]
        pressure = 4.9 * depth**2 * (np.arange(3) == 1 + axis)
        return water * (momenta / depth)[..., axis, None] + pressure

    yield {"water": (water := COLOUR / 2 + np.float32([1, -0.2, -0.3]))}
    water = water.astype(float)
    for _ in range(12):
        outflow = 0
        for axis in 0, 1:
            beyond = np.roll(water, -1, 1 - axis)
            change = 0.025 * (flux(beyond, axis) - flux(water, axis))
            face = flux((water + beyond) / 2 - change, axis)
            outflow += face - np.roll(face, 1, 1 - axis)
        water = water - 0.05 * outflow
    yield water


def starlet():
    yield {"src": (coarse := GREY * np.uint16(257))}
    kept = 0
    for gap, share in (1, 0.889), (2, 0.2), (4, 0.086):
        taps = np.zeros(4 * gap + 1)
        taps[::gap] = np.array([1, 4, 6, 4, 1]) / 16
        fine, coarse = coarse, separable(coarse, taps, "mirror")
        kept += np.sign(fine - coarse) * (abs(fine - coarse) - 1800 * share).clip(0)
    yield (coarse + kept).clip(0, 65535)


def occlusion():
    yield {"depth": (raw := GREY * np.uint16(257))}
    depth, hidden = raw / 2048, 0
    slopes = [separable(depth, [-0.5, 0, 0.5], "mirror", [axis]) for axis in (1, 0)]
    normal = np.dstack([*slopes, -np.ones_like(depth)])
    normal /= np.linalg.norm(normal, axis=2, keepdims=True)
    for dx, dy in itertools.product(range(-6, 7), repeat=2):
        if dx * dx + dy * dy in (4, 18, 36):
            dz = shifted(depth, dx, dy, "reflect") - depth
            to = np.dstack(np.broadcast_arrays(dx, dy, dz))
            hidden += ((to * normal).sum(2) - 0.05).clip(0) / (to**2).sum(2)
    sky = np.rint(255 * (1 - hidden / 2)).clip(0)
    yield ndimage.uniform_filter(sky, 5, mode="mirror")


def land_cover():
    yield {"src": (picture := np.vstack([RGB, RGB[..., [1, 0, 2]]]))}
    means = [[20, 35, 70], [35, 70, 40], [110, 150, 70], [170, 110, 70]]
    means += [[150, 145, 150], [235, 230, 225]]
    classes = ((picture[..., None, :] - np.array(means)) ** 2).sum(3).argmin(2)
    yield ndimage.generic_filter(
        classes, lambda own: np.bincount(own.astype(int)).argmax(), 5, mode="nearest"
    )


def steerable():
    """Turns the pair of filters itself, and takes the harmonic from a Fourier transform."""
    yield {"src": GREY}
    y, x = 0.67 * np.mgrid[-4:5, -4:5]
    energies, bell = [], np.exp(-x * x - y * y)
    for angle in np.arange(8) * np.pi / 8:
        t = x * np.cos(angle) + y * np.sin(angle)
        pair = 0.9213 * (2 * t * t - 1), 0.978 * (t**3 - 2.254 * t)
        even, odd = (
            ndimage.correlate(GREY / 255, own * bell, mode="nearest") for own in pair
        )
        energies.append(even**2 + odd**2)
    yield abs(np.fft.fft(energies, axis=0)[1]) / 4


if __name__ == "__main__":
    for name in sys.argv[2:]:
        steps = globals()[name]()
        inputs = next(steps)
        if sys.argv[1] == "prepare":
            for port, array in inputs.items():
                np.save(f"{name}-{port}", np.ascontiguousarray(array))
            print(*inputs)
            continue
        expected, actual = next(steps).astype(float), np.load(f"{name}-dst.npy")
        assert actual.shape == expected.shape and np.ptp(expected) > 0, name
        is_float = actual.dtype.kind == "f"
        error = abs(actual - expected).max() / (abs(expected).max() if is_float else 1)
        print(f"{name}: {error:.2g}")
        assert error <= LIMITS.get(name, 1e-5 * is_float), f"{name} is off by {error}"
