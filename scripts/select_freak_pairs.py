"""Chooses the 512 of FREAK's 903 comparisons that `akaze` uses, and prints them.

    scripts/with-tools python3 scripts/select_freak_pairs.py > src/designs/akaze_features/freak_pairs.txt

As in FREAK's paper, comparisons are taken from the most evenly split on, unless one
follows another too closely. The photographs are none of those that the tests match.
"""

from importlib import resources

import cv2
import numpy as np
from numpy.typing import NDArray

PHOTOGRAPHS = [
    "brick.png",
    "coffee.png",
    "grass.png",
    "gravel.png",
    "ihc.png",
    "motorcycle_left.png",
    "page.png",
    "retina.jpg",
    "rocket.jpg",
    "text.png",
]
MOST_PER_PHOTOGRAPH = 1500
PAIRS = [(a, b) for a in range(43) for b in range(a)]
WANTED = 512


def outcomes(name: str) -> NDArray[np.uint8]:
    """A row for each keypoint of a photograph, with all of its comparisons."""
    path = resources.files("skimage") / "data" / name
    picture = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if picture is None:
        raise FileNotFoundError(path)
    found = cv2.AKAZE.create(threshold=0.0003).detect(picture)
    keypoints = sorted(found, key=lambda own: -own.response)[:MOST_PER_PHOTOGRAPH]
    at = np.arange(WANTED)
    bit = at // 128 * 128 + at % 128 // 16 + 8 * (15 - at % 16)
    table = np.zeros((len(keypoints), len(PAIRS)), np.uint8)
    for chosen in (at, at + len(PAIRS) - WANTED):
        freak = cv2.xfeatures2d.FREAK.create(selectedPairs=chosen.tolist())
        descriptors = np.asarray(freak.compute(picture, keypoints)[1], np.uint8)
        table[:, chosen] = np.unpackbits(descriptors, axis=1, bitorder="little")[:, bit]
    return table


def select(table: NDArray[np.uint8], limit: float) -> list[int]:
    """Up to 512 comparisons of which no two are correlated by `limit` or more."""
    likeness = np.abs(np.corrcoef(table, rowvar=False))
    kept: list[int] = []
    for pair in np.argsort(np.abs(table.mean(axis=0) - 0.5), kind="stable"):
        if np.all(likeness[pair, kept] < limit):
            kept.append(int(pair))
    return kept[:WANTED]


def main() -> None:
    table = np.concatenate([outcomes(name) for name in PHOTOGRAPHS])
    attempts = (select(table, percent / 100) for percent in range(70, 101))
    chosen = next(kept for kept in attempts if len(kept) == WANTED)
    for start in range(0, WANTED, 16):
        print(
            "  ".join("{:2} {:2}".format(*PAIRS[pair]) for pair in chosen[start:][:16])
        )


if __name__ == "__main__":
    main()
