"""A network with its template: from contours to coefficients and measurements, all in torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from raybody.bodies.labels import LabelRegression
from raybody.bodies.shape import blend
from raybody.bodies.template import Template
from raybody.models.measurement_head import MeasurementHead
from raybody.models.network import Network
from raybody.people.metadata import ALL_INPUTS, Inputs, Metadata
from raybody.silhouette.contour import SCALE

INFERENCE_BATCH = 256


class Prediction(NamedTuple):
    coefficients: np.ndarray  # (rows, components)
    measurements: np.ndarray  # (rows, measurements), in metres


class BodyModel(nn.Module):
    """`measurements` are given for a model that real people have tuned: the template's, then the table's own."""

    def __init__(self, network: Network, template: Template, measurements: list[str] | None = None) -> None:
        super().__init__()
        self.network, self.template, self.measurements = network, template, measurements or template.measurements
        sizes = template.shape.components, len(template.measurements), len(self.measurements)
        self.measurement_head = MeasurementHead(*sizes) if measurements else None
        for name, array in (vars(template.regression) | {"basis": template.shape.basis}).items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def forward(self, contours: Tensor, metadata: Metadata) -> tuple[Tensor, Tensor]:
        """Coefficients, and measurements in metres."""
        return self._from_features(self.network.features(contours), metadata)

    def _from_features(self, features: Tensor, metadata: Metadata) -> tuple[Tensor, Tensor]:
        coefficients, lengths = self.unit_body(features, metadata)
        return coefficients, self.in_metres(coefficients, lengths, metadata.height)

    def unit_body(self, features: Tensor, metadata: Metadata) -> tuple[Tensor, Tensor]:
        """A network that gives no lengths is measured on its mesh."""
        outputs, components = self.network(features, metadata), self.template.shape.components
        if self.network.outputs > components:
            return outputs[:, :components], outputs[:, components:]
        with torch.autocast(outputs.device.type, enabled=False):
            regression = LabelRegression(*map(self.get_buffer, vars(self.template.regression)))
            return outputs, regression(outputs)[:, :-1]  # the last is the volume

    def in_metres(self, coefficients: Tensor, lengths: Tensor, heights: Tensor) -> Tensor:
        if self.measurement_head is None:
            return lengths * heights[:, None]
        return self.measurement_head(coefficients, lengths, heights)

    def standing(self, coefficients: Tensor, heights: Tensor) -> Tensor:
        """(rows, vertices, 3), in metres: on the origin, and exactly as tall as stated."""
        vertices = blend(torch.cat([torch.ones_like(heights[:, None]), coefficients], dim=1), self.get_buffer("basis"))
        low, high = vertices[..., 1:2].amin(dim=1, keepdim=True), vertices[..., 1:2].amax(dim=1, keepdim=True)
        return (vertices - low * low.new_tensor([0, 1, 0])) * (heights[:, None, None] / (high - low))

    def infer(self, stored_contours: np.ndarray, metadata: Metadata) -> Prediction:
        return Prediction(*(own[0] for own in self.infer_with(stored_contours, metadata, [ALL_INPUTS])))

    @torch.inference_mode()
    def infer_with(self, stored_contours: np.ndarray, metadata: Metadata, choices: Sequence[Inputs]) -> Prediction:
        """With a leading axis for the `choices` of what the network is told. Their features are found only once."""
        batches = []
        for start in range(0, len(stored_contours), INFERENCE_BATCH):
            rows = slice(start, start + INFERENCE_BATCH)
            features = self.network.features(torch.tensor(stored_contours[rows]) / SCALE)
            told = (Metadata(torch.tensor(metadata[rows].only(inputs).columns)) for inputs in choices)
            answers = [self._from_features(features, own) for own in told]
            batches.append([torch.stack(parts) for parts in zip(*answers, strict=True)])
        return Prediction(*(torch.cat(parts, dim=1).numpy() for parts in zip(*batches, strict=True)))
