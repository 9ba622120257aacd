"""A network with its template: from contours to coefficients and measurements, all in torch."""

import numpy as np
import torch
from torch import Tensor, nn

from raybody.bodies.labels import LabelRegression
from raybody.bodies.shape import blend
from raybody.bodies.template import Template
from raybody.models.autoencoder import Autoencoder
from raybody.models.fusion import Fusion
from raybody.models.mlp import Mlp
from raybody.models.network import Network
from raybody.models.profile import Profile
from raybody.models.tailoring import Tailoring
from raybody.recipe.settings import ModelSettings
from raybody.silhouette.contour import SCALE

INFERENCE_BATCH = 256


def build_network(settings: ModelSettings, points: int, template: Template) -> Network:
    components = template.shape.components
    outputs = components + len(template.measurements)
    if settings.name == "fusion":
        return Fusion(settings, points, components)
    if settings.name == "autoencoder":
        return Autoencoder(settings.image_size or 0, outputs)
    return Mlp(settings, points, outputs) if settings.name == "mlp" else Profile(settings, outputs)


class BodyModel(nn.Module):
    """`measurements` are given for a model that real people have tuned: the template's, then the table's own."""

    def __init__(self, network: Network, template: Template, measurements: list[str] | None = None) -> None:
        super().__init__()
        self.network, self.template, self.measurements = network, template, measurements or template.measurements
        sizes = template.shape.components, len(template.measurements), len(self.measurements)
        self.tailoring = Tailoring(*sizes) if measurements else None
        for name, array in (vars(template.regression) | {"basis": template.shape.basis}).items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def forward(self, contours: Tensor, facts: Tensor) -> tuple[Tensor, Tensor]:
        """Coefficients, and measurements in metres."""
        coefficients, lengths = self.unit_body(self.network.features(contours), facts)
        return coefficients, self.in_metres(coefficients, lengths, facts[:, :1])

    def unit_body(self, features: Tensor, facts: Tensor) -> tuple[Tensor, Tensor]:
        """A network that gives no lengths is measured on its mesh."""
        outputs, components = self.network(features, facts), self.template.shape.components
        if self.network.outputs > components:
            return outputs[:, :components], outputs[:, components:]
        with torch.autocast(outputs.device.type, enabled=False):
            regression = LabelRegression(*map(self.get_buffer, vars(self.template.regression)))
            return outputs, regression(outputs)[:, :-1]  # the last is the volume

    def in_metres(self, coefficients: Tensor, lengths: Tensor, heights: Tensor) -> Tensor:
        return self.tailoring(coefficients, lengths, heights) if self.tailoring is not None else lengths * heights

    def standing(self, coefficients: Tensor, heights: Tensor) -> Tensor:
        """(rows, vertices, 3), in metres: on the origin, and exactly as tall as stated."""
        vertices = blend(torch.cat([torch.ones_like(heights), coefficients], dim=1), self.get_buffer("basis"))
        low, high = vertices[..., 1:2].amin(dim=1, keepdim=True), vertices[..., 1:2].amax(dim=1, keepdim=True)
        return (vertices - low * low.new_tensor([0, 1, 0])) * (heights[:, None] / (high - low))

    @torch.inference_mode()
    def infer(self, stored_contours: np.ndarray, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batches = zip(*(torch.tensor(array).split(INFERENCE_BATCH) for array in (stored_contours, facts)), strict=True)
        coefficients, measurements = zip(
            *(self(contours / SCALE, known.float()) for contours, known in batches), strict=True
        )
        return torch.cat(coefficients).numpy(), torch.cat(measurements).numpy()
