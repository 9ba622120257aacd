"""How each label relates to the mesh's tapes, and what that means for the measurements that have no label."""

import numpy as np
import torch

from raybody.bodies.template import Template
from raybody.models.body_model import BodyModel
from raybody.models.mesh_fit import shape_gains, sources_of, tape_slopes
from raybody.models.summary import Output, Tape
from raybody.prediction.labelled import Labelled
from raybody.recipe.measurements import AS_LABELLED
from raybody.training.on_people.start import FEWEST_TO_TELL, best_fit

SAME_SHARE, SAME_CM = 0.03, 1  # an offset within either is the base model's bias, and no other definition
SLACK = 0.001
EXPLAINED = 0.5  # a tape of another name must leave no more than this share of a label's scatter


def tape_under(name: str, labels: np.ndarray, rows: Labelled, found: np.ndarray, template: Template) -> Tape | None:
    """The tape that a column of labels follows, if one does. `found` is what the base model gives for the tapes."""
    nearest, known = best_fit(name, labels, found, template.measurements, rows.subjects), np.isfinite(labels)
    misses, tape = (labels - found[:, nearest])[known], template.measurements[nearest]
    offset_cm = round(100 * float(np.median(misses)), 1)
    if tape == name:
        is_same = abs(offset_cm) <= max(SAME_SHARE * 100 * np.median(labels[known]), SAME_CM)
        return Tape(name=tape, offset_cm=0 if is_same else offset_cm)
    if len(set(rows.subjects[known])) < FEWEST_TO_TELL:
        return None
    heights = rows.metadata.height[known]
    scatter = (labels[known] / heights).std() * heights.mean()
    return Tape(name=tape, offset_cm=offset_cm) if misses.std() < EXPLAINED * scatter else None


@torch.no_grad()
def carry_over(model: BodyModel, outputs: dict[str, Output]) -> None:
    """Makes each measurement without a label move with the labelled ones, as it does among bodies."""
    head, tapes = model.measurement_head, model.template.measurements
    assert head
    sources = sources_of({name: own for name, own in outputs.items() if own.definition == AS_LABELLED}, tapes)
    decided = [tapes.index(name) for name in sources]
    columns = [model.measurements.index(name) for name, _ in sources.values()]
    others = [column for column, name in enumerate(tapes) if outputs[name].definition != AS_LABELLED]

    slopes = tape_slopes(model.template)
    shares = torch.tensor(shape_gains(slopes[:, decided], SLACK) @ slopes[:, others]).float()  # (decided, others)
    plain, offsets = torch.eye(len(tapes)), torch.tensor([offset for _, offset in sources.values()])
    head.own[:, others] = plain[:, others] + (head.own[:, columns] - plain[:, decided]) @ shares
    head.slopes[:, others] = (head.slopes * head.scale)[:, columns] @ shares / head.scale[others]
    head.offsets[others] = ((head.offsets * head.scale)[columns] - offsets) @ shares / head.scale[others]
