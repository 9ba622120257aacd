"""How well a classifier tells the simulated pairs of a dataset from real ones, and by what."""

from pathlib import Path

import numpy as np
import torch
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from raybody.dataset.reading import Dataset, DatasetSummary
from raybody.meshes.drawing import as_png, draw_contour
from raybody.models.profile.network import profiles
from raybody.people.table import People
from raybody.prediction.labelled import Reading
from raybody.prediction.pairs import PairReader
from raybody.silhouette.contour import SCALE

EDGES = ["width", "outer", "outer", "flank", "flank"]
CHANNELS = [f"{view} {edge}" for view in ("front", "side") for edge in EDGES] + 2 * ["inner leg"] + 2 * ["inner arm"]
BANDS = 12  # from the feet up
PICTURED = 8


def main(dataset: str, people: Path, picture: Path | None = None) -> None:
    """`people` is a table of real masks, such as BodyM's train.csv. `picture` shows real pairs above simulated ones."""
    simulated = Dataset.open(dataset)
    reader = PairReader(simulated.points, DatasetSummary.of(simulated.artifact).framing)
    real = Reading(People.read(people, labelled=True), reader).rows
    report(real.contours, real.subjects, simulated.read("train", 0, len(real)).contours, picture)


def report(real: np.ndarray, subjects: np.ndarray, simulated: np.ndarray, picture: Path | None) -> None:
    rows = [profiles(torch.tensor(contours) / SCALE).numpy() for contours in (real, simulated)]
    features, is_real = np.concatenate(rows), np.arange(len(real) + len(simulated)) < len(real)
    groups = np.concatenate([subjects, np.arange(len(simulated)).astype(str)])
    bands = features.reshape(*features.shape[:2], BANDS, -1).mean(axis=3)
    for name, seen in {"all rows": features, f"{BANDS} bands": bands}.items():
        classifier = make_pipeline(StandardScaler(), LogisticRegression(C=0.05, max_iter=300))
        how = {"groups": groups, "cv": GroupKFold(3), "method": "decision_function"}
        scores = cross_val_predict(classifier, seen.reshape(len(seen), -1), is_real, **how)
        print(f"AUC of a linear classifier on {name}: {roc_auc_score(is_real, scores):.4f}")

    shifts = (bands[is_real].mean(axis=0) - bands[~is_real].mean(axis=0)) / bands[~is_real].std(axis=0).clip(1e-3)
    spreads = bands[is_real].std(axis=0) / bands[~is_real].std(axis=0).clip(1e-3)
    print(f"The real mean lies {np.abs(shifts).mean():.2f} simulated deviations from the simulated one, on average")
    print("For each band from the feet up: that shift, and the real deviation as a share of the simulated one")
    for name, shift, spread in zip(CHANNELS, shifts, spreads, strict=True):
        print(f"{name:<12}", *(f"{one:+.1f}/{other:.1f}" for one, other in zip(shift, spread, strict=True)))
    if picture:
        some = (
            pairs[:: len(pairs) // PICTURED][:PICTURED].reshape(-1, 2, real.shape[2]) for pairs in (real, simulated)
        )
        picture.write_bytes(
            as_png([[draw_contour(view.astype(float), pixels=420) for view in views] for views in some])
        )


if __name__ == "__main__":
    typer.run(main)
