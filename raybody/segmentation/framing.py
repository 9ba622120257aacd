"""Choosing the person in a photo, and the part of the photo to look at."""

import cv2
import numpy as np

from raybody.runtime.errors import InputError

DOMINANCE = 2.5  # times the area of anyone else
MARGIN = 0.06  # of the person's height
MAX_SIDE = 1536  # pixels: no segmenter sees more

type Box = tuple[float, float, float, float]  # left, top, right, bottom


def dominant(areas: list[float], name: str) -> int:
    if not areas:
        raise InputError(f"{name} is a photo in which no person was found.")
    largest, *others = np.argsort(areas)[::-1].tolist()
    if others and areas[largest] < DOMINANCE * areas[others[0]]:
        raise InputError(f"{name} is a photo of several people. Photograph one person alone.")
    return largest


def around(box: Box, margin: float = MARGIN) -> tuple[slice, slice]:
    """Rows and columns."""
    left, top, right, bottom = box
    extra = margin * (bottom - top) + 1
    return slice(max(int(top - extra), 0), int(bottom + extra)), slice(max(int(left - extra), 0), int(right + extra))


def as_photo(image: np.ndarray) -> np.ndarray:
    """(height, width, 3) bytes, of a useful size."""
    channels = np.atleast_3d(image)
    if channels.dtype != np.uint8:
        channels = np.atleast_3d(
            cv2.normalize(channels.astype(np.float32), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        )
    photo = channels[..., :3] if channels.shape[2] > 2 else channels[..., :1].repeat(3, axis=2)
    return shrunk(np.ascontiguousarray(photo), MAX_SIDE) if max(photo.shape) > MAX_SIDE else photo.copy()


def shrunk(image: np.ndarray, longest: int) -> np.ndarray:
    size = [max(round(side * longest / max(image.shape[:2])), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if longest < max(image.shape) else cv2.INTER_LINEAR)
