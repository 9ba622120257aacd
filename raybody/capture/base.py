"""What generation asks of a capture."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from raybody.silhouette.outline import Outlines, trace
from raybody.silhouette.renderer import Renderer

VIEWS = {"front": (0, 0, 1), "side": (-1, 0, 0)}  # toward each camera; in the side view the body faces right

type Columns = dict[str, np.ndarray]  # each is (rows,) or (rows, numbers)
type Masks = np.ndarray | Sequence[np.ndarray]  # one (height, width) image for each body, zero outside it


class Capture(ABC):
    """Turns bodies into silhouettes. Bodies are in metres, stand on the origin along +Y, and face +Z."""

    advice = "Keep the whole body inside the image"  # what to change if many silhouettes are empty or cut

    def __init__(self, renderer: Renderer) -> None:
        self.renderer = renderer

    @abstractmethod
    def draw(self, heights: np.ndarray, random: np.random.Generator) -> Columns:
        """Makes every random choice for these rows. The columns are stored in the shard."""

    @abstractmethod
    def masks(self, vertices: Any, heights: np.ndarray, drawn: Columns) -> Iterator[Masks]:
        """Yields the front views and then the side views of (bodies, vertices, 3), on the renderer's device."""

    def outlines(self, vertices: Any, heights: np.ndarray, drawn: Columns) -> Iterator[Outlines]:
        """The masks' borders. A capture that leaves its masks as they are can ask the renderer, which is faster."""
        for masks in self.masks(vertices, heights, drawn):
            as_bytes = [np.ascontiguousarray(mask != 0).view(np.uint8) for mask in masks]
            yield trace(as_bytes, self.renderer.width, self.renderer.height)
