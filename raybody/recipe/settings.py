"""The sections of a recipe, other than those of the model and the capture. The defaults are those of `phone`."""

import re
from collections.abc import Callable
from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from raybody.recipe.measurements import Landmark, OwnMeasurement
from raybody.recipe.section import Section

MAX_SAMPLES = 10_000_000_000
MAX_SHARDS = 2_000_000
GPU_IMAGE_SIZE = 512


class BodySettings(Section):
    source: str | None = None
    """Registered meshes: a folder, a glob or an `.npz`. Or a linear model's `.npz`. Else the starter bodies."""
    template: str | None = None
    """A mesh, or a `.mat` of `faces`, that gives the triangles to files of points alone."""
    table: str | None = None
    """A CSV of `id` and `sex`. Without one, `people.csv` beside the meshes, if it is there."""
    units: Literal["auto", "m", "cm", "mm", "in"] = "auto"
    """The meshes' unit of length."""
    up: Literal["auto", "+x", "-x", "+y", "-y", "+z", "-z"] = "auto"
    """The axis that points from the feet to the head."""
    turn_degrees: float | None = Field(default=None, ge=-360, le=360)
    """How far the first body is turned from +Z toward +X, once it stands along +Y. Found if not given."""
    landmarks: dict[Landmark, tuple[FiniteFloat, FiniteFloat, FiniteFloat]] = Field(default={})
    """Landmarks to move, each to a point on the mesh of `measure`, or on a space's `mean.obj`."""
    validation: float = Field(default=0.1, gt=0, lt=1)
    """The share of people kept for choosing among models."""
    test: float = Field(default=0.2, gt=0, lt=1)
    """The share of people kept for reporting errors."""

    @model_validator(mode="after")
    def _leaves_people_to_train_on(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("bodies.validation and bodies.test must add up to less than 1")
        return self


class SpaceSettings(Section):
    components: int | None = Field(default=None, ge=1, le=512)
    """How many principal components to keep. Without a number, `variance` decides."""
    variance: float = Field(default=0.9999, gt=0, lt=1)
    """Keep the fewest components that hold more than this share of the variance."""
    max_components: int = Field(default=64, ge=1, le=512)
    """The most components that `variance` may ask for."""
    measurements: list[OwnMeasurement] = Field(default=[], max_length=100)
    """Your own measurements, after the standard ones."""

    @model_validator(mode="after")
    def _names_each_measurement_once(self) -> Self:
        if len({own.name for own in self.measurements}) < len(self.measurements):
            raise ValueError("space.measurements gives one name twice")
        return self


class AugmentSettings(Section):
    method: Literal["neighbours", "refinement"] = "neighbours"
    """`neighbours` draws a new body for every row; `refinement` fills the gaps between people, once."""
    neighbours: int | None = Field(default=None, ge=1, le=100)
    """How many nearest people count as a person's neighbours. Without a number, 11 to 100, by the method."""
    spread: float = Field(default=1.5, gt=0, le=2)
    """`neighbours`: how far a new body may lie from a person, as a share of the scatter among the neighbours."""
    gap: float = Field(default=1.8, gt=0)
    """`refinement`: fill pairs farther apart than this many times the least mean neighbour distance."""
    between: int = Field(default=1, ge=1, le=20)
    """`refinement`: evenly spaced bodies added to each such pair."""
    rounds: int = Field(default=1, ge=0, le=3)
    """`refinement`: how often to refine."""


class DatasetSettings(Section):
    samples: int | None = Field(default=400_000, ge=1, le=MAX_SAMPLES)
    """Training rows. With `refinement`, null means one row for each body."""
    held_out_views: int = Field(default=4, ge=1, le=100)
    """Rows for each validation and test person."""
    renderer: Literal["auto", "egl", "kernel", "pyrender"] = "auto"
    """What draws the silhouettes. `auto` takes `kernel`, the fastest, on a GPU if that works."""
    shard_rows: int = Field(default=8192, ge=16, le=32768)
    """Rows in each Parquet file."""
    workers: int | None = Field(default=None, ge=1, le=10_000)
    """Rendering actors, of one CPU each. Without a number, as many as fit."""
    gpus: float | None = Field(default=None, ge=0, le=1)
    """Each actor's share of a GPU. Without a number, the actors share the GPUs that there are."""

    @model_validator(mode="after")
    def _fits_one_manifest(self) -> Self:
        if (self.samples or 0) > MAX_SHARDS * self.shard_rows:
            raise ValueError(f"dataset.samples needs more than {MAX_SHARDS:,} shards; raise dataset.shard_rows")
        return self


class SegmenterSettings(Section):
    channels: int = Field(default=16, ge=2, le=128)
    """Of the U-Net's first level. Each of the other four has twice as many."""
    image_size: int | None = Field(default=None, ge=32, le=1024, multiple_of=32)
    """The photos' longer side in pixels. Without a number, 512 on GPUs and 192 on CPUs."""

    def resolve(self, has_gpus: Callable[[], bool]) -> dict[str, int]:
        return {"image_size": self.image_size or (GPU_IMAGE_SIZE if has_gpus() else 192)}


class TrainSettings(Section):
    epochs: int = Field(default=12, ge=1, le=100_000)
    """Passes over the training rows."""
    batch: int = Field(default=512, ge=2, le=32768)
    """Rows in a step, over all workers together."""
    learning_rate: float = Field(default=3e-3, gt=0)
    """The peak rate of AdamW."""
    schedule: Literal["decay", "constant"] = "decay"
    """`decay` warms up, then falls in a straight line to zero."""
    weight_decay: float = Field(default=0.1, ge=0)
    """AdamW's weight decay."""
    loss: Literal["distance", "squared"] = "distance"
    """The coefficients' distance from the truth, or their squared error as in the paper."""
    mixed_precision: bool = True
    """Compute in bfloat16 on GPUs that have it."""
    unfreeze: bool = False
    """`finetune --data`: train the backbone too, not only the layers after it."""
    workers: int = Field(default=1, ge=1, le=4096)
    """Data-parallel workers."""
    gpus: int | None = Field(default=None, ge=0, le=1)
    """GPUs for each worker. Without a number, one if the nodes that are up, or the first to arrive, have any."""
    compile: bool | None = None
    """Use `torch.compile` on a GPU. Without a value, when the run is long enough to gain."""
    cuda_graphs: bool = True
    """On a GPU, record one step and replay it. Turn it off for a network whose steps differ or read the CPU."""
    memory_gb: float = Field(default=4.0, ge=0)
    """Training rows that each worker keeps in memory. The rest are read again in each epoch."""
    checkpoint_seconds: float = Field(default=60, gt=0)
    """The longest time between checkpoints."""
    mlflow: str | None = None
    """An MLflow server's URL, or a folder, that receives the recipe, the curves and the errors."""

    @model_validator(mode="after")
    def _holds_no_password(self) -> Self:
        if re.search(r"://[^/]*@", self.mlflow or ""):  # a submitted job shows its keys to the whole cluster
            raise ValueError("train.mlflow must hold no credentials. Give them in the MLFLOW_TRACKING_* variables")
        return self


class PeopleSettings(Section):
    table: str | None = None
    """A people table that `run` and `retrain` fine-tune their model on, by the built-in recipe `people`."""
    validation: float = Field(default=0.15, gt=0, lt=1)
    """The share of a table's subjects that `run` and `retrain` keep out of tuning, to report and to judge on."""
    segmenter: str | None = None
    """What finds the person in a table's photos: a U-Net's folder, or `DETECTOR,SAM`. Else the base model's."""
    retakes: int = Field(default=60, ge=1, le=10_000)
    """Rows made of each measured subject's photos, and a third as many of the others', up to 500,000 in all."""


class RetrainSettings(Section):
    tolerance: float = Field(default=0.05, ge=0)
    """The share by which a candidate's error may exceed that of the best version before it."""
    tolerance_after_removal: float = Field(default=1.0, ge=0)
    """The same, when the current model was made from someone who has been removed."""
    removals: int | None = Field(default=None, ge=0)
    """How many people may have left since the last run. Without a number, a tenth of each source, or three."""
    lock_seconds: float = Field(default=60, ge=1, le=86400)
    """How long the lock outlives a run that was killed."""


class ClusterSettings(Section):
    wait_minutes: float = Field(default=30, gt=0)
    """How long a stage waits for nodes, at its start or after losing them, before it gives up."""
