"""Reading, writing and copying models, operations and data sets."""

import contextlib
import gzip
import math
import os
import time
import zlib
from typing import Any

import numpy as np
from google.protobuf import text_format
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from deepnet import _files, _halves, _pbtxt, _pickles, _places, deepnet_pb2
from regrad.io.files import replacing, write_bytes
from regrad.io.text import contents, read_text

Path = str | os.PathLike[str]


def ParameterAsNumpy(param: Any) -> NDArray[np.float32]:
    """The values stored in a Parameter message."""
    shape, data = tuple(param.dimensions), param.mat
    if not shape or len(data) != 4 * math.prod(shape):
        raise ValueError(
            f'The parameter "{param.name}" holds {len(data) // 4} values, and has shape {shape}. '
            "A model has its values once it is saved as a checkpoint."
        )
    return np.frombuffer(data, "<f4").astype(np.float32).reshape(shape)


def NumpyAsParameter(numpy_array: NDArray[Any]) -> bytes:
    """The bytes for a Parameter's `mat`: float32, row by row."""
    return np.asarray(numpy_array, "<f4").tobytes()


def _read(path: Path, message: Any) -> Any:
    path, kind = os.fspath(path), message.DESCRIPTOR.name
    if path.lower().endswith(".pbtxt"):
        _pbtxt.parse(read_text(path), message, path)
        return message
    try:
        message.ParseFromString(_files.unpacked(contents(path), path))
        if not message.ListFields():
            raise DecodeError("it has none of the fields")
    except (DecodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is damaged, or is not a binary deepnet {kind} ({error}). "
            "The name of a text file must end in .pbtxt."
        ) from None
    _places.remember(message, _places.Place(path))
    return message


def ReadModel(proto_file: Path) -> Any:
    """A Model, from a .pbtxt file or a checkpoint."""
    return _read(proto_file, deepnet_pb2.Model())


def ReadOperation(proto_file: Path) -> Any:
    """An Operation, from a .pbtxt file or a checkpoint."""
    return _read(proto_file, deepnet_pb2.Operation())


def ReadData(proto_file: Path) -> Any:
    """A Dataset, from a .pbtxt file or a binary one."""
    return _read(proto_file, deepnet_pb2.Dataset())


def WritePbtxt(output_file: Path, pb: Any) -> None:
    write_bytes(output_file, text_format.MessageToString(pb).encode())


def WriteCheckpointFile(net: Any, t_op: Any, best: bool = False) -> None:
    """Write a Model and its Operation as NAME_BEST, or as NAME_<seconds> and NAME_LAST."""
    stem = os.path.join(_files.joined(t_op.checkpoint_prefix, t_op.checkpoint_directory), net.name)
    tags = ["BEST"] if best else [str(int(time.time())), "LAST"]
    print(f"Writing {'current best model' if best else 'checkpoint'} {stem}_{tags[0]}")
    # Weights hardly compress, so the quickest level loses little.
    model, operation = (gzip.compress(x, 1, mtime=0) for x in _halves.marked(net, t_op))
    # All are written before any takes its place, so that a full disk leaves the last pair whole.
    with contextlib.ExitStack() as drafts:
        for tag, data in [
            (f"train_op_{tags[-1]}", operation),
            *((tag, model) for tag in tags[::-1]),
        ]:
            stream = drafts.enter_context(replacing(f"{stem}_{tag}", like=f"{stem}_LAST"))
            stream.write(data)
            stream.flush()


def _copy(message: Any) -> Any:
    twin = type(message)()
    twin.CopyFrom(message)
    return twin


CopyData = CopyDataset = CopyOperation = CopyModel = CopyLayer = _copy


def LoadMissing(p1: Any, p2: Any) -> Any:
    """A copy of `p1` that takes from `p2` the fields it leaves unset."""
    merged = _copy(p2)
    merged.MergeFrom(p1)
    return merged


def GetPerformanceStats(stat: Any, prefix: str = "") -> str:
    """The part of a progress line that shows one layer's Metrics."""
    count, ranked = stat.count or 1, prefix != "T"
    right = f"{stat.correct_preds / count:.3f} ({int(stat.correct_preds)}/{stat.count})"
    parts = [
        (stat.compute_cross_entropy, f"CE: {stat.cross_entropy / count:.3f}"),
        (stat.compute_correct_preds, f"Acc: {right}"),
        (stat.compute_error, f"E: {stat.error / count:.7f}"),
        (stat.compute_MAP and ranked, f"MAP: {stat.MAP:.3f}"),
        (stat.compute_prec50 and ranked, f"prec50: {stat.prec50:.3f}"),
        (stat.compute_sparsity, f"sp: {stat.sparsity / count:.3f}"),
    ]
    return "".join(f" {prefix}_{text}" for wanted, text in parts if wanted)


def Accumulate(acc: Any, perf: Any) -> None:
    """Add the sums of one Metrics to another's."""
    for name in ("count", "cross_entropy", "error", "correct_preds", "sparsity"):
        setattr(acc, name, getattr(acc, name) + getattr(perf, name))


def _subclass(base: Any, test: str, proto: Any) -> Any:
    """The newest subclass that claims the message with a test, or a kind, of its own."""
    for cls in reversed(base.__subclasses__()):
        if found := _subclass(cls, test, proto):
            return found
        if {test, "_kind"} & vars(cls).keys() and getattr(cls, test)(proto):
            return cls
    return None


def CreateLayer(layer_class: Any, proto: Any, *args: Any, **kwargs: Any) -> Any:
    """A layer of the subclass whose `IsLayerType` accepts the message, or None."""
    cls = _subclass(layer_class, "IsLayerType", proto)
    return cls(proto, *args, **kwargs) if cls else None


def CreateEdge(edge_class: Any, proto: Any, *args: Any, **kwargs: Any) -> Any:
    """An edge of the subclass whose `IsEdgeType` accepts the message, or a plain one."""
    return (_subclass(edge_class, "IsEdgeType", proto) or edge_class)(proto, *args, **kwargs)


def save(fname: Path, var_list: str, source_dict: dict[str, Any]) -> None:
    """Write the arrays that `var_list` names, apart by spaces, as gzipped pickles."""
    names = var_list.split()
    _pickles.write(fname, [names, *(source_dict[name] for name in names)])


def load(fname: Path, target_dict: dict[str, Any], verbose: bool = False) -> None:
    """Read what `save` wrote into a dictionary."""
    names, *arrays = _pickles.read(fname)
    if verbose:
        print(names)
    target_dict.update(zip(names, arrays, strict=True))
