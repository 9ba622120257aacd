"""The clean capture of Liu et al.: one pose, and two cameras that stand a little differently each time."""

from typing import TYPE_CHECKING

from pydantic import Field

from raybody.capture.framing import Framing
from raybody.capture.settings import CaptureSettings
from raybody.recipe.choices import register_plugin

if TYPE_CHECKING:
    from raybody.bodies.template import Template
    from raybody.capture.studio.capture import Studio
    from raybody.silhouette.renderer import Renderer


@register_plugin
class StudioSettings(CaptureSettings):
    kind: str = "studio"
    frame_m: float = Field(default=2.0, gt=0, le=20)
    """The image's height at the body. It widens for a body that would not fit."""
    distance: float = Field(default=2.0, ge=0.5, le=100)
    """From the camera to the body, in body heights."""
    noise_m: float = Field(default=0.05, ge=0, le=10)
    """Standard deviation of the camera's position along each axis."""

    def build(self, template: Template, renderer: Renderer) -> Studio:
        from raybody.capture.studio.capture import Studio

        return Studio(self, template.shape.mean, renderer)

    def framing(self) -> Framing:
        return Framing(self.height, self.frame_m, self.distance)
