"""Image files as CNTK's reader gives them to a model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regrad.io.images import decode, resize
from regrad_cli.models import Slot
from regrad_cli.terminal import note

ENDINGS = ".png .jpg .jpeg .jfif .bmp .gif .tif .tiff .webp .ppm .pgm".split()


class Pixels(NamedTuple):
    rgb: bool = False
    mean: str = "0"
    std: str = "1"


def listed(paths: Sequence[Path]) -> list[Path]:
    """The files, and the images in the folders. macOS leaves a `._` file beside each of those."""
    found = (x for path in paths for x in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    files = [x for x in found if x.is_file()]
    images = [x for x in files if x.suffix.lower() in ENDINGS and not x.name.startswith("._")]
    if not images:
        raise ValueError(f"There are no images in {paths[0]}.")
    if others := len(files) - len(images):
        note(f"Passing over {others} files that are not images.")
    return images


def _per_channel(option: str, text: str, channels: int) -> Any:
    try:
        values = np.array(text.split(","), np.float32).reshape(-1, 1, 1)
    except ValueError:
        values = np.zeros((0, 1, 1), np.float32)
    usable = np.isfinite(values).all() and (option != "--std" or values.all())
    if len(values) not in (1, channels) or not usable:
        raise ValueError(
            f"{option} is {text!r}. Pass one number, or {channels} with commas between."
        )
    return values


def reader(slot: Slot, pixels: Pixels) -> Callable[[Path], Any]:
    """A function from a file to one sample of this input."""
    if len(slot.sample) not in (2, 3) or slot.sample[:-2] not in ((), (1,), (3,)):
        raise ValueError(
            f"{slot.name} has the shape {slot.sample}, and images need (1 or 3, height, width). "
            "Prepare the pixels as in training, and pass them as .npy."
        )
    grey = slot.sample[:-2] != (3,)
    mean, std = (
        _per_channel(option, text, 1 if grey else 3)
        for option, text in (("--mean", pixels.mean), ("--std", pixels.std))
    )

    def read(file: Path) -> Any:
        try:
            image = decode(file.read_bytes(), grey)
        except ValueError as error:
            raise ValueError(f"Cannot read the image {file}: {error}") from None
        height, width = (
            n if isinstance(n, int) else m for n, m in zip(slot.sample[-2:], image.shape)
        )
        planes = resize(image, width, height).transpose(2, 0, 1)[:: -1 if pixels.rgb else 1]
        return ((planes - mean) / std).astype(slot.dtype).reshape(planes.shape[-len(slot.sample) :])

    return read
