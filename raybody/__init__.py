"""Turn a front and a side silhouette into a 3D body and a tailor's measurements."""

import importlib
from typing import Any

# Loaded on use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "run": "raybody.operations.stages",
    "space": "raybody.operations.stages",
    "generate": "raybody.operations.stages",
    "train": "raybody.operations.stages",
    "finetune": "raybody.operations.stages",
    "evaluate": "raybody.evaluation.evaluate",
    "compare": "raybody.evaluation.compare",
    "predict": "raybody.prediction.predict",
    "predict_people": "raybody.prediction.predict",
    "segment": "raybody.segmentation.labelling",
    "export": "raybody.prediction.export",
    "measure": "raybody.operations.measuring",
    "inspect": "raybody.operations.inspection",
    "submit": "raybody.operations.submitting",
    "retrain": "raybody.retraining.tick",
    "versions": "raybody.retraining.versioning",
    "rollback": "raybody.retraining.versioning",
    "promote": "raybody.retraining.versioning",
    "prune": "raybody.retraining.pruning",
    "doctor": "raybody.operations.checks",
    "load_recipe": "raybody.recipe.loading",
    "load_model": "raybody.models.saved",
    "contours": "raybody.prediction.contours",
    "ContourDataset": "raybody.dataset.pytorch",
    # For plug-ins.
    "load_plugin": "raybody.runtime.plugins",
    "register_plugin": "raybody.recipe.choices",
    "ModelSettings": "raybody.models.settings",
    "Sizes": "raybody.models.settings",
    "Network": "raybody.models.network",
    "Metadata": "raybody.people.metadata",
    "metadata_features": "raybody.models.layers",
    "CaptureSettings": "raybody.capture.settings",
    "Capture": "raybody.capture.base",
    "Framing": "raybody.capture.framing",
    "VIEWS": "raybody.capture.base",
    "Cameras": "raybody.silhouette.camera",
    "InputError": "raybody.runtime.errors",
    "Refused": "raybody.prediction.problems",
    "RaybodyError": "raybody.runtime.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'raybody' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
