"""Training the capture check. A fault's harm is how far it moves the girths that a model of good captures gives."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from raybody.capture.base import VIEWS
from raybody.models.profile.network import CHANNELS
from raybody.models.saved import Model
from raybody.models.scanlines import ROWS
from raybody.people.metadata import Metadata
from raybody.prediction.check import DIRECTIONS, LEARNED, USUAL_ADULT, Checker, coarse
from raybody.recipe.measurements import MAIN_GIRTHS
from raybody.silhouette.contour import SCALE
from tools.check.examples import CODES, Examples
from tools.check.training import minimise

STEPS, BATCH = 20_000, 512
HARM_QUANTILE = 0.8
# Another person's side view, by how far it moves a girth. A harmless one counts as good, so that the check does not
# come to rely on small ways in which two simulated views agree.
HARMLESS, HARMFUL = 0.04, 0.08
SHARES = 0.26, 0.2, 0.15, 0.15, 0.14, 0.1  # of a batch, for each kind of pair
# In standard deviations, on each row and over many rows. Real people differ from these in both ways.
NOISE, SMOOTH_NOISE, KNOTS = 0.3, 0.2, 13


class Pairs(NamedTuple):
    features: Tensor
    findings: Tensor  # (pairs, LEARNED)
    harms: Tensor


def train_checker(examples: Examples, reference: Model) -> Checker:
    checker = Checker()
    kinds = _pairs(examples, reference, checker)
    sample = coarse(kinds[0].features[:50_000].float())
    checker.centre.copy_(sample.mean(dim=0))
    checker.directions.copy_(torch.linalg.eigh(sample.T.cov())[1][:, -DIRECTIONS:])
    _fit(checker, kinds)
    return checker


def _fit(checker: Checker, kinds: list[Pairs]) -> None:
    counts = [round(share * BATCH) for share in SHARES]
    rough = NOISE * torch.randn(32 * BATCH, ROWS, CHANNELS)
    smooth = nn.functional.interpolate(torch.randn(len(rough), CHANNELS, KNOTS), ROWS, mode="linear")
    noises = rough + SMOOTH_NOISE * smooth.transpose(1, 2)

    def loss() -> Tensor:
        drawn = [(own, torch.randint(len(own.harms), [n])) for own, n in zip(kinds, counts, strict=True)]
        features, findings, harms = (torch.cat([own[part][rows] for own, rows in drawn]).float() for part in range(3))
        features += 2 * torch.rand(len(harms), 1, 1) * noises[torch.randint(len(noises), [len(harms)])]
        with torch.autocast("cpu", torch.bfloat16):
            log_odds, log_harms = checker(features)
        misses = harms.clamp(min=0.01).log()[:, None] - log_harms
        pinball = torch.maximum(HARM_QUANTILE * misses, (HARM_QUANTILE - 1) * misses)
        wrong = nn.functional.binary_cross_entropy_with_logits(log_odds, findings, reduction="none")
        return (wrong + findings * pinball).sum(dim=1).mean()

    minimise(loss, checker.network, STEPS)


@torch.no_grad()
def _pairs(examples: Examples, reference: Model, checker: Checker) -> list[Pairs]:
    """The good pairs; those with both views spoiled, the front or the side; and those of two people, by harm."""
    is_whole = np.all([pairs.any(axis=(2, 3)) for pairs in (examples.good, examples.bad)], axis=(0, 2))
    good, bad, faults = (array[is_whole] for array in examples[:3])
    network = checker.network
    network.calibrate(torch.tensor(good[:8192]).flatten(1, 2) / SCALE, torch.randn(8192, network.outputs))

    def girths(pairs: np.ndarray) -> np.ndarray:
        metadata = Metadata(np.tile(np.array(USUAL_ADULT, np.float32), (len(pairs), 1)))
        return reference.body_model.infer(pairs.reshape(len(pairs), 4, -1), metadata).measurements[:, :MAIN_GIRTHS]

    truth = girths(good)

    def harms_of(pairs: np.ndarray) -> np.ndarray:
        return np.abs(truth / girths(pairs) - 1).max(axis=1)

    def described(kept: np.ndarray, pairs: np.ndarray, findings: np.ndarray, harms: np.ndarray) -> Pairs:
        parts = torch.tensor(pairs[kept]).flatten(1, 2).split(128)
        features = torch.cat([network.features(part / SCALE).half() for part in parts]).contiguous()
        return Pairs(features, torch.tensor(findings[kept]), torch.tensor(harms[kept]))

    nothing = np.zeros((len(good), len(LEARNED)), bool)
    made = [described(np.ones(len(good), bool), good, nothing, np.zeros(len(good)))]
    for views in (True, True), (True, False), (False, True):
        pairs, findings = np.where(np.array(views)[:, None, None], bad, good), nothing.copy()
        is_spoiled = dict(zip(VIEWS, (pairs != good).any(axis=(2, 3)).T, strict=True))
        for column, (code, view) in enumerate(LEARNED):
            if code in CODES:
                findings[:, column] = faults[:, CODES.index(code)] & (is_spoiled[view] if view else True)
        made.append(described(findings.sum(axis=1) > 0, pairs, findings, harms_of(pairs)))
    strangers = np.stack([good[:, 0], np.roll(good[:, 1], 1, axis=0)], axis=1)
    harms, of_two = harms_of(strangers), nothing | [code == "different_people" for code, _ in LEARNED]
    return [
        *made,
        described(harms < HARMLESS, strangers, nothing, harms),
        described(harms > HARMFUL, strangers, of_two, harms),
    ]
