"""Telling what a silhouette shows, and putting a pair the way a model knows it: front first, the side facing right.

A small network that ships with the package decides. `tools/bake_check.py` trains it, on simulated starter bodies.
"""

import functools
from importlib import resources

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from raybody.capture.base import VIEWS
from raybody.models.scanlines import EDGES, ROWS, edge_rows
from raybody.prediction.problems import Problem
from raybody.silhouette.contour import SCALE

FILE = resources.files("raybody.prediction") / "views.safetensors"
POINTS = 648
FRONT, FACING_RIGHT, FACING_LEFT, NO_PERSON = range(4)
WHEN_MIRRORED = [FRONT, FACING_LEFT, FACING_RIGHT, NO_PERSON]
MERGED_ROWS = 3


def recogniser() -> nn.Module:
    return nn.Sequential(
        nn.Linear(EDGES * ROWS // MERGED_ROWS, 192), nn.GELU(), nn.Linear(192, 96), nn.GELU(), nn.Linear(96, 4)
    )


def view_features(stored_contours: np.ndarray) -> Tensor:
    """Of (views, 2, POINTS)."""
    points = torch.from_numpy(stored_contours) / SCALE
    rows = edge_rows(points[:, :1], points[:, 1:])[:, 0]
    return (12 * nn.functional.avg_pool1d(rows, MERGED_ROWS) - 1).clamp(-4, 4).flatten(1)


@torch.inference_mode()
def recognise(stored_contours: np.ndarray) -> np.ndarray:
    """What each of (views, 2, POINTS) shows. A view and its mirror image always agree."""
    own, turned = _trained()(view_features(np.concatenate([stored_contours, mirrored(stored_contours)]))).chunk(2)
    return (own + turned[:, WHEN_MIRRORED]).argmax(dim=1).numpy()


def problems_of(shown: np.ndarray) -> list[Problem]:
    """Why two views that show this are no pair."""
    absent = [Problem.of("no_person", view) for view, kind in zip(VIEWS, shown, strict=True) if kind == NO_PERSON]
    return absent or [Problem.of("same_view")] * int((shown == FRONT).sum() != 1)


def is_swapped(shown: np.ndarray) -> bool:
    return bool(shown[1] == FRONT and shown[0] in (FACING_RIGHT, FACING_LEFT))


def arranged(contours: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """From (2, 2, points) and what each shows to (4, points)."""
    front, side = contours[::-1] if is_swapped(shown) else contours
    return np.concatenate([front, mirrored(side) if FACING_LEFT in shown else side])


def mirrored(contours: np.ndarray) -> np.ndarray:
    """Still anticlockwise, and still from the top of the head."""
    return np.roll(contours[..., ::-1], 1, axis=-1) * np.array([[-1], [1]], contours.dtype)


@functools.cache
def _trained() -> nn.Module:
    network = recogniser()
    network.load_state_dict(safetensors.torch.load(FILE.read_bytes()))
    return network
