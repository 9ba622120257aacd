"""Who a registry's sources hold, and erasing what it keeps of anyone else."""

import json

from raybody.bodies.scans import read_ids
from raybody.bodies.source import Source
from raybody.bodies.space import IDS_FILE, find_source, fingerprint_of
from raybody.models.registry import SUBJECT, Registry
from raybody.people.table import People
from raybody.recipe.settings import Recipe
from raybody.runtime.artifact import PLAN, WORK, Json, Plan, encode_json
from raybody.runtime.lease import Lease
from raybody.runtime.progress import note
from raybody.runtime.storage import Location, absolute
from raybody.training.tune import PEOPLE_FILE

SOURCE_FILE = "source.json"  # the sources as the last run found them


class Roster:
    """The meshes and the people table of one run."""

    def __init__(self, recipe: Recipe, registry: Registry, lease: Lease) -> None:
        self._registry, self._lease, self._path = registry, lease, recipe.bodies.source
        self.source = find_source(recipe.bodies)
        self.table = People.read(recipe.people.table, labelled=True) if recipe.people.table else None
        self.table_fingerprint = self.table.fingerprint() if self.table else None
        # The meshes are not read again while their names, sizes and times stand.
        last, self._listing = _last(registry), self.source.listing() if self.source else ""
        self.meshes: str = last["meshes"] if last.get("listing") == self._listing != "" else fingerprint_of(self.source)

    def record(self, people: dict[str, list[str]]) -> set[str]:
        """Notes who is there, erases those who are not, and returns the former."""
        everyone = {person for part in people.values() for person in part}
        found = {"source": self._path and absolute(self._path), "table": self.table and str(self.table.file)}
        self._lease.confirm()
        (self._registry.location / SOURCE_FILE).publish(
            encode_json(found | {"listing": self._listing, "meshes": self.meshes, "people": sorted(everyone)})
        )
        for folder in self._folders("spaces") + self._folders("datasets"):
            ids = json.loads((folder / IDS_FILE).read_if_present() or "{}")
            if any(set(part) - everyone for part in ids.values()):
                self._erase(folder)
        for folder in self._folders("models"):
            is_unfinished_tuning = (folder / WORK / PEOPLE_FILE).details()
            if is_unfinished_tuning and Plan.require(folder).inputs["people table"] != self.table_fingerprint:
                self._erase(folder)
        return everyone

    def _folders(self, kind: str) -> list[Location]:
        return [self._registry.location / kind / name for name in (self._registry.location / kind).children()]

    def _erase(self, folder: Location) -> None:
        self._lease.confirm()
        # What tells whom it holds goes last, so that the next run finishes this if it is cut short.
        for child in sorted(folder.children(), key=lambda child: (child == IDS_FILE, child == PLAN)):
            (folder / child).delete()
        folder.delete()


def people_now(registry: Registry) -> set[str]:
    """Who was in the sources at the last run, less anyone who has left them since."""
    last = _last(registry)
    people = set(last["people"])
    subjects = {person for person in people if person.startswith(SUBJECT)}
    if _is_visible(last["source"]):
        people &= subjects | set(read_ids(Source.find([last["source"]])))
    if _is_visible(last.get("table")):
        people -= subjects - {SUBJECT + row.subject for row in People.read(last["table"], labelled=False).rows}
    return people


def _is_visible(uri: str | None) -> bool:
    if uri and not (Location.at(uri).details() or Location.at(uri).matches()):
        note(f"{uri} cannot be seen from here, so only removals up to the last retraining are known.")
        return False
    return bool(uri)


def _last(registry: Registry) -> Json:
    return json.loads((registry.location / SOURCE_FILE).read_if_present() or "{}")
