"""Each of many simulated people, in a good capture and in a spoiled copy of it."""

import contextlib
import copy
import functools
import itertools
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from raybody.bodies.augment import NeighbourSampler
from raybody.bodies.space import read_training_people
from raybody.bodies.template import Template
from raybody.capture.base import VIEWS
from raybody.capture.phone.capture import Phone
from raybody.capture.settings import capture_of
from raybody.people.masks import outline_of
from raybody.prediction.views import POINTS
from raybody.recipe.loading import load_recipe
from raybody.runtime.artifact import Artifact
from raybody.runtime.errors import InputError
from raybody.runtime.progress import progress
from raybody.silhouette.contour import contours
from raybody.silhouette.kernel import KernelRenderer
from tools.check import edits
from tools.check.faults import FAULTS, Scene, Tailoring

CODES = list(FAULTS)
SECOND_FAULT = 0.25
# What still counts as a good capture. It takes in studios, and is wider than the default, as real people are.
GOOD = {
    "augment.spread": 1.3, "phone.arms_degrees": (-8, 62), "phone.distance_m": (1.25, 20), "phone.skirts": 0,
    "phone.camera_height_m": (0.4, 2), "phone.turn_degrees": (-20, 20), "phone.loose_clothes": 0.03,
    "phone.loose_clothes_cm": 1.5, "phone.cut": 0.3, "phone.same_setting": 0.3,
    "phone.features_cm": 1.2, "phone.sway_cm": 0.7, "phone.folds_cm": 0.15, "phone.long_hair": 0.3,
    "phone.hairdo_cm": 11, "phone.stance_degrees": (-4, 17),
}  # fmt: skip


class Examples(NamedTuple):
    """Contours are (people, views, 2, POINTS), and all zero where a mask has no usable outline."""

    good: np.ndarray
    bad: np.ndarray
    faults: np.ndarray  # (people, CODES): what was done to the bad ones
    no_person: np.ndarray  # (some, 2, POINTS)


def simulate(space: Path, batches: int) -> Examples:
    workers, made = len(os.sched_getaffinity(0)), []
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool, progress("Rendering", batches) as bar:
        for examples in pool.map(_batch, itertools.repeat(space), range(batches), chunksize=8):
            made.append(examples)
            bar.advance()
    return Examples(*map(np.concatenate, zip(*made, strict=True)))


def _batch(space: Path, seed: int) -> Examples:
    return _simulator(space)(np.random.default_rng(seed))


@functools.cache
def _simulator(space: Path) -> Simulator:
    threadpool_limits(1)
    cv2.setNumThreads(1)
    return Simulator(Artifact.open(space))


class Simulator:
    def __init__(self, space: Artifact) -> None:
        recipe, self._template = load_recipe(overrides=GOOD), Template.read(space)
        self._sampler = NeighbourSampler(read_training_people(space), recipe.augment, self._template.rough_figures)
        self._renderer = KernelRenderer(self._template.shape.faces, recipe.capture.width, recipe.capture.height)
        self._pixels, self._tailoring = capture_of(recipe).framing().body_pixels(1), Tailoring(self._template)
        phone = capture_of(recipe).build(self._template, self._renderer)
        assert isinstance(phone, Phone)
        self._phone = phone

    def __call__(self, random: np.random.Generator) -> Examples:
        """One batch of people, who all get the same kinds of fault."""
        bodies = self._sampler.draw(self._renderer.batch, random)
        vertices = self._template.shape.vertices(bodies.coefficients, bodies.heights)
        drawn = self._phone.draw(bodies.heights, random)
        good = list(self._phone.masks(vertices, bodies.heights, drawn))

        no_edits: dict[str, list[list[edits.Edit]]] = {view: [[] for _ in vertices] for view in VIEWS}
        scene = Scene(self._tailoring, vertices.copy(), copy.deepcopy(drawn), no_edits, random)
        choices, faults = [(code, fault) for code in CODES for fault in FAULTS[code]], np.zeros(len(CODES), bool)
        for index in sorted(random.choice(len(choices), 1 + (random.random() < SECOND_FAULT), replace=False)):
            code, fault = choices[index]
            if not faults[CODES.index(code)]:  # two stretches could undo each other
                fault(scene)
                faults[CODES.index(code)] = True
        is_same = np.array_equal(scene.vertices, vertices) and all(
            np.array_equal(scene.drawn[k], drawn[k]) for k in drawn
        )
        bad = good if is_same else list(self._phone.masks(scene.vertices, bodies.heights, scene.drawn))

        no_person = [
            self._contour(mask, [functools.partial(edits.no_person, is_front=view == "front")], random)
            for view, masks in zip(VIEWS, good, strict=True)
            for mask in masks[::4]
        ]
        return Examples(
            np.stack([[self._contour(mask, [], random) for mask in masks] for masks in good], axis=1),
            np.stack(
                [
                    [self._contour(mask, own, random) for mask, own in zip(masks, scene.edits[view], strict=True)]
                    for view, masks in zip(VIEWS, bad, strict=True)
                ],
                axis=1,
            ),
            np.tile(faults, (len(vertices), 1)),
            np.array(no_person),
        )

    def _contour(self, mask: np.ndarray, own_edits: list[edits.Edit], random: np.random.Generator) -> np.ndarray:
        """As `predict` reads a mask."""
        for edit in own_edits:
            if mask.any():
                mask = edit(edits.cropped(mask), random)
        with contextlib.suppress(InputError):
            if mask.any():
                return contours(outline_of((mask > 127).view(np.uint8), "", self._pixels), POINTS)[0][0]
        return np.zeros((2, POINTS), np.int16)
