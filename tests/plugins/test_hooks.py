"""Models and captures that are written less tidily than the examples."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

import raybody
from raybody.capture.studio import StudioSettings
from raybody.dataset.layout import Shard
from raybody.dataset.maker import ShardMaker
from raybody.runtime.artifact import Artifact
from tests.support import SMALL

QUICK = SMALL | {"train.epochs": 1}


def untidy_model():
    """Local, as in a script or a notebook. Its buffers count each rank's rows, to show what was shared."""

    class Untidy(raybody.Network):
        def __init__(self, outputs):
            super().__init__(outputs)
            self.norms = nn.ModuleList([nn.BatchNorm1d(1, momentum=1), nn.BatchNorm2d(1, momentum=1)])
            self.norms.extend([nn.BatchNorm3d(1, momentum=1), nn.SyncBatchNorm(1, momentum=1)])
            self.plain_norm = nn.BatchNorm1d(4, track_running_stats=False)
            self.unused, self.head = nn.Linear(2, 2), nn.LazyLinear(outputs)
            self.again = self.head
            self.register_buffer("attention_mask", torch.full([2, 2], -torch.inf))
            self.register_buffer("last_rank", torch.tensor(-1))

        def forward(self, features, metadata):
            if self.training:
                rank = torch.distributed.get_rank()
                self.last_rank.fill_(rank)
                for norm, dimensions in zip(self.norms, (0, 2, 3, 1), strict=True):
                    norm(torch.full([2, 1, *[1] * dimensions], 10.0 * rank))
            return self.read_out(self.plain_norm(features).mean(dim=2))

    @raybody.register_plugin
    class Settings(raybody.ModelSettings):
        name: str = "untidy"
        missing_outputs: int = 0

        def build(self, sizes):
            return Untidy(sizes.outputs - self.missing_outputs)

    return QUICK | {"model.name": "untidy"}


@pytest.mark.slow
def test_every_kind_of_batch_norm_ends_with_the_mean_of_two_workers(dataset, cluster, tmp_path):
    raybody.train(dataset, out=tmp_path, overrides=untidy_model() | {"train.workers": 2}, address=cluster.address)
    weights = safetensors.torch.load_file(tmp_path / "weights.safetensors")
    assert [weights[f"norms.{number}.running_mean"].item() for number in range(4)] == [5] * 4
    assert weights["last_rank"] == 0 and raybody.evaluate(tmp_path, dataset)["samples"] > 0


def test_a_network_of_the_wrong_size_is_refused_before_any_row_is_made(meshes, space, tmp_path):
    shutil.copytree(space, tmp_path / "space")
    with pytest.raises(raybody.InputError, match=r"gives the shape \(2, 70\).*sizes\.outputs \(71\)"):
        raybody.run(out=tmp_path, overrides=untidy_model() | {"bodies.source": meshes, "model.missing_outputs": 1})
    assert [path.name for path in tmp_path.iterdir()] == ["space"]


@pytest.mark.usefixtures("trains_here")
def test_a_model_whose_plugin_has_changed_is_never_overwritten_or_misread(dataset, cluster, tmp_path):
    settings = untidy_model()
    raybody.train(dataset, out=tmp_path, overrides=settings, address=cluster.address)
    plan = json.loads((tmp_path / "plan.json").read_text())
    plan["recipe"]["model"]["dropout"] = None
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    with pytest.raises(raybody.InputError, match=r"the key model\.dropout, which is gone"):
        raybody.train(dataset, out=tmp_path, overrides=settings, address=cluster.address)
    with pytest.raises(raybody.InputError, match=r"model\.dropout, which its plug-in no longer has"):
        raybody.load_model(tmp_path)

    plan["recipe"]["model"] = {"name": "untidy", "missing_outputs": 47}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    with pytest.raises(raybody.InputError, match="do not fit the code of the model untidy"):
        raybody.load_model(tmp_path)


def shard_of(space, columns, change=lambda masks: masks):
    """From the studio's cameras, with other columns or masks."""

    class Changed(raybody.Capture):
        def __init__(self, studio):
            super().__init__(studio.renderer)
            self.studio = studio

        def draw(self, heights, random):
            return self.studio.draw(heights, random) | columns

        def masks(self, vertices, heights, drawn):
            return map(change, self.studio.masks(vertices, heights, drawn))

    class Settings(StudioSettings):
        def build(self, template, renderer):
            return Changed(super().build(template, renderer))

    recipe = raybody.load_recipe("studio")
    recipe = recipe if columns is None else recipe.model_copy(update={"capture": Settings(**vars(recipe.capture))})
    return ShardMaker(recipe, Artifact.open(space), "kernel").make(Shard("train", 0, 0, 8))[0]


@pytest.mark.parametrize("change", [lambda masks: masks > 0, lambda masks: [0.5 * np.asfortranarray(m) for m in masks]])
def test_masks_of_any_type_give_the_same_shard(space, change):
    assert shard_of(space, {}, change) == shard_of(space, None)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"waist_cm": np.zeros(8)}, "waist_cm, which every dataset has"),
        ({"zoom": np.zeros(7)}, r"zoom as float64 in the shape \(7,\)"),
        ({"zoom": np.zeros((8, 2, 2))}, r"\(8, n\)"),
    ],
)
def test_a_column_that_would_spoil_the_rows_is_refused(space, columns, message):
    with pytest.raises(raybody.InputError, match=message):
        shard_of(space, columns)
