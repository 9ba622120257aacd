"""More photos of the same real people: their views paired anew, mirrored, and seen by a camera held otherwise."""

import numpy as np

from raybody.prediction.labelled import Labelled
from raybody.prediction.views import mirrored
from raybody.silhouette.contour import SCALE

BLOCK = 1024  # rows that share a random stream
ROLL, KEYSTONE, BOW = 0.025, 0.065, 0.06  # standard deviations: in radians, and for each body height from the middle


def augment(people: Labelled, chances: np.ndarray, start: int, stop: int, seed: int) -> Labelled:
    """Rows `start` to `stop` of an endless stream, in which each subject has its chance, however many its rows."""
    order = np.argsort(people.subjects, kind="stable")
    _, firsts, counts = np.unique(people.subjects[order], return_index=True, return_counts=True)
    blocks = []
    for block in range(start // BLOCK, -(-stop // BLOCK)):
        random = np.random.default_rng([seed, block])
        who = random.choice(len(firsts), BLOCK, p=chances)
        fronts, sides = (people[order[firsts[who] + random.integers(counts[who])]] for _ in range(2))
        # Someone who was measured again may have changed, so only rows that say the same are mixed.
        is_alike = np.isclose(fronts.labels, sides.labels, equal_nan=True).all(axis=1)
        contours = fronts.contours
        contours[is_alike, 2:] = sides.contours[is_alike, 2:]
        is_mirrored = random.random(BLOCK) < 0.5
        contours[is_mirrored, :2] = mirrored(contours[is_mirrored, :2])
        contours[:] = _jitter_camera(contours, random)
        blocks.append(fronts)
    return Labelled.concatenate(blocks)[np.arange(stop - start) + start % BLOCK]


def _jitter_camera(contours: np.ndarray, random: np.random.Generator) -> np.ndarray:
    x, y = contours[:, 0::2] / np.float32(SCALE), contours[:, 1::2] / np.float32(SCALE)
    roll, tilt, pan, bow = random.standard_normal((4, len(x), 2, 1), np.float32)
    x, y = x + ROLL * roll * y, y - ROLL * roll * x
    depth = 1 + KEYSTONE * (tilt * y + pan * x)
    seen = np.stack([x / depth + BOW * bow * y**2, y / depth], axis=2)
    seen -= seen.mean(axis=3, keepdims=True)
    return np.rint(seen * (SCALE / np.ptp(seen[:, :, 1:], axis=3, keepdims=True))).reshape(contours.shape)
