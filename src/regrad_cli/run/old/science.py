"""Calls of SciPy, pandas and imageio whose results have changed since 2018."""

import importlib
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
