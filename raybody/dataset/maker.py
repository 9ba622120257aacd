"""Making one shard. Its bytes depend only on the recipe, the space, the shard and the renderer."""

import functools
from collections.abc import Collection

import numpy as np

from raybody.bodies.augment import Bodies, NeighbourSampler, refine
from raybody.bodies.sexes import sex_names
from raybody.bodies.shape import blend, blend_weights
from raybody.bodies.space import HeldOut, read_training_people
from raybody.bodies.split import PARTS
from raybody.bodies.template import Template
from raybody.capture.base import VIEWS, Columns
from raybody.capture.settings import capture_of
from raybody.dataset import schema
from raybody.dataset.layout import Shard
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import Artifact
from raybody.runtime.errors import InputError
from raybody.runtime.migration import limits_its_sampler
from raybody.silhouette.choice import open_renderer
from raybody.silhouette.contour import contours

MAX_DRAWS = 20
FREQUENT = 0.1  # past this share of redrawn rows, the set no longer shows the capture that the recipe asks for
IDS_PER_PART = 10**12


class ShardMaker:
    def __init__(self, recipe: Recipe, space: Artifact, renderer: str, *, gpu: bool = False) -> None:
        self._recipe, self._template = recipe, Template.read(space)
        shape, capture = self._template.shape, recipe.capture
        self.renderer = open_renderer(renderer, shape.faces, capture.width, capture.height, gpu=gpu)
        self._basis = self.renderer.to_device(shape.basis)
        self._capture = capture_of(recipe).build(self._template, self.renderer)
        self._held_out = functools.lru_cache(maxsize=1)(functools.partial(HeldOut.read, space))
        people = read_training_people(space)
        if recipe.augment.method == "neighbours":
            figures = self._template.rough_figures if limits_its_sampler(space.plan.format) else None
            self._sampler = NeighbourSampler(people, recipe.augment, figures)
        else:
            refined = refine(people, recipe.augment)
            self._refined = refined[np.random.default_rng(recipe.seed).permutation(len(refined))]

    def make(self, shard: Shard) -> tuple[bytes, int]:
        """The Parquet file, and how many draws were thrown away."""
        random = np.random.default_rng([self._recipe.seed, PARTS.index(shard.part), shard.number])
        rows = shard.first_row + np.arange(shard.rows)
        columns, whole = self._draw(shard.part, rows, random)
        redrawn = 0
        for draws in range(1, MAX_DRAWS + 1):
            failed = np.flatnonzero(~whole)
            if not len(failed):
                break
            if len(failed) > FREQUENT * shard.rows + 5 or draws == MAX_DRAWS:
                raise InputError(
                    f"{len(failed)} of {shard.rows} silhouettes for {shard.name} were empty or cut by the frame. "
                    f"{self._capture.advice}, and use a new folder."
                )
            redrawn += len(failed)
            again, whole[failed] = self._draw(shard.part, rows[failed], random)
            for name, values in again.items():
                columns[name][failed] = values
        return schema.encode(columns), redrawn

    def _draw(self, part: str, rows: np.ndarray, random: np.random.Generator) -> tuple[Columns, np.ndarray]:
        """The rows' columns, and which of them show a whole body in both views."""
        if part == "train":
            continuous = self._recipe.augment.method == "neighbours"
            bodies = self._sampler.draw(len(rows), random) if continuous else self._refined[rows % len(self._refined)]
            subjects = np.full(len(rows), "")
            measurements, weights = self._template.label(bodies)
            blends = self.renderer.to_device(blend_weights(bodies.coefficients, bodies.heights))
        else:
            people, who = self._held_out(part), rows // self._recipe.dataset.held_out_views
            bodies = Bodies(people.coefficients, people.heights, people.sexes)[who]
            subjects, measurements, weights = (np.array(people.ids)[who], people.measurements[who], people.weights[who])

        points = np.empty((len(VIEWS), 2, len(rows), self._recipe.capture.points), np.int16)
        columns = {
            "sample_id": PARTS.index(part) * IDS_PER_PART + rows,
            "subject": subjects,
            **dict(zip(schema.CONTOUR_COLUMNS, points.reshape(4, len(rows), -1), strict=True)),  # filled in below
            "coefficients": bodies.coefficients,
            "height_cm": 100 * bodies.heights,
            "weight_kg": weights,
            "sex": sex_names(bodies.sexes),
            **{f"{name}_cm": 100 * measurements[:, index] for index, name in enumerate(self._template.measurements)},
        }
        drawn = _checked(self._capture.draw(bodies.heights, random), len(rows), [*columns, "weight_error_kg"])
        drawn["weight_error_kg"] = random.normal(0, self._recipe.capture.weight_error_kg, len(rows))
        whole = np.ones(len(rows), bool)
        for start in range(0, len(rows), self.renderer.batch):
            batch = slice(start, start + self.renderer.batch)
            if part == "train":
                vertices = blend(blends[batch], self._basis, bodies_innermost=self.renderer.views_innermost)
            else:
                vertices = self.renderer.to_device(people.vertices[who[batch]])
            own = {name: values[batch] for name, values in drawn.items()}
            views = self._capture.outlines(vertices, bodies.heights[batch], own)
            for view, outlines in zip(range(len(VIEWS)), views, strict=True):
                found, usable = contours(outlines, points.shape[-1])
                points[view, :, batch] = found.swapaxes(0, 1)
                whole[batch] &= usable
        return columns | drawn, whole


def _checked(drawn: Columns, rows: int, taken: Collection[str]) -> Columns:
    """A capture's columns, which must not replace a label or fall out of step with the rows."""
    columns = {name: np.array(values) for name, values in drawn.items()}
    for name, values in columns.items():
        if name in taken:
            raise InputError(f"The capture draws a column {name}, which every dataset has already. Rename it.")
        if values.ndim not in (1, 2) or len(values) != rows or values.dtype.kind not in "biuf":
            raise InputError(
                f"The capture draws {name} as {values.dtype} in the shape {values.shape}. "
                f"Expected numbers, in the shape ({rows},) or ({rows}, n)."
            )
    return columns
