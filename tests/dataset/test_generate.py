import shutil

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raybody
from raybody.bodies.space import read_split
from raybody.dataset.layout import Layout, Shard
from raybody.dataset.maker import ShardMaker
from raybody.dataset.reading import Dataset
from raybody.dataset.schema import decode
from raybody.runtime.artifact import Artifact, Plan
from raybody.runtime.cluster import Cluster
from raybody.runtime.storage import Location
from tests.support import SMALL, shard_hashes


@pytest.mark.slow
def test_duckdb_and_ray_read_every_row_once(dataset, cluster):
    import ray.data

    query = "count(*), count(distinct sample_id), count(distinct front_x), count(subject), max(len(side_y))"
    assert duckdb.sql(f"select {query} from '{dataset}/train/*.parquet'").fetchall() == [(6000, 6000, 6000, 0, 648)]
    subjects = duckdb.sql(f"select distinct subject from '{dataset}/test/*.parquet'").fetchall()
    assert sorted(name for (name,) in subjects) == sorted(read_split(Artifact.open(dataset))["test"])
    with Cluster(cluster.address).connect():
        assert ray.data.read_parquet(str(dataset / "train"), override_num_blocks=1).sum("sample_id") == 5999 * 3000


def test_rows_are_small_and_plain(dataset):
    field = pq.read_schema(dataset / "train/part-0000000.parquet").field("front_x")
    assert (field.type.value_type, field.type.list_size) == (pa.int16(), 648)
    assert (dataset / "train/part-0000000.parquet").stat().st_size / 512 <= 2600
    assert Plan.read(Location.at(dataset)).resolved == {"renderer": "kernel"}


def test_any_stretch_reads_the_same_rows(dataset):
    whole, part = (Dataset.open(dataset).read("train"), Dataset.open(dataset).read("train", 500, 1700, threads=3))
    assert np.array_equal(whole.metadata[500:1700].columns, part.metadata.columns)
    for name in ("ids", "contours", "coefficients", "measurements"):
        assert np.array_equal(getattr(whole, name)[500:1700], getattr(part, name))
    assert np.array_equal(whole.ids, np.arange(6000))
    toes = whole.contours[:, 2][whole.contours[:, 3] < whole.contours[:, 3].min(axis=1, keepdims=True) + 200]
    assert toes.mean() > 0  # the side view faces right


@pytest.mark.parametrize("workers", [1, 3])
def test_the_workers_change_no_byte(space, dataset, cluster, tmp_path, workers):
    raybody.generate(space, out=tmp_path, overrides=SMALL | {"dataset.workers": workers}, address=cluster.address)
    assert shard_hashes(tmp_path) == shard_hashes(dataset)
    assert (tmp_path / "manifest.json").read_bytes() == (dataset / "manifest.json").read_bytes()


@pytest.mark.slow
def test_a_set_grows_and_keeps_its_full_shards(space, dataset, cluster, tmp_path):
    raybody.generate(space, out=tmp_path, overrides=SMALL | {"dataset.samples": 1200}, address=cluster.address)
    before = {path.name: path.stat().st_mtime_ns for path in (tmp_path / "train").iterdir()}
    raybody.generate(space, out=tmp_path, overrides=SMALL, address=cluster.address)
    assert [(tmp_path / "train" / name).stat().st_mtime_ns == before[name] for name in sorted(before)] == [
        True,
        True,
        False,
    ]
    assert shard_hashes(tmp_path) == shard_hashes(dataset)


@pytest.mark.parametrize("key", ["seed", "dataset.samples", "capture.distance", "dataset.held_out_views"])
def test_any_other_change_is_refused_by_name(space, dataset, key):
    with pytest.raises(raybody.InputError, match=f"{key}="):
        raybody.generate(space, out=dataset, overrides=SMALL | {key: 3})


def test_truncated_and_deleted_shards_alone_are_made_again(space, dataset, cluster, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "copy")
    (copy / "train/part-0000003.parquet").write_bytes(b"PAR1")
    (copy / "test/part-0000000.parquet").unlink()
    before = {path: path.stat().st_mtime_ns for path in copy.rglob("*.parquet")}
    faults = {"train/part-0000003.parquet": "damaged", "test/part-0000000.parquet": "missing"}
    assert raybody.inspect(copy, verify=True)["faults"] == faults
    raybody.generate(space, out=copy, overrides=SMALL, address=cluster.address)
    assert shard_hashes(copy) == shard_hashes(dataset)
    assert [path.name for path, time in before.items() if path.stat().st_mtime_ns != time] == ["part-0000003.parquet"]


def test_a_cut_silhouette_is_drawn_again_the_same_way_and_counted(space):
    recipe = raybody.load_recipe("studio", {"capture.noise_m": 0.17})
    first, second = (
        ShardMaker(recipe, Artifact.open(space), "kernel").make(Shard("train", 0, 0, 600)) for _ in range(2)
    )
    assert first == second
    assert first[1] > 0
    assert np.allclose(np.ptp(decode(first[0], 0, 600, ["chest"]).contours[:, 1::2], axis=2), 8192, rtol=0.01)


def test_frequent_cuts_stop_the_run_with_the_reason(space, cluster, tmp_path):
    with pytest.raises(raybody.InputError, match=r"cut by the frame.*capture\.noise_m"):
        raybody.generate(space, out=tmp_path, overrides=SMALL | {"capture.noise_m": 2}, address=cluster.address)
    assert not raybody.inspect(tmp_path)["finished"]


def test_a_gpu_that_the_cluster_lacks_is_refused(space, cluster, tmp_path):
    with pytest.raises(raybody.InputError, match=r"0 GPU.*dataset\.gpus"):
        raybody.generate(space, out=tmp_path, overrides=SMALL | {"dataset.gpus": 0.5}, address=cluster.address)


def test_a_billion_rows_are_laid_out_without_gaps():
    shards = list(Layout({"train": 10**9}, 8192).shards("train"))
    assert sum(shard.rows for shard in shards) == shards[-1].first_row + shards[-1].rows == 10**9


@pytest.mark.slow
def test_a_growth_that_failed_can_be_taken_back(space, dataset, cluster, tmp_path):
    copy, larger = shutil.copytree(dataset, tmp_path / "copy"), SMALL | {"dataset.samples": 8000}
    with pytest.raises(raybody.InputError, match="do not fit"):
        raybody.generate(space, out=copy, overrides=larger | {"dataset.gpus": 1}, address=cluster.address)
    assert raybody.inspect(copy)["finished"]

    (copy / "train/part-0000014.parquet").mkdir()
    with pytest.raises(raybody.InputError, match="Cannot write"):
        raybody.generate(space, out=copy, overrides=larger, address=cluster.address)
    raybody.generate(space, out=copy, overrides=SMALL, address=cluster.address)
    assert shard_hashes(copy) == shard_hashes(dataset)
    assert Artifact.open(copy).fingerprint == Artifact.open(dataset).fingerprint
