"""Running a jaxpr in NumPy, for calls that are over before a compilation would be."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.extend.core import Literal

from regrad.runtime.numpy_rules import RULES, Kernel

# The primitives that only wrap another jaxpr, and the parameter that holds it.
_WRAPPERS = {
    "jit": "jaxpr",
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "checkpoint": "jaxpr",
    "remat2": "jaxpr",
}
# Rough costs in seconds. They are constants, so that the choice of tier is the same in every run.
_PER_STEP, _PER_ELEMENT, _PER_PRODUCT = 1.5e-6, 1.5e-9, 5e-11


class NoRule(Exception):
    """The jaxpr has a primitive that only the compiler knows."""


class Interpreter:
    """A jaxpr as a flat list of NumPy calls between numbered slots."""

    def __init__(self, closed: Any) -> None:
        self.seconds = 0.0  # an estimate for one call
        self.size = 0  # the number of primitives
        self._count = len(closed.jaxpr.invars)
        self._slots: list[Any] = [None] * self._count
        self._steps: list[tuple[Kernel, list[int], list[int] | int, list[int]]] = []
        self._outputs = self._inline(closed, list(range(self._count)))
        needed, steps = set(self._outputs), []
        for step in reversed(self._steps):
            _, inputs, outputs, last_uses = step
            if not needed.isdisjoint(outputs if isinstance(outputs, list) else [outputs]):
                last_uses.extend(set(inputs) - needed)
                needed.update(inputs)
                steps.append(step)
        self._steps = steps[::-1]

    def _slot(self, value: Any = None) -> int:
        self._slots.append(value)
        return len(self._slots) - 1

    def _inline(self, closed: Any, inputs: list[int]) -> list[int]:
        jaxpr = getattr(closed, "jaxpr", closed)
        places = dict(zip(jaxpr.invars, inputs, strict=True))
        for variable, value in zip(jaxpr.constvars, getattr(closed, "consts", ()), strict=True):
            places[variable] = self._slot(np.asarray(value, variable.aval.dtype))

        def place(x: Any) -> int:
            kind: Any = x.aval
            return (
                self._slot(np.asarray(x.val, kind.dtype)) if isinstance(x, Literal) else places[x]
            )

        for equation in jaxpr.eqns:
            name, operands = equation.primitive.name, list(map(place, equation.invars))
            if name in _WRAPPERS:
                results = self._inline(equation.params[_WRAPPERS[name]], operands)
            else:
                results = [self._slot() for _ in equation.outvars]
                targets = results if equation.primitive.multiple_results else results[0]
                self._steps.append((self._kernel(equation), operands, targets, []))
            places.update(zip(equation.outvars, results))
        return list(map(place, jaxpr.outvars))

    def _kernel(self, equation: Any) -> Kernel:
        name, types = (
            equation.primitive.name,
            [x.aval for x in (*equation.invars, *equation.outvars)],
        )
        try:
            if name == "scan":
                return self._loop(equation, **equation.params)
            plain = all(isinstance(x.dtype, np.dtype) and x.dtype.kind in "biuf" for x in types)
            kernel = RULES[name](equation, **equation.params) if plain and name in RULES else None
        except (TypeError, KeyError):  # another release of JAX has other parameters
            kernel = None
        if kernel is None:
            raise NoRule(name)
        self.size += 1
        self.seconds += _cost(equation)
        return kernel

    def _loop(
        self,
        equation: Any,
        jaxpr: Any,
        length: int,
        reverse: bool,
        **parts: Any,
    ) -> Kernel:
        if "ft_in" in parts:  # JAX 0.11 and later
            num_consts, num_carry, _ = map(len, parts["ft_in"].unpack())
        else:
            num_consts, num_carry = parts["num_consts"], parts["num_carry"]
        body, first = Interpreter(jaxpr), num_consts + num_carry
        types = [x.aval for x in equation.outvars[num_carry:]]
        self.size += body.size
        self.seconds += length * (body.seconds + _PER_STEP * (1 + len(types)))

        def loop(*operands: Any) -> list[Any]:
            state = list(operands[num_consts:first])
            stacks = [np.empty(x.shape, x.dtype) for x in types]
            for at in range(length)[:: -1 if reverse else 1]:
                results = body([*operands[:num_consts], *state, *(x[at] for x in operands[first:])])
                state = results[:num_carry]
                for stack, value in zip(stacks, results[num_carry:]):
                    stack[at] = value
            return state + stacks

        return loop

    def __call__(self, arrays: Sequence[Any]) -> list[Any]:
        """The results may be views of the arguments."""
        slots = [*arrays, *self._slots[self._count :]]
        for kernel, inputs, outputs, last_uses in self._steps:
            result = kernel(*[slots[i] for i in inputs])
            for index in last_uses:
                slots[index] = None
            if type(outputs) is int:
                slots[outputs] = result
            else:
                for index, value in zip(outputs, result):  # type: ignore[arg-type]
                    slots[index] = value
        return [slots[i] for i in self._outputs]


def _cost(equation: Any) -> float:
    name, result = equation.primitive.name, equation.outvars[0].aval
    if name in ("reshape", "squeeze", "transpose", "slice", "broadcast_in_dim", "stop_gradient"):
        return _PER_STEP
    elements, products = max(x.aval.size for x in (*equation.invars, *equation.outvars)), 0
    if name == "dot_general":
        inner = equation.params["dimension_numbers"][0][0]
        products = result.size * math.prod(equation.invars[0].aval.shape[axis] for axis in inner)
        elements = result.size + elements // 8
    elif name == "conv_general_dilated":
        kernel = equation.invars[1].aval
        filters = kernel.shape[equation.params["dimension_numbers"].rhs_spec[0]]
        products = result.size * kernel.size // filters
        elements += products // filters // 2
    elif name == "reduce_window_sum":
        elements = 4 * result.size * math.prod(equation.params["window_dimensions"])
    elif name in ("gather", "scatter-add"):
        moved = equation.invars[-1].aval.size * 20 + result.size
        return 20 * _PER_STEP + moved * _PER_ELEMENT
    slowness = 100 if products and result.dtype.name not in ("float32", "float64") else 1  # no BLAS
    return _PER_STEP + elements * _PER_ELEMENT + products * _PER_PRODUCT * slowness
