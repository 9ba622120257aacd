"""What a model makes of pairs of contours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from raybody.bodies.augment import Bodies
from raybody.models.body_model import Prediction
from raybody.models.saved import Model
from raybody.people.metadata import Inputs, Metadata
from raybody.prediction.pairs import Pair
from raybody.prediction.problems import Problem, Refused, any_grave
from raybody.prediction.screening import NOTICED, familiar_to, problems_in, screened
from raybody.recipe.measurements import MAIN_GIRTHS

ROUGH_DOUBT = 0.12
ODDNESS = 0.5, 0.65  # where that doubt begins, which is past every validation person, and where it is whole
GOOD_HALF_WIDTH = 0.06  # of a girth: the check of the weight allows for this much
ROUGH_ANSWER = (
    "These silhouettes are unlike those that the model was trained on, in pose, clothes or camera. "
    "This is a rough estimate from their widths, and may be wrong by 10 cm or more."
)


@dataclass(frozen=True)
class Answer:
    coefficients: np.ndarray  # (components,)
    centimetres: np.ndarray  # (measurements,)
    doubt: float
    is_weighed: bool
    problems: list[Problem]
    warnings: list[str]
    pairs: float = 1  # how many independent ones it is worth

    def margins(self, model: Model) -> np.ndarray:
        """Half of each 90% interval, in centimetres."""
        shares = model.half_widths.for_people(self.doubt, is_weighed=self.is_weighed, pairs=self.pairs)
        return np.abs(self.centimetres) * shares


type Outcome = Answer | Refused


def answer(model: Model, contours: np.ndarray, doubts: np.ndarray, metadata: Metadata) -> list[Answer]:
    """Of every row, however grave its problems. `doubts` are the check's."""
    told, apart = metadata.only(model.summary.inputs), np.zeros(len(contours))
    (coefficients, lengths), oddness = _infer(model, contours, told)
    if (is_stated := told.weight > 0).any():
        apart[is_stated] = _weights_apart(model, contours[is_stated], told[is_stated])
    answers = []
    for row, own in enumerate(screened(familiar_to(model), doubts, metadata.height, apart)):
        of_body = float(_doubts_about(oddness[row]))
        problems = problems_in(own) or [Problem.of("unfamiliar", is_grave=False)] * int(of_body >= NOTICED)
        doubt, warnings = max(float(own.max()), of_body), [ROUGH_ANSWER] * int(oddness[row] >= 1)
        answers.append(Answer(coefficients[row], 100.0 * lengths[row], doubt, told.weight[row] > 0, problems, warnings))
    return answers


def outcomes(model: Model, pairs: Sequence[Pair | Refused], metadata: Metadata) -> list[Outcome]:
    """An answer for each pair that has no grave problem. `metadata` has a row for each."""
    read = {row: pair for row, pair in enumerate(pairs) if isinstance(pair, Pair)}
    found: dict[int, Outcome] = {row: pair for row, pair in enumerate(pairs) if isinstance(pair, Refused)}
    if read:
        contours, doubts = np.array([p.contours for p in read.values()]), np.array([p.doubts for p in read.values()])
        for (row, pair), own in zip(read.items(), answer(model, contours, doubts, metadata[list(read)]), strict=True):
            problems = pair.problems or own.problems
            answered = replace(own, warnings=pair.warnings + own.warnings)
            found[row] = Refused.because_of(problems) if any_grave(problems) else answered
    return [found[row] for row in range(len(pairs))]


def _infer(model: Model, contours: np.ndarray, metadata: Metadata) -> tuple[Prediction, np.ndarray]:
    """Also gives each body's outlier score over the model's limit. From 1 on, the rough fit stands in."""
    shape, (coefficients, lengths) = model.template.shape, model.body_model.infer(contours, metadata)
    oddness = np.nan_to_num(shape.outlier_score(coefficients) / model.summary.outlier_limit, nan=1)
    if (is_rough := oddness >= 1).any():
        shapes, relative = torch.tensor(model.rough(contours[is_rough])).float().tensor_split([shape.components], dim=1)
        coefficients[is_rough] = shapes
        lengths[is_rough] = model.body_model.in_metres(
            shapes, relative, torch.tensor(metadata.height[is_rough])
        ).detach()
    return Prediction(coefficients, lengths), oddness


def _doubts_about(oddness: np.ndarray) -> np.ndarray:
    return np.interp(oddness, ODDNESS, [0, ROUGH_DOUBT])


def _weights_apart(model: Model, contours: np.ndarray, metadata: Metadata) -> np.ndarray:
    """Between the stated weights and those of the meshes found without them, less what a poor model explains."""
    (coefficients, _), oddness = _infer(model, contours, metadata.only(Inputs(weight=False, sex=True)))
    seen = model.template.label(Bodies(coefficients, metadata.height, metadata.sex))[1].clip(1)
    of_girths = np.median(model.half_widths.for_people(0, is_weighed=False)[:MAIN_GIRTHS])
    excess = np.fmax(of_girths, np.maximum(_doubts_about(oddness), GOOD_HALF_WIDTH)) - GOOD_HALF_WIDTH
    return (np.abs(np.log(metadata.weight / seen)) - 2 * excess).clip(0)
