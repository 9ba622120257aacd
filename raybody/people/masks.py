"""From a mask image to contour points."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image, ImageOps

from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike
from raybody.silhouette.contour import contours
from raybody.silhouette.outline import trace

MaskLike = PathLike | np.ndarray

MAX_PIXELS = 120_000_000
SMALLEST_BODY = 100  # pixels from head to foot
SAME_SCALE = 0.15  # within this share, resampling would only add noise
WIDEST = 1.3  # of the height, with the arms out
MAX_GREY = 0.25  # of the body's area: soft edges are a few hundredths, a photo is far more
MAX_DETACHED = 0.05  # of the body's area


def read_contour(mask: MaskLike, view: str, points: int, body_pixels: float) -> np.ndarray:
    """(2, points), as a dataset stores it, from the mask brought to about `body_pixels` from head to foot."""
    name = f"The {view} mask" if isinstance(mask, np.ndarray) else f"The {view} mask {mask}"
    image = mask if isinstance(mask, np.ndarray) else _decode(Location.at(mask), name)
    person = _resized(_person_in(_two_tones(image, name), name), body_pixels)
    found, usable = contours(trace(np.pad(person.view(np.uint8), 8)[None]), points)
    if not usable[0]:
        raise InputError(f"{name} has too ragged an outline for a person. Segment the photo again.")
    return found[0]


def _decode(file: Location, name: str) -> np.ndarray:
    data = file.read()
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data))
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        ImageOps.exif_transpose(image, in_place=True)
        is_cut_out = image.has_transparency_data or image.mode not in ("L", "I", "I;16", "F", "P")
        return np.asarray(image.convert("RGBA") if is_cut_out else image)
    except Image.DecompressionBombError:
        raise InputError(f"{name} is over {MAX_PIXELS // 10**6} megapixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{name} is not an image that can be read. Save it as PNG.") from None


def _two_tones(image: np.ndarray, name: str) -> np.ndarray:
    """True on the person, who is whatever the image's border is not."""
    if image.ndim not in (2, 3) or not image.size:
        raise InputError(f"{name} has the shape {image.shape}. Expected (height, width).")
    if image.ndim == 3:
        has_alpha = image.shape[2] in (2, 4) and image[..., -1].min() < image[..., -1].max()
        image = image[..., -1] if has_alpha else image[..., : 3 if image.shape[2] > 2 else 1].max(axis=2)
    low, high = float(image.min()), float(image.max())
    if not low < high:
        raise InputError(f"{name} is empty: all its pixels are alike. Give a silhouette of the whole person.")
    body = image > (low + high) / 2
    if np.concatenate([body[0], body[-1], body[:, 0], body[:, -1]]).mean() > 0.5:
        body = ~body
    margin = (high - low) / 5
    if np.count_nonzero((image > low + margin) & (image < high - margin)) > MAX_GREY * np.count_nonzero(body):
        raise InputError(f"{name} has many shades, like a photo. Give a silhouette in two tones, or a cut-out.")
    return body


def _person_in(body: np.ndarray, name: str) -> np.ndarray:
    """The largest connected piece, cropped, as bytes."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(body.view(np.uint8), connectivity=8)
    order = 1 + np.argsort(boxes[1:, cv2.CC_STAT_AREA])[::-1]
    left, top, width, height, area = boxes[order[0]]
    if height < SMALLEST_BODY:
        raise InputError(f"{name} shows no one who is at least {SMALLEST_BODY} pixels tall. Give a larger mask.")
    if len(order) > 1 and boxes[order[1], cv2.CC_STAT_AREA] > MAX_DETACHED * area:
        raise InputError(f"{name} shows several people, or one in pieces. Give a silhouette of one whole person.")
    if width > WIDEST * height:
        raise InputError(f"{name} does not show a whole, standing person: it is wider than tall.")
    person = (labels[top : top + height, left : left + width] == order[0]).view(np.uint8)
    return person


def _resized(person: np.ndarray, body_pixels: float) -> np.ndarray:
    """A finer mask opens gaps, as between fingers, that lengthen its outline past any that the model saw."""
    scale = body_pixels / len(person)
    if abs(np.log(scale)) < SAME_SCALE:
        return person
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    padded = np.pad(person * np.uint8(255), 4)
    return cv2.resize(padded, None, fx=scale, fy=scale, interpolation=how) > 127
