"""A graph without blocks, in an order that can be run, with each cycle as one unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cntk._base import axes
from cntk._graph.primitive import Primitive, components, postorder, producers
from cntk._graph.rnn_stack import expand
from cntk.variables import Constant, Stored, Variable
from regrad.graph import Scope, new_layer

_NEUTRAL = {"Sum": 0.0, "Max": -math.inf, "Min": math.inf, "Prod": 1.0, "LogSum": -math.inf}


@dataclass(eq=False)
class Loop:
    """The primitives of a cycle, ordered for one step, and the delays that close it."""

    body: list[Primitive]
    delays: list[Primitive]


Unit = Primitive | Loop


def members(unit: Unit) -> list[Primitive]:
    return unit.delays + unit.body if isinstance(unit, Loop) else [unit]


def is_fixed(variable: Variable) -> bool:
    """Whether it is a one-element constant that has never been set. It is compiled in."""
    return isinstance(variable, Constant) and not variable._version and set(variable.shape) <= {1}


def fixed_number(variable: Variable) -> float | None:
    return float(variable._stored().value.item()) if is_fixed(variable) else None


class FlatGraph:
    """The part of the graph under `root` that the `wanted` variables need."""

    def __init__(self, root: Primitive, wanted: Sequence[Variable]) -> None:
        self._alias: dict[Variable, Variable] = {}
        self.scopes: dict[Primitive, Scope] = {}
        self._open(root, ())
        known = {x for p in self.scopes for x in (*p.inputs, *p.outputs)}
        for variable in wanted:
            if variable not in known:
                raise ValueError(f"{variable} is not part of this function's graph.")
        self.operands: dict[Primitive, list[Variable]] = {}
        self.wanted = [self.resolve(x) for x in wanted]
        self.order, cyclic = postorder(_producers(self.wanted), self._below)
        self.units: list[Unit] = self._with_loops() if cyclic else list(self.order)
        self.users: dict[Variable, list[Primitive]] = {x: [] for x in self.wanted}
        for p in self.order:
            for operand in self.operands[p]:
                self.users.setdefault(operand, []).append(p)
            for written in (
                x for place, x in enumerate(self.operands[p]) if place in p.info.writes
            ):
                if isinstance(written, Stored) and not written._version:
                    written.record_value_update()  # other graphs must not compile it in
        self.inputs = [x for x in self.users if not x._producer and not isinstance(x, Stored)]

    def _open(self, root: Primitive, outer: Scope) -> None:
        """Note what the variables of each block stand for, and the layers around each primitive."""
        pending = [(root, outer)]
        for top, around in pending:
            for p in postorder([top], lambda p: [q for q in producers(p) if q not in self.scopes])[
                0
            ]:
                scope = self.scopes[p] = around + p.scope
                if p.body:
                    self._alias.update(zip(p.holes, p.arguments))
                    self._alias.update(zip(p.outputs, p.body.outputs))
                    pending.append((p.body, (*scope, new_layer(p.block_op, p.name))))

    def assumptions(self) -> list[bool]:
        """What a translation takes as fixed, though a program can change it."""
        constants = [is_fixed(x) for x in self.users if isinstance(x, Constant)]
        rates = [p.attributes["dropoutRate"] for p in self.order if p.op == "Dropout"]
        return constants + [test for rate in rates for test in (not rate, 0 < rate < 1)]

    def resolve(self, variable: Variable) -> Variable:
        """The leaf or the output of a plain primitive that a variable stands for."""
        passed = set()
        while variable not in passed:
            passed.add(variable)
            producer = variable._producer
            if variable not in self._alias and producer and producer.op == "OptimizedRNNStack":
                expanded = expand(producer)
                self._open(
                    expanded, (*self.scopes[producer], new_layer(producer.op, producer.name))
                )
                self._alias[variable] = expanded.outputs[0]
            if variable not in self._alias:
                return variable
            variable = self._alias[variable]
        raise ValueError(f"{variable} is defined as itself. Put a past_value into the cycle.")

    def _below(self, p: Primitive) -> list[Primitive]:
        if p not in self.operands:
            self.operands[p] = [self.resolve(x) for x in p.inputs]
        return _producers(self.operands[p])

    def _with_loops(self) -> list[Unit]:
        return [
            self._loop(group) if len(group) > 1 or group[0] in self._below(group[0]) else group[0]
            for group in components(self.order, self._below)
        ]

    def _loop(self, group: list[Primitive]) -> Loop:
        delays = [p for p in group if p.info.delay]
        inside = dict.fromkeys(p for p in group if not p.info.delay)
        body, cyclic = postorder(inside, lambda p: [q for q in self._below(p) if q in inside])
        if cyclic or any(self.operands[p][1]._producer in group for p in delays):
            fix = "Every cycle must pass through the first operand of past_value or future_value."
            raise group[-1].error(RuntimeError, "A value depends on itself at the same step.", fix)
        if len({p.info.delay for p in delays}) > 1:
            fix = "Use two separate recurrences, one for each direction."
            raise delays[0].error(ValueError, "One cycle looks both back and ahead.", fix)
        return Loop(body, delays)

    def is_flag(self, variable: Variable, depth: int = 8) -> bool:
        """Whether the variable can be seen to hold only zeros and ones."""
        p = variable._producer
        if p is None or not depth:
            return fixed_number(variable) in (0, 1)
        operands = self.operands[p]
        if p.op == "Minus" and fixed_number(operands[0]) == 1:
            operands = operands[1:]
        elif p.info.copies:
            operands = operands[:1]
        elif not p.info.delay and p.op != "ElementTimes":
            return p.info.flag
        return all(self.is_flag(x, depth - 1) for x in operands)

    def only_indexes(self, variable: Variable) -> bool:
        """Whether the variable serves as indices or lengths, and as nothing else."""
        return variable not in self.wanted and all(
            (p.op == "StopGradient" or p.info.indices == place)
            and (p.op not in ("StopGradient", "PackedIndex") or self.only_indexes(p.outputs[0]))
            for p in self.users.get(variable, ())
            for place, operand in enumerate(self.operands[p])
            if operand is variable
        )

    def step_range(self, variable: Variable) -> tuple[int, int] | None:
        """The begin and end, as `sequence.slice` takes them, if a condition picks such a range."""
        p = variable._producer
        if p is None or not (p.info.delay or p.op in ("Minus", "ElementTimes")):
            return None
        first, second = self.operands[p]
        if p.info.delay:
            source, offset = first._producer, p.attributes["offset"]
            spread = source and source.op == "ReconcileDynamicAxis" and self.operands[source][0]
            if spread and (fixed_number(spread), fixed_number(second)) == (0, 1):
                return (0, offset) if p.info.delay > 0 else (-offset, 0)
        elif p.op == "Minus":
            inner = second._producer and second._producer.info.delay and self.step_range(second)
            if inner and fixed_number(first) == 1:
                return inner[1], inner[0]
        elif all(x._producer and x._producer.op != p.op for x in (first, second)):
            parts = self.step_range(first), self.step_range(second)
            if (
                parts[0]
                and parts[1]
                and not all(x[0] for x in parts if x)
                and not all(x[1] for x in parts if x)
            ):
                return parts[0][0] + parts[1][0], parts[0][1] + parts[1][1]
        return None

    def shows_padding(self, p: Primitive) -> bool:
        """Whether the number of padded steps can reach a result through this primitive."""
        if p.op != "UnpackSequenceOp":
            return False
        padding, rank = p.attributes["sequenceUnpackPaddingValue"], len(p.outputs[0].shape)
        return any(x in self.users for x in p.outputs[1:]) or (
            p.outputs[0] in self.wanted
            or not all(
                q.op == "ReduceElements"
                and 0 in axes.reduced_positions(q.attributes, rank)
                and _NEUTRAL.get(q.attributes["reductionOpName"]) == padding
                for q in self.users[p.outputs[0]]
            )
        )


def _producers(variables: Sequence[Variable]) -> list[Primitive]:
    return [x._producer for x in variables if x._producer]
