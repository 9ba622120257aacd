"""A model as a folder. It holds weights and a template, and no one's body."""

import functools
from dataclasses import dataclass, fields

import safetensors.torch
import torch
from torch import nn

from raybody.bodies.template import Template
from raybody.models.body_model import BodyModel
from raybody.models.intervals import HalfWidths
from raybody.models.mesh_fit import MeshFit
from raybody.models.registry import open_model
from raybody.models.rough import RoughFit
from raybody.models.settings import ModelSettings, Sizes, stored_settings
from raybody.models.summary import ModelSummary, Origin, Output
from raybody.runtime.artifact import WEIGHTS_FILE, Artifact, Draft
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike
from raybody.segmentation.identity import kept_in

HEAD_FILE = "tailoring.safetensors"
ROUGH_FILE = "rough.safetensors"


@dataclass(frozen=True)
class Model:
    artifact: Artifact
    summary: ModelSummary
    body_model: BodyModel
    rough: RoughFit

    @property
    def template(self) -> Template:
        return self.body_model.template

    @property
    def points(self) -> int:
        return self.summary.points

    @property
    def measurements(self) -> list[str]:
        return self.body_model.measurements

    @property
    def outputs(self) -> dict[str, Output]:
        """In the order of `measurements`."""
        return {name: self.summary.measurements[name] for name in self.measurements}

    @functools.cached_property
    def half_widths(self) -> HalfWidths:
        return HalfWidths(self.outputs)

    @functools.cached_property
    def mesh_fit(self) -> MeshFit:
        return MeshFit(self.template, self.outputs)

    def defined_otherwise(self) -> list[str]:
        """The labels that have the name of one of the mesh's tapes, and another definition."""
        return [
            name for name in self.template.measurements if self.summary.measurements[name].is_defined_otherwise(name)
        ]

    @property
    def segmenter(self) -> str | None:
        """What found the people in the photos that it was tuned on. None is the default."""
        return kept_in(self.artifact.location, self.summary.segmenter)

    def interval_origins(self) -> dict[str, Origin]:
        """For each measurement that has an interval."""
        return {name: output.interval.origin for name, output in self.outputs.items() if output.interval}


type ModelLike = Model | PathLike | Location


def load_model(model: ModelLike) -> Model:
    """Opens a model, or a registry's current one, once, for many calls of `predict`."""
    if isinstance(model, Model):
        return model
    artifact = open_model(model)
    body_model, arrays = read_body_model(artifact, stored_settings(artifact)), artifact.arrays(ROUGH_FILE)
    rough = RoughFit(*(arrays[part.name] for part in fields(RoughFit)))
    return Model(artifact, ModelSummary.of(artifact), body_model, rough)


def read_body_model(artifact: Artifact, settings: ModelSettings) -> BodyModel:
    """It takes the `stored_settings`, since a worker gets a plug-in's code with them, and not by its name."""
    summary, template = ModelSummary.of(artifact), Template.read(artifact)
    network = settings.model_copy(update=artifact.plan.resolved).build(Sizes.of(template, summary.points))
    model = BodyModel(network, template, summary.outputs).eval()
    for name, part in _parts(model).items():
        try:
            part.load_state_dict(safetensors.torch.load(artifact.file(name)))
        except RuntimeError as error:
            raise InputError(
                f"The weights of {artifact.location} do not fit the code of the model {settings.name}. "
                f"Load the version of its plug-in that it was trained with. {' '.join(str(error).split())}"
            ) from None
    return model


def add_weights(draft: Draft, model: BodyModel) -> None:
    for name, part in _parts(model).items():
        draft.add(name, encode_weights(part.state_dict()))


def encode_weights(weights: dict[str, torch.Tensor]) -> bytes:
    """safetensors takes no views, and no two names for one tensor."""
    copies = {name: own.cpu().clone(memory_format=torch.contiguous_format) for name, own in weights.items()}
    return safetensors.torch.save(copies)


def _parts(model: BodyModel) -> dict[str, nn.Module]:
    """By file name."""
    return {WEIGHTS_FILE: model.network} | ({HEAD_FILE: model.measurement_head} if model.measurement_head else {})
