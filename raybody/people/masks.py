"""From a mask image to its outline."""

import cv2
import numpy as np

from raybody.runtime.errors import InputError
from raybody.silhouette.contour import SHORTEST
from raybody.silhouette.outline import Outlines, trace

SMALLEST_BODY = 100  # pixels from head to foot
SAME_SCALE = 0.15  # within this share, resampling would only add noise
WIDEST = 1.3  # of the height, with the arms out
MAX_GREY = 0.25  # of the body's area: soft edges are a few hundredths, a photo is far more
MAX_OTHER_COLOURS = 0.06  # the same
LEAST_CLEAR = 0.2  # of a cut-out
SAMPLED_SIDE = 200
FEWEST_COLOURS, MAX_PARTS = 4, 64  # in a mask of part labels
MAX_ON_BORDER = 0.3  # the share of an image's border that is not background
LEAST_PART = 0.003  # of the body's area
SPECK = 0.003  # of the largest piece's area
MAX_DETACHED = 0.15  # of the body's area
MAX_GAP = 0.05  # of the height
MAX_PIECES = 50
BORDER = 8


class NoMask(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has many shades, like a photo. Give a silhouette in two tones, or a cut-out.")


def two_tones(image: np.ndarray, name: str) -> np.ndarray:
    """Bytes that are 1 on the person, who is whatever the image's border is not."""
    image = image.view(np.uint8) if image.dtype == bool else image
    if (ground := _ground_of_parts(image)) is not None:
        return (np.atleast_3d(image) != ground).any(axis=2).view(np.uint8)
    image = _in_one_channel(image, name) if image.ndim == 3 else image
    low, high = float(image.min()), float(image.max())
    if not low < high:
        raise InputError(f"{name} is empty: all its pixels are alike. Give a silhouette of the whole person.")

    middle = image.dtype.type((low + high) / 2)
    is_dark = (np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]) > middle).mean() > 0.5
    body = np.ascontiguousarray(image <= middle if is_dark else image > middle).view(np.uint8)
    shades = (_sampled(image) - np.float32(low)) / np.float32(high - low)
    if np.count_nonzero(np.abs(shades - 0.5) < 0.3) > MAX_GREY * np.count_nonzero(_sampled(body)):
        raise NoMask(name)
    return body


def _ground_of_parts(image: np.ndarray) -> np.ndarray | None:
    """The background's value, if a few flat patches on it label the parts of a body. A soft edge is not flat."""
    sample = np.atleast_3d(_sampled(image))
    codes = sample @ (1024.0 ** np.arange(sample.shape[2]))  # one number for each colour
    border = np.concatenate([codes[0], codes[-1], codes[:, 0], codes[:, -1]])
    is_person = codes != np.median(border)
    if (border != np.median(border)).mean() > MAX_ON_BORDER or len(np.unique(codes[is_person])) > MAX_PARTS:
        return None
    inner = codes[1:-1, 1:-1]
    is_flat = (
        (inner == codes[2:, 1:-1]) & (inner == codes[1:-1, 2:]) & (inner == codes[:-2, :-2]) & is_person[1:-1, 1:-1]
    )
    values, areas = np.unique(inner[is_flat], return_counts=True)
    parts = values[areas > LEAST_PART * is_person.sum()]
    # Beside a bright person, a second shade is a shadow or a residue. Small whole numbers are labels.
    is_numbered = image.dtype.kind in "iu" and sample.max() <= MAX_PARTS
    if len(parts) < (2 if is_numbered else FEWEST_COLOURS) or areas.sum() < is_person.sum() / 4:
        return None
    return sample[~is_person][0]


def _sampled(image: np.ndarray) -> np.ndarray:
    step = 1 + max(image.shape) // SAMPLED_SIDE
    return image[::step, ::step]


def _in_one_channel(image: np.ndarray, name: str) -> np.ndarray:
    """The alpha of a cut-out; else the colour channel that best parts a mask's two colours."""
    sample = _sampled(image).reshape(-1, image.shape[2]).astype(np.float32)
    if image.shape[2] in (2, 4) and (sample[:, -1] < sample[:, -1].max() / 2).mean() > LEAST_CLEAR:
        return image[..., -1]
    colours = sample[:, : 3 if image.shape[2] > 2 else 1]
    channel = int(colours.std(axis=0).argmax())
    is_high = colours[:, channel] > (colours[:, channel].min() + colours[:, channel].max()) / 2
    if is_high.any():
        low, high = (np.median(colours[side], axis=0) for side in (~is_high, is_high))
        # A soft edge lies between the two colours, and skin before a plain wall does not.
        offsets, axis = colours - low, (high - low) / np.linalg.norm(high - low)
        astray = np.linalg.norm(offsets - np.outer(offsets @ axis, axis), axis=1) > 0.12 * np.linalg.norm(high - low)
        if astray.sum() > MAX_OTHER_COLOURS * min(is_high.sum(), (~is_high).sum()):
            raise NoMask(name)
    return image[..., channel]


def outline_of(mask: np.ndarray, name: str, body_pixels: float) -> Outlines:
    """Of the person, brought to about `body_pixels` from head to foot."""
    person = _joined(_resized(_person_in(mask, name), body_pixels), name)
    outlines = trace([person], *person.shape)
    if outlines.lengths[0] < SHORTEST:
        raise InputError(f"{name} has too ragged an outline for a person. Segment the photo again.")
    return outlines


def _pieces(mask: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """The areas and the borders of all but specks, the largest first."""
    borders = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    pieces = sorted(((cv2.contourArea(border), border) for border in borders), key=lambda piece: -piece[0])
    return [piece for piece in pieces[:MAX_PIECES] if piece[0] >= SPECK * pieces[0][0]]


def _person_in(mask: np.ndarray, name: str) -> np.ndarray:
    """The largest piece with those that lie near it, cropped, as 0 and 255."""
    (area, largest), *others = _pieces(mask)
    kept = [largest]
    while True:
        left, top, width, height = cv2.boundingRect(np.concatenate(kept))
        reach = np.array([width, height]) / 2 + 2 * MAX_GAP * height
        middle = left + width / 2, top + height / 2
        is_near = [(np.abs(border[:, 0] - middle) < reach).all(axis=1).any() for _, border in others]
        if not any(is_near):
            break
        kept.append(others.pop(is_near.index(True))[1])
    if others and others[0][0] > MAX_DETACHED * area:
        raise _in_pieces(name)
    if height < SMALLEST_BODY:
        raise InputError(f"{name} shows no one who is at least {SMALLEST_BODY} pixels tall. Give a larger mask.")
    if width > WIDEST * height:
        raise InputError(f"{name} does not show a whole, standing person: it is wider than tall.")
    person = np.zeros((height + 2 * BORDER, width + 2 * BORDER), np.uint8)
    return cv2.drawContours(person, kept, -1, 255, cv2.FILLED, offset=(BORDER - left, BORDER - top))


def _resized(person: np.ndarray, body_pixels: float) -> np.ndarray:
    """A finer mask opens gaps, as between fingers, that lengthen its outline past any that the model saw."""
    scale = body_pixels / (len(person) - 2 * BORDER)
    if abs(np.log(scale)) < SAME_SCALE:
        return person
    resized = cv2.resize(
        person, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 0.55 else cv2.INTER_LINEAR
    )
    return np.pad(cv2.threshold(resized, 127, 255, cv2.THRESH_BINARY)[1], BORDER)


def _joined(mask: np.ndarray, name: str) -> np.ndarray:
    """One piece, with the narrow gaps that parted it bridged."""
    pieces = _pieces(mask)
    if not pieces:
        raise _in_pieces(name)

    def filled(border: np.ndarray) -> np.ndarray:
        return cv2.drawContours(np.zeros_like(mask), [border], -1, 255, cv2.FILLED)

    (area, largest), *others = pieces
    body = filled(largest)
    while others:
        distances = cv2.distanceTransform(~body, cv2.DIST_L2, 3)
        gaps = [distances[border[:, 0, 1], border[:, 0, 0]].min() for _, border in others]
        if min(gaps) > MAX_GAP * len(mask):
            break
        piece, gap = filled(others.pop(int(np.argmin(gaps)))[1]), min(gaps)
        body |= piece
        body[distances + cv2.distanceTransform(~piece, cv2.DIST_L2, 3) < 1.05 * gap + 1] = 255
    if others and others[0][0] > MAX_DETACHED * area:
        raise _in_pieces(name)
    return filled(_pieces(body)[0][1]) if len(pieces) > 1 else body


def _in_pieces(name: str) -> InputError:
    return InputError(f"{name} shows several people, or one in pieces. Give a silhouette of one whole person.")
