"""What the driver does for anything that is trained: it settles the plan, and runs the loop to its last step."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import CURVE_FILE, Artifact, Draft, Json, Plan, sweep
from raybody.runtime.cluster import Cluster
from raybody.runtime.progress import note
from raybody.training.curves import EVENTS_FILE, curve_files
from raybody.training.needs import least_workers
from raybody.training.sampler import Sampler

if TYPE_CHECKING:  # a finished artifact needs neither torch nor Ray
    from raybody.training.checkpoint import Checkpoint
    from raybody.training.task import Task

DISPENSABLE = CURVE_FILE, EVENTS_FILE


class Resolvable(Protocol):
    def resolve(self, has_gpus: Callable[[], bool]) -> Json: ...


def begin_resolved(draft: Draft, recipe: Recipe, settings: Resolvable, cluster: Cluster) -> Json:
    """Returns the values of the keys that depend on the cluster. The first run into a folder chooses them."""
    if not draft.plan.resolved and Plan.read(draft.location) is None:
        resolved = settings.resolve(lambda: least_workers(recipe.train, cluster).gpus > 0)
        draft.plan = replace(draft.plan, resolved=resolved)
    draft.begin()
    for key, value in draft.plan.resolved.items():
        if getattr(settings, key) != value:
            note(f"The recipe leaves {key} open. For the hardware that this training began on, it is {value}.")
    return draft.plan.resolved


def fit(draft: Draft, recipe: Recipe, task: Callable[[], Task], rows: int, cluster: Cluster) -> Checkpoint | Artifact:
    """The last checkpoint; or the artifact, if the same command, run at the same time, has finished it."""
    from raybody.training.checkpoint import Checkpoint
    from raybody.training.launch import launch
    from raybody.training.loop import Job

    steps = Sampler.of(recipe, rows).steps
    while (state := Checkpoint.read(draft.work)).step < steps:
        if finished := Artifact.read(draft.location, draft.plan):
            sweep(draft.location, draft.plan)  # this run may have written working files since
            return finished
        launch(Job(recipe, task, draft.location), cluster, steps)
    for name, data in curve_files(state.curve).items():
        draft.add(name, data)
    state.record |= {"rows": rows, "steps": steps}
    return state
