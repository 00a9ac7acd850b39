"""Building and inspecting graphs: types, shapes, attributes, search, order and errors."""

import numpy as np
from kit import failure, fill, key_of, noise, ragged

import cntk as C
from cntk import layers
from cntk.logging import graph


def case_data_type_rules():
    def name(dtype):
        return None if dtype is None else np.dtype(dtype).name

    single, double = (
        C.parameter(init=np.ones(2, np.float32)),
        C.parameter(init=np.ones(2, np.float64)),
    )
    hole, wide, narrow = C.placeholder(shape=2), np.ones(2, np.float64), np.ones(2, np.float32)
    groups = [
        (single, wide),
        (double, narrow),
        (wide, narrow),
        (hole, narrow),
        (hole, wide),
        (hole,),
        (3,),
        (2.5,),
        (np.float64(2),),
        (np.int32(2),),
        (hole, double, narrow),
    ]
    x, y = C.input_variable(2), C.input_variable(2, dtype=np.float64)
    with C.default_options(dtype=np.float64):
        scoped = [C.input_variable(2).dtype, C.parameter(2).dtype, C.constant(1).dtype]
    return {
        "get_data_type": [name(C.get_data_type(*group)) for group in groups],
        "scoped": [name(d) for d in scoped],
        "constants": [
            name(C.constant(value).dtype) for value in (1, 1.5, [1.5], wide, np.arange(2))
        ],
        "operators": [name(f.dtype) for f in (x + wide, y + narrow, y * 2, C.cast(x, np.float64))],
        "double_fed_to_single": (x + 1).eval({x: np.array([[0.1, 0.2]])}),
        "integers_fed": (y / 3).eval({y: np.array([[1, 2]])}),
        "single_constant_in_double_graph": (y * C.constant(narrow)).eval({y: wide[None]}),
        "double_constant_in_single_graph": failure(
            lambda: (C.constant(wide) * x).eval({x: narrow[None]})
        ),
        "mixed_inputs": failure(lambda: (x + y).eval({x: narrow[None], y: wide[None]})),
    }


def case_mistakes_raise_the_same_exceptions():
    x, y = C.input_variable(3, name="x"), C.input_variable(2, name="y")
    data = noise(1, 2, 3)
    mistakes = {
        "add_shapes": lambda: x + y,
        "times_shapes": lambda: C.times(x, C.parameter((2, 2))),
        "reshape_size": lambda: C.reshape(x, (2, 2)),
        "axis_range": lambda: C.reduce_sum(x, axis=3),
        "feed_shape": lambda: C.exp(x).eval({x: noise(1, 2, 4)}),
        "feed_nothing": lambda: C.exp(x).eval(),
        "feed_name": lambda: C.exp(x).eval({"z": data}),
        "feed_bare": lambda: C.splice(x, y).eval(data),
        "batch_sizes": lambda: C.splice(x, y).eval({x: data, y: noise(1, 3, 2)}),
        "open_placeholder": lambda: (x + C.placeholder()).eval({x: data}),
        "past_without_sequence": lambda: C.sequence.past_value(x).eval({x: data}),
        "rename_input": lambda: setattr(x, "name", "other"),
        "unknown_member": lambda: C.exp(x).missing,
        "no_file": lambda: C.load_model("absent.model"),
        "no_gpu": lambda: C.gpu(99),
        "no_parameters": lambda: C.sgd([], 0.1),
        "dropout_rate": lambda: C.dropout(x, 1.5),
    }
    return {name: failure(action) for name, action in mistakes.items()}


def case_shape_inference():
    unknown = C.InferredDimension
    loose = C.input_variable((unknown, unknown, 2))
    border = C.constant(value=0, shape=(4, unknown, 2))
    matrix, offset = C.parameter((unknown, 4)), C.parameter((unknown,))
    dense = layers.Dense(3)
    before = dense.W.shape
    dense(C.input_variable((2, 5)))
    hole = C.placeholder(shape=(1, 2))
    closed = C.times(hole, [[1, 2], [3, 4]]).replace_placeholders({hole: C.constant([[5, 6]])})
    free = C.input_variable((C.FreeDimension, 3))
    return {
        "markers": [unknown, C.FreeDimension],
        "placeholder": C.placeholder().shape,
        "spliced": [C.splice(border, loose, axis=0).shape, C.splice(loose, border, axis=0).shape],
        "inferred": [
            (C.times(C.input_variable(6), matrix) + offset).shape,
            matrix.shape,
            offset.shape,
        ],
        "dense": [before, dense.W.shape],
        "closed": closed.eval(),
        "per_row": layers.Dense(3, input_rank=1)(C.input_variable((2, 5))).shape,
        "free": [
            C.reshape(free, (-1,)).shape,
            C.splice(free, free, axis=0).shape,
            C.reduce_sum(free, axis=0).shape,
        ],
    }


def case_attributes_of_operators():
    x, kernel = C.input_variable((2, 6, 6)), C.constant(noise(1, 3, 2, 3, 3))
    roots = {
        "unpadded": C.convolution(kernel, x, auto_padding=[False]),
        "half_padded": C.convolution(kernel, x, strides=(2, 1), auto_padding=[False, True]),
        "pooling": C.pooling(x, C.MAX_POOLING, (2, 3), (1, 2)),
        "slice": C.slice(x, 1, 2, 4),
        "reduce": C.reduce_max(x, axis=0),
        "dropout": C.dropout(x, 0.25, seed=4),
        "times": C.times(x, C.parameter((6, 2))),
        "past": C.sequence.past_value(C.sequence.input(1), time_step=2),
    }
    return {
        name: [root.root_function.op_name, root.root_function.attributes]
        for name, root in roots.items()
    }


def case_searching_a_graph():
    x = C.sequence.input_variable((2, 2), sequence_axis=C.Axis("frames"), name="x")
    turn = C.parameter((2, 3), init=2, name="turn")
    moved = C.times(
        C.minus(x, C.constant(1, (2, 2), name="origin"), name="step"), turn, name="step"
    )
    head = layers.Dense(2, name="head")(C.sequence.first(moved, name="opening"))
    root = C.combine(
        [head, C.negate(C.input_variable((), name="spare"), name="flipped")], name="root"
    )
    return {
        "visit_order": [node.name for node in graph.depth_first_search(root, lambda node: True)],
        "namesakes": [node.op_name for node in root.find_all_with_name("step")],
        "ambiguous": failure(lambda: root.find_by_name("step")),
        "absent": root.find_by_name("nothing") is None,
        "inside_block": [len(root.find_all_with_name("W", depth=depth)) for depth in (0, -1)],
        "member": [
            root.head.W.shape,
            root.turn.shape,
            graph.find_by_name(root, "origin").is_constant,
        ],
        "block": [head.root_function.is_block, head.root_function.op_name, head.is_composite],
        "outputs": [output.name for output in graph.get_node_outputs(moved)],
        "text": str(root),
    }


def case_order_of_arguments_and_parameters():
    a, b, c = [C.input_variable(2, name=name) for name in "abc"]
    p, q, r = [C.parameter((2, 2), name=name) for name in "pqr"]
    words = C.sequence.input_variable(5, name="words")
    image = C.input_variable((1, 4, 4), name="image")

    @C.Function
    def declared(first, second):
        return second - C.exp(first)

    roots = {
        "sum": c + a * b,
        "products": C.times(a, p) + C.times(C.times(b, q), r),
        "inputs_multiplied": C.times(a, b),
        "splice": C.splice(b, c, a),
        "combine": C.combine([C.exp(c), a - b]),
        "declared": declared,
        "loss": C.cross_entropy_with_softmax(C.times(a, p), b),
        "metric": C.classification_error(a, b),
        "mlp": layers.Sequential([layers.Dense(3), layers.Dense(4)])(a),
        "lstm": layers.Sequential(
            [layers.Embedding(3), layers.Recurrence(layers.LSTM(2)), layers.Dense(4)]
        )(words),
        "gru": layers.Fold(layers.GRU(2))(words),
        "image": layers.Sequential(
            [layers.Convolution2D(3, 2), layers.BatchNormalization(map_rank=1)]
        )(image),
    }
    return {
        name: [[v.name for v in root.arguments], [key_of(v) for v in root.parameters]]
        for name, root in roots.items()
    }


def case_composing_layers_and_functions():
    @C.BlockFunction("Gate", "gate")
    def gate(value, control):
        return value * C.sigmoid(control)

    with layers.default_options(activation=C.tanh, init_bias=0.1):
        branches = layers.Sequential(
            [(layers.Dense(3, name="value"), layers.Dense(3, activation=None)), gate]
        )
        model = (
            branches
            >> layers.ResNetBlock(layers.LayerNormalization())
            >> layers.Stabilizer()
            >> C.softmax
        )
    model.update_signature(layers.Sequence[layers.Tensor[4]])
    fill(model)
    model.value.b.value = np.zeros(3, np.float32)
    return {
        "value": model(ragged(1, [2, 1], 4)),
        "parameters": sorted(key_of(p) for p in model.parameters),
        "keywords": gate(control=C.constant([0, 1]), value=C.constant([2, 4])).eval(),
    }
