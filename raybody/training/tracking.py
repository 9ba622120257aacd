"""Sending a training run's recipe, curves and errors to MLflow. Only the driver talks to it, and no row is sent."""

import contextlib
import json
import logging
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raybody.runtime.artifact import CURVE_FILE, Artifact, Json, Plan, digest, encode_json, flatten
from raybody.runtime.errors import InputError
from raybody.runtime.extras import require_extra
from raybody.runtime.progress import note
from raybody.runtime.storage import Location
from raybody.training.curves import losses_at

POLL_SECONDS = 10
RUN_TAG = "raybody.run"
# MLflow's own defaults report its use to its makers, and try a dead server for minutes.
MLFLOW_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
}


class Tracker:
    """The one MLflow run of a folder and its plan. A command that is run again goes on in it."""

    def __init__(self, place: str, folder: Location, plan: Plan) -> None:
        self._place, self._folder, self._plan = place, folder, plan
        self._client, experiment = connect(place)
        with _explained(place):
            self._run = self._find_or_create_run(experiment).info.run_id
            points = self._client.get_metric_history(self._run, "training_loss")
        self._logged_step = max((point.step for point in points), default=0)

    @contextlib.contextmanager
    def following(self, source: Artifact | None) -> Iterator[None]:
        """Logs the recipe, with that of its `source`; then the curves at each checkpoint; then the errors."""
        from mlflow.entities import Param

        keys = flatten(source.plan.recipe if source else {}) | flatten(self._plan.recipe)
        with _explained(self._place):
            self._client.update_run(self._run, "RUNNING")
            self._client.log_batch(self._run, params=[Param(key, _as_text(value)) for key, value in keys.items()])
        stop, status = threading.Event(), "FAILED"
        follower = threading.Thread(target=self._follow, args=[stop], daemon=True)
        follower.start()
        try:
            yield
            status = "FINISHED"
        except KeyboardInterrupt, SystemExit:
            status = "KILLED"
            raise
        finally:
            stop.set()
            follower.join()
            with _without_failing(self._place):
                self._log_curve()
                finished = Artifact.read(self._folder, self._plan)
                self.log_errors("validation", (finished and finished.summary.get("validation_errors_cm")) or {})
                self._client.set_terminated(self._run, status)

    def log_errors(self, part: str, errors_cm: dict[str, float]) -> None:
        from mlflow.entities import Metric

        logged, now = self._client.get_run(self._run).data.metrics, int(1000 * time.time())
        named = {f"{part}_error_cm/{name}": error for name, error in errors_cm.items()}
        new = sorted(named.keys() - logged.keys())
        self._client.log_batch(self._run, [Metric(name, named[name], now, self._logged_step) for name in new])

    def _find_or_create_run(self, experiment: str) -> Any:
        """A folder that was deleted and begun again gets a new run: a plug-in's code may have changed."""
        key = digest(encode_json([str(self._folder), self._plan.recipe, self._plan.inputs]))
        newest_first = self._client.search_runs([experiment], f"tags.`{RUN_TAG}` = '{key}'")
        if newest_first and Plan.read(self._folder):
            return newest_first[0]
        tags, name = (
            {RUN_TAG: key, "raybody.folder": str(self._folder)},
            f"{self._folder.parent.name}/{self._folder.name}",
        )
        return self._client.create_run(experiment, tags=tags, run_name=name)

    def _follow(self, stop: threading.Event) -> None:
        while not stop.wait(POLL_SECONDS):
            with contextlib.suppress(Exception):  # the next try, or the last one, sends what is missing
                self._log_curve()

    def _log_curve(self) -> None:
        from mlflow.entities import Metric

        curve: list[Json] = json.loads((self._folder / CURVE_FILE).read_if_present() or "[]")
        metrics = [
            Metric(name, loss, int(1000 * point["time"]), point["step"])
            for point in curve
            if point["step"] > self._logged_step
            for name, loss in losses_at(point).items()
        ]
        if metrics:
            self._client.log_batch(self._run, metrics)
            self._logged_step = metrics[-1].step


def tracked(
    place: str | None, folder: Location, plan: Plan, source: Artifact | None = None
) -> contextlib.AbstractContextManager[None]:
    return Tracker(place, folder, plan).following(source) if place else contextlib.nullcontext()


def log_test_errors(place: str, model: Artifact, errors_cm: dict[str, float]) -> None:
    with _without_failing(place):
        Tracker(place, model.location, model.plan).log_errors("test", errors_cm)


def connect(place: str) -> tuple[Any, str]:
    """A client, and the id of the experiment. A folder holds a database, since MLflow has retired its plain files."""
    require_extra("mlflow", "train.mlflow needs MLflow.")
    for name, value in MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    import mlflow

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    name, uri, artifacts = os.environ.get("MLFLOW_EXPERIMENT_NAME", "raybody"), place, None
    with _explained(place):
        if "://" not in place:
            folder = Path(place).expanduser().absolute()
            folder.mkdir(parents=True, exist_ok=True)
            uri, artifacts = f"sqlite:///{folder / 'mlflow.db'}", (folder / "artifacts").as_uri()
        client = mlflow.MlflowClient(uri)
        experiment = client.get_experiment_by_name(name)
        return client, experiment.experiment_id if experiment else client.create_experiment(name, artifacts)


@contextlib.contextmanager
def _without_failing(place: str) -> Iterator[None]:
    """Hours of training are not thrown away for a chart."""
    try:
        with _explained(place):
            yield
    except InputError as error:
        note(f"{error} The same command, run again, sends what is missing.")


@contextlib.contextmanager
def _explained(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # MLflow passes on those of its HTTP and SQL libraries
        reason = str(error).strip().partition("\n")[0][:300].rstrip(".")
        raise InputError(f"Cannot log to train.mlflow={place}: {reason}.") from None


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
