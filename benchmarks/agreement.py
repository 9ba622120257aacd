"""How far `measure` on a saved mesh lies from what `predict` printed for it."""

import contextlib
import csv
import tempfile
from pathlib import Path

import numpy as np
import typer

import raybody


def main(model: Path, people: Path, count: int = 60) -> None:
    """`people` is a table with `height_cm`, such as BodyM's testA.csv. Each subject's last row is taken."""
    with people.open(newline="") as file:
        rows = list({row["subject"]: row for row in csv.DictReader(file)}.values())[:count]
    loaded = raybody.load_model(model)
    names, gaps = loaded.template.measurements, {"the model's": [], "laid anew": []}
    with tempfile.TemporaryDirectory() as scratch:
        mesh = Path(scratch) / "body.ply"
        for row in rows:
            with contextlib.suppress(raybody.Refused):
                images = (people.parent / row[view] for view in ("front", "side"))
                body = raybody.predict(loaded, *images, height=row["height_cm"], mesh=mesh)
                printed = body.measurements | body.on_mesh
                for own, space in zip(gaps.values(), (model, None), strict=True):
                    found = raybody.measure(mesh, space=space)["measurements"]
                    own.append([abs(found[name]["cm"] - printed[name]) for name in names])
    print("| Tapes | Measurement | Mean gap | Largest | Within 1 cm |\n|---|---|---|---|---|")
    for tapes, own in gaps.items():
        columns = dict(zip(names, np.transpose(own), strict=True))
        shown = {name: gap for name, gap in columns.items() if name in names[:3] or gap.max() > 1}
        for name, gap in ({"all": np.array(own)} | shown).items():
            print(f"| {tapes} | {name} | {gap.mean():.2f} | {gap.max():.2f} | {(gap <= 1).mean():.1%} |")


if __name__ == "__main__":
    typer.run(main)
