"""Finding the loops that are standard LSTM, GRU and plain layers, by what they compute."""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from regrad import ops
from regrad.export.formulas import (
    Activation,
    Formula,
    Matrix,
    Product,
    Projection,
    Reader,
    Roles,
    State,
    Unusual,
    Vector,
    alone,
    formula,
    need,
    negated,
    plus,
    times,
    uniform_value,
)
from regrad.graph import Node, Type, ancestors, blame, constant, dependents, identical, items
from regrad.ops.recurrent import ACTIVATIONS, GATES


def standard_recurrences(
    outputs: Sequence[Node], kinds: Collection[str] = GATES, folding: bool = False
) -> list[Node]:
    """The same outputs, with `ops.recurrent` in the place of each scan of one of these kinds.

    Its weights only rearrange those of the model, with zeros where that has none, and with the
    sign changed for a GRU whose gate admits the new state. With `folding`, which suits inference,
    they may also be sums and products of weights, and peepholes are taken.

    Positions past a sequence's length, which mean nothing, may change.
    """
    order = ancestors(outputs)
    data = dependents(order, {x for x in order if x.op == "argument" or x.op in ops.RANDOM})
    users: dict[Node, list[Node]] = defaultdict(list)
    for node in order:
        for x in node.inputs:
            users[x].append(node)
    for x in outputs:
        users[x].append(x)
    new: dict[Node, Node] = {}
    for node in order:
        if node.op == "scan":
            with contextlib.suppress(Unusual), blame(node.source, node.scope):
                new |= _Layer(Reader(node, data, folding), new).results(kinds, users)
        if node not in new:
            new[node] = node.with_inputs([new[x] for x in node.inputs])
    return [new[x] for x in outputs]


class _Gate(NamedTuple):
    inputs: dict[tuple[Node, Roles], Node]  # the matrix for each sequence
    hidden: Node
    input_bias: Node | None
    hidden_bias: Node | None
    peephole: Node | None


def _activations(x: Formula, op: object) -> list[Activation]:
    found = {f for term, _ in x for f in term if isinstance(f, Activation) and f.op is op}
    return list(found)


def _ages(factors: Iterable[object]) -> list[tuple[int, int]]:
    """An order for terms that is the same in every build, which that of a set is not."""
    weights = (x.matrix if isinstance(x, Product | Projection) else x for x in factors)
    return sorted((x.node.serial, x.start or 0) for x in weights if isinstance(x, Vector | Matrix))


def _reshaped(x: Node, shape: tuple[int, ...]) -> Node:
    if x.op in (ops.broadcast, ops.reshape) and identical(x.inputs[0].shape, shape):
        return x.inputs[0]
    return x if identical(x.shape, shape) else ops.reshape(x, shape=shape)


def _transposed(x: Node, order: Sequence[int]) -> Node:
    return x if list(order) == sorted(order) else ops.transpose(x, order=tuple(order))


def _joined(parts: Sequence[Node], axis: int = 0) -> Node:
    return ops.concatenate(*parts, axis=axis) if parts[1:] else parts[0]


class _Layer:
    """One scan. `new` has the stand-ins for the nodes before it."""

    def __init__(self, reader: Reader, new: dict[Node, Node]) -> None:
        self.reader, self.scan, self.new = reader, reader.scan, new
        need(reader.states in (1, 2) and self.scan.inputs[0].ndim)
        self.size, self.dtype = self.scan.inputs[0].shape[-1], self.scan.inputs[0].dtype
        self.steps = self.scan.inputs[reader.states].shape[0]
        need(self.dtype.kind == "f")
        self.states = [reader.whole(x) for x in reader.body.outputs[: reader.states]]

    def results(self, kinds: Collection[str], users: dict[Node, list[Node]]) -> dict[Node, Node]:
        """A stand-in for each result of the scan that is used."""
        reader = self.reader
        if reader.lengths:
            reader.live = False
            for index, x in enumerate(reader.body.outputs[: reader.states]):
                need(reader.whole(x) == alone(State(index)))
            reader.live = True
        lengths = reader.lengths
        need(lengths is None or identical(lengths.shape, (reader.batch,)))
        kind, gates, order = self._lstm() if reader.states == 2 else self._single()
        need(kind in kinds)
        every, *last = items(self._node(kind, gates, order))
        found = {}
        for item in users[self.scan]:
            index = item.attributes["index"]
            if index < reader.states:
                found[item] = _reshaped(last[order.index(index)], item.shape)
                continue
            value = reader.whole(reader.body.outputs[index])
            need(value in self.states and reader.lengths is lengths)
            state = order.index(self.states.index(value))
            ends = [x for x in users[item] if self._takes_the_end(x)]
            need(state == 0 or len(ends) == len(users[item]))
            found |= {x: _reshaped(last[state], x.shape) for x in ends}
            found[item] = _reshaped(every, item.shape)
        return found

    def _takes_the_end(self, node: Node) -> bool:
        """Whether this picks, from each sequence, the step that was computed last."""
        if node.op is not ops.take_steps or node.inputs[1].ndim != 1:
            return False
        place, reverse = node.inputs[1], self.scan.attributes["reverse"]
        while place.op in (ops.cast, ops.label):
            place = place.inputs[0]

        def applies(x: Node, op: object, number: int) -> bool:
            return x.op is op and x.inputs[1].op == "constant" and _is(x.inputs[1], number)

        if not applies(place, ops.minimum if reverse else ops.maximum, 0):
            return False
        if not reverse and not applies(place := place.inputs[0], ops.add, -1):
            return False
        count = place.inputs[0]
        if self.reader.lengths:
            return count is self.reader.lengths
        return count.op is ops.full and identical(count.attributes["value"], self.steps)

    def _lstm(self) -> tuple[str, list[_Gate], list[int]]:
        h = int(len(self.states[0]) != 1)
        hidden, cell, old = self.states[h], self.states[1 - h], State(1 - h)
        leave, candidate = _activations(hidden, ops.sigmoid), _activations(cell, ops.tanh)
        both = _activations(cell, ops.sigmoid)
        need(len(leave) == len(candidate) == 1 and len(both) == 2)
        need(hidden == alone(leave[0], Activation(ops.tanh, cell)))
        for enter, forget in (both, both[::-1]):
            if cell == plus(alone(forget, old), alone(enter, candidate[0])):
                seen = zip(
                    (enter, forget, *candidate, *leave), (alone(old), alone(old), None, cell)
                )
                state = alone(State(h))
                return "lstm", [self._gate(x.of, state, c) for x, c in seen], [h, 1 - h]
        raise Unusual

    def _single(self) -> tuple[str, list[_Gate], list[int]]:
        (hidden,), old = self.states, alone(State(0))
        for kind, op in ACTIVATIONS.items():
            if (found := _activations(hidden, op)) and hidden == alone(found[0]):
                return kind, [self._gate(found[0].of, old)], [0]
        gates, candidates = _activations(hidden, ops.sigmoid), _activations(hidden, ops.tanh)
        need(len(gates) == len(candidates) == 1)
        candidate, total = alone(*candidates), candidates[0].of
        change = times(alone(*gates), plus(old, negated(candidate)))
        keeps = hidden == plus(candidate, change)
        need(keeps or hidden == plus(old, negated(change)))
        keep = self._gate(gates[0].of, old)
        if not keeps:  # 1 - sigmoid(x) is sigmoid(-x)
            inputs = {key: -x for key, x in keep.inputs.items()}
            keep = _Gate(inputs, -keep.hidden, *(x and -x for x in keep[2:]))
        inside = [f.of for term, _ in total for f in term if isinstance(f, Product)]
        after, before = (_activations(x, ops.sigmoid) for x in (total, plus(*inside)))
        need(len(after + before) == 1)
        reset = (after + before)[0]
        if before:
            last = self._gate(total, times(alone(reset), old))
        else:
            scaled = formula((term - {reset}, k) for term, k in total if reset in term)
            rest = formula(pair for pair in total if reset not in pair[0])
            need(not any(isinstance(f, Projection) for term, _ in scaled for f in term))
            need(not any(isinstance(f, Product) for term, _ in rest for f in term))
            last = self._gate(plus(_placed(scaled, True), _placed(rest, False)), old, sides=True)
            need(all(term for term, _ in scaled))
        return "gru_reset_first" if before else "gru", [self._gate(reset.of, old), keep, last], [0]

    def _gate(
        self, total: Formula, state: Formula, cell: Formula | None = None, sides: bool = False
    ) -> _Gate:
        """The weights of an affine function of the input and `state`.

        With `sides`, it matters whether a bias is the input's or the state's.
        """
        inputs, hidden, peeping = {}, [], []
        biases: tuple[list[Node], list[Node]] = [], []
        for term, factor in sorted(total, key=lambda pair: _ages(pair[0])):
            vectors = [f for f in term if isinstance(f, Vector)]
            match list(term.difference(vectors)):
                case []:
                    biases[any(x.in_loop for x in vectors)].append(self._scale(vectors, factor))
                case [Projection(source, roles, matrix)] if not vectors and factor == 1:
                    need((source, roles) not in inputs)
                    inputs[source, roles] = self._matrix(matrix)
                case [Product(of, matrix)] if not vectors and factor == 1:
                    need(identical(matrix.rows, self.size))
                    weights, scale = self._matrix(matrix), self._ratio(of, state)
                    hidden.append(weights * scale if scale else weights)
                case _:
                    peeping.append((term, factor))
        need(inputs and len(hidden) == 1)
        peephole = None
        if peeping:
            need(cell and self.reader.folding)
            peephole = self._ratio(formula(peeping), cell or state) or self._scale([], 1)
        if not sides and len(biases[0] + biases[1]) <= 2:
            both = biases[0] + biases[1]
            biases = both[:1], both[1:]
        need(self.reader.folding or max(map(len, biases)) <= 1)
        first, second = (functools.reduce(ops.add, x) if x else None for x in biases)
        return _Gate(inputs, hidden[0], first, second, peephole)

    def _ratio(self, x: Formula, unit: Formula) -> Node | None:
        """The weights by which `x` is a multiple of `unit`, and None if the two are equal."""
        if x == unit:
            return None
        need(self.reader.folding and x)
        term, factor = next(iter(x))
        vectors = [f for f in term if isinstance(f, Vector)]
        need(x == times(formula([(frozenset(vectors), factor)]), unit))
        return self._scale(vectors, factor)

    def _scale(self, vectors: Sequence[Vector], factor: float) -> Node:
        parts = [self._vector(x) for x in sorted(vectors, key=lambda x: _ages([x]))]
        if factor != 1 or not parts:
            parts.append(ops.broadcast(constant(factor, self.dtype), shape=(self.size,)))
        need(self.reader.folding or len(parts) == 1)
        return functools.reduce(ops.multiply, parts)

    def _vector(self, x: Vector) -> Node:
        flat = _reshaped(self.new.get(x.node, x.node), (math.prod(x.node.shape),))
        if x.start is not None:
            return self._block(flat, x.start)
        need(self.reader.folding or identical(self.size, 1))
        return ops.broadcast(flat, shape=(self.size,))

    def _matrix(self, x: Matrix) -> Node:
        """As (features, inputs)."""
        node = _transposed(self.new.get(x.node, x.node), x.order)
        node = _reshaped(node, (x.rows, math.prod(node.shape) // x.rows))
        return self._block(ops.transpose(node, order=(1, 0)), x.start)

    def _block(self, x: Node, start: int) -> Node:
        if identical(x.shape[0], self.size):
            return x
        return ops.slice_axis(x, axis=0, start=start, stop=start + self.size)

    def _sequence(self, source: Node, roles: Roles) -> Node:
        """As (time, batch, inputs)."""
        lead = [roles.index(role) for role in ("time", "reversed time", "batch") if role in roles]
        shape = self.steps, self.reader.batch
        need(len(lead) == sum(not identical(n, 1) for n in shape))
        rest = [axis for axis in range(source.ndim) if axis not in lead]
        x = self.new[source]
        x = ops.flip(x, axis=lead[0]) if "reversed time" in roles else x
        if long := [axis for axis in lead + rest if not identical(source.shape[axis], 1)]:
            x = x if long == sorted(long) else _transposed(x, lead + rest)
        return _reshaped(x, (*shape, math.prod(source.shape[axis] for axis in rest)))

    def _node(self, kind: str, gates: list[_Gate], order: list[int]) -> Node:
        sources = sorted(gates[0].inputs, key=lambda key: (key[0].serial, key[1]))
        need(all(gate.inputs.keys() == set(sources) for gate in gates))

        def vector(parts: Sequence[Node | None]) -> Node:
            if not any(parts):
                return ops.zeros(Type((len(parts) * self.size,), self.dtype))
            return _joined([x or ops.zeros(Type((self.size,), self.dtype)) for x in parts])

        optional = {"lengths": self.new[self.reader.lengths]} if self.reader.lengths else {}
        for name, index in zip(("hidden", "cell"), order):
            if not _is(first := self.scan.inputs[index], 0):
                optional[name] = _reshaped(self.new[first], (self.reader.batch, self.size))
        if any(gate.peephole for gate in gates):
            optional["peepholes"] = vector([gates[i].peephole for i in (0, 1, 3)])
        return ops.recurrent(
            _joined([self._sequence(*key) for key in sources], 2),
            _joined([_joined([gate.inputs[key] for key in sources], 1) for gate in gates]),
            _joined([gate.hidden for gate in gates]),
            vector([gate.input_bias for gate in gates]),
            vector([gate.hidden_bias for gate in gates]),
            *optional.values(),
            kind=kind,
            reverse=bool(self.scan.attributes["reverse"]),
            given=tuple(optional),
        )


def _is(node: Node, number: float) -> bool:
    return uniform_value(node) == number


def _placed(x: Formula, in_loop: bool) -> Formula:
    """With its biases counted as the state's, or as the input's."""

    def moved(factor: Vector) -> Vector:
        return Vector(factor.node, factor.start, in_loop)

    return formula(
        (frozenset(moved(f) if isinstance(f, Vector) else f for f in term), k) for term, k in x
    )
