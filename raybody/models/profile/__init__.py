"""The default model, for real photos."""

from typing import TYPE_CHECKING

from pydantic import Field

from raybody.models.settings import GPU_ROWS_PER_SECOND, ModelSettings, Sizes
from raybody.recipe.choices import register_plugin

if TYPE_CHECKING:
    from raybody.models.profile.network import Profile


@register_plugin
class ProfileSettings(ModelSettings):
    name: str = "profile"
    width: int = Field(default=256, ge=8, le=4096)
    """Units in each dense layer."""
    blocks: int = Field(default=2, ge=1, le=16)
    """Residual blocks."""
    channels: int = Field(default=48, ge=3, le=1024)
    """Channels of the first convolution. The later ones have more."""
    noise: float = Field(default=0.4, ge=0, le=3)
    """Noise on its inputs in training, in standard deviations. It keeps it from trusting simulated details."""

    def build(self, sizes: Sizes) -> Profile:
        from raybody.models.profile.network import Profile

        return Profile(self, sizes.outputs)

    def rows_per_second(self, *, on_gpu: bool) -> float:
        """About half of a step of the default size goes to its convolutions."""
        cost = ((self.channels / 48) ** 2 + self.blocks * self.width**2 / (2 * 256**2)) / 2
        return GPU_ROWS_PER_SECOND if on_gpu else 8500 / max(cost, 0.5)
