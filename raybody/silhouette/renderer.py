"""What every renderer offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from raybody.runtime.errors import InputError
from raybody.silhouette.camera import Cameras
from raybody.silhouette.outline import Outlines, trace


class RendererUnavailable(InputError):
    """This machine lacks what the renderer needs."""


class Renderer(ABC):
    """Draws bodies of one topology. Use it on the thread that made it."""

    batch: int  # the most views in one call
    device: str  # what does the drawing, for the record
    views_innermost = False  # the order in memory that it reads fastest; any order is right

    def __init__(self, faces: np.ndarray, width: int, height: int) -> None:
        self.faces, self.width, self.height = faces, width, height

    def to_device(self, array: np.ndarray) -> Any:
        """The array where this renderer wants its vertices, so that bodies can be built there."""
        return array

    def to_host(self, array: Any) -> np.ndarray:
        return array

    @abstractmethod
    def masks(self, vertices: Any, cameras: Cameras) -> np.ndarray:
        """(views, vertices, 3) to (views, height, width) bytes, top row first, zero outside the body."""

    def outlines(self, vertices: Any, cameras: Cameras) -> Outlines:
        return trace(self.masks(vertices, cameras), self.width, self.height)
