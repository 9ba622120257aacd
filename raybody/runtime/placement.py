"""Workers to place on a cluster: whether they fit, and waiting until they do."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from raybody.runtime.autoscaler import autoscaler_remark
from raybody.runtime.errors import RaybodyError
from raybody.runtime.progress import note

type Resources = Mapping[str, float]
type Role = Literal["render", "train"]

ROLE_LABEL = "raybody/role"  # a node with this label does only that work
OTHER_ROLE = {"render": "train", "train": "render"}
LOOK_SECONDS = 2
REMINDER_SECONDS = 30


@dataclass(frozen=True)
class Workers:
    role: Role | None  # None may go on any node
    count: int
    cpus: int = 1
    gpus: float = 0

    @property
    def resources(self) -> dict[str, float]:
        """Of each worker."""
        return {name: amount for name, amount in {"CPU": self.cpus, "GPU": self.gpus}.items() if amount}

    @property
    def labels(self) -> dict[str, str]:
        """A selector that only excludes the other role, so that a cluster needs no labels at all."""
        return {ROLE_LABEL: f"!{OTHER_ROLE[self.role]}"} if self.role else {}

    def __str__(self) -> str:
        each = " and ".join(f"{amount:g} {name}" for name, amount in self.resources.items())
        workers = f"1 worker of {each}" if self.count == 1 else f"{self.count} workers of {each} each"
        return f"{workers} to {self.role}" if self.role else workers

    def room(self, *, unused: bool = False) -> int:
        """How many such workers the nodes that are up can hold; with `unused`, beside their present work."""
        return sum(
            min(int(node.get(name, 0) / amount + 1e-6) for name, amount in self.resources.items())
            for node in live_nodes(self.role, unused=unused).values()
        )


def live_nodes(role: Role | None = None, *, unused: bool = False) -> dict[str, Resources]:
    """The resources of each node that is up and may do a role's work."""
    import ray

    free = ray._private.state.available_resources_per_node() if unused else {}
    return {
        node["NodeID"]: free.get(node["NodeID"], {}) if unused else node["Resources"]
        for node in ray.nodes()
        if node["Alive"] and (role is None or node["Labels"].get(ROLE_LABEL) != OTHER_ROLE[role])
    }


def total(resource: str, role: Role | None = None) -> float:
    return sum(node.get(resource, 0) for node in live_nodes(role).values())


class Waiting:
    """Says what is awaited, and gives up once no work could be done for `minutes` on end."""

    def __init__(self, workers: Workers, minutes: float, *, autoscales: bool) -> None:
        self._workers, self._minutes, self._autoscales = workers, minutes, autoscales
        self._worked_at = self._said_at = time.monotonic()
        self._looked_at, self._said_room = 0.0, workers.count

    def check(self, *, is_working: bool = False) -> None:
        now = time.monotonic()
        self._worked_at = now if is_working else self._worked_at
        if now - self._looked_at < LOOK_SECONDS:
            return
        self._looked_at, room = now, self._workers.room()
        if now - self._worked_at > 60 * self._minutes:
            raise RaybodyError(
                f"Gave up after cluster.wait_minutes={self._minutes:g} of waiting for {self._describe(room)} "
                "Finished work is kept: run the same command again when there is room."
            )
        is_news = room < self._workers.count and room != self._said_room
        if is_news or now - max(self._worked_at, self._said_at) > REMINDER_SECONDS:
            self._said_at, self._said_room = now, room
            outlook = "The work goes on meanwhile." if is_working else f"The limit is {self._minutes:g} minutes."
            note(f"Waiting for {self._describe(room)} {outlook}")

    def _describe(self, room: int) -> str:
        lack = f"The nodes that are up have room for {room}."
        if room >= self._workers.count:
            lack = "The nodes are starting them, or are busy with other work."
        return f"{self._workers}. {lack} {autoscaler_remark() if self._autoscales else ''}".strip()
