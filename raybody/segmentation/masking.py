"""A mask from any image: as it is, or through a segmenter if it is a photo."""

import functools
import threading
from collections.abc import Callable

import cv2
import numpy as np

from raybody.people.images import ImageLike, read_image
from raybody.people.masks import NoMask, two_tones
from raybody.recipe.loading import is_pair
from raybody.runtime.artifact import Artifact
from raybody.runtime.errors import InputError, Unavailable
from raybody.runtime.extras import require_extra
from raybody.runtime.storage import PathLike
from raybody.segmentation.framing import as_photo
from raybody.segmentation.identity import fingerprint

type Segmenter = Callable[[np.ndarray, str], np.ndarray]

DEFAULT_SEGMENTER = "facebook/detr-resnet-50,facebook/sam-vit-base"
_ONE_AT_A_TIME = threading.Lock()  # a segmenter takes every core, and gigabytes


def mask_of(image: ImageLike, name: str, segmenter: PathLike | None = None) -> np.ndarray:
    """Bytes that are 1 on the person. `segmenter` is a U-Net's folder, or a detector and SAM as `NAME,NAME`."""
    pixels = read_image(image, name)
    try:
        return two_tones(pixels, name)
    except NoMask as error:
        require_extra("photos", f"{error} Or let raybody segment photos.")
    with _ONE_AT_A_TIME:
        mask = _open(str(segmenter or DEFAULT_SEGMENTER))(as_photo(pixels), name)
    if not mask.any():
        raise InputError(f"{name} is a photo in which no person was found.")
    return mask


def encode_mask(mask: np.ndarray) -> bytes:
    return cv2.imencode(".png", mask * np.uint8(255), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()


def _open(segmenter: str) -> Segmenter:
    try:
        return _load(segmenter, None if is_pair(segmenter) else fingerprint(segmenter))
    except InputError as error:
        raise Unavailable(str(error)) from None


@functools.lru_cache(maxsize=1)
def _load(segmenter: str, unet_fingerprint: str | None) -> Segmenter:
    """The fingerprint is part of the cache's key, since a folder may come to hold another U-Net."""
    if unet_fingerprint is None:
        from raybody.segmentation.pretrained import Pretrained

        return Pretrained(*segmenter.split(",", 1))
    from raybody.segmentation.unet import Unet

    return Unet(Artifact.open(segmenter, "segmenter"))
