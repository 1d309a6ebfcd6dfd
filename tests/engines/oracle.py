"""Plain f64 versions of the designs that are not stencils, to be imported by tests."""

import struct

import numpy as np

PEAK = 4095


def bilinear(image, u, v):
    """The image at columns u and rows v. Each tap outside it is zero."""
    rows, columns = image.shape
    padded = np.pad(image.astype(float), ((1, 2), (1, 2)))
    # Whatever is further out, or not a number, moves onto the ring of zeros.
    u = np.clip(np.nan_to_num(np.float64(u), nan=-1), -1, columns)
    v = np.clip(np.nan_to_num(np.float64(v), nan=-1), -1, rows)
    x, y = np.floor(u).astype(int) + 1, np.floor(v).astype(int) + 1
    right, down = u - np.floor(u), v - np.floor(v)
    upper = (1 - right) * padded[y, x] + right * padded[y, x + 1]
    lower = (1 - right) * padded[y + 1, x] + right * padded[y + 1, x + 1]
    return (1 - down) * upper + down * lower


def backproject(views, matrices, side, layers=slice(None)):
    """RabbitCT's 256 mm cube as (z, y, x), or only some of its layers."""
    axis = (np.arange(side) - (side - 1) / 2) * 256 / side
    z, y, x = np.ix_(axis[layers], axis, axis)
    volume = np.zeros((z.size, side, side))
    for view, a in zip(views, np.reshape(matrices, (-1, 12)), strict=True):
        u, v, w = (a[i] * x + a[i + 3] * y + a[i + 6] * z + a[i + 9] for i in range(3))
        volume += bilinear(view, u / w, v / w) / w**2
    return volume


def score(volume, reference_u16, slope, offset):
    """RabbitCT's mean squared error, and its PSNR in dB."""
    levels = np.minimum(PEAK, np.floor(slope * volume.astype(float) + offset + 0.5))
    mse = np.mean((np.where(volume > 0, levels, 0) - reference_u16) ** 2)
    return mse, 10 * np.log10(PEAK**2 / mse) if mse else np.inf


def write_rctd(path, views, matrices, version=2, slope=PEAK, offset=0, references=()):
    """A RabbitCT scan. The references are cubes of side 128, 256 and so on."""
    count, rows, columns = views.shape
    parts = [struct.pack("<I", version)] if version == 2 else []
    parts.append(struct.pack("<3I2f", columns, rows, count, slope, offset))
    for view, matrix in zip(views, np.reshape(matrices, (-1, 12)), strict=True):
        parts += [matrix.astype("<f8").tobytes(), view.astype("<f4").tobytes()]
    parts += [cube.astype("<u2").tobytes() for cube in references]
    with open(path, "wb") as file:
        file.writelines(parts)


def matpow(a, k):
    """C0 to Ck, where C0 is a and each is the one before times a."""
    powers = [a.astype(float)]
    for _ in range(k):
        powers.append(powers[-1] @ powers[0])
    return np.stack(powers)


def shortest_paths(weights):
    """Floyd-Warshall. A missing edge weighs infinity, and the diagonal is as given."""
    lengths = weights.astype(float)
    for via in range(len(lengths)):
        lengths = np.minimum(lengths, lengths[:, [via]] + lengths[[via], :])
    return lengths


def nearest(value):
    """Rounds halves away from zero, where Python would round them to even."""
    whole = int(value)
    return whole + int(2 * (value - whole))


def gridding(
    uvw, vis, weight, kernels, support, side, cell, w_scale, oversample, real=np.float64
):
    """The grid of w-projection, its norm, and how many visibilities were skipped.

    Cells, offsets and planes are found in the type `real`. In np.float32, a coordinate
    next to a tie rounds as it does on a device.
    """
    grid, norm, skipped = np.zeros((side, side), complex), 0.0, 0
    field = real(side) * real(cell)
    with np.errstate(over="ignore", invalid="ignore"):
        u, v, w = uvw.astype(real).T
        places = zip(-u * field, v * field, w, np.sqrt(abs(w * real(w_scale))))

    def footprint(position, reach):
        """Along one axis, the cells and their taps, unless either is out of bounds."""
        first = nearest(position) + side // 2 - reach
        if reach < 0 or first < 0 or first + 2 * reach >= side:
            return None
        offset = nearest((nearest(position) - position) * real(oversample))
        taps = abs(offset + np.arange(-reach, reach + 1) * oversample)
        fits = taps.max() < kernels.shape[-1]
        return (slice(first, first + len(taps)), taps) if fits else None

    for (pu, pv, w, depth), value, share in zip(places, vis, weight, strict=True):
        if not np.isfinite([pu, pv, w, value, share]).all():
            skipped += 1
            continue
        plane = nearest(min(len(kernels) - 1, depth))
        across, down = (footprint(at, int(support[plane])) for at in (pu, pv))
        if not (across and down):
            skipped += 1
            continue
        (columns, column_taps), (rows, row_taps) = across, down
        taps = kernels[plane][np.ix_(row_taps, column_taps)].astype(complex)
        grid[rows, columns] += (
            float(share) * complex(value) * (taps.conj() if w > 0 else taps)
        )
        norm += float(share) * taps.real.sum()
    return grid, norm, skipped
