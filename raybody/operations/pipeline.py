"""The stages in order: space, dataset, model, a tuned model if there is a people table, and the report."""

from abc import ABC, abstractmethod
from collections.abc import Collection

from raybody.bodies.template import Template
from raybody.dataset.generate import generate_dataset
from raybody.models.registry import open_model
from raybody.models.settings import Sizes, model_of
from raybody.people.table import People
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import Artifact, Destination, Json
from raybody.runtime.cluster import Cluster
from raybody.runtime.storage import Location
from raybody.training.needs import require_trainable, with_network_of
from raybody.training.on_dataset.stage import train_model
from raybody.training.on_people.stage import second_stage, split_subjects, tune_model
from raybody.training.tracking import connect, log_test_errors


class Pipeline(ABC):
    """`run` and `retrain` differ only in where the artifacts lie, and in how they find the meshes."""

    def __init__(self, recipe: Recipe, table: People | None, root: Location, cluster: Cluster) -> None:
        self.recipe, self.table, self.root, self.cluster = recipe, table, root, cluster
        self.subjects = split_subjects(table, recipe.people) if table else {}
        self.held_out = table and table.of(set(self.subjects["validation"]))
        self.made: dict[str, Artifact] = {}  # by name: `space`, `dataset`, `model` and `tuned`

    @abstractmethod
    def destination(self, name: str) -> Destination: ...

    @abstractmethod
    def build_space(self) -> Artifact: ...

    def artifact(self, name: str) -> Artifact:
        return self.made[name]

    def will_train(self) -> bool:
        return True

    @property
    def final_model(self) -> Artifact:
        return self.artifact("tuned" if self.table else "model")

    def make(self, stages: Collection[str]) -> None:
        """Each stage skips what is finished, and resumes what is not."""
        recipe, made, cluster = self.recipe, self.made, self.cluster
        if cluster.address != "local":
            cluster.connect().require_shared(self.root)
        if "space" in stages:
            made["space"] = self.build_space()
        if "generate" in stages and "train" in stages and self.will_train():
            self._refuse_what_cannot_be_trained()
        if "generate" in stages:
            made["dataset"] = generate_dataset(recipe, self.artifact("space"), self.destination("dataset"), cluster)
        if "train" in stages:
            made["model"] = train_model(recipe, self.artifact("dataset"), self.destination("model"), cluster)
        if "train" in stages and self.table:
            tuning, out = second_stage(recipe), self.destination("tuned")
            made["tuned"] = tune_model(tuning, made["model"], self.table, out, cluster, set(self.subjects["train"]))

    def evaluate(self, report: Location) -> Json:
        """On the dataset's test people; or, with a table, on its validation subjects."""
        from raybody.evaluation.evaluate import evaluate  # it brings in torch

        model, data = self.final_model, None if self.table else self.artifact("dataset").location
        segmenter = self.recipe.people.segmenter
        result = evaluate(model.location, data, people=self.held_out, segmenter=segmenter, report=report)
        if data and self.recipe.train.mlflow:
            errors = {name: figures["mae_cm"] for name, figures in result["measurements"].items()}
            log_test_errors(self.recipe.train.mlflow, model, errors)
        return result

    def _refuse_what_cannot_be_trained(self) -> None:
        """Now, and not after hours of generating."""
        from raybody.training.on_dataset.trial import build_and_try

        base = open_model(self.recipe.model.base) if self.recipe.model.base else None
        recipe, points = with_network_of(base, self.recipe), self.recipe.capture.points
        model_of(recipe).check(recipe.augment)
        build_and_try(model_of(recipe), Sizes.of(Template.read(self.artifact("space")), points))
        if recipe.train.mlflow:
            connect(recipe.train.mlflow)
        require_trainable(recipe, recipe.dataset.samples, points, base, self.cluster)
