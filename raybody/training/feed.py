"""A worker's batches: read ahead from Parquet, kept in memory as far as they fit, and shuffled on the device."""

import contextlib
import itertools
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from raybody.dataset.reading import Dataset
from raybody.dataset.schema import Rows
from raybody.models.network import Network
from raybody.silhouette.contour import SCALE
from raybody.training.order import Order, Visit

FEATURE_BATCH = 2048


class Batch(NamedTuple):
    inputs: Tensor  # contours as stored, or the network's features of them
    facts: Tensor
    targets: Tensor


def to_batch(rows: Rows, device: torch.device, *, tell_some: bool) -> Batch:
    """Weight and sex are optional, so training shows each in half of the rows, and validation in none."""
    told = np.column_stack([np.ones(len(rows)), rows.ids & 1, rows.ids >> 1 & 1]) if tell_some else [1, 0, 0]
    arrays = rows.contours, (rows.facts * told).astype(np.float32), rows.targets()
    return Batch(*(torch.from_numpy(array).to(device) for array in arrays))


@torch.no_grad()
def with_features(batch: Batch, network: Network) -> Batch:
    """Runs the network's fixed first step. Without one, the contours stay as stored, at half the size."""
    if type(network).features is Network.features:
        return batch
    return batch._replace(
        inputs=torch.cat([network.features(part / SCALE) for part in batch.inputs.split(FEATURE_BATCH)])
    )


class Feed:
    def __init__(
        self, dataset: Dataset, order: Order, lanes: slice, network: Network, device: torch.device, memory_bytes: float
    ) -> None:
        self._dataset, self._order, self._lanes, self._network, self._device = (dataset, order, lanes, network, device)
        self._free_bytes = memory_bytes
        self._kept: dict[int, Batch] = {}
        # A GPU uses rows faster than one thread decodes them.
        self._ahead, self._threads = (4, 4) if device.type == "cuda" else (1, 1)
        self.waited_seconds = 0.0

    def batches(self, first_step: int) -> Iterator[Batch]:
        visits = self._order.visits(first_step)
        queue: deque[tuple[Visit, Future[Batch] | None]] = deque()
        with ThreadPoolExecutor(self._ahead) as readers:

            def read_ahead() -> None:
                for visit in itertools.islice(visits, self._ahead - len(queue)):
                    queue.append(
                        (visit, None if visit.window in self._kept else readers.submit(self._read, visit.window))
                    )

            read_ahead()
            while queue:
                visit, reading = queue.popleft()
                window = self._kept[visit.window] if reading is None else self._receive(visit.window, reading)
                del reading
                read_ahead()
                for rows in torch.from_numpy(self._order.picks(visit, self._lanes)).to(self._device):
                    yield Batch(*(tensor.index_select(0, rows) for tensor in window))

    def _read(self, window: int) -> Batch:
        rows = self._dataset.read("train", *self._order.stretch(window, self._lanes), threads=self._threads)
        on_gpu = self._device.type == "cuda"
        # On a stream of its own, the copy does not hold up the steps.
        with torch.cuda.stream(torch.cuda.Stream(self._device)) if on_gpu else contextlib.nullcontext():
            return to_batch(rows, self._device, tell_some=True)

    def _receive(self, number: int, reading: Future[Batch]) -> Batch:
        started = time.perf_counter()
        window = reading.result()
        self.waited_seconds += time.perf_counter() - started
        if self._device.type == "cuda":
            for tensor in window:
                tensor.record_stream(torch.cuda.current_stream())
        window = with_features(window, self._network)
        size = sum(tensor.nbytes for tensor in window)
        if size <= self._free_bytes and number not in self._kept:
            self._kept[number] = window
            self._free_bytes -= size
        return window
