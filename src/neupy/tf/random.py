"""Random tensors. They have a generator of their own, and leave NumPy's global one alone."""

from typing import Any

import numpy as np

from neupy.tf import values
from neupy.tf.tensor import Tensor, apply, named
from regrad import ops
from regrad.graph import Node, argument

_generator = np.random.default_rng()


def set_random_seed(seed: int | None) -> None:
    global _generator
    _generator = np.random.default_rng(seed)


set_seed = set_random_seed


def generator(seed: int | None = None) -> np.random.Generator:
    return _generator if seed is None else np.random.default_rng(seed)


class Stream(Tensor):
    """A random stream that is new in each call."""

    def __init__(self, seed: int | None) -> None:
        super().__init__(self._unavailable)
        self._own = None if seed is None else generator(seed)

    def _unavailable(self) -> Node:
        raise ValueError("This draws random numbers outside training. Draw only if `training`.")

    def trial(self, size: int) -> Node:
        return argument((2,), np.uint64)

    def fresh(self) -> np.ndarray:
        return np.array([(self._own or _generator).integers(2**63), 0], np.uint64)


def streams_along(stream: Stream, sequence: Tensor) -> Tensor:
    """A stream of its own for each step of a sequence."""

    def rule(stream: Node, steps: Any) -> Node:
        places = ops.iota(size=values.shape_of(steps)[0])
        return ops.substream(stream, ops.expand_dims(places, axes=(1,)))

    return Tensor(rule, stream, sequence)


def _draw(kind: str, shape: Any, dtype: Any, seed: int | None) -> Tensor:
    def rule(stream: Node, sizes: Any) -> Node:
        sizes = values.integers(sizes, "shape of a random tensor")
        return ops.draw(stream, kind=kind, shape=sizes, dtype=np.dtype(dtype))

    return Tensor(rule, Stream(seed), shape)


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = np.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    return named(_draw("normal", shape, dtype, seed) * stddev + mean, name)


def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = np.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    if np.dtype(dtype).kind == "f":
        width = (1 if maxval is None else maxval) - minval
        return named(_draw("uniform", shape, dtype, seed) * width + minval, name)
    if maxval is None:
        raise ValueError("Random integers need a maxval.")
    return Tensor(
        lambda x: values.node(x, dtype),
        apply(ops.floor, uniform(shape, minval, maxval, np.float64, seed)),
        name=name,
    )
