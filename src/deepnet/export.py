"""Checkpoints as models for `regrad.to_onnx`, `regrad.to_jax` and the `regrad` command."""

import contextlib
import gzip
import os
import zlib
from typing import Any

from deepnet import _places, deepnet_pb2, util
from deepnet.datahandler import DataSet
from deepnet.neuralnet import NeuralNet


def is_checkpoint(path: Any) -> bool:
    """Whether a file begins like a gzipped Model: with its name, then its type or a layer."""
    try:
        with gzip.open(path, "rb") as stream:
            head = stream.read(2**14 + 4)
        end = 2 + head[1] if head[1] < 128 else 3 + head[1] - 128 + 128 * head[2]
        return head[0] == 0x0A and head[end] in (0x10, 0x1A)
    except (OSError, EOFError, zlib.error, IndexError, ValueError, TypeError):
        return False


def _operation_beside(path: str) -> Any:
    """An older checkpoint lacks the statistics for `normalize`. Its other half leads to them."""
    stem, _, tag = path.rpartition("_")
    with contextlib.suppress(OSError, ValueError):
        op = util.ReadOperation(f"{stem}_train_op_{'BEST' if tag == 'BEST' else 'LAST'}")
        DataSet.of(op)
        return op
    return None


def load(path: Any, data_proto: Any = None, standardize: bool = True) -> NeuralNet:
    """The feed-forward net in a checkpoint. It takes and gives one example in each row.

    Layers with `normalize` take and give data in its own units, unless `standardize` is false.
    `data_proto` names the data's .pbtxt file, to take the statistics from there.
    """
    model = util.ReadModel(path)
    place = _places.origin(model)
    place.at("model_type").require(
        model.model_type == deepnet_pb2.Model.FEED_FORWARD_NET,
        "only a FEED_FORWARD_NET can be exported or run this way. For a Boltzmann machine's "
        "states, use python -m deepnet.extract_rbm_representation.",
    )
    owners = [part for part in (*model.layer, *model.edge) if not part.tied]
    place.require(
        all(param.mat for part in owners for param in part.param),
        "this model has no saved weights. Pass a checkpoint, such as NAME_LAST.",
    )
    net = NeuralNet(model)
    net.LoadModelOnGPU()
    layers = [layer for layer in net.layer if layer._standardizes]
    if not standardize:
        for layer in layers:
            layer.hyperparams.normalize = False
    elif data_proto:
        net._find_statistics([DataSet(os.fspath(data_proto))] * 3, layers)
    elif not all(layer._statistics for layer in layers):
        net.e_op = _operation_beside(os.fspath(path))
    return net
