"""What a model's manifest says of it."""

from typing import Literal

from pydantic import ConfigDict, Field

from raybody.capture.framing import Framing
from raybody.dataset.reading import capture_keys
from raybody.people.metadata import Inputs
from raybody.recipe.measurements import AS_LABELLED
from raybody.runtime.artifact import Json
from raybody.runtime.summary import Summary

Origin = Literal["simulation", "people"]


class Interval(Summary):
    """The half-widths of a 90% interval, as shares of the prediction."""

    model_config = ConfigDict(populate_by_name=True)

    origin: Origin = Field(validation_alias="from", serialization_alias="from")
    people: int
    share: float
    share_with_weight: float
    persistent: float = 1
    """The part of the error's variance that more photos of the same person do not remove."""
    persistent_with_weight: float = 1


class Familiar(Summary):
    """What the model has learned from, so that the capture check does not hold it against a pair."""

    heights_cm: tuple[float, float] = 143, 210
    doubts: dict[str, float] = Field(default={})
    """By the code of a problem that is usual in its training rows."""


class Tape(Summary):
    """One of the mesh's measurements, and by how much an output exceeds it."""

    name: str
    offset_cm: float


class Output(Summary):
    """One measurement that a model gives."""

    unit: str
    definition: str
    interval: Interval | None
    follows: Tape | None = None
    """Of a label, if it follows any tape."""

    def tape_of(self, name: str) -> Tape | None:
        return self.follows if self.definition == AS_LABELLED else Tape(name=name, offset_cm=0)

    def is_defined_otherwise(self, name: str) -> bool:
        """Than the mesh's tape of that name."""
        return self.tape_of(name) != Tape(name=name, offset_cm=0)


class ModelSummary(Summary):
    model_config = ConfigDict(populate_by_name=True)

    name: str
    points: int
    components: int
    measurements: dict[str, Output]
    capture: Json
    framing: Framing
    outlier_limit: float = Field(validation_alias="oddness_limit", serialization_alias="oddness_limit")
    """Past this outlier score, a predicted body is no person's."""
    knows_weight: bool = True
    knows_sex: bool
    training: Json
    familiar: Familiar | None = None
    validation_errors_cm: dict[str, float] | None = None
    """The mean absolute error of each measurement, from the height alone."""

    # Only after fine-tuning on people.
    outputs: list[str] | None = None  # the measurements, in order
    people: dict[str, int] | None = None
    segmenter: str | None = None  # None is the default one
    base_training: Json | None = None
    verdict: list[Json] | None = None
    warnings: list[str] | None = None

    @property
    def inputs(self) -> Inputs:
        return Inputs(weight=self.knows_weight, sex=self.knows_sex)

    @property
    def capture_keys(self) -> Json:
        """The recipe's sections for the capture of its dataset."""
        return capture_keys({"capture": self.capture, **(self.model_extra or {})})

    @property
    def names_its_segmenter(self) -> bool:
        return "segmenter" in self.model_fields_set
