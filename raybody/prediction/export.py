"""A model as one ONNX file."""

import json
import logging
import warnings

import torch
from torch import Tensor, nn

from raybody.models.saved import Model, ModelLike, load_model
from raybody.people.metadata import Metadata
from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError
from raybody.runtime.extras import require_extra
from raybody.runtime.storage import Location, PathLike

INPUTS = "contours", "height_cm", "weight_kg", "sex"
OUTPUTS = "measurements_cm", "vertices_m"


class Exported(nn.Module):
    known: Tensor

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.body_model, self.mesh_fit = model.body_model, model.mesh_fit
        self.register_buffer("known", torch.tensor(model.summary.inputs.mask))

    def forward(self, contours: Tensor, height_cm: Tensor, weight_kg: Tensor, sex: Tensor) -> tuple[Tensor, Tensor]:
        metadata = Metadata(torch.stack([height_cm / 100, weight_kg, sex], dim=1) * self.known)
        coefficients, metres = self.body_model(contours, metadata)
        fitted = self.mesh_fit(coefficients, metres, metadata.height)
        return 100 * metres, self.body_model.standing(fitted, metadata.height)


def export(model: ModelLike, *, onnx: PathLike) -> Json:
    """Writes a graph from contours, height, weight and sex to measurements and vertices, for any number of people."""
    require_extra("onnx", "Exporting needs ONNX.")
    model, file = load_model(model), Location.at(onnx)
    if not model.body_model.network.is_exportable:
        raise InputError(f"The model {model.summary.name} cannot be exported. Train another kind of model.")
    example = torch.rand(3, 4, model.points), torch.full([3], 170.0), torch.zeros(3), torch.zeros(3)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            Exported(model).eval(),
            example,
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=[{0: "people"}] * len(INPUTS),
            verbose=False,
        )
    assert program
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # they hold this machine's paths
    for key, value in {"measurements": model.measurements, "faces": model.template.shape.faces.tolist()}.items():
        proto.metadata_props.add(key=key, value=json.dumps(value, separators=(",", ":")))
    file.publish(proto.SerializeToString())
    return {"path": str(file), "inputs": list(INPUTS), "outputs": list(OUTPUTS), "measurements": model.measurements}
