"""Artifacts: folders whose plan is written first and whose manifest is written last."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import safetensors.numpy

from raybody.runtime.errors import InputError
from raybody.runtime.migration import refuse_to_resume, upgraded_plan, upgraded_summary
from raybody.runtime.progress import progress
from raybody.runtime.storage import TEMPORARY_SUFFIX, Location, PathLike

FORMAT = 4
PLAN = "plan.json"
MANIFEST = "manifest.json"
WEIGHTS_FILE = "weights.safetensors"
CURVE_FILE = "curves.json"
WORK = ".work"  # what an unfinished stage needs in order to resume
FINISHED_PLAN = "finished-plan"  # in WORK, while a finished artifact is grown or repaired
PEOPLE_TABLE = "people table"  # among the inputs of a tuned model
PERSONAL = "people.safetensors"  # in WORK: real people's rows, while a model is tuned on them
STATUS_FILE = "status.json"  # in WORK: how far training has come

type Json = dict[str, Any]
type Receipts = dict[str, Json]  # by file name: at least `size` and `sha256`


def encode_json(value: Any) -> bytes:
    return json.dumps(value, indent=1, sort_keys=True, allow_nan=False).encode() + b"\n"


def encode_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def receipt_for(data: bytes) -> Json:
    return {"size": len(data), "sha256": digest(data)}


def read_versioned[T](file: Location, parse: Callable[[Json], T]) -> T | None:
    """A JSON file that states its format, if it exists."""
    data = file.read_if_present()
    if data is None:
        return None
    try:
        stored = json.loads(data)
        if stored["format"] > FORMAT:
            raise InputError(f"{file} was written by a newer raybody. Upgrade to open it.")
        return parse(stored)
    except ValueError, TypeError, KeyError:
        raise InputError(f"{file} is damaged, or is not raybody's. Use another folder.") from None


def refuse_foreign(folder: Location, own_file: str) -> None:
    """A folder to write to must be new, empty, or marked as ours by the file that we write first."""
    details = folder.details()
    if details and details["type"] == "file":
        raise InputError(f"{folder} is a file. Give a folder to write to.")
    names = sorted(name for name in folder.children() if not name.endswith(TEMPORARY_SUFFIX))
    if names and (folder / own_file).details() is None:
        raise InputError(f"{folder} holds other files, such as {names[0]}. Give a new or empty folder.")


@dataclass(frozen=True)
class Plan:
    """Everything that decides an artifact's content."""

    kind: str
    recipe: Json  # the keys that the stage reads
    inputs: dict[str, str]  # fingerprints, by role
    resolved: Json = field(default_factory=dict)  # chosen by the first run, and kept by later ones
    format: int = FORMAT

    @staticmethod
    def require(location: Location, kind: str | None = None) -> Plan:
        plan = Plan.read(location)
        if plan is None:
            raise InputError(f"{location} is not a raybody {kind or 'artifact'}: it has no {PLAN}.")
        return plan

    @staticmethod
    def read(location: Location) -> Plan | None:
        return read_versioned(location / PLAN, lambda stored: Plan(**upgraded_plan(stored)))


@dataclass(frozen=True)
class Artifact:
    """A finished space, dataset, model or segmenter."""

    location: Location
    plan: Plan
    files: Receipts
    summary: Json  # as stored. Each kind has a class that reads it
    fingerprint: str

    @staticmethod
    def open(uri: PathLike | Location, kind: str | None = None) -> Artifact:
        location = Location.at(uri)
        plan = Plan.require(location, kind)
        if kind and plan.kind != kind:
            raise InputError(f"{location} is a {plan.kind}. Give a {kind} here.")
        artifact = Artifact.read(location, plan)
        if artifact is None:
            raise InputError(f"{location} is unfinished. Run the command that began it again.")
        return artifact

    @staticmethod
    def read(location: Location, plan: Plan) -> Artifact | None:
        data = (location / MANIFEST).read_if_present()
        if data is None:
            return None
        try:
            manifest = json.loads(data)
            summary = upgraded_summary(manifest.pop("summary"), plan.kind, plan.recipe, plan.format)
            return Artifact(location, plan, summary=summary, **manifest)
        except ValueError, TypeError, KeyError, AttributeError:
            raise InputError(f"{location / MANIFEST} is damaged. Delete it and run its stage again.") from None

    def describe(self) -> Json:
        return {"kind": self.plan.kind, "path": str(self.location), **self.summary}

    def file(self, name: str) -> bytes:
        return read_checked(self.location / name, self.files[name])

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self.file(name))

    def faults(self) -> dict[str, str]:
        """Reads every file, and names those that are missing or damaged."""

        def fault(name: str) -> str | None:
            return _fault_in((self.location / name).read_if_present(), self.files[name])

        found = {}
        with progress("Verifying", len(self.files)) as bar, ThreadPoolExecutor(8) as pool:
            for name, verdict in zip(self.files, pool.map(fault, self.files), strict=True):
                bar.advance()
                if verdict:
                    found[name] = verdict
        return found


def read_checked(location: Location, receipt: Json) -> bytes:
    data = location.read_if_present()
    fault = _fault_in(data, receipt)
    if fault or data is None:
        raise InputError(f"{location} is {fault}. Without that file, the stage that made it will make it again.")
    return data


def _fault_in(data: bytes | None, receipt: Json) -> str | None:
    if data is None:
        return "missing"
    return None if digest(data) == receipt["sha256"] else "damaged"


def with_right_size(location: Location, receipts: Receipts) -> Receipts:
    """The receipts whose files are there and not cut short. One listing, and no reading."""
    sizes = location.sizes()
    return {name: receipt for name, receipt in receipts.items() if sizes.get(name) == receipt["size"]}


def sweep(location: Location, plan: Plan) -> None:
    """Removes the working files of an artifact that has its manifest. A kill may have left them."""
    _erase_people(location, plan)
    if (location / WORK).details():
        (location / WORK).delete()


def _erase_people(location: Location, plan: Plan) -> None:
    if PEOPLE_TABLE in plan.inputs:
        (location / WORK / PERSONAL).erase()


type Destination = Location | Callable[[Plan], Location]  # a folder, or what finds the folder for a plan


class Draft:
    """An artifact being made. Opening one checks the folder; nothing is written before `begin`."""

    def __init__(self, out: Destination, plan: Plan, may_grow: Collection[str] = ()) -> None:
        self.location = out if isinstance(out, Location) else out(plan)
        self.plan, self._may_grow = plan, may_grow
        self.files: Receipts = {}
        self._stored = self._check_folder()
        self.previous = Artifact.read(self.location, self._stored) if self._stored else None

    @property
    def work(self) -> Location:
        return self.location / WORK

    def finished(self, dispensable: Collection[str] = ()) -> Artifact | None:
        """The artifact, if an earlier run left nothing to do. Losing a `dispensable` file is no reason to redo it."""
        previous = self.previous
        if previous is None or previous.plan.recipe != self.plan.recipe or self._lost(previous) - set(dispensable):
            if stored := self._stored:
                refuse_to_resume(stored.kind, stored.recipe, stored.format, self.location)
            return None
        if (self.location / MANIFEST).details():  # else another run has just begun to grow it
            sweep(self.location, self.plan)
        return previous

    def begin(self) -> None:
        if self._stored is None and not (self.location / PLAN).create(encode_json(asdict(self.plan))):
            self._stored = self._check_folder()  # another run began here a moment ago
        if self.previous:
            (self.work / FINISHED_PLAN).publish(encode_json(asdict(self.previous.plan)))
            (self.location / MANIFEST).delete()
        if self._stored and self._stored.recipe == self.plan.recipe:
            self.plan = self._stored
        elif self._stored:  # it grows
            self.plan = replace(self.plan, resolved=self._stored.resolved)
            (self.location / PLAN).publish(encode_json(asdict(self.plan)))

    def add(self, name: str, data: bytes) -> None:
        (self.location / name).publish(data)
        self.files[name] = receipt_for(data)

    def finish(self, summary: Json) -> Artifact:
        if Plan.read(self.location) != self.plan:
            raise InputError(f"Another run changed the plan of {self.location}. Let that run finish.")
        hashes = {name: receipt["sha256"] for name, receipt in self.files.items()}
        # Of the plan as it is stored, so that a repair by a later release leaves valid what was made from it.
        stored = json.loads((self.location / PLAN).read())
        fingerprint = digest(encode_json([stored["recipe"], stored["inputs"], hashes]))
        manifest: Json = {"files": self.files, "summary": summary, "fingerprint": fingerprint}
        # First, since a finished folder is passed around with whatever a kill leaves in it.
        _erase_people(self.location, self.plan)
        for name in self.location.sizes():
            if name.endswith(TEMPORARY_SUFFIX):
                (self.location / name).delete()
        (self.location / MANIFEST).publish(encode_json(manifest))
        self.work.delete()
        return Artifact(self.location, self.plan, **manifest)

    def _lost(self, previous: Artifact) -> set[str]:
        return previous.files.keys() - with_right_size(self.location, previous.files).keys()

    def _check_folder(self) -> Plan | None:
        refuse_foreign(self.location, PLAN)
        stored = Plan.read(self.location)
        if stored and (differences := list(self._differences(stored))):
            raise InputError(f"{self.location} was made with {'; '.join(differences)}. Use another folder.")
        return stored

    def _differences(self, stored: Plan) -> Iterator[str]:
        if stored.kind != self.plan.kind:
            yield f"another command: it holds a {stored.kind}"
            return
        before, now = flatten(stored.recipe), flatten(self.plan.recipe)
        last_finished = before
        if not (self.location / MANIFEST).details():  # growth that is unfinished may be taken back
            last_finished = read_versioned(self.work / FINISHED_PLAN, lambda plan: flatten(plan["recipe"])) or before
        changed = [key for key in now if key in before and now[key] != before[key]]
        for key in changed:
            least, value = last_finished.get(key), now[key]
            if not (key in self._may_grow and least and value and value >= least):
                yield f"{key}={json.dumps(before[key])}, not {json.dumps(value)}"
        # Another model or capture has other keys. Its name was reported above, and explains them.
        if set(changed) <= set(self._may_grow):
            yield from (f"no key {key}" for key in now if key not in before)
            yield from (f"the key {key}, which is gone" for key in before if key not in now)
        for role in sorted(stored.inputs | self.plan.inputs):
            if stored.inputs.get(role) != self.plan.inputs.get(role):
                yield f"another {role}"


def flatten(nested: Json, prefix: str = "") -> Json:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`."""
    flat = {}
    for key, value in nested.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value})
    return flat
