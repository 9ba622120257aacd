"""Whether the intervals can be trusted: on BodyM's pairs, on several of them, and on scans in wrong poses."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import typer

import raybody
from raybody.anatomy.rig import JOINTS
from raybody.bodies.space import HeldOut
from raybody.bodies.template import Template
from raybody.capture.phone import PhoneSettings
from raybody.capture.phone.capture import Phone
from raybody.capture.phone.pose import FORWARD, SIDEWAYS, TWIST
from raybody.evaluation.on_people import groups_of, people_errors
from raybody.models.saved import Model
from raybody.people.metadata import HEIGHT_ONLY, WITH_WEIGHT
from raybody.people.table import People
from raybody.prediction.labelled import Reading
from raybody.prediction.pairs import PairReader
from raybody.runtime.artifact import Artifact
from raybody.silhouette.kernel import KernelRenderer

GIRTHS = "chest", "waist", "hip"
BATCHES, SHUFFLES = 3, 3
POSES = {
    "none": {},
    "T-pose": {
        (view, f"{side}_shoulder", SIDEWAYS): 90 * sign
        for view in ("front", "side")
        for side, sign in (("left", 1), ("right", -1))
    },
    "arms forward": {
        (view, f"{side}_shoulder", way): degrees
        for view in ("front", "side")
        for side in ("left", "right")
        for way, degrees in ((FORWARD, -80), (SIDEWAYS, 0))
    },
    "front at 45 degrees": {("front", "pelvis", TWIST): 45},
    "side at 45 degrees": {("side", "pelvis", TWIST): -45},
}


def main(simulated: Path, tuned: Path, people: Path, space: Path) -> None:
    """`people` is a table of BodyM that `tuned` has not seen. `space` is one of real scans."""
    with people.open(newline="") as file:
        rows = list(csv.DictReader(file))
    print("| Model | Inputs | Answered | With no problem | Girth | Coverage | Median half-width | Coverage by fifths |")
    print("|---" * 8 + "|")
    for model, girths in (
        (tuned, {name: name for name in GIRTHS}),
        (simulated, {"chest": "chest", "abdomen": "waist", "hip": "hip"}),
    ):
        for inputs in ["height_cm"], ["height_cm", "weight_kg"]:
            _coverage(model, people.parent.absolute(), rows, inputs, girths)

    print("\n| Pairs | Order | Inputs | Mean error | Coverage |\n|---|---|---|---|---|")
    _several_pairs(raybody.load_model(tuned), People.read(people, labelled=True))

    print("\n| Wrong pose | Refused | Answered with a problem | Misleading |\n|---|---|---|---|")
    _poses(raybody.load_model(tuned), Artifact.open(space))


def _coverage(model: Path, folder: Path, rows: list[dict], inputs: list[str], labels: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        table, out = Path(scratch) / "people.csv", Path(scratch) / "results.csv"
        cells = [[row["subject"], folder / row["front"], folder / row["side"], *map(row.get, inputs)] for row in rows]
        with table.open("w", newline="") as file:
            csv.writer(file).writerows([["subject", "front", "side", *inputs], *cells])
        raybody.predict_people(model, table, out=out)
        results = list(csv.DictReader(out.read_text().splitlines()))
    answered = [(row, result) for row, result in zip(rows, results, strict=True) if result["status"] == "ok"]
    shares = f"{len(answered) / len(rows):.1%} | {sum(not own['problems'] for _, own in answered) / len(rows):.1%}"
    for name, label in labels.items():
        truth = np.array([float(row[f"{label}_cm"]) for row, _ in answered])
        low, high = (np.array([float(own[f"{name}_{end}_cm"]) for _, own in answered]) for end in ("low", "high"))
        is_covered = (low <= truth) & (truth <= high)
        fifths = " ".join(f"{own.mean():.0%}" for own in np.array_split(is_covered[np.argsort(high - low)], 5))
        figures = f"{is_covered.mean():.1%} | {np.median(high - low) / 2:.2f} | {fifths}"
        print(f"| {model.name} | {', '.join(inputs)} | {shares} | {name} | {figures} |")


def _several_pairs(model: Model, table: People) -> None:
    """In the table's order, a subject's rows are grouped as `evaluate --pairs` groups them."""
    reading = Reading(table, PairReader.of(model))
    for inputs in HEIGHT_ONLY, WITH_WEIGHT:
        rows = reading.answered_by(model, inputs)[0]
        shuffles = [rows[np.random.default_rng(seed).permutation(len(rows))] for seed in range(SHUFFLES)]
        for pairs, order, tables in (
            (1, "", [rows]),
            (3, "table", [rows]),
            (3, "shuffled", shuffles),
            (6, "table", [rows]),
        ):
            found = [people_errors(model, table, own, inputs, groups_of(own, pairs)).summary() for own in tables]
            cells = (
                " / ".join(f"{np.mean([own['measurements'][name][key] for own in found]):{form}}" for name in GIRTHS)
                for key, form in (("mae_cm", ".3f"), ("coverage", ".0%"))
            )
            print(f"| {pairs} | {order} | {', '.join(inputs.names)} | {' | '.join(cells)} |")


def _poses(model: Model, space: Artifact) -> None:
    """The model follows BodyM's definitions, so the truth is its own answer to the same capture in a good pose."""
    template, people = Template.read(space), HeldOut.read(space, "test")
    renderer = KernelRenderer(template.shape.faces, 720, 960)
    phone, truth = Phone(PhoneSettings(loose_clothes=0, skirts=0, cut=0), template, renderer), {}
    for pose, turns in POSES.items():
        bodies = {}
        for rows in np.arange(BATCHES * renderer.batch).reshape(BATCHES, -1):
            drawn = phone.draw(people.heights[rows], np.random.default_rng(rows[0]))
            for (view, joint, way), degrees in turns.items():
                drawn[f"{view}_pose_degrees"][:, 3 * JOINTS.index(joint) + way] = degrees
            for row, *masks in zip(rows, *phone.masks(people.vertices[rows], people.heights[rows], drawn), strict=True):
                try:
                    bodies[row] = raybody.predict(model, *masks, height=100 * people.heights[row])
                except raybody.Refused:
                    continue
        truth, count = truth or bodies, BATCHES * renderer.batch
        misleading = [
            any(
                abs(body.measurements[name] - truth[row].measurements[name])
                > body.intervals[name]["high_cm"] - body.intervals[name]["low_cm"]
                for name in GIRTHS
            )
            for row, body in bodies.items()
            if row in truth
        ]
        counts = count - len(bodies), sum(bool(body.problems) for body in bodies.values()), sum(misleading)
        print(f"| {pose} | {' | '.join(f'{own / count:.0%}' for own in counts)} |")


if __name__ == "__main__":
    typer.run(main)
