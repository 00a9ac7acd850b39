"""Operators and learners written in Python."""

import numpy as np
from kit import curve, fill, labelled, noise, ragged, statistics, weights
from python_operators import BestBoxes, Blend, Sign

import cntk as C
from cntk import layers


def case_user_function_inside_graphs():
    offset, x = C.parameter(init=noise(1, 3)), C.sequence.input_variable(3, needs_gradient=True)
    alone = C.user_function(Blend(offset, C.constant(4)))
    streamed = C.user_function(Blend(x, C.square(x), -0.5)) * offset
    feed = {x: noise(2, 2, 2, 3)}
    found = streamed.grad(feed, wrt=[x, offset])
    return {
        "no_inputs": (alone + 0).eval(),
        "product": C.times(alone, C.parameter((3, 2), init=0.5)).eval(),
        "wrapped_late": C.user_function(offset * Blend(offset, C.constant(1))).eval(),
        "streamed": streamed.eval(feed),
        "slopes": [found[x], found[offset]],
    }


def case_user_function_cloned_and_reloaded():
    x, gain = C.input_variable(2), C.parameter(init=noise(1, 2))
    inner = Blend(x * gain, C.constant(1.25), 3.0, "inner")
    model = C.user_function(Blend(inner, inner, -0.25, "outer")) + gain
    shared, copied = model.clone("share"), model.clone(C.CloneMethod.clone)
    model.save("blend.model")
    gain.value = noise(2, 2)
    loaded = C.Function.load("blend.model", device=C.cpu())
    data = noise(3, 2, 2)
    return {
        "original": model.eval(data),
        "shared": shared.eval(data),
        "copied": copied.eval(data),
        "loaded": loaded.eval(data),
        "name": loaded.find_by_name("outer").name,
    }


def case_user_function_with_free_and_several_outputs():
    scores, boxes = C.input_variable(6), C.input_variable((6, 4))
    layer = C.user_function(BestBoxes(scores, boxes, C.constant([0.0], (1,))))
    result = {}
    for seed in (1, 2):
        _, values = layer.forward(
            {scores: [noise(seed, 6)], boxes: [noise(9, 6, 4)]}, layer.outputs
        )
        result[str(seed)] = {variable.name: value for variable, value in values.items()}
    return result


def case_native_function_shipped_with_the_library():
    if not C.cntk_py.is_native_user_function_registered("Product"):
        C.ops.register_native_user_function(
            "Product", "Cntk.ExtensibilityExamples-2.7", "CreateUserTimesFunction"
        )
    x, matrix = C.input_variable(3), C.parameter(init=noise(1, 3, 3))
    shifted = C.user_function(Blend(x, C.constant(0.5)))
    product = C.ops.native_user_function(
        "Product", [matrix, shifted], user_function_instance_name="product"
    )
    return {"value": C.user_function(Blend(product, C.constant(-1))).eval({x: noise(2, 2, 3)})}


def case_binary_network_with_straight_through_gradients():
    image, label = C.input((1, 6, 6)), C.input(3)
    h = layers.Convolution((3, 3), 2, pad=True, bias=False)(C.element_times(C.constant(0.5), image))
    h = layers.BatchNormalization(map_rank=1)(layers.MaxPooling((3, 3), strides=(1, 1))(h))
    kernel = C.parameter((3, 2, 3, 3), name="kernel")
    h = C.convolution(
        C.user_function(Sign(kernel)), C.user_function(Sign(h)), auto_padding=[False, True, True]
    )
    scores = C.reshape(layers.AveragePooling(h.shape[1:])(h), (3,)) * C.parameter(3, name="scale")
    penalty = sum(
        C.reduce_sum(C.minus(1, C.square(p))) for p in scores.parameters if p.name == "kernel"
    )
    loss = C.plus(C.cross_entropy_with_softmax(scores, label), C.element_times(0.001, penalty))
    everything = fill(C.combine([scores, loss, C.classification_error(scores, label)]))
    trainer = C.Trainer(scores, everything.outputs[1:], C.sgd(scores.parameters, 0.05))
    feeds = [dict(zip((image, label), labelled(step, 6, (1, 6, 6), 3))) for step in range(4)]
    return {
        "losses": curve(trainer, feeds),
        "weights": weights(scores),
        "statistics": statistics(scores),
    }


def case_assign_takes_effect_after_the_pass():
    counter, mirror = C.parameter(2, init=1), C.constant(0, shape=2)
    bump = C.assign(counter, counter * 2 + 1)
    both = C.combine([bump, C.assign(mirror, counter), counter + 100])
    values = both.eval()
    return {
        "outputs": [values[output] for output in both.outputs],
        "counter": counter.value,
        "mirror": mirror.value,
        "again": bump.eval(),
        "finally": counter.value,
    }


def case_learners_made_of_graphs_and_of_python():
    def sign_momentum(parameters, gradients):
        steps = []
        for parameter, gradient in zip(parameters, gradients):
            speed = C.constant(0, shape=parameter.shape)
            steps.append(
                C.assign(
                    parameter, parameter - 0.05 * C.assign(speed, 0.5 * speed + C.tanh(gradient))
                )
            )
        return C.combine(steps)

    def low_level(parameters):
        slots = [C.constant(0, shape=parameter.shape) for parameter in parameters]
        steps = [
            C.assign(parameter, 0.9 * parameter - 0.01 * slot)
            for parameter, slot in zip(parameters, slots)
        ]
        return C.cntk_py.universal_learner(list(parameters), slots, C.combine(steps))

    class Plain(C.UserLearner):
        def update(self, gradient_values, training_sample_count, sweep_end):
            for parameter, gradient in gradient_values.items():
                step = self.learning_rate() / training_sample_count * gradient.asarray()
                parameter.value = (parameter.value - step).astype(np.float32)
            return True

    makers = {
        "universal": lambda ps: C.universal(sign_momentum, ps),
        "low_level": low_level,
        "python": lambda ps: Plain(ps, C.learning_parameter_schedule(0.1)),
    }
    result = {}
    for name, make in makers.items():
        x = C.sequence.input_variable(3)
        model = fill(layers.Dense(2)(x))
        loss = C.squared_error(model, x[0:2])
        trainer = C.trainer.Trainer(model, [loss], [make(model.parameters)])
        result[name] = [
            curve(trainer, [{x: ragged(step, [3, 2], 3)} for step in range(4)]),
            weights(model),
        ]
    return result
