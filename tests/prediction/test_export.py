import json

import numpy as np
import onnxruntime
import pytest
import torch

import raybody
from raybody.dataset.reading import Dataset
from raybody.models.body_model import BodyModel
from raybody.models.fusion import FusionSettings
from raybody.models.saved import Model
from raybody.models.settings import Sizes
from raybody.models.summary import Output
from raybody.people.metadata import Inputs
from raybody.recipe.measurements import AS_LABELLED
from raybody.silhouette.contour import SCALE


@pytest.mark.parametrize("name", ["profile", "mlp", "fusion"])
def test_onnxruntime_agrees_with_torch_to_a_tenth_of_a_millimetre(phone_model, model, tmp_path, name):
    folder = model if name == "mlp" else phone_model
    loaded = raybody.load_model(folder)
    rows = Dataset.open(folder.parent / ("dataset" if name == "mlp" else "phone-dataset")).read("test", 0, 40)
    if name == "fusion":  # untrained, and as tuned on people
        network = FusionSettings().build(Sizes.of(loaded.template, 648))
        tuned = BodyModel(network, loaded.template, [*loaded.measurements, "belt"]).eval()
        torch.nn.init.normal_(tuned.measurement_head.slopes, std=0.1)
        belt = {"belt": Output(unit="cm", definition=AS_LABELLED, interval=None)}
        summary = loaded.summary.model_copy(update={"measurements": loaded.outputs | belt})
        loaded = Model(loaded.artifact, summary, tuned, loaded.rough)
    raybody.export(loaded, onnx=tmp_path / "model.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    assert b"raybody/models" not in (tmp_path / "model.onnx").read_bytes()

    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["measurements"]) == loaded.measurements
    for chosen in (slice(1), slice(None)):
        contours, metadata = rows.contours[chosen], rows.metadata[chosen].only(Inputs(chosen.stop is None, sex=True))
        inputs = {
            "contours": contours / np.float32(SCALE),
            "height_cm": 100 * metadata.height,
            "weight_kg": metadata.weight,
            "sex": metadata.sex,
        }
        centimetres, vertices = session.run(None, inputs)
        coefficients, metres = loaded.body_model.infer(contours, metadata)
        assert np.abs(centimetres / 100 - metres).max() < 1e-4
        fitted = loaded.mesh_fit.of(coefficients, metres, metadata.height)
        expected = loaded.body_model.standing(torch.tensor(fitted), torch.tensor(metadata.height))
        assert np.abs(vertices - expected.numpy()).max() < 1e-4
