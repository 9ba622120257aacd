"""What a capture registers: its recipe keys and its hooks."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from raybody.capture.framing import Framing
from raybody.recipe.choices import CaptureSection

if TYPE_CHECKING:  # reading a recipe needs no renderer
    from raybody.bodies.template import Template
    from raybody.capture.base import Capture
    from raybody.recipe.recipe import Recipe
    from raybody.silhouette.renderer import Renderer


class CaptureSettings(CaptureSection):
    """A subclass gives `kind` a default, which is its name, and adds a field for each recipe key of its own."""

    # For `--dry-run`.
    seconds_per_row: ClassVar[float] = 0  # on one core, beside the rendering
    bytes_per_row: ClassVar[int] = 380  # of all columns but the contours

    @abstractmethod
    def build(self, template: Template, renderer: Renderer) -> Capture:
        """Called once in each rendering actor."""

    def framing(self) -> Framing:
        """By default, a body nearly fills the image's height."""
        return Framing(self.height)


def capture_of(recipe: Recipe) -> CaptureSettings:
    assert isinstance(recipe.capture, CaptureSettings)
    return recipe.capture
