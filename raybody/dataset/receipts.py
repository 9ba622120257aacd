"""The record of which shards of an unfinished dataset are done. Each receipt is written after its shard."""

import json
from concurrent.futures import ThreadPoolExecutor

from raybody.dataset.layout import Layout, Shard
from raybody.runtime.artifact import WORK, Json, Receipts, encode_json, with_right_size
from raybody.runtime.storage import Location


def write(dataset: Location, label: str, receipts: Receipts) -> None:
    _file(dataset, label).publish(encode_json(receipts))


def read_one(dataset: Location, shard: Shard) -> Json | None:
    """The shard's receipt, if another attempt has finished it."""
    receipt = _read(_file(dataset, shard.name)).get(shard.name)
    if receipt is None or receipt["rows"] != shard.rows:
        return None
    details = (dataset / shard.name).details()
    return receipt if details and details["size"] == receipt["size"] else None


def read_all(dataset: Location, layout: Layout) -> Receipts:
    """The receipts of the layout's shards that are done and still whole."""
    folder = dataset / WORK
    # The receipts of an earlier manifest sort first, so that newer ones replace them.
    files = [folder / name for name in sorted(folder.children()) if name.endswith(".json")]
    receipts: Receipts = {}
    with ThreadPoolExecutor(32) as pool:
        for found in pool.map(_read, files):
            receipts |= found
    receipts = with_right_size(dataset, receipts)
    wanted = (shard for shard in layout.all_shards() if receipts.get(shard.name, {}).get("rows") == shard.rows)
    return {shard.name: receipts[shard.name] for shard in wanted}


def _file(dataset: Location, label: str) -> Location:
    return dataset / WORK / f"{label.replace('/', '-')}.json"


def _read(file: Location) -> Receipts:
    try:
        return json.loads(file.read_if_present() or "{}")
    except ValueError:  # its shard is then made again
        return {}
