"""Steps that prepare an image, for the `transforms` of a `StreamDef`. They apply in order."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from cntk.io._text import existing
from regrad.extras import require_extra

Pixels = NDArray[Any]  # (height, width, channels), in the order blue, green, red
Step = Callable[[Pixels, np.random.Generator, int], Pixels]


class Transform(dict[str, Any]):
    """A step's settings. `apply(pixels, random, view)` carries it out."""

    def __init__(self, apply: Step, **settings: Any) -> None:
        super().__init__(settings)
        self.apply = apply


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
    the images. "multiview10" gives the four corners and the middle, and their mirror images. A
    ratio may be a range, from which `jitter_type="uniratio"` draws.
    """
    kind = _choice(crop_type, "crop_type", ("center", "randomside", "randomarea", "multiview10"))
    jitter = _choice(jitter_type, "jitter_type", ("none", "uniratio")) == "uniratio"
    given = {
        "cropSize": crop_size,
        "sideRatio": side_ratio,
        "areaRatio": area_ratio,
        "aspectRatio": aspect_ratio,
    }
    size, side, area, aspect = pairs = [_pair(value, key) for key, value in given.items()]
    if not (
        0 <= side[0] <= side[1] <= 1 and 0 <= area[0] <= area[1] <= 1 and 0 < aspect[0] <= aspect[1]
    ):
        raise ValueError("Ratios are positive, shares are at most 1, and a range is (low, high).")

    def apply(pixels: Pixels, random: np.random.Generator, view: int) -> Pixels:
        def drawn(bounds: tuple[float, float]) -> float:
            return random.uniform(*bounds) if jitter else bounds[0]

        rows, columns = pixels.shape[:2]
        width, height = size
        if not (width and height):
            edge = (
                math.sqrt(rows * columns * drawn(area))
                if area[0] and not side[0]
                else min(rows, columns) * (drawn(side) or 1)
            )
            stretch = math.sqrt(drawn(aspect))
            width, height = (max(1, round(edge * factor)) for factor in (stretch, 1 / stretch))
        spare = max(columns - width, 0), max(rows - height, 0)
        left, top, mirrored = spare[0] // 2, spare[1] // 2, view >= 5
        if kind.startswith("random"):
            left, top = (int(random.integers(n + 1)) for n in spare)
            mirrored = bool(random.integers(2))
        elif kind == "multiview10" and view % 5 < 4:
            left, top = spare[0] * (view % 5 % 2), spare[1] * (view % 5 // 2)
        piece = pixels[top : top + height, left : left + width]
        return piece[:, ::-1] if mirrored else piece

    ranges = {key: f"{low:g}:{high:g}" for key, (low, high) in zip(given, pairs)}
    return Transform(apply, type="Crop", cropType=crop_type, jitterType=jitter_type, **ranges)


def _resized(pixels: Pixels, width: int, height: int, method: str) -> Pixels:
    if pixels.shape[:2] == (height, width):
        return pixels
    image = require_extra("PIL.Image", "images")
    steps = pixels.shape[1] / width, pixels.shape[0] / height

    def plane(values: Pixels) -> Pixels:
        source = image.fromarray(np.ascontiguousarray(values, np.float32))
        if method == "lanczos":
            return np.asarray(source.resize((width, height), image.Resampling.LANCZOS))
        # Unlike resize, this samples without first smoothing, as CNTK's OpenCV does.
        how = image.Resampling[
            {"nearest": "NEAREST", "linear": "BILINEAR", "cubic": "BICUBIC"}[method]
        ]
        return np.asarray(
            source.transform(
                (width, height), image.Transform.AFFINE, (steps[0], 0, 0, 0, steps[1], 0), how
            )
        )

    result = np.stack([plane(pixels[..., i]) for i in range(pixels.shape[2])], -1)
    return np.clip(result.round(), 0, 255).astype(np.uint8) if pixels.dtype == np.uint8 else result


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
    method = _choice(interpolations, "interpolations", ("nearest", "linear", "cubic", "lanczos"))
    mode = _choice(scale_mode, "scale_mode", ("fill", "crop", "pad"))
    if channels not in (1, 3) or min(width, height) < 1:
        raise ValueError("An image has a positive size, and 1 or 3 channels.")

    def apply(pixels: Pixels, random: np.random.Generator, view: int) -> Pixels:
        if mode == "fill":
            return _resized(pixels, width, height, method)
        factor = (max if mode == "crop" else min)(height / pixels.shape[0], width / pixels.shape[1])
        rows, columns = (max(1, round(size * factor)) for size in pixels.shape[:2])
        pixels = _resized(pixels, columns, rows, method)
        if mode == "crop":
            return pixels[(rows - height) // 2 :, (columns - width) // 2 :][:height, :width]
        margins = [(n // 2, n - n // 2) for n in (height - rows, width - columns, 0)]
        return (
            np.pad(pixels, margins, "edge")
            if pad_value < 0
            else np.pad(pixels, margins, constant_values=pad_value)
        )

    settings = {"interpolations": interpolations, "scaleMode": scale_mode, "padValue": pad_value}
    return Transform(apply, type="Scale", width=width, height=height, channels=channels, **settings)


def mean(filename: Any) -> Transform:
    """Subtract the mean image in an OpenCV XML file, with `Channel`, `Row`, `Col` and `MeanImg`."""

    @functools.cache
    def image() -> Pixels:
        try:
            root = ElementTree.parse(existing(filename)).getroot()
            shape = [int(root.findtext(key, "")) for key in ("Row", "Col", "Channel")]
            return np.array(root.findtext("MeanImg/data", "").split(), np.float32).reshape(shape)
        except (ElementTree.ParseError, ValueError) as error:
            raise RuntimeError(f"{filename} is not a mean file: {error}.") from None

    def apply(pixels: Pixels, random: np.random.Generator, view: int) -> Pixels:
        if image().shape != pixels.shape:
            raise RuntimeError(
                f"The mean in {filename} has the shape {image().shape}, and the image "
                f"{pixels.shape}. Put scale() before mean()."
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
        brightness, contrast, saturation = random.uniform(-radii, radii)
        if brightness or contrast:
            pixels = np.clip(pixels * (1 + contrast) + brightness * pixels.mean(), 0, 255)
        if saturation and pixels.shape[2] == 3:
            # Scaling the saturation moves each channel relative to the brightest one.
            top = pixels.max(2, keepdims=True).astype(np.float32)
            limit = top / np.maximum(top - pixels.min(2, keepdims=True), 1e-6)
            pixels = top - (top - pixels) * np.minimum(1 + saturation, limit)
        return pixels

    settings = {"brightnessRadius": brightness_radius, "contrastRadius": contrast_radius}
    return Transform(apply, type="Color", saturationRadius=saturation_radius, **settings)
