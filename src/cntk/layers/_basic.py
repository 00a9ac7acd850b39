"""Dense, embedding, dropout and normalisation layers."""

from typing import Any

import numpy as np

from cntk import ops
from cntk._base.state import AUTO_SEED
from cntk._base.types import as_shape
from cntk.default_options import default_override_or, is_default_override
from cntk.initializer import glorot_uniform
from cntk.layers._shared import INFERRED, activated, identity, options, ranked
from cntk.ops.functions import BlockFunction, Function
from cntk.variables import Constant, Parameter, Variable


def Dense(
    shape: Any,
    activation: Any = default_override_or(identity),
    init: Any = default_override_or(glorot_uniform()),
    input_rank: int | None = None,
    map_rank: int | None = None,
    bias: Any = default_override_or(True),
    init_bias: Any = default_override_or(0),
    name: str = "",
) -> Function:
    """`activation(times(x, W) + b)`, with outputs of this shape.

    It takes in the whole sample, unless `input_rank` says how many of its last axes to take or
    `map_rank` says how many of its first axes to keep.

    >>> layer = C.layers.Dense(5)
    >>> layer(C.input_variable((2, 3))).shape, layer.W.shape
    ((5,), (2, 3, 5))
    """
    activation, init, bias, init_bias = options(
        Dense, activation=activation, init=init, bias=bias, init_bias=init_bias
    )
    if input_rank is not None and map_rank is not None:
        raise ValueError("Dense takes input_rank or map_rank, but not both.")
    outputs = as_shape(shape)
    inputs = INFERRED * (1 if input_rank is None else input_rank)
    kept = -1 if input_rank is not None else map_rank or 0
    weights = Parameter(inputs + outputs, ranked(init, output_rank=len(outputs)), name="W")
    shift = Parameter(outputs, init_bias, name="b") if bias else None

    @BlockFunction("Dense", name)
    def layer(x: Variable) -> Function:
        y = ops.times(x, weights, len(outputs), kept)
        return activated(activation, y + shift if shift else y)

    return layer


def Embedding(
    shape: Any = None,
    init: Any = default_override_or(glorot_uniform()),
    weights: Any = None,
    name: str = "",
) -> Function:
    """Multiply one-hot inputs, usually sparse, by a table `E`.

    The table is learned if `shape` is given, and is constant if `weights` is.
    """
    table: Variable
    if weights is not None:
        if shape is not None or not is_default_override(init):
            raise ValueError(
                "Constant weights leave no room for shape or init. To train, use init."
            )
        table = Constant(np.array(weights), name="E")
    else:
        (init,) = options(Embedding, init=init)
        if shape is None and not isinstance(init, np.ndarray):
            raise ValueError("Embedding needs a shape to learn, or constant weights.")
        outputs = () if shape is None else as_shape(shape)
        table = Parameter(INFERRED + outputs, ranked(init, output_rank=len(outputs)), name="E")
    return BlockFunction("Embedding", name)(lambda x: ops.times(x, table, len(table.shape) - 1))


def Dropout(
    dropout_rate: float | None = None,
    keep_prob: float | None = None,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """In training, drop elements with the chance `dropout_rate`, or `1 - keep_prob`."""
    if (dropout_rate is None) == (keep_prob is None):
        raise ValueError("Dropout takes either dropout_rate or keep_prob.")
    rate = 1 - (keep_prob or 0) if dropout_rate is None else dropout_rate
    return BlockFunction("Dropout", name)(lambda x: ops.dropout(x, rate, seed))


def Activation(activation: Any = default_override_or(identity), name: str = "") -> Function:
    """An activation function as a layer of its own."""
    (activation,) = options(Activation, activation=activation)
    return BlockFunction("Activation", name)(lambda x: activated(activation, x))


def Label(name: str) -> Function:
    """Pass a value on under a name, by which it can be found later as `model.name`."""
    return Function(lambda x: ops.alias(x, name))


def BatchNormalization(
    map_rank: Any = default_override_or(None),
    init_scale: Any = 1,
    normalization_time_constant: Any = default_override_or(5000),
    blend_time_constant: float = 0,
    epsilon: Any = default_override_or(1e-05),
    use_cntk_engine: Any = default_override_or(False),
    disable_regularization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """`batch_normalization` with its own `scale`, `bias` and running statistics.

    `map_rank=1` shares them over each channel of an image.
    """
    map_rank, time_constant, epsilon, own_engine, spared = options(
        BatchNormalization,
        map_rank=map_rank,
        normalization_time_constant=normalization_time_constant,
        epsilon=epsilon,
        use_cntk_engine=use_cntk_engine,
        disable_regularization=disable_regularization,
    )
    if map_rank not in (None, 1):
        raise NotImplementedError(
            "map_rank is 1 to normalise each channel, or None for each element."
        )
    # Half precision is too coarse for the statistics.
    (dtype,) = options(BatchNormalization, dtype=default_override_or(np.float32))
    dtype = np.float32 if dtype == np.float16 else dtype
    scale, bias = (
        Parameter(INFERRED, x, dtype, name=n) for x, n in ((init_scale, "scale"), (0, "bias"))
    )
    mean, variance, count = (
        Constant(0, shape, dtype, name=f"aggregate_{part}")
        for part, shape in (("mean", INFERRED), ("variance", INFERRED), ("count", ()))
    )

    @BlockFunction("BatchNormalization", name)
    def layer(x: Variable) -> Function:
        return ops.batch_normalization(
            *(x, scale, bias, mean, variance, map_rank == 1, time_constant, blend_time_constant),
            *(epsilon, not own_engine, spared),
            running_count=count,
        )

    return layer


def LayerNormalization(
    initial_scale: Any = 1,
    initial_bias: Any = 0,
    epsilon: Any = default_override_or(1e-05),
    name: str = "",
) -> Function:
    """Centre each sample, divide by its standard deviation plus `epsilon`, then scale and shift."""
    (epsilon,) = options(LayerNormalization, epsilon=epsilon)
    scale = Parameter(INFERRED, initial_scale, name="scale")
    bias = Parameter(INFERRED, initial_bias, name="bias")

    @BlockFunction("LayerNormalization", name)
    def layer(x: Variable) -> Function:
        centred = x - ops.reduce_mean(x)
        spread = ops.sqrt(ops.reduce_mean(centred * centred))
        return centred / (spread + epsilon) * scale + bias

    return layer
