"""The `segment` command: masks to check, and to train a U-Net on."""

import itertools
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from raybody.runtime.artifact import Json, refuse_foreign
from raybody.runtime.errors import InputError, Unavailable
from raybody.runtime.progress import note, progress
from raybody.runtime.storage import Location, PathLike
from raybody.runtime.tables import Row, encode_table, read_table
from raybody.segmentation.masking import encode_mask, mask_of

TABLE_FILE = "masks.csv"
COLUMNS = "photo", "mask", "status"
LABELLED = "model-labelled"
PHOTO_SUFFIXES = ".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif", ".avif"
MAX_STEM_BYTES = 230  # a file's name has at most 255


def segment(photos: PathLike, *, out: PathLike, segmenter: PathLike | None = None) -> Json:
    """Writes a mask of each photo in a folder or glob, and a table of them. The masks are model-labelled.

    No mask is ever overwritten, and an earlier table is replaced only at the end.
    """
    place, folder = Location.at(photos), Location.at(out)
    found = [place / name for name in place.children()] or place.matches()
    files = sorted((file for file in found if PurePosixPath(file.name).suffix.lower() in PHOTO_SUFFIXES), key=str)
    if not files:
        raise InputError(f"{place} holds no photos: {', '.join(PHOTO_SUFFIXES)}.")
    if others := sorted({file.name for file in found} - {file.name for file in files}):
        note(f"Skipped {len(others):,} files or folders that are not named as photos, such as {others[0]}.")
    refuse_foreign(folder, TABLE_FILE)
    table = folder / TABLE_FILE
    if table.details() is None:
        table.create(encode_table(COLUMNS, []))  # marks the folder as ours, should this run be cut short
    earlier = _masks_named_in(table)
    named, rows, kept = set(earlier.values()), [], []
    with progress("Segmenting", len(files)) as bar:
        for number, file in enumerate(files):
            mask, name = _mask_or_reason(file, segmenter), earlier.get(str(file), "")
            if name and (stored := (folder / name).read_if_present()) is not None:
                kept += [name] * (stored != mask)  # someone may have corrected it
            elif isinstance(mask, bytes):
                name = _save(mask, folder, f"{number:06d}-{_short_stem(file)}", named)
            else:
                name = ""
            rows.append([str(file), name, LABELLED if name else mask])
            bar.advance()
    _masks_named_in(table)  # it may have been edited meanwhile
    table.publish(encode_table(COLUMNS, rows))
    if kept:
        note(f"Kept {len(kept):,} earlier masks that differ from this run's, such as {kept[0]}. Delete one to redo it.")
    return {"table": str(table), "photos": len(rows), "refused": sum(not name for _, name, _ in rows)}


def _masks_named_in(table: Location) -> dict[str, str]:
    """By photo. It refuses a table that holds anything but what `segment` writes."""
    refusal = InputError(f"{table} was not written by `segment`, or has been added to. Give a new or empty folder.")
    try:
        stored = read_table(table, COLUMNS, {})
        rows = list(stored.rows())
    except Unavailable:
        raise
    except InputError:
        raise refusal from None
    if tuple(stored.columns) != COLUMNS or not all(map(_is_ours, rows)):
        raise refusal
    return {row.cells["photo"]: row.cells["mask"] for row in rows if "mask" in row.cells}


def _is_ours(row: Row) -> bool:
    photo, mask, status = (row.cells.get(column, "") for column in COLUMNS)
    is_labelled = status == LABELLED and re.fullmatch(r"\d{6,}-[^/]*\.png", mask)
    return bool(not row.fault and photo.startswith(("/", "s3://")) and (is_labelled if mask else status))


def _mask_or_reason(photo: Location, segmenter: PathLike | None) -> bytes | str:
    if photo.path.encode(errors="ignore").decode() != photo.path:
        return "The photo's path is not UTF-8 text, so no table can name it. Rename it."
    try:
        return encode_mask(mask_of(photo, photo.name, segmenter))
    except Unavailable:
        raise
    except InputError as error:
        return str(error)


def _short_stem(photo: Location) -> str:
    return PurePosixPath(photo.name).stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore")


def _save(mask: bytes, folder: Location, stem: str, named: Collection[str]) -> str:
    """Under the first name that holds this very mask, or is free and not in the earlier table."""
    name, copies = f"{stem}.png", itertools.count(2)
    while True:
        stored = (folder / name).read_if_present()
        if stored == mask or (stored is None and name not in named and (folder / name).create(mask)):
            return name
        name = f"{stem}-{next(copies)}.png"
