"""checks.py STENCL DEVICE CHECK runs one of the checks below, and prints its figures."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import plain
import tools
from numpy.testing import assert_allclose, assert_array_equal

STENCL, POCL, CHECK = sys.argv[1:]
PHOTOGRAPHS = ["camera", "astronaut", "coins", "chelsea"]


def stencl(options, device="reference"):
    line = [STENCL, "run", "akaze", "--device", device, *options.split()]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)


def detect(pictures, options="", device="reference", port="keypoints"):
    """One output for each picture."""
    results = []
    for picture in pictures:
        np.save("src.npy", np.ascontiguousarray(picture))
        stencl(f"--in src=src.npy --out {port}=out.npy {options}", device)
        results.append(np.load("out.npy"))
    return results


def keypoints():
    names = [*PHOTOGRAPHS, "hubble_deep_field", "coffee"]
    pictures = [tools.photograph(name) for name in names]
    for octaves in (1, 4):
        found = detect(pictures, f"--set octaves={octaves}")
        for name, picture, ours in zip(names, pictures, found):
            opencv = tools.opencv_keypoints(picture, octaves)
            shares = [
                tools.share_found(opencv, ours, 0.1),
                tools.share_found(ours, opencv, 0.1),
            ]
            print(
                f"{name}, {octaves}: {shares[0]:.1%} of OpenCV's {len(opencv)},",
                f"{shares[1]:.1%} of our {len(ours)}",
            )
            # A corner that is reported twice is near one of OpenCV's both times.
            assert min(shares) >= 0.98 and abs(len(ours) / len(opencv) - 1) <= 0.02
            if name in PHOTOGRAPHS:
                assert_as_defined(ours, plain.detect(picture, octaves))


def assert_as_defined(ours, numpy):
    assert abs(len(ours) / len(numpy) - 1) <= 0.02
    distances, nearest = tools.KDTree(ours[:, :2]).query(numpy[:, :2])
    assert np.mean(distances < 0.01) >= 0.98
    assert_allclose(ours[nearest][distances < 0.01], numpy[distances < 0.01], rtol=2e-3)


def descriptors():
    for name in PHOTOGRAPHS[:2]:
        picture = tools.photograph(name)
        turned, matrix = tools.turned(picture)
        pair = [picture, turned]
        found, ours = (
            detect(pair, "--set octaves=4", port=port)
            for port in ("keypoints", "descriptors")
        )
        same_pairs = tools.opencv_descriptors(picture, found[0], our_pairs=True)
        assert np.mean((ours[0] == same_pairs).all(axis=1)) >= 0.99
        opencv = [tools.opencv_descriptors(*both) for both in zip(pair, found)]
        own, theirs = (
            tools.share_correct(found, each, matrix) for each in (ours, opencv)
        )
        print(f"{name}: {own:.1%} correct, and with OpenCV's FREAK {theirs:.1%}")
        assert own >= 0.9 * theirs > 0.4


def fixed_point(widths=(14, 8), octaves=(1, 4), names=PHOTOGRAPHS[2:]):
    pictures = [tools.photograph(name) for name in names]
    for count in octaves:
        floats = detect(pictures, f"--set octaves={count}")
        for bits in widths:
            fixed = detect(
                pictures,
                f"--set octaves={count} --set precision=fixed --set frac_bits={bits}",
            )
            shares = [tools.share_found(*both, 1) for both in zip(floats, fixed)]
            print(
                f"{count} octaves, frac_bits={bits}: {min(shares):.1%} to {max(shares):.1%}"
            )
            assert min(shares) >= 0.9 if bits >= 14 else bits > 8 or max(shares) < 0.9


def width_sweep():
    """The table in docs/akaze.md."""
    fixed_point((8, 10, 11, 12, 13, 14, 16, 18), names=PHOTOGRAPHS)


def same_as_reference(picture, options, device, levels):
    (expected,) = detect([picture], options)
    assert len(expected) >= 20 and len(set(expected[:, 4])) >= levels
    assert_array_equal(detect([picture], options, device)[0], expected)


def on_pocl():
    for options in ["--set octaves=2", "--set precision=fixed --arg contrast=0.6"]:
        same_as_reference(tools.photograph("coins"), options, POCL, levels=4)


def video():
    picture = tools.photograph("camera")[60:260, 150:350]
    frames = [picture, picture // 2, picture // 2, picture // 2]
    with open("clip.y4m", "wb") as clip:
        clip.write(b"YUV4MPEG2 W200 H200 F25:1 C420jpeg\n")
        clip.writelines(b"FRAME\n" + own.tobytes() + bytes(20000) for own in frames)
    alone = detect(frames[:2])
    for device in ("reference", POCL):
        stencl(
            "--in src=clip.y4m --out keypoints=all.csv picture=p%d.png --set reuse_contrast=true",
            device,
        )
        assert Path("all.csv").read_text().startswith("frame,x,y,size,response,level\n")
        rows = np.loadtxt("all.csv", np.float32, delimiter=",", skiprows=1)
        each = [rows[rows[:, 0] == index, 1:] for index in range(4)]
        # The first frame finds its own contrast. After a cut it takes two to settle.
        assert_array_equal(each[0], alone[0])
        assert not np.array_equal(each[1], alone[1])
        assert_array_equal(each[3], alone[1])
        (stale,) = detect(
            frames[1:2], f"--arg contrast={plain.contrast(picture / 255)}"
        )
        assert_allclose(each[1], stale, rtol=1e-4)
        marked = tools.cv2.imread("p1.png").std(axis=2) > 0
        x, y, size = each[0][:, :3].T
        assert marked[np.rint(y).astype(int), np.rint(x + size / 2).astype(int)].all()
        assert marked.mean() < 0.1


def odd_pictures():
    noise = np.random.default_rng(1).integers(0, 256, (150, 170), np.uint8)
    np.save("noise.npy", noise)
    np.save("tiny.npy", noise[:1, :3])
    for options in ("", "--set precision=fixed"):
        flat, noisy = detect([np.full((90, 90), 77, np.uint8), noise], options)
        assert flat.shape == (0, 5)
        assert tools.share_found(plain.detect(noise), noisy, 1) >= 0.9


globals()[CHECK]()
