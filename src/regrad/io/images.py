"""Decoding and resizing images with OpenCV, so that models get the pixels they were trained on."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regrad.extras import require_extra

Pixels = NDArray[Any]  # (height, width, channels), in the order blue, green, red
INTERPOLATIONS = {"nearest": 0, "linear": 1, "cubic": 2, "lanczos": 4}  # OpenCV's codes


def decode(data: bytes, grey: bool = False) -> Pixels:
    """The upright image as bytes, in 3 channels or 1. Of 16 bits the high 8 count, and no alpha.

    A `ValueError` gives the cause, and leaves naming the file to the caller.
    """
    pillow, cv2 = (require_extra(name, "images") for name in ("PIL.Image", "cv2"))
    try:
        # OpenCV cannot read a header alone, and would allocate gigabytes for a damaged one.
        kind = pillow.open(io.BytesIO(data)).format
        flags = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except pillow.UnidentifiedImageError:
        raise ValueError("it does not begin like an image of a known format") from None
    except (OSError, pillow.DecompressionBombError, cv2.error) as error:
        raise ValueError(str(error).strip()) from None
    if pixels is None:
        raise ValueError(
            f"this {kind} file is cut short, damaged, or of a rare kind such as one with 32 bits "
            "in a channel. Save it again as PNG or JPEG"
        )
    return np.atleast_3d(pixels)


def resize(pixels: Pixels, width: int, height: int, interpolation: str = "linear") -> Pixels:
    """Stretch the image. Shrinking samples it without smoothing first."""
    cv2 = require_extra("cv2", "images")
    code = INTERPOLATIONS[interpolation]
    return np.atleast_3d(cv2.resize(pixels, (width, height), interpolation=code))
