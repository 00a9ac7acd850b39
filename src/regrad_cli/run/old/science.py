"""Calls of SciPy, pandas and imageio whose results have changed since 2018."""

import importlib
import re
from collections.abc import Callable
from typing import Any

import numpy as np


def minimize(fun: Any, *arguments: Any, **options: Any) -> Any:
    """The result's `fun` had the shape that the function gave it."""
    from scipy import optimize

    shapes: list[Any] = [()]

    def watched(*given: Any) -> Any:
        found = fun(*given)
        shapes[:] = [np.shape(found[0] if isinstance(found, tuple) else found)]
        return found

    result = optimize.minimize(watched, *arguments, **options)
    if shapes[0]:
        result.fun = np.reshape(result.fun, shapes[0])
    return result


def _on_vectors(name: str) -> Callable[..., Any]:
    """A distance took a batch of one for a vector."""

    def distance(u: Any, v: Any, *arguments: Any, **options: Any) -> Any:
        real = getattr(importlib.import_module("scipy.spatial.distance"), name)
        return real(*(np.atleast_1d(np.squeeze(x)) for x in (u, v)), *arguments, **options)

    return distance


chebyshev, cityblock, correlation = map(_on_vectors, ("chebyshev", "cityblock", "correlation"))
cosine, euclidean, hamming = map(_on_vectors, ("cosine", "euclidean", "hamming"))
mahalanobis, minkowski, sqeuclidean = map(_on_vectors, ("mahalanobis", "minkowski", "sqeuclidean"))


def merge(left: Any, right: Any, *arguments: Any, **options: Any) -> Any:
    """Beside `on`, the flag for one side's index gave the result the index of the other side."""
    pandas = importlib.import_module("pandas")
    flags = [key for key in ("left_index", "right_index") if options.get(key)]
    if options.get("on") is None or len(flags) != 1:
        return pandas.merge(left, right, *arguments, **options)
    del options[flags[0]]
    sides, kept = [left, right], int(flags[0] == "left_index")
    source = sides[kept]
    sides[kept] = source.assign(_regrad_row=np.arange(len(source)))
    joined = pandas.merge(*sides, *arguments, **options)
    labels = source.index.to_series(index=range(len(source))).reindex(joined.pop("_regrad_row"))
    return joined.set_axis(pandas.Index(labels, name=source.index.name))


_FREQUENCIES = dict(
    pair.split("=")
    for pair in (
        "M=ME BM=BME SM=SME Q=QE BQ=BQE A=YE Y=YE BA=BYE AS=YS BAS=BYS H=h BH=bh T=min S=s L=ms "
        "U=us N=ns"
    ).split()
)


def with_old_frequencies(function: Callable[..., Any], key: str, place: int) -> Callable[..., Any]:
    """The function of pandas, taking frequencies such as "M" and "5T" for that argument."""

    def renamed(given: Any) -> Any:
        if not isinstance(given, str):
            return given
        return re.sub(r"(?<![A-Za-z])[A-Za-z]+", lambda x: _FREQUENCIES.get(x[0], x[0]), given)

    def call(*arguments: Any, **options: Any) -> Any:
        listed = (renamed(x) if i == place else x for i, x in enumerate(arguments))
        return function(*listed, **{k: renamed(x) if k == key else x for k, x in options.items()})

    return call


def date_range(*arguments: Any, **options: Any) -> Any:
    real = importlib.import_module("pandas").date_range
    return with_old_frequencies(real, "freq", 3)(*arguments, **options)


class _Video:
    def __init__(self, reader: Any) -> None:
        self._reader, self._length = reader, reader.count_frames()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)

    def __len__(self) -> int:
        return self._length

    get_length = __len__

    def __iter__(self) -> Any:
        return iter(self._reader)

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._reader.close()


def get_reader(uri: Any, *arguments: Any, **options: Any) -> Any:
    """The length of a video file was its number of frames. A camera has none."""
    reader = importlib.import_module("imageio").get_reader(uri, *arguments, **options)
    is_file = hasattr(reader, "count_frames") and not str(uri).startswith("<video")
    return _Video(reader) if is_file and not options.get("loop") else reader
