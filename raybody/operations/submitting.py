"""Sending a recipe to a cluster as a Ray job."""

import contextlib
import json
import logging
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import raybody
from raybody.operations import STAGES
from raybody.operations.estimate import estimate
from raybody.recipe import DEFAULT_CHOICES, DEFAULT_RECIPE
from raybody.recipe.loading import PATH_KEYS, Overrides, RecipeLike, load_recipe, located
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import Json
from raybody.runtime.connection import environment
from raybody.runtime.errors import InputError, RaybodyError
from raybody.runtime.plugins import loaded
from raybody.runtime.progress import note
from raybody.runtime.shipping import code_of
from raybody.runtime.storage import PathLike, absolute

STOP_SECONDS = 30  # from `ray job stop` to its kill. Ray's own 3 would cut the last checkpoint short
POLL_SECONDS = 2
PATIENCE_SECONDS = 120  # with a head that does not answer


def submit(
    recipe: RecipeLike,
    *,
    address: str,
    out: PathLike,
    overrides: Overrides = (),
    stage: str | None = None,
    wait: bool = True,
    dry_run: bool = False,
) -> Json:
    """Runs `raybody run`, one `stage` of it, or `retrain` with `out` as the registry, on the cluster at a URL.

    The job gets the resolved recipe, this package's code and that of the plug-ins, and no variable of this machine.
    """
    if stage not in (None, *STAGES, "retrain"):
        raise InputError(f"There is no stage {stage}. Choose one of: {', '.join(STAGES)}, retrain.")
    if not address.startswith(("http://", "https://")) or "@" in address:
        raise InputError("--address must be the dashboard's URL, such as http://127.0.0.1:8265, without credentials.")
    settings = load_recipe(recipe, overrides)
    words = ["retrain", DEFAULT_RECIPE, "--registry"] if stage == "retrain" else ["run", DEFAULT_RECIPE, "--out"]
    words += [absolute(out), *(["--stage", stage] if stage in STAGES else []), *_as_options(settings)]
    plugins = _plugins_of(settings)
    words += [f"--plugin={module}" for module in plugins]
    entrypoint = shlex.join(["python", "-P", "-m", "raybody", *words])  # -P: the shipped code, wherever it runs
    if dry_run:
        return {"entrypoint": entrypoint, **estimate(settings, stage)}

    with _explained(address), _shipping(plugins) as shipped:
        client = _client(address)
        patient = {"env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS)}}
        job = client.submit_job(entrypoint=entrypoint, runtime_env=shipped | patient)
    try:
        return {"job": job, **(_follow(client, job) if wait else {"status": "PENDING", "exit_code": 0})}
    except KeyboardInterrupt as stop:
        stop.add_note(f"The job goes on. `ray job logs --follow {job}` follows it, and `ray job stop {job}` ends it.")
        raise


def _as_options(recipe: Recipe) -> Iterator[str]:
    """Where the recipe differs from the default one. So the entry point alone says what a job does."""
    for key, value in recipe.changes().items():
        if (key, value) not in DEFAULT_CHOICES.items():
            yield f"--set={key}={located(key, value, absolute) if key in PATH_KEYS else json.dumps(value)}"


def _plugins_of(recipe: Recipe) -> list[str]:
    """Those that were loaded by name, since `model.base` or a registry may need them, and the recipe's own."""
    modules = list(dict.fromkeys([*loaded, type(recipe.capture).__module__, type(recipe.model).__module__]))
    if "__main__" in modules:
        raise InputError("A job cannot import a model or capture from this script. Move it to a file of its own.")
    return [module for module in modules if module.partition(".")[0] != "raybody"]


@contextlib.contextmanager
def _shipping(plugins: list[str]) -> Iterator[Json]:
    """A job takes only folders as `py_modules`, so a single file travels as a package of its name."""
    packages = code_of(plugins)
    with tempfile.TemporaryDirectory(prefix="raybody-") as scratch:
        for name, path in packages.items():
            if path.is_file():
                packages[name] = Path(scratch, name)
                packages[name].mkdir()
                shutil.copy(path, packages[name] / "__init__.py")
        yield {"py_modules": [raybody, *packages.values()], "excludes": ["__pycache__"]}


def _client(address: str) -> Any:
    from ray.job_submission import JobSubmissionClient

    for name in ("ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # Ray prefers these variables to the address that it is given.
    with environment(RAY_ADDRESS=address, RAY_API_SERVER_ADDRESS=address):
        return JobSubmissionClient(address)


@contextlib.contextmanager
def _explained(address: str) -> Iterator[None]:
    from ray.exceptions import AuthenticationError

    try:
        yield
    except AuthenticationError:
        raise InputError(
            f"{address} refused the token. Set RAY_AUTH_MODE=token and RAY_AUTH_TOKEN to the cluster's."
        ) from None
    except OSError:
        raise InputError(f"Nothing answers at {address}. Give the URL of the head's dashboard, port 8265.") from None
    except RuntimeError as error:
        raise RaybodyError(f"{address} did not take the job: {str(error).strip().splitlines()[-1]}") from None


def _follow(client: Any, job: str) -> Json:
    note(f"Job {job}. It goes on if you leave; `ray job stop {job}` ends it.")
    shown, answered_at = 0, time.monotonic()
    while True:
        try:
            details, log = client.get_job_info(job), client.get_job_logs(job)
        except OSError, RuntimeError:
            if time.monotonic() - answered_at > PATIENCE_SECONDS:
                raise RaybodyError(f"The cluster has stopped answering. Job {job} may still be running.") from None
        else:
            lines, answered_at = log.splitlines(), time.monotonic()
            whole = len(lines) if details.status.is_terminal() else log.count("\n")
            for line in lines[shown:whole]:
                note(line)
            shown = max(shown, whole)
            if details.status.is_terminal():
                break
        time.sleep(POLL_SECONDS)
    if details.status == "SUCCEEDED":
        return {"status": "SUCCEEDED", "exit_code": 0}
    code = details.driver_exit_code or 0
    return {
        "status": str(details.status),
        "exit_code": code if code > 0 else 1,
        "message": (details.message or "").split("\n")[0],
    }
