"""Axes for convolution tests, and convolutions in plain NumPy to compare with."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ngraph.frontends.common.utils import conv_output_dim, deconv_output_dim
from ngraph.op_graph.axes import Axes


class ConvParams:
    """The shapes (dimI, dimF, dimO) and axes (ax_i, ax_f, ax_o) of input, filters and output."""

    def __init__(
        self,
        C: int = 1,
        N: int = 1,
        K: int = 1,
        D: int = 1,
        H: int = 1,
        W: int = 1,
        T: int = 1,
        R: int = 1,
        S: int = 1,
        pad_d: int = 0,
        pad_h: int = 0,
        pad_w: int = 0,
        str_d: int = 1,
        str_h: int = 1,
        str_w: int = 1,
        dil_d: int = 1,
        dil_h: int = 1,
        dil_w: int = 1,
        deconv: bool = False,
    ) -> None:
        settings = {
            "pad": (pad_d, pad_h, pad_w),
            "str": (str_d, str_h, str_w),
            "dil": (dil_d, dil_h, dil_w),
        }
        self.conv_params = {
            f"{kind}_{axis}": x
            for kind, values in settings.items()
            for axis, x in zip("dhw", values)
        }
        output_dim: Any = deconv_output_dim if deconv else conv_output_dim
        rows = zip((D, H, W), (T, R, S), *settings.values())
        space = [output_dim(*row[:4], dilation=row[4]) for row in rows]
        self.dimI, self.dimO = (C, D, H, W, N), (K, *space, N)
        self.dimF = (K, T, R, S, C) if deconv else (C, T, R, S, K)
        self.ax_i, self.ax_o = (Axes(dict(zip("CDHWN", x))) for x in (self.dimI, self.dimO))
        self.ax_f = Axes(dict(zip("CDHWK", self.dimF)))


def _settings(params: dict[str, int], kind: str) -> list[int]:
    return [params.get(f"{kind}_{axis}", 1) for axis in "dhw"]


def _taps(params: dict[str, int], filters: Any, counts: Any) -> Iterator[tuple[Any, Any]]:
    """For each place in the filters, its index and that of what it meets in the padded image."""
    for place in np.ndindex(filters.shape[1:4]):
        rows = zip(place, _settings(params, "dil"), _settings(params, "str"), counts)
        met = (slice(at * gap, at * gap + (n - 1) * step + 1, step) for at, gap, step, n in rows)
        yield (slice(None), *place), (slice(None), *met)


def _padded(params: dict[str, int], image: Any) -> tuple[np.ndarray, Any]:
    widths = [0, *_settings(params, "pad"), 0]
    inside = tuple(slice(width, width + n) for width, n in zip(widths, image.shape))
    return np.pad(np.asarray(image, float), [(width, width) for width in widths]), inside


def _all_three(params: dict[str, int], image: Any, filters: Any, error: Any) -> list[np.ndarray]:
    padded, inside = _padded(params, image)
    output, back, update = (np.zeros(x.shape) for x in (error, padded, filters))
    for place, met in _taps(params, filters, error.shape[1:4]):
        output += np.einsum("ck,cdhwn->kdhwn", filters[place], padded[met])
        back[met] += np.einsum("ck,kdhwn->cdhwn", filters[place], error, dtype=float)
        update[place] = np.einsum("cdhwn,kdhwn->ck", padded[met], error)
    return [x.astype(np.float32) for x in (output, back[inside], update)]


def reference_conv(
    dimI: Any, dimF: Any, dimO: Any, conv_params: dict[str, int], valI: Any, valF: Any, valE: Any
) -> tuple[np.ndarray, ...]:
    """The convolution, and its derivatives for the input and the filters given the error."""
    arrays = (np.reshape(x, shape) for x, shape in ((valI, dimI), (valF, dimF), (valE, dimO)))
    return tuple(_all_three(conv_params, *arrays))


def reference_deconv_fprop(conv_params: dict[str, int], valI: Any, valF: Any) -> np.ndarray:
    rows = zip(
        valI.shape[1:4],
        valF.shape[1:4],
        *(_settings(conv_params, k) for k in ("pad", "str", "dil")),
    )
    image = np.zeros((len(valF), *(deconv_output_dim(*row) for row in rows), valI.shape[4]))
    return _all_three(conv_params, image, valF, valI)[1]


def reference_deconv_bprop(
    conv_params: dict[str, int], valE: Any, valI: Any, valF: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The derivatives of a deconvolution for its input and its filters."""
    back, _, update = _all_three(conv_params, valE, valF, valI)
    return back, update
