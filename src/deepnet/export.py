"""Checkpoints as models for `regrad.to_onnx`, `regrad.to_jax` and the `regrad` command."""

import gzip
import zlib
from typing import Any

from deepnet import _places, deepnet_pb2, util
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


def load(path: Any) -> NeuralNet:
    """The feed-forward net in a checkpoint. It takes and gives one example in each row."""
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
    for layer in net.input_datalayer:
        if layer.hyperparams.normalize and layer.activation != layer.hyperparams.REPLICATED_SOFTMAX:
            layer._place.setting("normalize").warn(
                "a checkpoint lacks the data's mean and std. Standardise this input yourself."
            )
    return net
