"""The image functions of scipy.misc, on Pillow. They stretch what is not uint8 to 0..255."""

from types import ModuleType
from typing import Any

import numpy as np

from regrad.extras import require_extra
from regrad_cli.run.old.files2 import binary

NOTHING = ModuleType("scipy.misc")
_FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}


def _pillow() -> Any:
    return require_extra("PIL.Image", "images")


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: Any = 255, low: Any = 0) -> Any:
    if data.dtype == np.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError(f"low and high are {low} and {high}. Pass 0 <= low <= high <= 255.")
    least = float(data.min() if cmin is None else cmin)
    span = float(data.max() if cmax is None else cmax) - least
    if span < 0:
        raise ValueError("cmax is less than cmin.")
    scaled = (data - least) * ((high - low) / (span or 1)) + low
    return (scaled.clip(low, high) + 0.5).astype(np.uint8)


def fromimage(im: Any, flatten: bool = False, mode: str | None = None) -> Any:
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode not in (None, im.mode):
        im = im.convert(mode)
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> Any:
    with _pillow().open(binary(name)) as image:
        return fromimage(image, flatten, mode)


def toimage(
    arr: Any,
    high: Any = 255,
    low: Any = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Any:
    data = np.asarray(arr)
    if pal is not None or mode not in (None, "L", "F", "RGB", "RGBA"):
        raise NotImplementedError("Only the modes L, F, RGB and RGBA exist. Use Image.fromarray.")
    if data.ndim == 3 and {3, 4} & set(data.shape):
        if channel_axis is None:
            channel_axis = data.shape.index(3 if 3 in data.shape else 4)
        data = np.moveaxis(data, channel_axis, -1)
    elif data.ndim != 2:
        raise ValueError(f"An array of shape {data.shape} is no image.")
    if mode == "F":
        return _pillow().fromarray(data.astype(np.float32))
    image = _pillow().fromarray(np.ascontiguousarray(bytescale(data, cmin, cmax, high, low)))
    if mode not in (None, image.mode):
        raise ValueError(f"An array of shape {np.shape(arr)} is no image of mode {mode}.")
    return image


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(binary(name), format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> Any:
    """`size` is a percentage, a fraction, or (height, width)."""
    image = toimage(arr, mode=mode)
    if np.ndim(size):
        width, height = size[1], size[0]
    else:
        width, height = np.multiply(
            image.size, size / 100 if np.isdtype(np.asarray(size).dtype, "integral") else size
        )
    return fromimage(image.resize((int(width), int(height)), _FILTERS[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> Any:
    return fromimage(toimage(arr).rotate(angle, _FILTERS[interp]))
