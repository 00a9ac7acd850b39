"""The ten digits as pictures of 6 by 4 pixels."""

import numpy as np

# A hexadecimal digit for each row.
_GLYPHS = "699996 622222 e1168f e1611e 359f11 78611e 68e996 711244 696996 699716".split()


def load_digits() -> tuple[np.ndarray, np.ndarray]:
    pixels = [[int(bit) for bit in f"{int(glyph, 16):024b}"] for glyph in _GLYPHS]
    return np.array(pixels, np.float32), np.arange(10)


def make_digits(
    n_samples: int = 100, noise_level: float = 0.1, mode: str = "flip"
) -> tuple[np.ndarray, np.ndarray]:
    """Random digits, each pixel flipped or removed with the chance `noise_level`."""
    if mode not in ("flip", "remove"):
        raise ValueError(f"Unknown mode {mode!r}. Use 'flip' or 'remove'.")
    if not 0 <= noise_level < 1:
        raise ValueError(f"noise_level must be from [0, 1) range, and is {noise_level}.")
    if n_samples < 1:
        raise ValueError(f"n_samples must be greater or equal to 1, and is {n_samples}.")
    labels = np.random.randint(10, size=n_samples)
    digits = load_digits()[0][labels]
    hit = np.random.binomial(1, noise_level, digits.shape).astype(bool)
    return np.where(hit, 1 - digits if mode == "flip" else 0, digits), labels
