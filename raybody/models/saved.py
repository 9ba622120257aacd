"""A model as a folder. It holds weights and a template, and no one's body."""

from dataclasses import dataclass

import safetensors.torch

from raybody.bodies.template import Template
from raybody.models.body_model import BodyModel, build_network
from raybody.models.registry import open_model
from raybody.models.rough import RoughFit
from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import Artifact
from raybody.runtime.storage import Location, PathLike

WEIGHTS_FILE = "weights.safetensors"
ROUGH_FILE = "rough.safetensors"


@dataclass(frozen=True)
class Model:
    artifact: Artifact
    recipe: Recipe
    body_model: BodyModel
    rough: RoughFit

    @property
    def template(self) -> Template:
        return self.body_model.template

    @property
    def points(self) -> int:
        return self.artifact.summary["points"]


ModelLike = Model | PathLike | Location


def load_model(model: ModelLike) -> Model:
    """Opens a model, or a registry's current one, once, for many calls of `predict`."""
    if isinstance(model, Model):
        return model
    artifact = open_model(model)
    recipe, template = Recipe.model_validate(artifact.plan.recipe), Template.read(artifact)
    network = build_network(recipe.model, artifact.summary["points"], template)
    network.load_state_dict(safetensors.torch.load(artifact.file(WEIGHTS_FILE)))
    return Model(artifact, recipe, BodyModel(network, template).eval(), RoughFit(**artifact.arrays(ROUGH_FILE)))
