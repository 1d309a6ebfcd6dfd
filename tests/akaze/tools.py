"""What the tests of `akaze` share: photographs, OpenCV's results, and comparisons."""

from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree
from skimage import data

PAIRS = Path(__file__).parents[2] / "src/designs/akaze_features/freak_pairs.txt"


def photograph(name):
    picture = getattr(data, name)()
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture


def turned(picture):
    """The picture turned by 30 degrees and scaled by 0.8, and the map to it."""
    size = picture.shape[::-1]
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 30, 0.8)
    return cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REFLECT), matrix


def opencv_keypoints(picture, octaves):
    return np.array(
        [own.pt for own in cv2.AKAZE.create(nOctaves=octaves).detect(picture)]
    )


def opencv_descriptors(picture, keypoints, our_pairs=False):
    a, b = np.loadtxt(PAIRS, int).reshape(-1, 2).T
    pairs = (a * (a - 1) // 2 + b).tolist() if our_pairs else []
    given = [cv2.KeyPoint(*map(float, own[:3])) for own in keypoints]
    kept, descriptors = cv2.xfeatures2d.FREAK.create(selectedPairs=pairs).compute(
        picture, given
    )
    assert len(kept) == len(given)
    return descriptors


def share_found(wanted, found, within):
    return np.mean(KDTree(found[:, :2]).query(wanted[:, :2])[0] <= within)


def share_correct(keypoints, descriptors, matrix):
    """Of the first picture's nearest descriptors, those within 2.5 pixels of the truth."""
    matches = cv2.BFMatcher(cv2.NORM_HAMMING).match(*descriptors)
    truth = keypoints[0][:, :2] @ matrix[:, :2].T + matrix[:, 2]
    chosen = keypoints[1][[match.trainIdx for match in matches], :2]
    return np.mean(np.hypot(*(chosen - truth).T) <= 2.5)
