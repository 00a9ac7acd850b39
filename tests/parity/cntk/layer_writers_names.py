"""Layers written after the pattern of CNTK's, with the underscored names that those use."""

import numpy as np

import cntk as C


def case_cell_with_an_inferred_input_width():
    """`_INFERRED` and `_as_tuple` import, and give a home-made cell its weight shapes."""
    from cntk.internal import _as_tuple
    from cntk.layers.blocks import _INFERRED

    weights = C.parameter(_INFERRED + _as_tuple(2), init=0.5)
    x = C.sequence.input_variable(3)
    z = C.layers.Fold(lambda state, step: C.tanh(C.times(step, weights) + state))(x)
    result = z.eval([np.eye(3, dtype=np.float32)])
    return {"shape": list(weights.shape), "result": result, "tuple": list(_as_tuple((4, 5)))}


def case_compiled_module_as_an_attribute():
    """`cntk._cntk_py` is there after `import cntk`, and its seed makes two parameters equal."""
    C._cntk_py.set_fixed_random_seed(7)
    first = C.parameter(4, init=C.glorot_uniform()).value
    return {"equal": bool((first == C.parameter(4, init=C.glorot_uniform()).value).all())}


def case_padding_leaves_inferred_channels_whole():
    """Settings for the spatial axes do not reach a channel axis whose size is inferred."""
    x, kernel = C.input_variable((3, 5, 5)), C.parameter((2, -1, 3, 3), init=0.5)
    y = C.convolution(kernel, x, strides=(2, 1), auto_padding=[True, False])
    return {"shape": list(y.shape), "y": y.eval(np.arange(75, dtype="f").reshape(1, 3, 5, 5))}


def case_learner_put_together_from_the_binding():
    """The schedule helpers and `AdditionalLearningOptions` make the learner that `adam` would."""
    from cntk import cntk_py, learners

    w = C.parameter(2, init=np.array([1, -2], "f"))
    rate, size = learners._infer_learning_rate_schedule_and_ref_minibatch_size(None, 4, 0.1, None)
    first, second = (learners._infer_learning_parameter_schedule(x, 4, None) for x in (0.9, 0.99))
    options = cntk_py.AdditionalLearningOptions()
    options.l2_regularization_weight = 0.5
    options.dict_options[cntk_py.Learner._MINIBATCH_SIZE] = cntk_py.SizeTWrapper(size)
    learner = cntk_py.adam_learner([w], rate, first, True, second, 1e-8, False, options)
    x = C.input_variable(2)
    loss = C.reduce_sum(C.square(x * w - 3))
    trainer = C.Trainer(None, (loss, loss), [C.internal.map_if_possible(learner) or learner])
    for _ in range(3):
        trainer.train_minibatch({x: np.array([[1, 2], [3, -1]], "f")})
    return {"w": w.value}


def case_window_and_named_step():
    """`_window` joins neighbouring steps, and `_inject_name` names a Python function."""
    from cntk.layers.blocks import _inject_name
    from cntk.layers.layers import _window

    x = C.sequence.input_variable(1)
    y = _inject_name(lambda v: v * 2, "twice")(_window(x, -1, -1, 2, 1, 1))
    return {"name": y.name, "y": y.eval([np.array([[1], [2], [3]], "f")])}
