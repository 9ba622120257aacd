"""A small model that learns the studio capture quickly on a CPU."""

from typing import TYPE_CHECKING

from pydantic import Field

from raybody.models.settings import GPU_ROWS_PER_SECOND, ModelSettings, Sizes
from raybody.recipe.choices import register_plugin

if TYPE_CHECKING:
    from raybody.models.mlp.network import Mlp


@register_plugin
class MlpSettings(ModelSettings):
    name: str = "mlp"
    features: int = Field(default=384, ge=8, le=2048)
    """Whitened input features."""
    width: int = Field(default=256, ge=8, le=4096)
    """Units in each dense layer."""
    blocks: int = Field(default=2, ge=1, le=16)
    """Residual blocks."""

    def build(self, sizes: Sizes) -> Mlp:
        from raybody.models.mlp.network import Mlp

        return Mlp(self, sizes.points, sizes.outputs)

    def rows_per_second(self, *, on_gpu: bool) -> float:
        cost = self.blocks * self.width**2 / (2 * 384**2)
        return GPU_ROWS_PER_SECOND if on_gpu else 13_100 / max(cost, 0.5)
