"""The default segmenter: a detector finds the person, and SAM cuts them out. Both are loaded by name."""

import numpy as np
import torch
import transformers
from PIL import Image

from raybody.runtime.errors import InputError
from raybody.runtime.progress import note
from raybody.segmentation.framing import Box, around, dominant

SURE = 0.6
SAME_PERSON = 0.8  # of a box lies inside a surer one


class Pretrained:
    def __init__(self, detector: str, cutter: str) -> None:
        note(f"Segmenting photos with {detector} and {cutter}, on this machine.")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self._detect = transformers.pipeline("object-detection", detector, device=self._device)
            self._prepare = transformers.SamProcessor.from_pretrained(cutter)
            self._cut = transformers.SamModel.from_pretrained(cutter)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot load the segmenter: {str(error).splitlines()[0]} Check --segmenter.") from None
        torch.nn.Module.to(self._cut, self._device)

    @torch.inference_mode()
    def __call__(self, photo: np.ndarray, name: str) -> np.ndarray:
        box = self._person(photo, name)
        rows, columns = around(box)  # SAM's masks are coarse, so let the person fill its image
        within = np.array(box) - [columns.start, rows.start] * 2
        inputs = self._prepare(
            Image.fromarray(photo[rows, columns]), input_boxes=[[within.tolist()]], return_tensors="pt"
        )
        found = self._cut(**inputs.to(self._device), multimask_output=False).pred_masks.cpu()
        sizes = inputs["original_sizes"].cpu(), inputs["reshaped_input_sizes"].cpu()
        mask = np.zeros(photo.shape[:2], np.uint8)
        mask[rows, columns] = self._prepare.post_process_masks(found, *sizes)[0][0, 0].numpy()
        return mask

    def _person(self, photo: np.ndarray, name: str) -> Box:
        boxes: list[Box] = []
        for found in sorted(self._detect(Image.fromarray(photo), threshold=SURE), key=lambda found: -found["score"]):
            box = tuple(found["box"][edge] for edge in ("xmin", "ymin", "xmax", "ymax"))
            if found["label"] == "person" and all(_area(box, surer) < SAME_PERSON * _area(box) for surer in boxes):
                boxes.append(box)
        return boxes[dominant([_area(box) for box in boxes], name)]


def _area(*boxes: Box) -> float:
    """That all of them share."""
    return float((np.min(boxes, axis=0)[2:] - np.max(boxes, axis=0)[:2]).clip(0).prod())
