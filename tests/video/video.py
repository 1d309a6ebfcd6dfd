"""Videos for the tests, and the right answers for them, made without stencl."""

import os
import subprocess
import threading
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

SUBSAMPLING = {"420": (2, 2), "422": (1, 2), "444": (1, 1)}


def noise(frames, width=13, height=7, chroma="420", bits=8):
    """A list of frames, each a list of planes."""
    shapes = [(height, width)]
    if chroma != "mono":
        down, across = SUBSAMPLING[chroma]
        shapes += [(-(-height // down), -(-width // across))] * 2
    random, dtype = np.random.default_rng(frames), "u1" if bits == 8 else "<u2"
    # Low contrast, so that few gradients saturate.
    low, high = (1 << bits) * 7 // 16, (1 << bits) * 9 // 16
    return [
        [random.integers(low, high, s).astype(dtype) for s in shapes]
        for _ in range(frames)
    ]


def raw(frames, marker=b""):
    return b"".join(
        marker + b"".join(plane.tobytes() for plane in frame) for frame in frames
    )


def y4m(frames, tags="W13 H7 F30000:1001 Ip A1:1 C420mpeg2 XCOLORRANGE=FULL"):
    return f"YUV4MPEG2 {tags}\n".encode() + raw(frames, b"FRAME\n")


def each(function, frames):
    return [[function(plane) for plane in frame] for frame in frames]


def sobel(plane):
    p = np.pad(plane.astype(np.int16), 1, mode="edge")
    across, down = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return np.minimum(abs(gx) + abs(gy), 255).astype(np.uint8)


def write(name, data):
    Path(name).write_bytes(data)


def read(name):
    return Path(name).read_bytes()


def start(line, **streams):
    """stencl, on pipes unless `streams` says otherwise."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([os.environ["STENCL"], *line.split()], **(pipes | streams))


def feed(process, chunks):
    """Writes to its stdin from a thread, and leaves that open."""

    def work():
        for chunk in chunks:
            process.stdin.write(chunk)
        process.stdin.flush()

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def resident_mib(process):
    pages = Path(f"/proc/{process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20


def full_hd_sobel(count):
    """Pans over photographs, and checks every plane of every frame under both policies."""
    from scipy import ndimage
    from skimage import data

    canvas = np.tile(data.astronaut().transpose(2, 0, 1), (1, 4, 5))

    def frame(n):
        y, u, v = canvas[:, n : n + 1080, n : n + 1920]
        return [y, u[:540, :960], v[:540, :960]]

    first = frame(0)[0]
    gradients = [
        abs(ndimage.sobel(first.astype(int), axis, mode="nearest")) for axis in (0, 1)
    ]
    assert_array_equal(sobel(first), np.minimum(sum(gradients), 255))

    line = "run sobel --planes each --in src=- --out dst=- --size 1920x1080 --device cpu --policy"
    processes = [start(f"{line} {policy}") for policy in ("sync", "async")]
    feeders = [
        feed(process, (raw([frame(n)]) for n in range(count))) for process in processes
    ]
    memory = {}
    for n in range(1, count + 1):
        expected = raw(each(sobel, [frame(n - 1)]))
        for process in processes:
            assert process.stdout.read(len(expected)) == expected, (
                f"frame {n}: {process.args}"
            )
        memory[n] = np.array([resident_mib(process) for process in processes])
    for process, feeder in zip(processes, feeders):
        feeder.join()
        rest, errors = process.communicate()
        assert (process.returncode, rest) == (0, b""), errors
    return memory[count] - memory[count // 10]
