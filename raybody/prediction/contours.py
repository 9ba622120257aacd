"""The contours of two real images, for a network of your own or for an exported one."""

import numpy as np

from raybody.capture.settings import capture_of
from raybody.dataset.reading import Dataset
from raybody.models.registry import open_model
from raybody.models.saved import Model, ModelLike
from raybody.models.summary import ModelSummary
from raybody.people.images import ImageLike
from raybody.people.stated import read_metadata
from raybody.prediction.pairs import PairReader
from raybody.prediction.problems import Refused
from raybody.recipe.loading import load_recipe
from raybody.runtime.artifact import Plan
from raybody.runtime.storage import Location, PathLike
from raybody.segmentation.identity import kept_in
from raybody.silhouette.contour import SCALE


def contours(
    front: ImageLike,
    side: ImageLike,
    *,
    like: ModelLike | None = None,
    height: float | str = 170,
    segmenter: PathLike | None = None,
) -> np.ndarray:
    """(4, points), in body heights: the front's x and y, then the side's. Each image is a mask or a photo.

    They are sampled as in the dataset or the model that `like` names, and else as in the default recipe.
    The `height` matters only for a capture with a fixed frame, in which a taller body covers more pixels.
    """
    (pair,) = _reader(like, segmenter).read([(front, side)], read_metadata(height).height[0])
    if isinstance(pair, Refused):
        raise pair
    if pair.problems:
        raise Refused.because_of(pair.problems)
    return pair.contours / np.float32(SCALE)


def _reader(like: ModelLike | None, segmenter: PathLike | None) -> PairReader:
    """It builds no network, so it needs no plug-in."""
    if isinstance(like, Model):
        return PairReader.of(like, segmenter)
    if like is None:
        capture = capture_of(load_recipe())
        return PairReader(capture.points, capture.framing(), segmenter)
    if (plan := Plan.read(Location.at(like))) and plan.kind == "dataset":
        dataset = Dataset.open(like)
        return PairReader(dataset.points, dataset.summary.framing, segmenter)
    model = open_model(like)
    summary = ModelSummary.of(model)
    return PairReader(summary.points, summary.framing, segmenter or kept_in(model.location, summary.segmenter))
