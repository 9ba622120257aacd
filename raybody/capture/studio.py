"""The clean capture of Liu et al.: one pose, and two cameras that stand a little differently each time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from raybody.capture.base import VIEWS, Capture, Columns
from raybody.recipe.settings import CaptureSettings
from raybody.silhouette.camera import Cameras
from raybody.silhouette.outline import Outlines
from raybody.silhouette.renderer import Renderer

MARGIN = 1.15  # of the frame over the body, when the body would not fit


class Studio(Capture):
    advice = "Raise capture.frame_m, capture.width or capture.distance, or lower capture.noise_m"

    def __init__(self, settings: CaptureSettings, template: np.ndarray) -> None:
        self._settings = settings
        span = 2 * np.abs(template[:, 0]).max() * 1.1  # some arms reach farther than the mean body's
        self._least_frame = MARGIN * max(1, span * settings.height / settings.width)

    def draw(self, heights: np.ndarray, random: np.random.Generator) -> Columns:
        settings = self._settings
        positions = {
            f"{view}_camera_m": _middles(heights)
            + settings.distance * heights[:, None] * direction
            + random.normal(0, settings.noise_m, (len(heights), 3))
            for view, direction in VIEWS.items()
        }
        return positions | {"frame_m": np.maximum(settings.frame_m, self._least_frame * heights)}

    def outlines(self, renderer: Renderer, vertices: Any, heights: np.ndarray, drawn: Columns) -> Iterator[Outlines]:
        return (renderer.outlines(vertices, cameras) for cameras in self.cameras(drawn, heights))

    def cameras(self, drawn: Columns, heights: np.ndarray) -> list[Cameras]:
        """The front cameras and the side cameras."""
        focal_lengths = self._settings.height * self._settings.distance * heights / drawn["frame_m"]
        return [Cameras.looking_at(_middles(heights), drawn[f"{view}_camera_m"], focal_lengths) for view in VIEWS]


def _middles(heights: np.ndarray) -> np.ndarray:
    return heights[:, None] * np.array([0, 0.5, 0])
