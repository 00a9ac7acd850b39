"""The recurrent layers that other libraries have ready-made."""

from regrad.graph import Example, Node, Type, op
from regrad.ops.control import scan
from regrad.ops.elementwise import relu, sigmoid, tanh, where
from regrad.ops.linear import contract
from regrad.ops.sequence import length_mask
from regrad.ops.shape import expand_dims, slice_axis, transpose, zeros

GATES = {"lstm": 4, "gru": 3, "gru_reset_first": 3, "rnn_tanh": 1, "rnn_relu": 1, "rnn_sigmoid": 1}
ACTIVATIONS = {"rnn_tanh": tanh, "rnn_relu": relu, "rnn_sigmoid": sigmoid}


def _example(kind: str, reverse: bool = False, **optional: object) -> Example:
    rows = 2 * GATES[kind]
    shapes = (3, 2, 4), (rows, 4), (rows, 2), (rows,), (rows,)
    return Example(*shapes, *optional.values(), kind=kind, reverse=reverse, given=tuple(optional))


@op(
    _example("lstm", lengths=[3, 1], hidden=(2, 2), cell=(2, 2), peepholes=(6,)),
    _example("gru", reverse=True, lengths=[2, 3]),
    _example("gru_reset_first", hidden=(2, 2)),
    _example("rnn_tanh"),
)
def recurrent(
    x: Node,
    input_weights: Node,
    hidden_weights: Node,
    input_bias: Node,
    hidden_bias: Node,
    *optional: Node,
    kind: str,
    reverse: bool,
    given: tuple[str, ...],
) -> list[Node]:
    """One direction over (time, batch, features): every hidden state, then the last states.

    The weights are laid out as PyTorch's: a block of rows for each gate, in the order input,
    forget, candidate, output, or reset, keep, candidate. "gru_reset_first" resets the state before
    the product, and "gru" resets the product.

    `given` names the optional operands: "lengths", after which the results are zero; "hidden" and
    "cell", the first states, which are otherwise zero; and "peepholes" for the input, forget and
    output gates.
    """
    named, size = dict(zip(given, optional, strict=True)), hidden_weights.shape[1]
    matrix = transpose(hidden_weights, order=(1, 0))

    def block(y: Node, index: int) -> Node:
        return slice_axis(y, axis=y.ndim - 1, start=index * size, stop=(index + 1) * size)

    def peeping(total: Node, index: int, c: Node) -> Node:
        return sigmoid(total + block(named["peepholes"], index) * c if peeps else total)

    def advance(fed: Node, h: Node, *cell: Node) -> list[Node]:
        own = contract(h, matrix, count=1) + hidden_bias
        total = fed + own
        if kind in ACTIVATIONS:
            return [ACTIVATIONS[kind](total)]
        if kind == "lstm":
            enter, forget = (peeping(block(total, i), i, cell[0]) for i in (0, 1))
            c = forget * cell[0] + enter * tanh(block(total, 2))
            return [peeping(block(total, 3), 2, c) * tanh(c), c]
        reset, keep = (sigmoid(block(total, i)) for i in (0, 1))
        if kind == "gru":
            recalled = reset * block(own, 2)
        else:
            recalled = contract(reset * h, block(matrix, 2), count=1) + block(hidden_bias, 2)
        return [(1 - keep) * tanh(block(fed, 2) + recalled) + keep * h]

    def step(state: list[Node], slices: list[Node]) -> tuple[list[Node], list[Node]]:
        new = advance(slices[0], *state)
        if len(slices) == 1:
            return new, new[:1]
        live = expand_dims(slices[1], axes=(1,))
        return [where(live, *pair) for pair in zip(new, state)], [where(live, new[0], 0)]

    peeps, empty = "peepholes" in named, zeros(Type((x.shape[1], size), x.dtype))
    initial = [named.get(name, empty) for name in ("hidden", "cell")[: 1 + (kind == "lstm")]]
    sequences = [contract(x, transpose(input_weights, order=(1, 0)), count=1) + input_bias]
    if "lengths" in named:
        sequences.append(length_mask(named["lengths"], steps=x.shape[0]))
    last, every = scan(step, initial, sequences, reverse=reverse)
    return [*every, *last]
