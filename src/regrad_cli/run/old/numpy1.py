"""Functions of NumPy as they were in 2018, and as lenient as a few years before."""

import functools
import os
from collections.abc import Callable, Iterator, ValuesView
from types import FunctionType
from typing import Any

import numpy as np

from regrad_cli.run.old.arithmetic import whole
from regrad_cli.run.old.files2 import as_bytes, binary

Function = Callable[..., Any]
NINF = -np.inf
truth, integer = bool, int


def asscalar(a: Any) -> Any:
    return a.item()


def asfarray(a: Any, dtype: Any = float) -> Any:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return np.isin(np.ravel(ar1), ar2, assume_unique, invert)


def msort(a: Any) -> Any:
    return np.sort(a, axis=0)


def _is_ragged(error: ValueError) -> bool:
    return "inhomogeneous" in str(error)


def as_numbers(data: Any) -> Any:
    """Nested lists, with arrays of one element as numbers."""
    if isinstance(data, np.ndarray) and data.size == 1:
        return data.item()
    return [as_numbers(x) for x in data] if isinstance(data, list | tuple) else data


def _taking_ragged(make: Function) -> Function:
    @functools.wraps(make)
    def made(*arguments: Any, **options: Any) -> Any:
        if options.get("copy") is False:
            options["copy"] = None  # it meant: only if need be
        try:
            return make(*arguments, **options)
        except ValueError as error:
            if not _is_ragged(error) or not arguments:
                raise
        data, dtype, *rest = *arguments, *([] if arguments[1:] else [options.pop("dtype", None)])
        if dtype is None:
            return make(data, object, *rest, **options)
        return make(as_numbers(data), dtype, *rest, **options)

    return made


array, asarray = _taking_ragged(np.array), _taking_ragged(np.asarray)
asanyarray = _taking_ragged(np.asanyarray)


def _mending(function: Function, *menders: tuple[int, str, Function]) -> Function:
    """`function`, with some arguments, each known by its place and name, mended first."""

    @functools.wraps(function)
    def call(*given: Any, **options: Any) -> Any:
        arguments = list(given)
        for place, name, mend in menders:
            if place < len(arguments):
                arguments[place] = mend(arguments[place])
            elif name in options:
                options[name] = mend(options[name])
        return function(*arguments, **options)

    return call


def _listed(x: Any) -> Any:
    return list(x) if isinstance(x, Iterator | ValuesView) else x


def _gathered(x: Any) -> Any:
    return asanyarray(x) if isinstance(x, list | tuple) else x


zeros, ones, empty, full = (
    _mending(x, (0, "shape", whole)) for x in (np.zeros, np.ones, np.empty, np.full)
)
linspace, logspace = (_mending(x, (2, "num", whole)) for x in (np.linspace, np.logspace))
eye = _mending(np.eye, (0, "N", whole), (1, "M", whole))
stack = _mending(np.stack, (0, "arrays", _listed))
hstack, vstack, dstack, column_stack = (
    _mending(x, (0, "tup", _listed)) for x in (np.hstack, np.vstack, np.dstack, np.column_stack)
)
shape = _mending(np.shape, (0, "a", _gathered))
choice = _mending(np.random.choice, (0, "a", _gathered), (1, "size", whole))
permutation = _mending(np.random.permutation, (0, "x", _gathered))
save = _mending(np.save, (0, "file", binary), (1, "arr", _gathered))


def rand(*sizes: Any) -> Any:
    return np.random.rand(*whole(sizes))


def randn(*sizes: Any) -> Any:
    return np.random.randn(*whole(sizes))


def reshape(a: Any, newshape: Any = None, order: Any = "C", *, shape: Any = None) -> Any:
    return np.reshape(a, whole(shape if newshape is None else newshape), order)


def total(a: Any, *arguments: Any, **options: Any) -> Any:
    if isinstance(a, Iterator) and not arguments and not options:
        return sum(a)
    return np.sum(a, *arguments, **options)


def histogram(a: Any, *arguments: Any, normed: Any = None, **options: Any) -> Any:
    if normed is not None:
        options.setdefault("density", bool(normed))
    return np.histogram(a, *arguments, **options)


def set_printoptions(*arguments: Any, **options: Any) -> None:
    if str(options.get("threshold")) == "nan":  # the usual way to say: print everything
        options["threshold"] = np.inf
    np.set_printoptions(*arguments, **options)


def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
    if sep:
        return np.fromstring(string, dtype, count, sep=sep)
    return np.frombuffer(as_bytes(string), dtype, count).copy()


def _saving(write: Function) -> Function:
    @functools.wraps(write)
    def saved(file: Any, *arrays: Any, **named: Any) -> None:
        write(binary(file), *map(_gathered, arrays), **{k: _gathered(x) for k, x in named.items()})

    return saved


savez, savez_compressed = _saving(np.savez), _saving(np.savez_compressed)


def _objects(stream: Any, label: Any) -> Any:
    """An array of objects, which NumPy used to unpickle unasked. Plain data still loads."""
    from regrad.io import pickles

    start = stream.tell()
    if stream.read(6) == np.lib.format.MAGIC_PREFIX:
        major = stream.read(2)[0]
        stream.read(int.from_bytes(stream.read(2 if major == 1 else 4), "little"))
    else:
        stream.seek(start)
    try:
        return pickles.load(stream, label)
    except pickles.Refused as error:
        error.add_note("Or pass allow_pickle=True to np.load.")
        raise


class _Archive(np.lib.npyio.NpzFile):
    def __getitem__(self, key: str) -> Any:
        try:
            return super().__getitem__(key)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
        with self.zip.open(key if key.endswith(".npy") else f"{key}.npy") as stream:  # type: ignore
            return _objects(stream, key)


def load(file: Any, *arguments: Any, **options: Any) -> Any:
    file = binary(file)
    if len(arguments) < 4:
        options.setdefault("encoding", "latin1")
    if arguments[1:] or "allow_pickle" in options:
        return np.load(file, *arguments, **options)
    start = file.tell() if hasattr(file, "read") else None
    try:
        found = np.load(file, *arguments, **options)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
    else:
        if isinstance(found, np.lib.npyio.NpzFile):
            found.__class__ = _Archive
        return found
    if start is not None:
        file.seek(start)
        return _objects(file, getattr(file, "name", "The file"))
    with open(file, "rb") as stream:
        return _objects(stream, os.fspath(file))


# A program may pickle these, with an object that keeps one as its way to make weights.
for _name, _function in list(globals().items()):
    if isinstance(_function, FunctionType) and "__wrapped__" in vars(_function):
        _function.__module__, _function.__qualname__ = __name__, _name
