"""From two images to the contours that a model takes."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np

from raybody.capture.base import VIEWS
from raybody.capture.framing import Framing
from raybody.models.saved import Model
from raybody.people.images import ImageLike, path_of
from raybody.people.masks import outline_of
from raybody.people.table import Person
from raybody.prediction.check import doubts_of
from raybody.prediction.problems import Problem, Refused
from raybody.prediction.views import POINTS, arranged, is_swapped, problems_of, recognise
from raybody.runtime.artifact import refuse_foreign
from raybody.runtime.errors import InputError, Unavailable
from raybody.runtime.progress import progress
from raybody.runtime.storage import Location, PathLike
from raybody.segmentation.masking import encode_mask, mask_of
from raybody.silhouette.contour import contours
from raybody.silhouette.outline import Outlines

ROWS_AT_ONCE = 256
MASKS_NOTE = "masks.txt"
MAX_THREADS = 8  # each may hold a very large image
SWAPPED = "The front and side masks were swapped, and have been put in order."


@dataclass(frozen=True)
class Pair:
    contours: np.ndarray  # (4, points)
    doubts: np.ndarray  # the capture check's
    problems: list[Problem]  # those that make it no pair for any model
    warnings: list[str]


class PairReader:
    def __init__(
        self, points: int, framing: Framing, segmenter: PathLike | None = None, masks: PathLike | None = None
    ) -> None:
        """`masks` is a folder in which to save each mask as it was read or found."""
        self._points, self._framing, self._segmenter = points, framing, segmenter
        self._masks = Location.at(masks) if masks else None
        if self._masks:
            refuse_foreign(self._masks, MASKS_NOTE)
            (self._masks / MASKS_NOTE).publish(b"Masks that raybody read or found. They are personal data.\n")

    @classmethod
    def of(cls, model: Model, segmenter: PathLike | None = None, masks: PathLike | None = None) -> Self:
        return cls(model.points, model.summary.framing, segmenter or model.segmenter, masks)

    def read(self, pairs: Sequence[Sequence[ImageLike]], height: float) -> list[Pair | Refused]:
        """One person's pairs."""
        prefixes = [f"pair-{number + 1}-" * (len(pairs) > 1) for number in range(len(pairs))]
        with ThreadPoolExecutor(_threads()) as pool:
            views = [
                [
                    pool.submit(self._outline, view, image, height, prefix)
                    for view, image in zip(VIEWS, pair, strict=True)
                ]
                for pair, prefix in zip(pairs, prefixes, strict=True)
            ]
        return self._pairs([_both(view.result() for view in pair) for pair in views])

    def each(self, people: Iterable[Person], count: int) -> Iterator[list[tuple[Person, Pair | Refused]]]:
        """Batches of rows, in order, each with its pair or the reason why it has none."""

        def attempt(person: Person) -> list[Outlines] | Refused:
            if person.fault:
                return Refused(person.fault)
            views = zip(VIEWS, person.images, strict=True)
            return _both(self._outline(view, image, person.height, f"line-{person.line}-") for view, image in views)

        rows = iter(people)
        with progress("People", count) as bar, ThreadPoolExecutor(_threads()) as pool:
            while batch := list(itertools.islice(rows, ROWS_AT_ONCE)):
                yield list(zip(batch, self._pairs(list(pool.map(attempt, batch))), strict=True))
                bar.advance(len(batch))

    def _outline(self, view: str, image: ImageLike, height: float, prefix: str) -> Outlines | Problem:
        name = f"The {view} image {path}" if (path := path_of(image)) else f"The {view} mask"
        try:
            mask = mask_of(image, name, self._segmenter)
            if self._masks:
                (self._masks / f"{prefix}{view}.png").publish(encode_mask(mask))
            return outline_of(mask, name, self._framing.body_pixels(height))
        except Unavailable:
            raise
        except InputError as error:
            return Problem("unusable_image", view, str(error), is_grave=True)

    def _pairs(self, traced: list[list[Outlines] | Refused]) -> list[Pair | Refused]:
        whole = [views for views in traced if not isinstance(views, Refused)]
        pairs = self._checked(whole)
        return [views if isinstance(views, Refused) else next(pairs) for views in traced]

    def _checked(self, pairs: list[list[Outlines]]) -> Iterator[Pair]:
        sampled = {
            points: np.array([[contours(outlines, points)[0][0] for outlines in pair] for pair in pairs])
            for points in {POINTS, self._points}
        }
        shown = recognise(sampled[POINTS].reshape(-1, 2, POINTS)).reshape(-1, 2)
        in_order = {points: np.array(list(map(arranged, own, shown, strict=True))) for points, own in sampled.items()}
        for own, doubts, kinds in zip(in_order[self._points], doubts_of(in_order[POINTS]), shown, strict=True):
            yield Pair(own, doubts, problems_of(kinds), [SWAPPED] * is_swapped(kinds))


def _both(views: Iterable[Outlines | Problem]) -> list[Outlines] | Refused:
    """It stops at the first fault, since the other view may be a photo that takes seconds."""
    outlines = []
    for view in views:
        if isinstance(view, Problem):
            return Refused.because_of([view])
        outlines.append(view)
    return outlines


def _threads() -> int:
    return min(len(os.sched_getaffinity(0)), MAX_THREADS)
