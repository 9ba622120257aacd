"""The folders that earlier releases stored."""

import json
import tarfile
from pathlib import Path


def unpack(number, folder):
    """Extracts a format's folders. Returns what its release answered, with the settings that made them."""
    with tarfile.open(Path(__file__).parent / f"formats/format-{number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    answers = json.loads((folder / "answers.json").read_text())
    answers["settings"] |= {"bodies.source": folder / "people.npz"}
    return answers


def folders_of(registry):
    """Of a registry that holds one artifact of each kind."""
    folders = {kind: next((registry / f"{kind}s").iterdir()) for kind in ("space", "dataset", "model")}
    return folders | {"registry": registry}
