"""The capture check: what is wrong with a pair, and by what share that may put a girth off. That share is its doubt.

A network that ships with the package recognises the known faults. A distance from good captures catches others.
`tools/bake_check.py` fits both, on simulated starter bodies.
"""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from raybody.capture.base import VIEWS
from raybody.models.profile import ProfileSettings
from raybody.models.profile.network import CHANNELS, Profile
from raybody.models.scanlines import ROWS, edge_rows
from raybody.people.metadata import Metadata
from raybody.silhouette.contour import SCALE

FILE = resources.files("raybody.prediction") / "check.safetensors"
OF_A_VIEW = (
    "loose_clothes", "object", "arms", "posture", "turned", "camera_angle", "cut_off", "reflection", "stretched",
    "damaged_mask",
)  # fmt: skip
LEARNED = [*((code, view) for code in OF_A_VIEW for view in VIEWS), ("different_people", None), ("child", None)]
FINDINGS = [*LEARNED, ("unfamiliar", None)]
MERGED_ROWS, DIRECTIONS = 4, 96
BATCH = 256
USUAL_ADULT = 1.7, 0, 0  # the check judges the pictures alone

# These were chosen on BodyM's training table. There, even a faint sign of a fault goes with a larger error.
LOG_ODDS, SHARES_OF_HARM = (-4, 1, 3), (0, 0.33, 1)
OWN_LOG_ODDS = {"different_people": (-6, -1, -0.9), "object": (-5, 0, 2)}  # these are harder to recognise
LEAST_HARM = 0.065
FLANKS, LEAST_GAP, HIDDEN_FLANKS = slice(48, 62), 0.005, 0.08  # their rows; in body heights; and the doubt
DISTANCES, DOUBTS = (1.4, 2, 3.5, 5.5), (0, 0.02, 0.04, 0.15)


class Scores(NamedTuple):
    log_odds: Tensor  # (pairs, LEARNED)
    log_harms: Tensor  # (pairs, LEARNED): of the share by which a girth is off, if the fault is there


class Checker(nn.Module):
    centre: Tensor
    directions: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.network = Profile(ProfileSettings(noise=0), 2 * len(LEARNED))
        self.register_buffer("centre", torch.zeros(CHANNELS * ROWS // MERGED_ROWS))
        self.register_buffer("directions", torch.zeros(len(self.centre), DIRECTIONS))

    def forward(self, features: Tensor) -> Scores:
        metadata = Metadata(features.new_tensor(USUAL_ADULT).expand(len(features), -1))
        return Scores(*self.network(features, metadata).chunk(2, dim=1))

    def distance(self, features: Tensor) -> Tensor:
        """From the space that good captures span, in standard deviations of a feature."""
        offsets = coarse(features) - self.centre
        return (offsets - offsets @ self.directions @ self.directions.T).norm(dim=1)


def coarse(features: Tensor) -> Tensor:
    return features.unflatten(1, (-1, MERGED_ROWS)).mean(dim=2).flatten(1)


@torch.inference_mode()
def doubts_of(stored_contours: np.ndarray) -> np.ndarray:
    """(pairs, 4, points) to (pairs, FINDINGS)."""
    checker, doubts = trained(), []
    for contours in torch.tensor(stored_contours).split(BATCH):
        features = checker.network.features(contours / SCALE)
        log_odds, log_harms = (scores.numpy() for scores in checker(features))
        shares = [
            np.interp(own, OWN_LOG_ODDS.get(code, LOG_ODDS), SHARES_OF_HARM)
            for own, (code, _) in zip(log_odds.T, LEARNED, strict=True)
        ]
        known = np.column_stack(shares) * np.exp(log_harms).clip(LEAST_HARM)
        arms = LEARNED.index(("arms", "front"))
        known[:, arms] = np.maximum(known[:, arms], HIDDEN_FLANKS * _hides_its_flanks(contours / SCALE))
        unknown = np.interp(checker.distance(features).numpy(), DISTANCES, DOUBTS)
        doubts.append(np.column_stack([known, unknown]))
    return np.concatenate(doubts, dtype=np.float32)


def _hides_its_flanks(contours: Tensor) -> np.ndarray:
    """Whether no gap parts either arm from the waist and the hips."""
    outer, flank = edge_rows(contours[:, :1], contours[:, 1:2])[:, 0, 1:5, FLANKS].chunk(2, dim=1)
    return (outer - flank < LEAST_GAP).flatten(1).all(dim=1).numpy()


@functools.cache
def trained() -> Checker:
    checker = Checker().eval()
    checker.load_state_dict(safetensors.torch.load(FILE.read_bytes()))
    return checker
