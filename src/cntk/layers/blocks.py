"""Recurrent cells, and the parts that they are made of."""

import math
import warnings
from typing import Any

from cntk import ops
from cntk._base.types import Shape, as_shape
from cntk.default_options import default_override_or
from cntk.initializer import glorot_uniform
from cntk.layers._shared import INFERRED, activated, identity, options
from cntk.ops import sigmoid, tanh, times
from cntk.ops.functions import BlockFunction, Function
from cntk.variables import Parameter, Variable


def UntestedBranchError(name: str) -> None:
    """Refuse a case that has not been implemented."""
    raise NotImplementedError(f"{name} is not supported. Express it with other operators.")


def ForwardDeclaration(name: str = "forward_declaration") -> Variable:
    """A placeholder whose method `resolve_to(value)` closes a recurrence.

    >>> x = C.sequence.input_variable(())
    >>> total = C.layers.ForwardDeclaration()
    >>> running = C.sequence.past_value(total) + x
    >>> total.resolve_to(running)
    >>> running.eval([[1, 2, 3]])[0].tolist()
    [1.0, 3.0, 6.0]
    """
    declared: Any = ops.placeholder(name=name)

    def resolve_to(value: Any) -> None:
        ops.combine(value).replace_placeholders({declared: value})

    declared.resolve_to = resolve_to
    return declared


def Stabilizer(
    steepness: float = 4, enable_self_stabilization: Any = default_override_or(True), name: str = ""
) -> Function:
    """Multiply by a learned positive number, `softplus(alpha, steepness)`, which starts at 1."""
    if not options(Stabilizer, enable_self_stabilization=enable_self_stabilization)[0]:
        return identity
    alpha = Parameter((), math.log(math.expm1(steepness)) / steepness, name="alpha")
    return BlockFunction("Stabilizer", name)(lambda x: ops.softplus(alpha, steepness) * x)


class _Cell:
    """The sizes and parameters that all cells have."""

    def __init__(
        self, layer: Any, shape: Any, cell_shape: Any, gates: tuple[int, int], *chosen: Any
    ) -> None:
        names = ("activation", "init", "init_bias", "enable_self_stabilization")
        self.activation, self.init, init_bias, self.stable = options(
            layer, **dict(zip(names, chosen))
        )
        self.outer: Shape = as_shape(shape)
        self.inner: Shape = self.outer if cell_shape is None else as_shape(cell_shape)
        if len(self.outer) != 1 or len(self.inner) != 1:
            raise ValueError("The state of a cell is a vector. Give shape and cell_shape one size.")
        from_input, from_state = (self.inner[0] * count for count in gates)
        self.b = Parameter(from_input, init_bias, name="b")
        self.W = self.weights(INFERRED + (from_input,), "W")
        self.H = self.weights(self.outer + (from_state,), "H")
        self.P = None if cell_shape is None else self.weights(self.inner + self.outer, "P")
        self.steady_h, self.steady_p = self.stabilizer("dh"), self.stabilizer("P")

    def weights(self, shape: Shape, name: str) -> Parameter:
        return Parameter(shape, self.init, name=name)

    def stabilizer(self, of: str) -> Any:
        layer = Stabilizer(enable_self_stabilization=self.stable, name=f"{of}_stabilizer")
        return lambda x: activated(layer, x)

    def parts(self, x: Function, count: int) -> list[Function]:
        size = self.inner[0]
        return [ops.slice(x, -1, i * size, (i + 1) * size) for i in range(count)]

    def projected(self, h: Function) -> Function:
        return h if self.P is None else times(self.steady_p(h), self.P)


def LSTM(
    shape: Any,
    cell_shape: Any = None,
    activation: Any = default_override_or(tanh),
    use_peepholes: Any = default_override_or(False),
    init: Any = default_override_or(glorot_uniform()),
    init_bias: Any = default_override_or(0),
    enable_self_stabilization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """One step `(h, c, x) -> (h, c)` of a long short-term memory, for use in `Recurrence`.

    `b + x W + h H` holds the input gate, the candidate, the forget gate and the output gate.
    With `cell_shape` the cell has that size, and `P` projects the output to `shape`.
    """
    cell = _Cell(
        LSTM, shape, cell_shape, (4, 4), activation, init, init_bias, enable_self_stabilization
    )
    (peeping,) = options(LSTM, use_peepholes=use_peepholes)
    peepholes = {gate: cell.weights(cell.inner, f"C{gate}") for gate in "ifo" if peeping}
    steady_old, steady_new = cell.stabilizer("dc"), cell.stabilizer("c")

    def gate(which: str, x: Function, seen: Any) -> Function:
        return sigmoid(x + peepholes[which] * seen if peeping else x)

    @BlockFunction("LSTM", name)
    def step(dh: Variable, dc: Variable, x: Variable) -> tuple[Function, Function]:
        summed = cell.b + times(x, cell.W) + times(cell.steady_h(dh), cell.H)
        enter, candidate, forget, leave = cell.parts(summed, 4)
        old = steady_old(dc)
        c = gate("f", forget, old) * dc + gate("i", enter, old) * activated(
            cell.activation, candidate
        )
        return cell.projected(gate("o", leave, steady_new(c)) * activated(cell.activation, c)), c

    return step


def GRU(
    shape: Any,
    cell_shape: Any = None,
    activation: Any = default_override_or(tanh),
    init: Any = default_override_or(glorot_uniform()),
    init_bias: Any = default_override_or(0),
    enable_self_stabilization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """One step `(h, x) -> h` of a gated recurrent unit, for use in `Recurrence`.

    `b + x W` holds the update gate, the reset gate and the candidate. `H` serves the two gates,
    and `H1` takes the reset state to the candidate.
    """
    cell = _Cell(
        GRU, shape, cell_shape, (3, 2), activation, init, init_bias, enable_self_stabilization
    )
    to_candidate = cell.weights(cell.outer + cell.inner, "H1")

    @BlockFunction("GRU", name)
    def step(dh: Variable, x: Variable) -> Function:
        h = cell.steady_h(dh)
        x_keep, x_reset, x_new = cell.parts(cell.b + times(x, cell.W), 3)
        h_keep, h_reset = cell.parts(times(h, cell.H), 2)
        keep, reset = sigmoid(x_keep + h_keep), sigmoid(x_reset + h_reset)
        candidate = activated(cell.activation, x_new + times(h * reset, to_candidate))
        return cell.projected((1 - keep) * candidate + keep * h)

    return step


def RNNStep(
    shape: Any,
    cell_shape: Any = None,
    activation: Any = default_override_or(sigmoid),
    init: Any = default_override_or(glorot_uniform()),
    init_bias: Any = default_override_or(0),
    enable_self_stabilization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """One step `(h, x) -> activation(x W + h H + b)`, for use in `Recurrence`."""
    cell = _Cell(
        RNNStep, shape, cell_shape, (1, 1), activation, init, init_bias, enable_self_stabilization
    )

    @BlockFunction("RNNStep", name)
    def step(dh: Variable, x: Variable) -> Function:
        summed = times(x, cell.W) + times(cell.steady_h(dh), cell.H) + cell.b
        return cell.projected(activated(cell.activation, summed))

    return step


def RNNUnit(
    shape: Any,
    cell_shape: Any = None,
    activation: Any = default_override_or(sigmoid),
    init: Any = default_override_or(glorot_uniform()),
    init_bias: Any = default_override_or(0),
    enable_self_stabilization: Any = default_override_or(False),
    name: str = "",
) -> Function:
    """An older name for `RNNStep`."""
    warnings.warn("RNNUnit is now called RNNStep.", DeprecationWarning, stacklevel=2)
    return RNNStep(shape, cell_shape, activation, init, init_bias, enable_self_stabilization, name)
