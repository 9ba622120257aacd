"""The fusion CNN of Liu et al."""

from typing import TYPE_CHECKING, Literal

from raybody.models.settings import GPU_ROWS_PER_SECOND, ModelSettings, Sizes
from raybody.recipe.choices import register_plugin

if TYPE_CHECKING:
    from raybody.models.fusion.network import Fusion


@register_plugin
class FusionSettings(ModelSettings):
    name: str = "fusion"
    fuse: bool = True
    """False drops the fusion blocks, and joins the two views at the dense layers."""
    pooling: Literal["local", "whole"] = "local"
    """`whole` pools the last block over its whole map."""
    standardise: bool = True
    """Centre and scale the contours and the coefficients. The paper does not."""

    def build(self, sizes: Sizes) -> Fusion:
        from raybody.models.fusion.network import Fusion

        return Fusion(self, sizes.points, sizes.components)

    def rows_per_second(self, *, on_gpu: bool) -> float:
        return GPU_ROWS_PER_SECOND if on_gpu else 108
