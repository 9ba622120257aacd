"""People's sex, as a sign: 0 is unknown."""

from collections import Counter

import numpy as np

from raybody.meshes.files import MESH_SUFFIXES, suffix
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note
from raybody.runtime.storage import Location
from raybody.runtime.tables import is_blank, read_table

SEXES = {"f": 1.0, "m": -1.0}
_WORDS = {
    **dict.fromkeys(["f", "female", "woman", "w"], SEXES["f"]),
    **dict.fromkeys(["m", "male", "man"], SEXES["m"]),
    **dict.fromkeys(["", "other", "unknown"], 0.0),
}


def read_sex(word: str) -> float:
    if word.strip().lower() not in _WORDS:
        raise InputError(f"The sex {word} is not understood. Write f or m, or leave it out.")
    return _WORDS[word.strip().lower()]


def sex_names(sexes: np.ndarray) -> np.ndarray:
    return np.select([np.sign(sexes) == value for value in SEXES.values()], list(SEXES), "")


def sexes_in(table: Location, ids: list[str]) -> np.ndarray:
    """A spreadsheet drops the zeros that lead a number, so those do not count where that is unambiguous."""
    numbers = Counter(person.lstrip("0") for person in ids if person.isdecimal())
    full_ids = {person.lstrip("0"): person for person in ids if numbers[person.lstrip("0")] == 1}
    known = set(ids)
    sexes: dict[str, float] = {}
    for row in read_table(table, ["id", "sex"], {"subject": "id", "gender": "sex"}).rows():
        person = row.cells.get("id", "")
        person = person.rpartition(".")[0] if suffix(person) in MESH_SUFFIXES else full_ids.get(person, person)
        word = row.cells.get("sex", "")
        if person not in known:
            continue
        try:
            sex = read_sex("" if is_blank(word) and word != "0" else word)
        except InputError as error:
            raise InputError(f"{table}, line {row.line}: {error}") from None
        if sexes.setdefault(person, sex) != sex:
            raise InputError(f"{table}, line {row.line}: {person} was given another sex above.")
    if not sexes:
        raise InputError(f"No id in {table} is a mesh's, such as {ids[0]}. Correct the table, or move it away.")
    note(f"{table} gives the sex of {sum(map(bool, sexes.values())):,} of the {len(ids):,} people.")
    return np.array([sexes.get(person, 0) for person in ids], np.float32)
