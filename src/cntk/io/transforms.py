"""Steps that prepare an image, for the `transforms` of a `StreamDef`. They apply in order."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from cntk.io._chunks import Options
from cntk.io._text import whole
from regrad.io.images import INTERPOLATIONS, Pixels, resize

Step = Callable[[Pixels, np.random.Generator, int], Pixels]
_CROP_ATTEMPTS = 10


class Transform(Options):
    """A step's settings. `apply(pixels, random, view)` carries it out."""

    def __init__(self, apply: Step, *switches: str, **settings: Any) -> None:
        super().__init__(switches, **settings)
        self.apply = apply


def _rounded(value: float) -> int:
    return max(1, math.floor(value + 0.5))


def _pair(value: Any, what: str) -> tuple[Any, Any]:
    values = np.ravel(value).tolist()
    if len(values) not in (1, 2):
        raise ValueError(f"{what} is {value!r}. Pass a number or a pair.")
    return values[0], values[-1]


def _choice(value: str, what: str, allowed: tuple[str, ...]) -> str:
    if value.lower() not in allowed:
        raise ValueError(f"{what} is {value!r}. Choose from {allowed}.")
    return value.lower()


def crop(
    crop_type: str = "center",
    crop_size: Any = 0,
    side_ratio: Any = 0.0,
    area_ratio: Any = 0.0,
    aspect_ratio: Any = 1.0,
    jitter_type: str = "none",
) -> Transform:
    """Cut out a piece: `crop_size` (width, height), or a share of the shorter side or of the area.

    "center" takes the middle. "randomside" and "randomarea" take any place, and mirror half of
    the images unless `["hflip"] = False` is set on the result. "multiview10" takes the top left
    corner, and the other nine views if the deserializer has `["multiViewCrop"] = True`. A ratio
    may be a range, from which `jitter_type="uniratio"` draws. `aspect_ratio` makes the piece wide
    or tall with equal chances. If a share does not fit, the whole image is kept.
    """
    kind = _choice(crop_type, "crop_type", ("center", "randomside", "randomarea", "multiview10"))
    jitter = _choice(jitter_type, "jitter_type", ("none", "uniratio")) == "uniratio"
    given = {
        "cropSize": crop_size,
        "sideRatio": side_ratio,
        "areaRatio": area_ratio,
        "aspectRatio": aspect_ratio,
    }
    size, *ratios = pairs = [_pair(value, key) for key, value in given.items()]
    # Their precision in CNTK decides how some sizes are rounded.
    side, area, aspect = ratios = [tuple(float(np.float32(f"{x:g}")) for x in y) for y in ratios]
    shares_fit = all(x == (0, 0) or 0 < x[0] <= x[1] <= 1 for x in (side, area))
    if not (shares_fit and 0 < aspect[0] <= aspect[1] and min(size) >= 0):
        raise ValueError(
            "Sizes and ratios are positive, shares are at most 1, and a range is (low, high)."
        )
    if all(size) and ratios != [(0, 0), (0, 0), (1, 1)]:
        warnings.warn("crop_size is given, so the ratios have no effect.", stacklevel=2)
    elif not jitter and any(low != high for low, high in ratios):
        warnings.warn("Without jitter_type='uniratio', a range means its low end.", stacklevel=2)

    def extent(columns: int, rows: int, random: np.random.Generator) -> tuple[int, int]:
        def drawn(bounds: tuple[float, ...]) -> float:
            return random.uniform(bounds[0], bounds[1]) if jitter else bounds[0]

        if side[0] and area[0]:  # CNTK lets such a step be described, and refuses only its use
            raise ValueError("Pass crop a side_ratio or an area_ratio, but not both.")
        if all(size):
            return min(int(size[0]), columns), min(int(size[1]), rows)
        width, height = columns, rows
        for _ in range(_CROP_ATTEMPTS):
            if side[0]:
                width = height = _rounded(min(columns, rows) * drawn(side))
            elif area[0]:
                width = height = _rounded(math.sqrt(columns * rows * drawn(area)))
            if (ratio := drawn(aspect)) != 1:
                squares = width * height * ratio, width * height / ratio
                width, height = (max(1, int(math.sqrt(x))) for x in random.permutation(squares))
            if width <= columns and height <= rows:
                return width, height
        return columns, rows

    def apply(pixels: Pixels, random: np.random.Generator, view: int) -> Pixels:
        rows, columns = pixels.shape[:2]
        width, height = extent(columns, rows, random)
        spare = columns - width, rows - height
        left, top = spare[0] // 2, spare[1] // 2
        if kind.startswith("random"):
            left, top = (int(random.integers(n + 1)) for n in spare)
        elif kind == "multiview10" and view % 5 < 4:
            left, top = spare[0] * (view % 5 % 2), spare[1] * (view % 5 // 2)
        flips = result.get("hflip", kind.startswith("random")) and random.integers(2)
        piece = pixels[top : top + height, left : left + width]
        return piece[:, ::-1] if flips or (kind == "multiview10" and view >= 5) else piece

    ranges = {key: f"{low:g}:{high:g}" for key, (low, high) in zip(given, pairs)}
    result = Transform(
        apply, "hflip", type="Crop", cropType=crop_type, jitterType=jitter_type, **ranges
    )
    return result


def scale(
    width: int,
    height: int,
    channels: int,
    interpolations: str = "linear",
    scale_mode: str = "fill",
    pad_value: int = -1,
) -> Transform:
    """Bring the image to a fixed size, with 1 or 3 channels.

    "fill" stretches it. "crop" and "pad" keep its proportions, and cut off or add a margin. The
    margin holds `pad_value`, or repeats the edge for -1.
    """
    method = _choice(interpolations, "interpolations", tuple(INTERPOLATIONS))
    mode = _choice(scale_mode, "scale_mode", ("fill", "crop", "pad"))
    if channels not in (1, 3) or min(width, height) < 1:
        raise ValueError("An image has a positive size, and 1 or 3 channels.")
    if pad_value < -1:
        raise ValueError(f"pad_value is {pad_value}. Pass a grey from 0 to 255, or -1.")

    def apply(pixels: Pixels, random: np.random.Generator, view: int) -> Pixels:
        if mode == "fill":
            return resize(pixels, width, height, method)
        rows, columns = pixels.shape[:2]
        if (width * rows > height * columns) == (mode == "crop"):
            rows, columns = _rounded(rows * width / columns), width
        else:
            rows, columns = height, _rounded(columns * height / rows)
        pixels = resize(pixels, columns, rows, method)
        if mode == "crop":
            return pixels[(rows - height) // 2 :, (columns - width) // 2 :][:height, :width]
        margins = [(n // 2, n - n // 2) for n in (height - rows, width - columns, 0)]
        return (
            np.pad(pixels, margins, "edge")
            if pad_value < 0
            else np.pad(pixels, margins, constant_values=min(pad_value, 255))
        )

    settings = {"interpolations": interpolations, "scaleMode": scale_mode, "padValue": pad_value}
    return Transform(apply, type="Scale", width=width, height=height, channels=channels, **settings)


def mean(filename: Any) -> Transform:
    """Subtract the mean image in an OpenCV XML file, with `Channel`, `Row`, `Col` and `MeanImg`."""
    from xml.etree import ElementTree

    @functools.cache
    def image() -> Pixels:

        try:
            root = ElementTree.fromstring(whole(filename).lstrip())
            shape = [int(root.findtext(key, "")) for key in ("Row", "Col", "Channel")]
            return np.array(root.findtext("MeanImg/data", "").split(), np.float32).reshape(shape)
        except (ElementTree.ParseError, ValueError) as error:
            raise RuntimeError(f"{filename} is not a mean file: {error}.") from None

    def apply(pixels: Pixels, random: np.random.Generator, view: int) -> Pixels:
        if image().shape != pixels.shape:
            raise RuntimeError(
                f"The mean in {filename} has the shape {image().shape}, and the image "
                f"{pixels.shape}. Put a scale() to that size before mean(). CNTK subtracted "
                "nothing in such a case, so leave mean() out for a model that it trained this way."
            )
        return pixels - image()

    return Transform(apply, type="Mean", meanFile=filename)


def color(
    brightness_radius: float = 0.0, contrast_radius: float = 0.0, saturation_radius: float = 0.0
) -> Transform:
    """Change brightness, contrast and saturation by random shares of up to these sizes."""
    radii = np.array([brightness_radius, contrast_radius, saturation_radius])
    if not ((radii >= 0) & (radii <= 1)).all():
        raise ValueError("Each radius is between 0 and 1.")

    def apply(pixels: Pixels, random: np.random.Generator, view: int) -> Pixels:
        brightness, contrast, saturation = random.uniform(-radii, radii).tolist()
        if brightness or contrast:
            shift = brightness * float(pixels.mean())
            pixels = np.clip(pixels * np.float32(1 + contrast) + shift, 0, 255)
        if saturation and pixels.shape[2] == 3:
            # Scaling the saturation moves each channel relative to the brightest one.
            top = pixels.max(2, keepdims=True).astype(np.float32)
            limit = top / np.maximum(top - pixels.min(2, keepdims=True), 1e-6)
            pixels = top - (top - pixels) * np.minimum(1 + saturation, limit)
        return pixels

    settings = {"brightnessRadius": brightness_radius, "contrastRadius": contrast_radius}
    return Transform(apply, type="Color", saturationRadius=saturation_radius, **settings)
