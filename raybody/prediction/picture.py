"""The picture of a prediction: each silhouette with its problems, and the fitted body."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from raybody.anatomy.surface import NoStandingBody
from raybody.anatomy.tape import Drop, Girth, Line, Loop
from raybody.bodies.template import Template
from raybody.capture.base import VIEWS
from raybody.meshes.drawing import as_png, draw_body, draw_contour
from raybody.prediction.overlay import fitted_outlines
from raybody.prediction.problems import KINDS, Problem

MOST_PAIRS = 12
TAPES = (0, (Girth, Loop)), (90, (Line, Drop))  # for each view, the body's turn and the kinds that are drawn


class Fitted(NamedTuple):
    template: Template
    vertices: np.ndarray
    measurements: Mapping[str, float]


def draw_prediction(seen: Mapping[int, np.ndarray], problems: Sequence[Problem], fitted: Fitted | None) -> bytes:
    """A row for each pair that is `seen`, by its number, as (4, points) in body heights. The first has the tapes."""
    rows: list[list[Image]] = []
    for number, contours in list(seen.items())[:MOST_PAIRS]:
        views, own = contours.reshape(len(VIEWS), 2, -1), [p for p in problems if p.pair in (None, number)]
        row = []
        for view, contour, outline, tapes in zip(VIEWS, views, _outlines(views, fitted), TAPES, strict=True):
            marks = {p.code: KINDS[p.code].band for p in own if p.view in (None, view)}
            row.append(
                draw_contour(contour, f"{view} {number}" if len(seen) > 1 else view, outline=outline, marks=marks)
            )
            if fitted and not rows:
                (template, vertices, measurements), (degrees, kinds) = fitted, tapes
                curves = template.tapes.curves(vertices, *kinds)
                named = {f"{name} {measurements[name]:.1f}": lines for name, lines in curves.items()}
                row.append(draw_body(vertices, template.shape.faces, degrees, tapes=named, title="fitted"))
        rows.append(row)
    return as_png(rows)


def _outlines(views: np.ndarray, fitted: Fitted | None) -> list[np.ndarray | None]:
    with contextlib.suppress(NoStandingBody):  # a stored template may have no rig, and none may be found on it
        if fitted:
            return list(fitted_outlines(fitted.template, fitted.vertices, views))
    return [None] * len(views)
