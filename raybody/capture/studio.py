"""The clean capture of Liu et al.: one pose, and two cameras that stand a little differently each time."""

from dataclasses import dataclass

import numpy as np

from raybody.recipe.settings import CaptureSettings
from raybody.silhouette.camera import Cameras

VIEWS = {"front": (0, 0, 1), "side": (-1, 0, 0)}  # toward each camera; in the side view the body faces right
MARGIN = 1.15  # of the frame over the body, when the body would not fit


@dataclass(frozen=True)
class Capture:
    """What was drawn for each row. Each field becomes a column."""

    front_camera_m: np.ndarray  # (rows, 3)
    side_camera_m: np.ndarray  # (rows, 3)
    frame_m: np.ndarray  # (rows,): the image's height at the body
    weight_error_kg: np.ndarray  # (rows,)


class Studio:
    def __init__(self, settings: CaptureSettings, template: np.ndarray) -> None:
        self._settings = settings
        span = 2 * np.abs(template[:, 0]).max() * 1.1  # some arms reach farther than the mean body's
        self._least_frame = MARGIN * max(1, span * settings.height / settings.width)

    def draw(self, heights: np.ndarray, random: np.random.Generator) -> Capture:
        settings = self._settings
        front, side = (
            _middles(heights)
            + settings.distance * heights[:, None] * direction
            + random.normal(0, settings.noise_m, (len(heights), 3))
            for direction in VIEWS.values()
        )
        frames = np.maximum(settings.frame_m, self._least_frame * heights)
        return Capture(front, side, frames, random.normal(0, settings.weight_error_kg, len(heights)))

    def cameras(self, capture: Capture, heights: np.ndarray) -> list[Cameras]:
        """The front cameras and the side cameras."""
        focal_lengths = self._settings.height * self._settings.distance * heights / capture.frame_m
        positions = capture.front_camera_m, capture.side_camera_m
        return [Cameras.looking_at(_middles(heights), position, focal_lengths) for position in positions]


def _middles(heights: np.ndarray) -> np.ndarray:
    return heights[:, None] * np.array([0, 0.5, 0])
