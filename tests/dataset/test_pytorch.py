import json
import os
import shutil
import sys

import duckdb
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import raybody
from raybody.runtime.storage import Location
from tests.support import started, succeeds

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:This DataLoader will create")]


def batches_of(loader):
    return [batch["sample_id"].tolist() for batch in loader]


def ids_of(rows):
    return [int(row["sample_id"]) for row in rows]


def test_a_row_holds_what_duckdb_reads(dataset):
    rows = raybody.ContourDataset(dataset, "test")
    batch = next(iter(DataLoader(rows, batch_size=len(rows))))
    stored = duckdb.sql(f"select * from '{dataset}/test/*.parquet' order by sample_id").fetchnumpy()
    assert batch["sample_id"].tolist() == stored["sample_id"].tolist()
    assert np.array_equal(batch["contours"][:, 3] * 8192, np.stack(stored["side_y"]))
    assert np.allclose(batch["measurements_cm"][:, rows.measurements.index("hip")], stored["hip_cm"])
    assert np.allclose(batch["height_cm"], stored["height_cm"])
    assert np.allclose(batch["weight_kg"], stored["weight_kg"] + stored["weight_error_kg"])
    assert (batch["sex"] > 0).tolist() == (stored["sex"] == "f").tolist()
    assert batch["coefficients"].shape == (len(rows), rows.components)
    assert {own.dtype for name, own in batch.items() if name != "sample_id"} == {torch.float32}


@pytest.mark.parametrize(("ranks", "workers"), [(1, 0), (1, 3), (7, 2)])
def test_each_row_goes_to_one_worker_and_all_ranks_take_equal_steps(dataset, ranks, workers):
    parts = [raybody.ContourDataset(dataset, rank=rank, world_size=ranks) for rank in range(ranks)]
    batches = [batches_of(DataLoader(part, batch_size=100, num_workers=workers)) for part in parts]
    seen = [row for own in batches for batch in own for row in batch]
    assert len(seen) == len(set(seen)) == ranks * len(parts[0]) == 6000 - 6000 % ranks
    assert len({tuple(map(len, own)) for own in batches}) == 1
    batched = raybody.ContourDataset(dataset, batch_size=100, rank=ranks - 1, world_size=ranks)
    assert batches_of(DataLoader(batched, batch_size=None, num_workers=workers)) == batches[-1]
    assert len(batched) <= len(batches[-1]) < len(batched) + max(workers, 1)


def test_more_workers_than_rows(dataset):
    parts = [raybody.ContourDataset(dataset, "validation", rank=rank, world_size=30) for rank in (0, 29)]
    assert [sum(map(len, batches_of(DataLoader(part, num_workers=3)))) for part in parts] == [len(parts[0])] * 2


def test_the_order_follows_the_seed_and_the_epoch_even_in_persistent_workers(dataset):
    rows = raybody.ContourDataset(dataset)
    loader, epochs = DataLoader(rows, batch_size=500, num_workers=1, persistent_workers=True), []
    for epoch in (0, 1, 0):
        rows.set_epoch(epoch)
        epochs.append([row for batch in batches_of(loader) for row in batch])
    assert epochs[0] == epochs[2] != epochs[1] and sorted(epochs[1]) == list(range(6000)) != epochs[1]
    assert ids_of(raybody.ContourDataset(dataset, seed=1)) != epochs[0]
    assert ids_of(raybody.ContourDataset(dataset, shuffle=False)) == list(range(6000))


RANK = """
import json, sys, torch, raybody
folder, meeting, rank = sys.argv[1:]
rows = raybody.ContourDataset(folder)  # before there is a process group
torch.distributed.init_process_group("gloo", f"file://{meeting}", rank=int(rank), world_size=2)
how = {"num_workers": 2, "multiprocessing_context": ["fork", "spawn"][int(rank)]}
seen = []
for batch in torch.utils.data.DataLoader(rows, batch_size=256, **how):
    torch.distributed.barrier()
    seen += batch["sample_id"].tolist()
print(json.dumps(seen))
"""


def test_two_real_ranks_read_s3_through_forked_and_spawned_workers(dataset, s3, tmp_path):
    for path in filter(lambda path: path.is_file(), dataset.rglob("*")):
        Location.at(f"s3://bodies/pytorch/{path.relative_to(dataset)}").publish(path.read_bytes())
    words = [sys.executable, "-c", RANK, "s3://bodies/pytorch", tmp_path / "meeting"]
    ranks = [started([*words, rank], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}) for rank in "01"]
    first, second = (json.loads(succeeds(rank)) for rank in ranks)
    assert len(first) == len(second) and sorted(first + second) == list(range(6000))


def test_a_damaged_shard_and_wrong_arguments_are_refused(dataset, tmp_path):
    shard = shutil.copytree(dataset, tmp_path / "copy") / "test/part-0000000.parquet"
    shard.write_bytes(shard.read_bytes()[::-1])
    with pytest.raises(raybody.InputError, match="damaged"):
        list(raybody.ContourDataset(tmp_path / "copy", "test"))
    for arguments in ({"part": "val"}, {"rank": 1}, {"world_size": 2}, {"rank": 2, "world_size": 2}):
        with pytest.raises(raybody.InputError, match=r"no part val|do not fit"):
            raybody.ContourDataset(dataset, **arguments)
