"""What every way of photographing offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from raybody.silhouette.outline import Outlines
from raybody.silhouette.renderer import Renderer

VIEWS = {"front": (0, 0, 1), "side": (-1, 0, 0)}  # toward each camera; in the side view the body faces right

Columns = dict[str, np.ndarray]


class Capture(ABC):
    advice: str  # what to change if too many silhouettes are of no use

    @abstractmethod
    def draw(self, heights: np.ndarray, random: np.random.Generator) -> Columns:
        """All that is left to chance, for each row. It is stored with the row."""

    @abstractmethod
    def outlines(self, renderer: Renderer, vertices: Any, heights: np.ndarray, drawn: Columns) -> Iterator[Outlines]:
        """Of one batch of bodies on the renderer's device: from the front, then from the side."""
