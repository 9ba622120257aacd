"""The model of Thota et al.: an auto-encoder of each silhouette, then kernel ridge regression."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import Field

from raybody.models.settings import ModelSettings, Sizes
from raybody.recipe.choices import register_plugin
from raybody.recipe.settings import GPU_IMAGE_SIZE, AugmentSettings
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.extras import require_extra

if TYPE_CHECKING:
    from raybody.models.autoencoder.network import Autoencoder

CPU_IMAGE_SIZE = 64


@register_plugin
class AutoencoderSettings(ModelSettings):
    name: str = "autoencoder"
    image_size: int | None = Field(default=None, ge=32, le=1024, multiple_of=32)
    """The masks' width in pixels. Without a number, 512 on GPUs and 64 on CPUs."""

    def build(self, sizes: Sizes) -> Autoencoder:
        from raybody.models.autoencoder.network import Autoencoder

        return Autoencoder(self.image_size or CPU_IMAGE_SIZE, sizes.outputs)

    def check(self, augment: AugmentSettings) -> None:
        require_extra("autoencoder", "The auto-encoder's kernel comes from scikit-learn.")
        if augment.method == "refinement":
            raise InputError(
                "A kernel model keeps its training rows, and those of a refinement include real people. "
                "Generate the dataset with augment.method=neighbours."
            )

    def resolve(self, has_gpus: Callable[[], bool]) -> Json:
        return {"image_size": self.image_size or (GPU_IMAGE_SIZE if has_gpus() else CPU_IMAGE_SIZE)}

    def rows_per_second(self, *, on_gpu: bool) -> float:
        return 300 if on_gpu else 45
