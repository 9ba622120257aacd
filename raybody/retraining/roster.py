"""Who a registry's sources hold, and erasing what it keeps of anyone else."""

import json
from collections.abc import Callable

from raybody.bodies import starter
from raybody.bodies.scans import scan_ids
from raybody.bodies.source import Source
from raybody.bodies.space import IDS_FILE, find_source, fingerprint_of
from raybody.models.registry import SUBJECT, Registry
from raybody.people.table import People
from raybody.recipe.recipe import Recipe
from raybody.runtime.artifact import MANIFEST, PEOPLE_TABLE, PERSONAL, PLAN, WORK, Json, Plan, encode_json, sweep
from raybody.runtime.errors import InputError
from raybody.runtime.lease import Lease
from raybody.runtime.progress import note
from raybody.runtime.storage import Location, absolute

SOURCE_FILE = "source.json"  # the sources as the last run found them
# More people than both of these rarely leave at once. A source that is half copied or damaged looks like that.
USUAL_SHARE_GONE, USUAL_COUNT_GONE = 0.1, 3


class Roster:
    """The meshes and the people table of one run. Refuses a mass departure that the recipe does not expect."""

    def __init__(self, recipe: Recipe, registry: Registry, lease: Lease) -> None:
        self._registry, self._lease, self._path = registry, lease, recipe.bodies.source
        self.source = find_source(recipe.bodies)
        self.table = People.read(recipe.people.table, labelled=True) if recipe.people.table else None
        self.table_fingerprint = self.table.fingerprint() if self.table else None
        # The meshes are not read again while their names, sizes and times stand.
        last, self._listing = _last(registry), self.source.listing() if self.source else ""
        self.meshes: str = last["meshes"] if last.get("listing") == self._listing != "" else fingerprint_of(self.source)

        scans_before, subjects_before = _scans_and_subjects(last)
        if last.get("meshes") == self.meshes:
            scans = scans_before
        else:
            scans = set(scan_ids(self.source) if self.source else starter.Population.read().ids)
        subjects = _subjects_of(self.table) if self.table else set()
        self.everyone = scans | subjects
        # The starter bodies are no one.
        self._sources = [(scans_before if last.get("source") else set(), scans), (subjects_before, subjects)]

    def refuse_mass_departure(self, expected: int | None) -> None:
        gone = {person for before, now in self._sources for person in before - now}
        is_unusual = any(_is_mass_departure(before, now) for before, now in self._sources)
        if is_unusual if expected is None else len(gone) > expected:
            raise InputError(
                f"{len(gone):,} people have left bodies.source or people.table since the last run: {some_of(gone)}. "
                f"Nothing was changed. If the sources are whole, confirm it with --set retrain.removals={len(gone)}."
            )

    def record(self) -> None:
        """Notes who is there, and erases those who are not."""
        found = {"source": self._path and absolute(self._path), "table": self.table and str(self.table.file)}
        self._lease.confirm()
        (self._registry.location / SOURCE_FILE).publish(
            encode_json(found | {"listing": self._listing, "meshes": self.meshes, "people": sorted(self.everyone)})
        )
        self._erase_bodies()
        self._erase_tables()

    def _erase_bodies(self) -> None:
        for folder in self._registry.artifact_folders("spaces", "datasets", hidden=True).values():
            erase(folder, self._lease)
        for folder in self._registry.artifact_folders("spaces", "datasets").values():
            ids = json.loads((folder / IDS_FILE).read_if_present() or "{}")
            if any(set(part) - self.everyone for part in ids.values()):
                erase(folder, self._lease)

    def _erase_tables(self) -> None:
        for folder in self._registry.artifact_folders("models", hidden=True).values():
            (folder / WORK / PERSONAL).erase()
        of_versions = {version.model for version in self._registry.versions}
        for name, folder in self._registry.artifact_folders("models").items():
            plan = Plan.read(folder)
            if plan is None:
                continue
            is_of_an_earlier_table = plan.inputs.get(PEOPLE_TABLE) not in (None, self.table_fingerprint)
            if (folder / MANIFEST).details() or (is_of_an_earlier_table and name in of_versions):
                sweep(folder, plan)
            elif is_of_an_earlier_table:
                erase(folder, self._lease)  # an unfinished tuning, which no run will take up again


def erase(folder: Location, lease: Lease) -> None:
    lease.confirm()
    # What tells whom it holds goes last, so that the next run finishes this if it is cut short.
    for child in sorted(folder.children(), key=lambda child: (child == IDS_FILE, child == PLAN)):
        (folder / child).erase()
    folder.erase()


def people_now(registry: Registry) -> set[str]:
    """Who is in the sources of the last run. One that cannot be trusted counts as that run found it."""
    last = _last(registry)
    scans, subjects = _scans_and_subjects(last)
    scans = _members(last["source"], scans, lambda uri: set(scan_ids(Source.find([uri]))))
    return scans | _members(last.get("table"), subjects, lambda uri: _subjects_of(People.read(uri, labelled=False)))


def some_of(names: set[str]) -> str:
    return ", ".join(sorted(names)[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _members(uri: str | None, before: set[str], read: Callable[[str], set[str]]) -> set[str]:
    try:
        now = read(uri) if uri else before
    except InputError:
        note(f"{uri} cannot be read from here, so only removals up to the last retraining are known.")
        return before
    if _is_mass_departure(before, now):
        note(f"{len(before - now):,} people are missing from {uri}. They count as removed once `retrain` confirms it.")
        return before | now
    return now


def _is_mass_departure(before: set[str], now: set[str]) -> bool:
    return len(before - now) > max(USUAL_SHARE_GONE * len(before), USUAL_COUNT_GONE)


def _subjects_of(table: People) -> set[str]:
    """From every row: a row that cannot be used, or has no label, is no removal."""
    return {SUBJECT + row.subject for row in table.rows if row.subject}


def _scans_and_subjects(last: Json) -> tuple[set[str], set[str]]:
    people = set(last.get("people", []))
    subjects = {person for person in people if person.startswith(SUBJECT)}
    return people - subjects, subjects


def _last(registry: Registry) -> Json:
    return json.loads((registry.location / SOURCE_FILE).read_if_present() or "{}")
