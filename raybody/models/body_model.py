"""A network with its template: from contours to coefficients and measurements, all in torch."""

import numpy as np
import torch
from torch import Tensor, nn

from raybody.bodies.labels import LabelRegression
from raybody.bodies.template import Template
from raybody.models.fusion import Fusion
from raybody.models.mlp import Mlp
from raybody.models.network import Network
from raybody.recipe.settings import ModelSettings
from raybody.silhouette.contour import SCALE

INFERENCE_BATCH = 256


def build_network(settings: ModelSettings, points: int, template: Template) -> Network:
    components = template.shape.components
    if settings.name == "fusion":
        return Fusion(settings, points, components)
    return Mlp(settings, points, components + len(template.measurements))


class BodyModel(nn.Module):
    def __init__(self, network: Network, template: Template) -> None:
        super().__init__()
        self.network, self.template = network, template
        self._regression = LabelRegression(*map(torch.tensor, vars(template.regression).values()))

    def forward(self, contours: Tensor, facts: Tensor) -> tuple[Tensor, Tensor]:
        """Coefficients, and measurements in metres. A network that gives none is measured on its mesh."""
        outputs = self.network(self.network.features(contours), facts)
        components = self.template.shape.components
        coefficients, lengths = outputs[:, :components], outputs[:, components:]
        if self.network.outputs == components:
            lengths = self._regression(coefficients)[:, :-1]  # the last is the volume
        return coefficients, lengths * facts[:, :1]

    @torch.inference_mode()
    def infer(self, stored_contours: np.ndarray, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batches = zip(*(torch.tensor(array).split(INFERENCE_BATCH) for array in (stored_contours, facts)), strict=True)
        coefficients, measurements = zip(
            *(self(contours / SCALE, known.float()) for contours, known in batches), strict=True
        )
        return torch.cat(coefficients).numpy(), torch.cat(measurements).numpy()
