"""The built-in learners' common ground: their updates are engine graphs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cntk._base.state import pick_seed
from cntk._format.codec import Size
from cntk._lower.tensor import INDEX, cast, trailing
from cntk._run.feeds import Minibatch
from cntk._run.job import Rows
from cntk._run.plan import Gradient
from cntk.core import NDArrayView, Value, dense_array
from cntk.learners._base import Learner
from cntk.learners._schedules import IGNORE, Schedule, as_schedule
from cntk.variables import Parameter, Variable
from regrad import ops, optim
from regrad.graph import Cell, Node, argument, constant, items
from regrad.runtime import Program, Programs, RowUpdate, Update

_COMMON = 7  # settings that come before the rule's own


@dataclass
class Options:
    """The arguments that every learner takes."""

    l1: float
    l2: float
    noise: Any
    clipping: float
    truncates: bool
    use_mean_gradient: bool | None
    minibatch_size: int | None
    epoch_size: int | None

    def __post_init__(self) -> None:
        if self.use_mean_gradient and self.minibatch_size is not None:
            raise ValueError("Leave out use_mean_gradient, and pass minibatch_size=C.IGNORE.")
        if self.use_mean_gradient:
            self.minibatch_size = IGNORE

    def schedule(self, given: Any) -> Schedule:
        return as_schedule(given, self.minibatch_size, self.epoch_size)


class CompiledLearner(Learner):
    """A step clips the gradient, adds L2, applies the rule, adds noise and shrinks by L1."""

    _slots: ClassVar[int] = 0  # arrays of state for each parameter
    _counts: ClassVar[bool] = False  # whether `_smoothed_count` is in use

    def __init__(self, parameters: Iterable[Parameter], lr: Any, options: Options) -> None:
        super().__init__(parameters, options.schedule(lr), options.minibatch_size)
        if options.use_mean_gradient:
            self._learning_rate_schedule.minibatch_size = IGNORE
        self._options, self._noise = options, as_schedule(options.noise, None, options.epoch_size)
        self._seed, self._smoothed_count = pick_seed(), 0.0
        self._state: dict[Variable, list[Cell]] = {}
        self._programs: Programs[Program] = Programs()

    def reset_learning_rate(self, learning_rate: Any) -> None:
        super().reset_learning_rate(learning_rate)
        if self._options.use_mean_gradient:  # the rate is that of the mean, whatever its unit
            self._learning_rate_schedule.minibatch_size = IGNORE

    # What a subclass defines

    def _rule_settings(self, rate: float, samples: int) -> list[float]:
        return [rate]

    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        raise NotImplementedError(f"{type(self).__name__} has no rule.")

    def _row_rule(
        self, w: Node, g: Node, state: list[Node], settings: list[Node], live: Node
    ) -> Node | None:
        """The rule for the rows that a sparse input touched, if the others are left alone."""
        return None

    def _next_count(self, samples: int) -> float:
        return self._smoothed_count + 1

    # Each step's numbers

    def _per_step(self, momentum: Schedule, samples: int) -> float:
        value = float(self._current(momentum))
        return value ** (samples / momentum.minibatch_size) if momentum.minibatch_size else value

    def _has_stopped(self) -> bool:
        """A rate of zero ends the learning: no state changes, and no samples are counted."""
        return not self._report("Learning rate", self._learning_rate_schedule)

    def _settings(self, samples: int) -> NDArray[Any]:
        schedule, options = self._learning_rate_schedule, self._options
        rate, scale, weight = (
            self._current(schedule) / (schedule.minibatch_size or samples),
            1.0,
            samples,
        )
        if self._minibatch_size == IGNORE:
            rate, scale, weight = rate * samples, 1 / samples, 1
        common = [scale, options.clipping * weight, options.l2 * weight, rate * options.l1 * weight]
        noise = [self._current(self._noise), self._seed % 2**32, self._minibatches * 2.0**32]
        return np.array(common + noise + self._rule_settings(rate, samples), np.float64)

    def _advance(self, samples: int, sweep_end: bool) -> None:
        self._smoothed_count = self._next_count(samples)
        super()._advance(samples, sweep_end)

    # The graph

    def _cells(self, parameter: Variable) -> list[Cell]:
        if parameter not in self._state:
            shape, dtype = parameter.shape, np.promote_types(parameter.dtype, np.float32)
            self._state[parameter] = [
                Cell(np.zeros(shape, dtype), copy=False) for _ in range(self._slots)
            ]
        return self._state[parameter]

    def _updates(
        self, gradients: Mapping[Variable, Node | Rows], settings: Node
    ) -> dict[Cell, Update]:
        updates: dict[Cell, Update] = {}
        scalars: dict[Any, list[Node]] = {}
        for index, parameter in enumerate(self._parameters):
            dtype = np.promote_types(parameter.dtype, np.float32)
            if dtype not in scalars:
                scalars[dtype] = items(ops.unstack(cast(settings, dtype)))
            gradient = gradients[parameter]
            if isinstance(gradient, Rows):
                by_rows = self._row_updates(parameter, gradient, scalars[dtype])
                if by_rows:
                    updates |= by_rows
                    continue
                zeros = ops.full(shape=parameter.shape, value=0, dtype=gradient.rows.dtype)
                gradient = ops.add_rows(zeros, gradient.indices, gradient.rows)
            stream = None
            if self._is_noisy():
                position = ops.slice_axis(settings, axis=0, start=5, stop=7)
                stream = ops.substream(cast(position, np.uint64), index)
            updates |= self._dense_updates(parameter, cast(gradient, dtype), scalars[dtype], stream)
        return updates

    def _is_noisy(self) -> bool:
        return any(self._noise.values)

    def _conditioned(self, g: Node, settings: list[Node]) -> Node:
        if self.is_compatible_mode():
            g = ops.multiply(g, settings[0])
        if math.isinf(self._options.clipping):
            return g
        return (optim.clip_elements if self._options.truncates else optim.clip_norm)(g, settings[1])

    def _dense_updates(
        self, parameter: Parameter, g: Node, settings: list[Node], stream: Node | None
    ) -> dict[Cell, Update]:
        cells, options = self._cells(parameter), self._options
        w, g = cast(parameter._cell.read(), g.dtype), self._conditioned(g, settings)
        if options.l2 > 0 and parameter._regularised:
            g = optim.add_decay(g, w, settings[2])
        w, *state = items(self._rule(w, g, [cell.read() for cell in cells], settings[_COMMON:]))
        if stream:
            noise = ops.draw(stream, kind="normal", shape=w.shape, dtype=w.dtype)
            w = ops.add(w, ops.multiply(noise, settings[4]))
        if options.l1 > 0 and parameter._regularised:
            w = optim.shrink(w, settings[3])
        return {parameter._cell: cast(w, parameter.dtype), **dict(zip(cells, state))}

    def _row_updates(
        self, parameter: Parameter, gradient: Rows, settings: list[Node]
    ) -> dict[Cell, Update]:
        """Update only the rows that have a gradient, or return nothing if all must move."""
        options, size, dtype = self._options, parameter.shape[0], settings[0].dtype
        if (
            options.l1 > 0
            or options.l2 > 0
            or self._is_noisy()
            or (self._slots and not gradient.sparse)
        ):
            return {}
        indices, rows = gradient.indices, cast(gradient.rows, dtype)
        if self._slots or not math.isinf(options.clipping):
            indices, rows = items(ops.merge_rows(indices, rows, size=size))
        g = self._conditioned(rows, settings)
        if not self._slots:  # plain descent is linear, so repeated rows need no merging
            zero, one = constant(0, dtype), constant(1, dtype)
            change = g * items(self._rule(zero, one, [], settings[_COMMON:]))[0]
            return {parameter._cell: RowUpdate(indices, cast(change, parameter.dtype), add=True)}
        cells = [parameter._cell, *self._cells(parameter)]
        w, *state = (cast(ops.take(cell.read(), indices), dtype) for cell in cells)
        live = trailing(ops.less(indices, size), len(parameter.shape) - 1)
        new = self._row_rule(w, g, state, settings[_COMMON:], live)
        if new is None:
            return {}
        return {
            cell: RowUpdate(indices, cast(x, cell.type.dtype)) for cell, x in zip(cells, items(new))
        }

    # Updates outside a trainer's program

    def update(
        self,
        gradient_values: Mapping[Parameter, Any],
        training_sample_count: int,
        is_sweep_end: bool = False,
    ) -> bool:
        if training_sample_count < 1:
            raise ValueError("An update needs at least one sample.")
        if missing := [x for x in self._parameters if x not in gradient_values]:
            raise ValueError(f"There is no gradient for {missing}. Give one for each parameter.")
        gradients = {x: _as_gradient(x, gradient_values[x]) for x in self._parameters}
        return self._step(gradients, training_sample_count, is_sweep_end)

    def _step(
        self, gradients: Mapping[Variable, Gradient | Cell], samples: int, sweep_end: bool
    ) -> bool:
        """A gradient in a cell is flat, and stays on its device."""
        if self._has_stopped():
            return False
        settings = self._settings(samples)
        listed = [gradients[x] for x in self._parameters]
        parts = [_arrays(x, g) for x, g in zip(self._parameters, listed)]
        kinds = tuple(g if isinstance(g, Cell) else getattr(g, "sparse", None) for g in listed)
        key = kinds, self.is_compatible_mode(), tuple(part[0].shape for part in parts if part)

        def build() -> Program:
            nodes = [[argument(x.shape, x.dtype) for x in part] for part in parts]
            given = argument(settings.shape, settings.dtype)
            symbolic = {
                x: _symbolic(x, kind, found)
                for x, kind, found in zip(self._parameters, kinds, nodes)
            }
            arguments = [given, *(node for found in nodes for node in found)]
            return Program(arguments, [], self._updates(symbolic, given))

        self._programs.get(key, build)(settings, *(x for part in parts for x in part))
        self._advance(samples, sweep_end)
        return True

    # State

    def reset_smoothed_gradients(self) -> None:
        self._smoothed_count = 0.0
        for cells in self._state.values():
            for cell in cells:
                cell.value = np.zeros(*cell.type)

    def create_checkpoint(self) -> dict[str, Any]:
        def stacked(parameter: Parameter) -> NDArray[Any]:
            arrays = [cell.value for cell in self._cells(parameter)] or [
                np.zeros((), parameter.dtype)
            ]
            return (
                arrays[0]
                if len(arrays) == 1
                else np.reshape(arrays, (-1, *(parameter.shape[-1:] or (1,))))
            )

        entries = super().create_checkpoint() | {
            "noise_injection_seed": Size(self._seed),
            "master_parameter_updated": True,
            "smoothed_gradients": list(map(stacked, self._parameters)),
        }
        return (
            entries | {"smoothed_count": float(self._smoothed_count)} if self._counts else entries
        )

    def restore_from_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        saved = checkpoint.get("smoothed_gradients")
        if saved is None:  # early releases kept each array under its parameter's uid
            saved = [checkpoint.get(x.uid, ()) for x in self._parameters]
        sizes = [self._slots * math.prod(x.shape) or 1 for x in self._parameters]
        if len(saved) != len(sizes) or (self._slots and [np.size(x) for x in saved] != sizes):
            raise ValueError(
                "The checkpoint is that of another kind of learner, or of other parameters."
            )
        super().restore_from_checkpoint(checkpoint)
        self._seed = int(checkpoint.get("noise_injection_seed", self._seed))
        self._smoothed_count = checkpoint.get("smoothed_count", float(self._minibatches))
        for parameter, array in zip(self._parameters, saved if self._slots else ()):
            for cell, value in zip(
                self._cells(parameter), np.reshape(array, (-1, *parameter.shape))
            ):
                cell.value = value


def _as_gradient(parameter: Parameter, given: Any) -> Gradient:
    array = dense_array(given, parameter.dtype)
    if array.size != math.prod(parameter.shape):
        raise ValueError(f"A gradient of shape {array.shape} does not fit {parameter}.")
    array = array.reshape(parameter.shape)
    if isinstance(given, Value | NDArrayView) and given.is_sparse:
        touched = np.flatnonzero(array.reshape(len(array), -1).any(1))
        return Rows(touched, array[touched], True)
    return Minibatch(array)


def _symbolic(parameter: Variable, kind: Cell | bool | None, nodes: list[Node]) -> Node | Rows:
    if isinstance(kind, Cell):
        return ops.reshape(kind.read(), shape=parameter.shape)
    return nodes[0] if kind is None else Rows(nodes[0], nodes[1], kind)


def _arrays(parameter: Variable, gradient: Gradient | Cell) -> list[NDArray[Any]]:
    if isinstance(gradient, Cell):
        return []
    if isinstance(gradient, Minibatch):
        return [np.asarray(gradient.array, parameter.dtype)]
    count = len(gradient.indices)
    spare = (1 << max(count - 1, 0).bit_length()) - count  # few sizes, so few compilations
    indices = np.pad(gradient.indices.astype(INDEX), (0, spare), constant_values=parameter.shape[0])
    return [indices, np.pad(gradient.rows, [(0, spare)] + [(0, 0)] * (len(parameter.shape) - 1))]
