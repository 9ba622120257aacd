"""Reading rows from a finished dataset. Every shard is checked against its hash."""

from concurrent.futures import ThreadPoolExecutor
from typing import Self

from raybody.bodies.template import Template
from raybody.dataset import schema
from raybody.dataset.layout import Layout, Shard
from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import Artifact
from raybody.runtime.storage import Location, PathLike


class Dataset:
    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self.recipe = Recipe.model_validate(artifact.plan.recipe)
        self.layout = Layout(artifact.summary["rows"], self.recipe.dataset.shard_rows)
        self.template = Template.read(artifact)

    @classmethod
    def open(cls, uri: PathLike | Location) -> Self:
        return cls(Artifact.open(uri, "dataset"))

    def read(self, part: str, start: int = 0, stop: int | None = None, *, threads: int = 1) -> schema.Rows:
        end = self.layout.rows[part] if stop is None else min(stop, self.layout.rows[part])

        def piece(shard: Shard) -> schema.Rows:
            first, last = max(start - shard.first_row, 0), min(end - shard.first_row, shard.rows)
            return schema.decode(self.artifact.file(shard.name), first, last, self.template.measurements)

        with ThreadPoolExecutor(threads) as pool:
            return schema.concatenate(list(pool.map(piece, self.layout.shards(part, start, end))))
