"""Training a draft to its last step, and what every trained artifact holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import Artifact, Draft, encode_json
from raybody.runtime.cluster import Cluster
from raybody.training.curves import CURVE_FILE, EVENTS_FILE, as_events
from raybody.training.order import Order

if TYPE_CHECKING:  # a finished artifact needs neither torch nor Ray
    from raybody.training.checkpoint import Checkpoint
    from raybody.training.task import Task

DISPENSABLE = CURVE_FILE, EVENTS_FILE


def fit(draft: Draft, recipe: Recipe, task: Callable[[], Task], rows: int, cluster: Cluster) -> Checkpoint | Artifact:
    """The last checkpoint; or the artifact, if the same command, run at the same time, has finished it."""
    from raybody.training.checkpoint import Checkpoint
    from raybody.training.launch import launch
    from raybody.training.loop import Job

    steps = Order.of(recipe, rows).steps
    while (state := Checkpoint.read(draft.work)).step < steps:
        if twins := Artifact.read(draft.location, draft.plan):
            return twins
        launch(Job(recipe, task, draft.location), cluster, steps)
    draft.add(CURVE_FILE, encode_json(state.curve))
    draft.add(EVENTS_FILE, as_events(state.curve))
    state.record |= {"rows": rows, "steps": steps}
    return state
