"""Reading what earlier formats stored. Nothing on disk is changed, and no other module knows those formats."""

from typing import Any

import numpy as np

from raybody.runtime.errors import InputError

type Json = dict[str, Any]

# The keys that format 2 added, at the values that describe a folder of format 1.
ADDED_IN_FORMAT_2: dict[str, Json] = {"space": {"measurements": []}, "capture": {"kind": "studio"}}

# Up to format 2, a folder lists the keys of every model and capture. These are the ones that each of them read.
_EVERY_CAPTURE = "kind", "width", "height", "points", "weight_error_kg"
KEYS_READ = {
    "phone": _EVERY_CAPTURE,
    "studio": (*_EVERY_CAPTURE, "frame_m", "distance", "noise_m"),
    "profile": ("name", "width", "blocks", "channels", "noise"),
    "mlp": ("name", "features", "width", "blocks"),
    "fusion": ("name", "fuse", "pooling", "standardise"),
    "autoencoder": ("name", "image_size"),
}

MISPLACED_TAPES = (
    "An earlier release placed this space's tapes by fixed proportions, so its arm, wrist and waist measurements may "
    "be several centimetres off. Make the space again in a new folder, and then its datasets and models."
)

FORMAT_1_GIRTHS = {
    "chest": "Girth of the torso along a path fixed where the mean body is fullest below the armpits.",
    "waist": "Girth of the torso along a path fixed where the mean body is narrowest between the chest and the hip.",
    "hip": "Girth along a path fixed where the mean body is fullest between the waist and the crotch.",
}


def upgraded_plan(plan: Json) -> Json:
    recipe = _upgraded_sections(plan["recipe"]) if plan["format"] < 3 else plan["recipe"]
    if "bodies" in recipe:
        recipe = recipe | {"bodies": {"landmarks": {}} | recipe["bodies"]}
    return plan | {"recipe": recipe}


def upgraded_summary(summary: Json, kind: str, recipe: Json, stored_format: int) -> Json:
    """`recipe` is that of the upgraded plan."""
    if stored_format < 4 and kind == "space":
        return summary | {"warnings": [MISPLACED_TAPES]}
    if stored_format >= 3 or kind not in ("dataset", "model"):
        return summary
    if kind == "model":
        measurements = {name: {"interval": None} | own for name, own in summary["measurements"].items()}
        summary = summary | _upgraded_sections({"capture": summary["capture"]}) | {"measurements": measurements}
    capture = (summary if kind == "model" else recipe)["capture"]
    camera = {key: capture[key] for key in ("frame_m", "distance") if key in capture}
    return summary | {"framing": {"image_height": capture["height"], **camera}}


def is_reusable(stored_format: int) -> bool:
    """In a registry. A space before format 4 has misplaced tapes, so `retrain` makes a new one."""
    return stored_format >= 4


def refuse_to_resume(kind: str, recipe: Json, stored_format: int, folder: object) -> None:
    """Before format 4, a space had other tapes, the phone capture had other outfits, and tuning had no folds."""
    is_phone_dataset = kind == "dataset" and recipe["capture"]["kind"] == "phone"
    if stored_format < 4 and (kind == "space" or is_phone_dataset or "people" in recipe):
        raise InputError(
            f"{folder} was begun by an earlier release, which made another kind of {kind}. "
            "Finish it with that release, or use a new folder."
        )


def limits_its_sampler(space_format: int) -> bool:
    """A lost shard of an earlier space must get the rows that it had."""
    return space_format >= 4


def upgraded_template(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1 has one fixed loop for each girth, and no bends. Later datasets and models copy its file as it is."""
    for key in [key for key in arrays if key.startswith("tape.")]:
        _, index, name, part = key.split(".")
        arrays[f"measurement.{index}.{name}.0.loop.{part}"] = arrays.pop(key)
        arrays[f"measurement.{index}.{name}.definition"] = np.frombuffer(FORMAT_1_GIRTHS[name].encode(), np.uint8)
    components, labels = arrays["regression.linear"].shape
    no_bends = {"regression.hinges": (1 + components, 0), "regression.bends": (0, labels)}
    return {name: np.zeros(shape, np.float32) for name, shape in no_bends.items()} | arrays


def _upgraded_sections(stored: Json) -> Json:
    sections = stored | {name: added | stored[name] for name, added in ADDED_IN_FORMAT_2.items() if name in stored}
    for name, chosen_by in ("capture", "kind"), ("model", "name"):
        if keys := sections.get(name):
            sections[name] = {key: keys[key] for key in KEYS_READ[keys[chosen_by]]}
    return sections
