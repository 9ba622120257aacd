"""What a model registers: its recipe keys, and the hooks that need no torch."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from raybody.recipe.choices import ModelSection, find
from raybody.recipe.validation import validated
from raybody.runtime.artifact import Artifact, Json
from raybody.runtime.errors import InputError

if TYPE_CHECKING:  # reading a recipe needs no torch
    from raybody.bodies.template import Template
    from raybody.models.network import Network
    from raybody.recipe.recipe import Recipe
    from raybody.recipe.settings import AugmentSettings

GPU_ROWS_PER_SECOND = 140_000  # an assumption: a small network on a GPU waits for its rows to be decoded


@dataclass(frozen=True)
class Sizes:
    """What the dataset fixes about a network."""

    points: int  # of each contour
    components: int
    measurements: int

    @classmethod
    def of(cls, template: Template, points: int) -> Self:
        return cls(points, template.shape.components, len(template.measurements))

    @property
    def outputs(self) -> int:
        return self.components + self.measurements


class ModelSettings(ModelSection):
    """A subclass gives `name` a default, and adds a field for each recipe key of its own."""

    @abstractmethod
    def build(self, sizes: Sizes) -> Network:
        """A new network, for training or to load stored weights into."""

    def check(self, augment: AugmentSettings) -> None:
        """Raises `InputError`, before any work, if it cannot be trained on a dataset that is drawn in this way."""

    def resolve(self, has_gpus: Callable[[], bool]) -> Json:
        """Values for keys that depend on the cluster. The first run chooses them, and the model keeps them."""
        return {}

    def rows_per_second(self, *, on_gpu: bool) -> float:
        """For `--dry-run`: the speed of one training worker, on a GPU or on two cores."""
        return GPU_ROWS_PER_SECOND if on_gpu else 8500


def model_of(recipe: Recipe) -> ModelSettings:
    assert isinstance(recipe.model, ModelSettings)
    return recipe.model


def stored_settings(model: Artifact) -> ModelSettings:
    """As its recipe gave them. Only code that is loaded already, or installed as a plug-in, is used."""
    keys = model.plan.recipe["model"]
    chosen = find("model", keys["name"])
    if chosen is None or not issubclass(chosen, ModelSettings):
        raise InputError(
            f"{model.location} needs the code of the model {keys['name']}. "
            "Load it with --plugin, or with raybody.load_plugin."
        )
    if gone := sorted(keys.keys() - chosen.model_fields.keys()):
        raise InputError(f"{model.location} was made with model.{gone[0]}, which its plug-in no longer has.")
    return validated(chosen, {f"model.{key}": value for key, value in keys.items()}, chosen.recipe_keys())
