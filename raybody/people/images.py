"""Reading an image file, the right way up."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps

from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike

ImageLike = PathLike | Location | np.ndarray

MAX_PIXELS = 120_000_000
MAX_BYTES = 400_000_000

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS stands in for it


def read_image(image: ImageLike, name: str) -> np.ndarray:
    """(height, width), or with three or four channels."""
    if isinstance(image, np.ndarray):
        return image
    data = Location.at(image).read(limit=MAX_BYTES)
    try:
        opened = Image.open(io.BytesIO(data))
        if opened.width * opened.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        ImageOps.exif_transpose(opened, in_place=True)
        if opened.has_transparency_data:
            return np.asarray(opened.convert("RGBA"))
        return np.asarray(
            opened if opened.mode in ("1", "L", "I", "I;16", "I;16B", "F", "RGB") else opened.convert("RGB")
        )
    except Image.DecompressionBombError:
        raise InputError(f"{name} is over {MAX_PIXELS // 10**6} megapixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{name} is not an image that can be read. Save it as PNG or JPEG.") from None
