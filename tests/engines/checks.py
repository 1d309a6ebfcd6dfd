"""Runs the three designs through the program, and compares them with oracle.py."""

import json
import subprocess

import numpy as np
import oracle
from skimage import io

STENCL = None
GRIDDING_PORTS = ["uvw", "vis", "weight", "kernels", "support"]


def stencl(line, *more):
    words = [STENCL, *line.split(), *more, "--json"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (words, done.stderr)
    return json.loads(done.stdout)


def files(ports):
    return " ".join(f"{port}={port}.npy" for port in ports)


def error(actual, expected):
    assert actual.shape == expected.shape, (actual.shape, expected.shape)
    return np.abs(actual - expected).max() / np.abs(expected).max()


def scan(side, count, rows, columns):
    lengths = f"--arg count={count} --arg rows={rows} --arg columns={columns}"
    ports = files(["views", "matrices"])
    stencl(f"sample backproject --size {side}x{side}x{side} {lengths} --out {ports}")
    return np.load("views.npy"), np.load("matrices.npy")


def backproject(*device):
    views, matrices = scan(23, 19, 43, 59)
    # The phantom's edges are black, and would hide a wrong border.
    views += np.random.default_rng(1).random(views.shape, np.float32) * views.max()
    np.save("views.npy", views)
    hits = oracle.backproject(np.ones_like(views[:1]), matrices[:1], 23)
    assert 0.05 < (hits == 0).mean() < 0.5, "some rays must miss the detector"
    # No ray of this view meets the detector.
    matrices[0] = 0
    np.save("matrices.npy", matrices)
    ports = files(["views", "matrices"])
    stencl(f"run backproject --in {ports} --arg side=23 --out volume=v.npy", *device)
    off = error(np.load("v.npy"), oracle.backproject(views[1:], matrices[1:], 23))
    assert off < 5e-6, off


def matpow(*device):
    a = np.random.default_rng(2).normal(size=(37, 37)).astype(np.float32)
    np.save("a.npy", a)
    for k in (0, 3):
        ports = files(["dst", "normalised"])
        stencl(f"run matpow --in a=a.npy --arg k={k} --out {ports}", *device)
        powers = np.array(oracle.matpow(a, k))
        assert error(np.load("dst.npy"), powers[-1]) < 1e-6
        norms = np.linalg.norm(powers, axis=(1, 2), keepdims=True)
        assert error(np.load("normalised.npy"), powers / norms) < 1e-6


def observation(side, count, more=""):
    made = f"--arg count={count} {more} --out {files(GRIDDING_PORTS)}"
    arguments = stencl(f"sample gridding --size {side}x{side} {made}")["arguments"]
    options = " ".join(f"--arg {name}={value}" for name, value in arguments.items())
    line = f"run gridding --in {files(GRIDDING_PORTS)} {options}"
    return line, float(arguments["cell"]), float(arguments["w_scale"])


def gridding(*device):
    line, cell, w_scale = observation(101, 211, "--arg oversample=3 --arg planes=7")
    uvw, vis, weight, kernels, support = (np.load(f"{p}.npy") for p in GRIDDING_PORTS)
    random = np.random.default_rng(3)
    vis, kernels = (own.view(np.complex64)[..., 0] for own in (vis, kernels))
    weight *= random.random(len(weight), np.float32)
    uvw[5, 0], uvw[6, 2], uvw[7, 1], uvw[8, 0] = np.nan, np.nan, np.inf, 1e30
    uvw[9:14, :2] *= 50
    vis[20:24], weight[24:28] = complex(1, np.nan), np.inf
    support[2], support[3] = kernels.shape[1] // 3 + 1, -1
    given = uvw, vis, weight, kernels, support
    for port, array in zip(GRIDDING_PORTS, given):
        np.save(f"{port}.npy", array)

    values = stencl(f"{line} --out grid=grid.npy", *device)["values"]
    grid, norm, skipped = oracle.gridding(*given, 101, cell, w_scale, 3)
    assert 20 < skipped < 150 and values["skipped"] == skipped, (values, skipped)
    assert np.load("grid.npy").dtype == np.complex64
    assert error(np.load("grid.npy"), grid) < 2e-6
    assert abs(values["norm"] / norm - 1) < 2e-6


def phantom(*device):
    stencl("sample backproject --size 64x64x64 --out views=head.rctd")
    outputs = "volume=v.npy slice=slice.png"
    stencl(
        f"run backproject --in views=head.rctd --arg side=64 --out {outputs}", *device
    )
    middle = np.load("v.npy")[32]
    picture = io.imread("slice.png")
    assert np.corrcoef(picture.ravel(), middle.clip(0).ravel())[0, 1] > 0.999
    for line in (middle[32], middle[:, 32]):
        skull = np.argmax(line[:32]), 32 + np.argmax(line[32:])
        brain = line[skull[0] + 3 : skull[1] - 2]
        assert min(line[list(skull)]) > 0.55 and abs(np.median(brain) - 0.3) < 0.05, (
            line
        )
        air = np.r_[
            line[skull[0] - 6 : skull[0] - 2], line[skull[1] + 3 : skull[1] + 7]
        ]
        assert np.abs(air).max() < 0.1, line


def sources(*device):
    line, _, _ = observation(192, 6000)
    stencl(f"{line} --out dirty=dirty.npy", *device)
    image = np.load("dirty.npy")
    # Sixteenths of the side from the centre, as the manual has them, and flux.
    for across, down, flux in [(2, -1, 1), (-3, 1, 0.7), (1, 3, 0.5), (-1, -2, 0.3)]:
        row, column = 96 + 12 * down, 96 + 12 * across
        around = image[row - 4 : row + 5, column - 4 : column + 5]
        assert around.argmax() == 40 and abs(around.max() - flux) < 0.12, (flux, around)


def scores(*device):
    views, matrices = scan(128, 3, 47, 61)
    exact = oracle.backproject(views, matrices, 128)
    slope, offset = 4000 / exact.max(), 24
    levels = np.where(exact > 0, np.floor(slope * exact + offset + 0.5), 0)
    reference = levels + (np.random.default_rng(4).random(levels.shape) < 0.01)
    for version in (1, 2):
        name = f"scan {version}.RCTD"
        oracle.write_rctd(name, views, matrices, version, slope, offset, [reference])
        line = "run backproject --out volume=v.npy --in"
        report = stencl(line, f"views={name}", *device)
        mse, psnr = oracle.score(np.load("v.npy"), reference, np.float32(slope), offset)
        assert 0.005 < mse < 0.1 and abs(report["mse"] / mse - 1) < 0.01, (report, mse)
        assert abs(report["psnr_db"] - psnr) < 0.05
