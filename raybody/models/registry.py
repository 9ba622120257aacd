"""A registry: every version that `retrain` has made, and which one is current. One file says both."""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Self

from raybody.runtime.artifact import FORMAT, Artifact, Json, encode_json, read_versioned, refuse_foreign
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike

STATE_FILE = "registry.json"
SUBJECT = "subject:"  # before the id of someone in a people table, who is not the scan of that name
KINDS = "spaces", "datasets", "models"
KEY_LENGTH = 16  # of the hash that names each folder in those


@dataclass(frozen=True)
class Version:
    number: int
    created: str  # ISO 8601, in UTC
    promoted: bool
    reason: str
    model: str  # its folder, within the registry
    request: str  # a hash of the recipe and the inputs
    validation: Json  # what it was judged on


@dataclass
class Registry:
    location: Location
    current: int | None = None
    versions: list[Version] = field(default_factory=list)

    @classmethod
    def find(cls, location: Location) -> Self | None:
        def parse(stored: Json) -> tuple[int | None, list[Version]]:
            return stored["current"], [Version(**version) for version in stored["versions"]]

        found = read_versioned(location / STATE_FILE, parse)
        return found and cls(location, *found)

    @classmethod
    def open(cls, uri: PathLike | Location) -> Self:
        location = Location.at(uri)
        registry = cls.find(location)
        if registry is None:
            raise InputError(f"{location} is not a raybody registry: it has no {STATE_FILE}.")
        return registry

    @classmethod
    def open_or_create(cls, location: Location) -> Self:
        refuse_foreign(location, STATE_FILE)
        if cls.find(location) is None:
            (location / STATE_FILE).create(cls(location)._encode())
        return cls.open(location)

    @property
    def lock(self) -> Location:
        return self.location / "lock"

    def save(self) -> None:
        (self.location / STATE_FILE).publish(self._encode())

    def version(self, number: int | None) -> Version:
        for version in self.versions:
            if version.number == number:
                return version
        lack = "no promoted model yet" if number is None else f"no version {number}"
        raise InputError(f"{self.location} has {lack}. `raybody versions` lists what it has.")

    def folder(self, number: int) -> Location:
        return self.location / "versions" / f"{number:06d}"

    def artifact_folders(self, *kinds: str, hidden: bool = False) -> dict[str, Location]:
        """Finished or not, by their paths within the registry. A folder that someone else put there is left out.

        `hidden` gives those that were deleted, but of which a versioned bucket keeps old versions.
        """
        names_in = Location.erased_children if hidden else Location.children
        return {
            f"{kind}/{name}": self.location / kind / name
            for kind in kinds or KINDS
            for name in sorted(names_in(self.location / kind))
            if re.fullmatch(f"[0-9a-f]{{{KEY_LENGTH}}}", name)
        }

    def people(self, number: int) -> dict[str, list[str]]:
        """The ids of those whom a version was trained, chosen and tested on, by part."""
        return json.loads((self.folder(number) / "people.json").read())

    def record_people(self, number: int, people: dict[str, list[str]]) -> None:
        (self.folder(number) / "people.json").publish(encode_json(people))

    def made_from(self, number: int) -> set[str]:
        """The validation people count too, since they chose its epoch or judged it."""
        people = self.people(number)
        return {*people["train"], *people["validation"]}

    def _encode(self) -> bytes:
        return encode_json({"format": FORMAT, "current": self.current, "versions": list(map(asdict, self.versions))})


def open_model(uri: PathLike | Location) -> Artifact:
    """A model's folder, or a registry's current model."""
    location = Location.at(uri)
    if registry := Registry.find(location):
        location = location / registry.version(registry.current).model
    return Artifact.open(location, "model")
