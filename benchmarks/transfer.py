"""From a model of the starter bodies to a few dozen scans, beside training on those scans from scratch."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import typer

import raybody
from benchmarks.commands import errors_row
from raybody.bodies.split import split_people
from raybody.cli.options import Overrides
from raybody.recipe.settings import BodySettings
from raybody.runtime.cluster import Cluster

TEST_PEOPLE = 500
VALIDATION_PEOPLE = 3  # of the few


def write_people(meshes: Path, out: Path, few: int, first: int) -> None:
    """The test people, then the few, under ids that fall into the wanted parts."""
    names = np.array([f"person-{number}" for number in range(5000)])
    parts = split_people(names.tolist(), BodySettings())
    wanted = {"test": TEST_PEOPLE, "validation": VALIDATION_PEOPLE, "train": few - VALIDATION_PEOPLE}
    ids = np.concatenate([names[parts == part][:count] for part, count in wanted.items()])
    with np.load(meshes) as scans:
        chosen = np.random.default_rng(0).permutation(len(scans["vertices"]))[first : first + len(ids)]
        np.savez(out, vertices=scans["vertices"][chosen], faces=scans["faces"], ids=ids)


def main(meshes: Path, bases: list[str], first: int = 0, overrides: Overrides = None) -> None:
    """`first` moves to other people, so that settings can be chosen away from those who are reported."""
    print("| People | Model | Way | Vertex | Max | Chest | Waist | Hip |\n|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, Cluster().connect():
        for few, base in itertools.product((31, 40), bases):
            folder, name = Path(scratch, str(few)), raybody.inspect(base)["name"]
            folder.mkdir(exist_ok=True)
            write_people(meshes, folder / "people.npz", few, first)
            recipe, data = (
                raybody.load_recipe("transfer", [*(overrides or ()), f"model.name={name}"]),
                folder / "dataset",
            )
            raybody.space(folder / "people.npz", out=folder / "space", recipe=recipe)
            raybody.generate(folder / "space", out=data, recipe=recipe)
            for way in ("scratch", "frozen", "unfrozen"):
                model = folder / f"{name}-{way}"
                if way == "scratch":
                    raybody.train(data, out=model, recipe=recipe)
                else:
                    raybody.finetune(
                        base, data, out=model, recipe=recipe, overrides={"train.unfreeze": way == "unfrozen"}
                    )
                print(f"| {few} | {name} | {way} | {errors_row(raybody.evaluate(model, data))} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
