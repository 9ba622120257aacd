"""The outline of a fitted body, posed and seen as in a photo. A search over the phone capture's draws finds how."""

from collections.abc import Iterator

import cv2
import numpy as np

from raybody.bodies.template import Template
from raybody.capture.base import VIEWS
from raybody.capture.phone import PhoneSettings
from raybody.silhouette.contour import SCALE, contours
from raybody.silhouette.kernel import KernelRenderer

PIXELS, POINTS = 300, 500
ROUNDS, KEPT = 24, 6
LEAST_OVERLAP = 0.75  # of the union: with less, no pose that was tried is the photo's
RANGES = {"arms_degrees": (0, 70), "distance_m": (1.3, 10)}


def fitted_outlines(template: Template, vertices: np.ndarray, seen: np.ndarray) -> Iterator[np.ndarray | None]:
    """For each of the views `seen`, (views, 2, points) in body heights: an outline in its frame, if one fits."""
    renderer, random = KernelRenderer(template.shape.faces, PIXELS, PIXELS), np.random.default_rng(0)
    phone = PhoneSettings().model_copy(update=RANGES).build(template, renderer)
    bodies, heights = np.repeat(vertices[None], renderer.batch, axis=0), np.full(renderer.batch, vertices[:, 1].max())
    drawn = phone.draw(heights, random)
    for name in ("outfit_m", *(f"{view}_faults" for view in VIEWS)):
        drawn[name] *= 0
    best: list[tuple[float, np.ndarray | None]] = [(LEAST_OVERLAP, None)] * len(VIEWS)
    for done in range(ROUNDS):
        fresh = phone.draw(heights, random)
        for number, (view, outlines) in enumerate(
            zip(VIEWS, list(phone.outlines(bodies, heights, drawn)), strict=True)
        ):
            tried = [_aligned(own / SCALE, seen[number]) for own in contours(outlines, POINTS)[0]]
            overlaps = _overlaps(tried, seen[number])
            order = np.argsort(-overlaps)
            if overlaps[order[0]] > best[number][0]:
                best[number] = overlaps[order[0]], tried[order[0]]
            for name in f"{view}_camera", f"{view}_pose_degrees":
                drawn[name] = _bred(drawn[name][order[:KEPT]], fresh[name], 0.7 * (1 - done / ROUNDS), random)
    return (outline for _, outline in best)


def _bred(kept: np.ndarray, fresh: np.ndarray, boldness: float, random: np.random.Generator) -> np.ndarray:
    """The best draws, and blends of them that have moved part of the way to new ones."""
    blends = random.dirichlet([0.5] * len(kept), len(fresh)) @ kept
    bred = blends + boldness * random.random((len(fresh), 1)) * (fresh - blends)
    bred[: len(kept)] = kept
    return bred.astype(fresh.dtype)


def _aligned(outline: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """On the same floor, with their areas' middles above each other."""

    def foothold(contour: np.ndarray) -> np.ndarray:
        moments = cv2.moments(contour.T.astype(np.float32))
        return np.array([[moments["m10"] / (moments["m00"] or 1)], [contour[1].min()]])

    return outline + foothold(seen) - foothold(outline)


def _overlaps(outlines: list[np.ndarray], seen: np.ndarray) -> np.ndarray:
    def filled(contour: np.ndarray) -> np.ndarray:
        corners = (PIXELS * (0.7 * contour.T + 0.5)).round().astype(np.int32)
        return cv2.fillPoly(np.zeros((PIXELS, PIXELS), np.uint8), [corners], (1,))

    target = filled(seen)
    return np.array([np.count_nonzero(own & target) / np.count_nonzero(own | target) for own in map(filled, outlines)])
