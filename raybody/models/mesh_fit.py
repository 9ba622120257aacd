"""Moving a predicted body until its own tapes give the measurements that are printed for it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from raybody.bodies.labels import LabelRegression
from raybody.bodies.template import Template
from raybody.models.summary import Output

STEPS = 12
TOLERANCE = 0.0015  # in body heights: to chase less would bend a good mesh to the noise of the numbers
SLACK = 0.004  # of one step


def tape_slopes(template: Template) -> np.ndarray:
    """(components, tapes): what each standard deviation of the shape adds to the tapes of the mean body."""
    steps = np.diag(template.shape.deviations)
    return (template.regression(steps) - template.regression(-steps))[:, :-1].astype(np.float64) / 2


def shape_gains(slopes: np.ndarray, slack: float) -> np.ndarray:
    """(tapes, components): the likeliest change of shape, in deviations, for a change in each of these tapes.

    A change of one deviation costs as much as a tape that misses by `slack`, in body heights.
    """
    return np.linalg.solve(slopes.T @ slopes + slack**2 * np.eye(slopes.shape[1]), slopes.T)


def sources_of(outputs: Mapping[str, Output], tapes: list[str]) -> dict[str, tuple[str, float]]:
    """For each tape that an output decides: that output, and by how many metres it exceeds the tape."""
    links = {name: own.tape_of(name) for name, own in outputs.items()}
    # A tape's namesake comes last, and so has the last word.
    ordered = sorted(((link.name == name, name, link) for name, link in links.items() if link), key=lambda own: own[0])
    return {link.name: (name, link.offset_cm / 100) for _, name, link in ordered if link.name in tapes}


class MeshFit(nn.Module):
    """Its steps are plain products with fixed gains, so that it is quick and can be exported."""

    columns: Tensor
    tapes: Tensor
    offsets: Tensor
    gains: Tensor

    def __init__(self, template: Template, outputs: Mapping[str, Output]) -> None:
        super().__init__()
        sources = sources_of(outputs, template.measurements)
        tapes = [template.measurements.index(name) for name in sources]
        gains = shape_gains(tape_slopes(template)[:, tapes], SLACK) * template.shape.deviations
        self._regression = LabelRegression(*map(torch.tensor, vars(template.regression).values()))
        self.register_buffer("tapes", torch.tensor(tapes, dtype=torch.long))
        self.register_buffer(
            "columns", torch.tensor([list(outputs).index(name) for name, _ in sources.values()]).long()
        )
        self.register_buffer("offsets", torch.tensor([offset for _, offset in sources.values()]))
        self.register_buffer("gains", torch.tensor(gains).float())

    def forward(self, coefficients: Tensor, metres: Tensor, heights: Tensor, errors: Tensor | None = None) -> Tensor:
        """From (rows, components) and (rows, outputs) to the fitted coefficients.

        `errors` are (rows, tapes), in body heights: by how much the real tapes exceed the regression.
        """
        wanted = (metres[:, self.columns] - self.offsets) / heights[:, None]
        wanted = wanted if errors is None else wanted - errors[:, self.tapes]
        misses, stride = self._misses(wanted, coefficients), torch.ones_like(heights[:, None])
        for _ in range(STEPS):
            tried = coefficients + stride * misses @ self.gains
            left = self._misses(wanted, tried)
            # Far from the mean body the gains are less true, and a whole step may overshoot.
            is_better = left.square().sum(dim=1, keepdim=True) < misses.square().sum(dim=1, keepdim=True)
            coefficients, misses = torch.where(is_better, tried, coefficients), torch.where(is_better, left, misses)
            stride = torch.where(is_better, stride, stride / 2)
        return coefficients

    def of(self, *arguments: np.ndarray) -> np.ndarray:
        """The same, in numpy."""
        return self(*(torch.tensor(own, dtype=torch.float) for own in arguments)).numpy()

    def _misses(self, wanted: Tensor, coefficients: Tensor) -> Tensor:
        misses = wanted - self._regression(coefficients)[:, self.tapes]
        return misses - misses.clamp(-TOLERANCE, TOLERANCE)
