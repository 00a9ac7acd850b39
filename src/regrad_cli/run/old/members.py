"""Methods and attributes that have gone or changed. NotImplemented means: not this object's."""

import functools
import sys
from collections.abc import ItemsView, KeysView, Mapping, ValuesView
from types import ModuleType
from typing import Any

from regrad_cli.run.old.arithmetic import whole
from regrad_cli.run.old.builtins2 import ordering
from regrad_cli.run.old.files2 import as_bytes, as_text
from regrad_cli.run.views import supplied


def _is(owner: Any, module: str, *classes: str) -> bool:
    """Without importing the library: an object of its classes would have done that."""
    home = sys.modules.get(module)
    return bool(home) and isinstance(owner, tuple(getattr(home, x) for x in classes))


def mapping(owner: Any, name: str) -> Any:
    if not isinstance(owner, Mapping):
        return NotImplemented
    if name == "has_key":
        return owner.__contains__
    view = getattr(owner, name[4:])
    return view if name.startswith("view") else lambda: iter(view())


def listed(owner: Any, name: str) -> Any:
    if not isinstance(owner, Mapping) or not callable(method := getattr(owner, name)):
        return NotImplemented

    def call() -> Any:
        found = method()
        return list(found) if isinstance(found, KeysView | ValuesView | ItemsView) else found

    return call


def text(owner: Any, name: str) -> Any:
    if not isinstance(owner, str):
        return NotImplemented

    def code(encoding: str = "ascii", errors: str = "strict") -> str:
        if name == "decode":
            return as_bytes(owner).decode(encoding, errors)
        return as_text(owner.encode(encoding, errors), "utf-8")

    return code


def parsing(owner: Any, name: str) -> Any:
    method = getattr(owner, name)
    return lambda data: method(as_bytes(data))


def search(owner: Any, name: str) -> Any:
    if not hasattr(owner, "cv_results_"):
        return NotImplemented
    return supplied(".learning:grid_scores")(owner)


def sorting(owner: Any, name: str) -> Any:
    if type(owner) is not list:
        return NotImplemented
    return lambda *arguments, **options: owner.sort(**ordering(*arguments, **options))


_RENAMED = {
    "next": "__next__",
    "func_name": "__name__",
    "func_code": "__code__",
    "im_func": "__func__",
    "xreadlines": "__iter__",
    "isAlive": "is_alive",
}


def renamed(owner: Any, name: str) -> Any:
    if name != "message":
        return getattr(owner, _RENAMED[name], NotImplemented)
    if not isinstance(owner, BaseException):
        return NotImplemented
    return owner.args[0] if len(owner.args) == 1 else ""


def array(owner: Any, name: str) -> Any:
    if name == "tostring":
        return getattr(owner, "tobytes", NotImplemented)
    if not _is(owner, "numpy", "ndarray"):
        return NotImplemented

    def itemset(*given: Any) -> None:
        index = given[0] if len(given) == 2 else given[:-1]
        (owner if isinstance(index, tuple) and index else owner.flat)[index or 0] = given[-1]

    return {
        "itemset": itemset,
        "ptp": functools.partial(sys.modules["numpy"].ptp, owner),
        "newbyteorder": lambda order="S": owner.view(owner.dtype.newbyteorder(order)),
    }[name]


def shaping(owner: Any, name: str) -> Any:
    if not _is(owner, "numpy", "ndarray"):
        return NotImplemented

    def reshape(*shape: Any, **options: Any) -> Any:
        try:
            return owner.reshape(*shape, **options)
        except TypeError:
            pass
        return owner.reshape(*whole(shape), **options)

    return reshape


def plotting(owner: Any, name: str) -> Any:
    """Lists of points could mix numbers with arrays of one element."""
    pyplot = isinstance(owner, ModuleType) and owner.__name__.endswith(("pyplot", "pylab"))
    if not pyplot and not _is(owner, "matplotlib.axes", "Axes"):
        return NotImplemented
    from regrad_cli.run.old.numpy1 import as_numbers

    def plot(*arguments: Any, **options: Any) -> Any:
        return owner.plot(*(as_numbers(x) if type(x) is list else x for x in arguments), **options)

    return plot


def sparse(owner: Any, name: str) -> Any:
    return owner.toarray() if _is(owner, "scipy.sparse", "spmatrix") else NotImplemented


def frame(owner: Any, name: str) -> Any:
    if not _is(owner, "pandas", "DataFrame", "Series"):
        return NotImplemented
    pandas = sys.modules["pandas"]

    def as_matrix(columns: Any = None) -> Any:
        return (owner if columns is None else owner[list(columns)]).to_numpy(copy=True)

    def append(other: Any, ignore_index: bool = False, sort: Any = False) -> Any:
        parts = other if isinstance(other, list) else [other]
        if owner.ndim == 2:
            parts = [x if isinstance(x, pandas.DataFrame) else pandas.DataFrame([x]) for x in parts]
        return pandas.concat([owner, *parts], ignore_index=ignore_index, sort=bool(sort))

    renames = {"iteritems": owner.items, "applymap": owner.map}
    return {"as_matrix": as_matrix, "append": append, **renames}[name]


def periods(owner: Any, name: str) -> Any:
    if not _is(owner, "pandas", "DataFrame", "Series") or _is(owner.index, "pandas", "PeriodIndex"):
        return NotImplemented
    from regrad_cli.run.old.science import with_old_frequencies

    return with_old_frequencies(getattr(owner, name), "rule" if name == "resample" else "freq", 0)


def stored(owner: Any, name: str) -> Any:
    return owner[()] if _is(owner, "h5py", "Dataset") else NotImplemented


def element(owner: Any, name: str) -> Any:
    if not _is(owner, "xml.etree.ElementTree", "Element", "ElementTree"):
        return NotImplemented
    return lambda *tag: list(owner.iter(*tag) if name == "getiterator" else owner)


def function(owner: Any, name: str) -> Any:
    if name == "set_default_device":
        return getattr(owner, "try_set_default_device", NotImplemented)
    if name == "NamedOutput":
        return supplied(".cntk_beta:named_output") if "cntk" in sys.modules else NotImplemented
    if not _is(owner, "cntk", "Function"):
        return NotImplemented
    return getattr(owner, name.removesuffix("_model"))


def device(owner: Any, name: str) -> Any:
    if owner is not getattr(sys.modules.get("cntk"), "DeviceDescriptor", NotImplemented):
        return NotImplemented
    return supplied(".devices:gpu")


def minibatch(owner: Any, name: str) -> Any:
    if not _is(owner, "cntk", "MinibatchData"):
        return NotImplemented
    from regrad_cli.run.old.cntk_beta import value_to_seq

    return value_to_seq(owner.data) if name == "value" else owner.data


def sequences(owner: Any, name: str) -> Any:
    if not _is(owner, "cntk", "Function", "Trainer"):
        return NotImplemented
    from regrad_cli.run.old.cntk_beta import on_sequences

    return on_sequences(owner, name)
