"""Which rows lie in which file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from raybody.bodies.split import PARTS

SHARD_NAME = re.compile(r"part-\d{7}\.parquet")
LAYOUT_FILE = "layout"  # among an unfinished dataset's working files


class Shard(NamedTuple):
    part: str
    number: int
    first_row: int  # within the part
    rows: int

    @property
    def name(self) -> str:
        return f"{self.part}/part-{self.number:07d}.parquet"


@dataclass(frozen=True)
class Layout:
    rows: dict[str, int]  # by part
    shard_rows: int

    def shards(self, part: str, start: int = 0, stop: int | None = None) -> Iterator[Shard]:
        """The shards that hold rows `start` to `stop` of a part."""
        stop = self.rows[part] if stop is None else stop
        for number in range(start // self.shard_rows, -(-stop // self.shard_rows)):
            first = number * self.shard_rows
            yield Shard(part, number, first, min(self.shard_rows, self.rows[part] - first))

    def all_shards(self) -> Iterator[Shard]:
        for part in PARTS:
            yield from self.shards(part)
