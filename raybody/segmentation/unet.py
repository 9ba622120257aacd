"""The U-Net of Thota et al. It looks twice: at the whole photo, and then at the person in it."""

from unittest import mock

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from raybody.recipe.settings import SegmenterSettings
from raybody.runtime.artifact import WEIGHTS_FILE, Artifact
from raybody.segmentation.framing import around, dominant, shrunk
from raybody.segmentation.summary import SegmenterSummary

LEVELS = 5


def build_unet(settings: SegmenterSettings) -> nn.Module:
    # MONAI 1.6 marks two other networks with this TorchScript decorator, which torch 2.16 no longer has.
    with mock.patch.object(torch.jit, "interface", lambda marked: marked, create=True):
        from monai.networks.nets.unet import UNet

    channels = [settings.channels << level for level in range(LEVELS)]
    return UNet(2, 3, 1, channels, strides=[2] * (LEVELS - 1), num_res_units=2, norm="batch")


def squared(image: np.ndarray, size: int) -> np.ndarray:
    """In the top left corner of a black square."""
    small = shrunk(image, size)
    return cv2.copyMakeBorder(small, 0, size - len(small), 0, size - small.shape[1], cv2.BORDER_CONSTANT)


def logits(network: nn.Module, squares: Tensor) -> Tensor:
    """(photos, size, size, 3) bytes to (photos, size, size)."""
    return network((squares.permute(0, 3, 1, 2) - 115.0) / 58)[:, 0]


class Unet:
    def __init__(self, artifact: Artifact) -> None:
        self._network = build_unet(SegmenterSettings(**artifact.plan.recipe["segmenter"])).eval()
        self._network.load_state_dict(safetensors.torch.load(artifact.file(WEIGHTS_FILE)))
        self._size = SegmenterSummary.of(artifact).image_size

    def __call__(self, photo: np.ndarray, name: str) -> np.ndarray:
        boxes = cv2.connectedComponentsWithStats(self._look(photo))[2][1:]
        left, top, width, height, _ = boxes[dominant(boxes[:, cv2.CC_STAT_AREA].tolist(), name)]
        mask, part = np.zeros(photo.shape[:2], np.uint8), around((left, top, left + width, top + height))
        mask[part] = self._look(photo[part])
        return mask

    @torch.inference_mode()
    def _look(self, photo: np.ndarray) -> np.ndarray:
        found = logits(self._network, torch.from_numpy(squared(photo, self._size))[None])[0].numpy()
        return (cv2.resize(found, [max(photo.shape[:2])] * 2)[: len(photo), : photo.shape[1]] > 0).astype(np.uint8)
