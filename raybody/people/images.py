"""Reading an image in any form that a caller may hold it in, the right way up."""

import io
import os
import warnings
from typing import IO, Any, Protocol, runtime_checkable

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike

MAX_PIXELS = 120_000_000
MAX_BYTES = 400_000_000
MAX_CHANNELS = 4
PLAIN_MODES = "1", "L", "I", "I;16", "I;16B", "F", "RGB"

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS stands in for it
register_heif_opener()


@runtime_checkable
class Tensor(Protocol):
    """A torch tensor, which this module recognises without importing torch."""

    def detach(self) -> Any: ...

    def is_floating_point(self) -> bool: ...


Bytes = bytes | bytearray | memoryview
type ImageLike = PathLike | Location | Bytes | IO[bytes] | Image.Image | np.ndarray | Tensor


def path_of(image: ImageLike) -> str | None:
    return str(image) if isinstance(image, str | os.PathLike | Location) else None


def read_image(image: ImageLike, name: str) -> np.ndarray:
    """(height, width), or (height, width, channels). `name` stands for the image in a message."""
    if isinstance(image, Tensor):
        tensor = image.detach().cpu()
        image = (tensor.float() if tensor.is_floating_point() else tensor).numpy()  # numpy has no bfloat16
    if isinstance(image, np.ndarray):
        return _channels_last(image, name)
    try:
        if isinstance(image, Image.Image):
            return _pixels_of(image, name)
        return _pixels_of(Image.open(io.BytesIO(_bytes_of(image, name))), name)
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except OSError, ValueError, SyntaxError, EOFError, RuntimeError:
        raise InputError(f"{name} is not an image that can be read. Save it as PNG, JPEG or HEIC.") from None


def _bytes_of(image: PathLike | Location | Bytes | IO[bytes], name: str) -> Bytes:
    if isinstance(image, str | os.PathLike | Location):
        return Location.at(image).read(limit=MAX_BYTES)
    if isinstance(image, Bytes):
        data = image
    elif hasattr(image, "read") and not isinstance(image, io.TextIOBase):
        if hasattr(image, "seekable") and image.seekable():
            image.seek(0)  # it may just have been written, or read before
        data = image.read(MAX_BYTES + 1)
    else:
        raise InputError(
            f"{name} is a {type(image).__name__}. "
            "Give a path, bytes, a file opened in binary mode, a PIL image, an array or a tensor."
        )
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is too large: the limit is {MAX_BYTES:,} bytes.")
    return data


def _pixels_of(image: Image.Image, name: str) -> np.ndarray:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    if image.getexif():
        image = ImageOps.exif_transpose(image)  # a copy, since the image may be the caller's
    if image.has_transparency_data:
        return np.asarray(image.convert("RGBA"))
    return np.asarray(image if image.mode in PLAIN_MODES else image.convert("RGB"))


def _channels_last(array: np.ndarray, name: str) -> np.ndarray:
    """No image of a person is four pixels tall or wide, so an axis that short holds the channels."""
    pixels = array[0] if array.ndim == 4 and len(array) == 1 else array
    if pixels.ndim == 3 and len(pixels) <= MAX_CHANNELS < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.ndim not in (2, 3) or not pixels.size or np.atleast_3d(pixels).shape[2] > MAX_CHANNELS:
        raise InputError(
            f"{name} has the shape {array.shape}. Expected (height, width), with its channels first or last."
        )
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"{name} holds values of the type {pixels.dtype}. Give numbers or booleans.")
    if pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
        raise _too_large(name)
    return pixels


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is over {MAX_PIXELS // 10**6} megapixels. Scale it down.")
