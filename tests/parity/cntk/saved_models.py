"""Files written by CNTK 2.7: load them, evaluate them, and go on training them."""

import os

import numpy as np
from kit import curve, hot, key_of, labelled, noise, ragged, statistics, weights

import cntk as C
from cntk import layers

MODELS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "models")


def load(name, **options):
    return C.load_model(os.path.join(MODELS, name), **options)


def tune(model, feed, rate=0.05):
    """Evaluate, train towards a constant, then save, load and evaluate again. Inputs go by name."""
    before = model.eval(feed)
    loss = C.reduce_sum(C.square(model - 0.5))
    trainer = C.Trainer(
        model, (loss, None), C.momentum_sgd(model.parameters, rate, C.momentum_schedule(0.5))
    )
    losses = curve(trainer, [feed] * 4)
    model.save("tuned.model")
    return {
        "inputs": {v.name: [v.shape, v.is_sparse, len(v.dynamic_axes)] for v in model.arguments},
        "parameters": sorted(key_of(p) for p in model.parameters),
        "before": before,
        "losses": losses,
        "after": C.load_model("tuned.model").eval(feed),
        "statistics": statistics(model),
    }


def case_mlp():
    model, data = load("mlp.model"), noise(1, 3, 4)
    with open(os.path.join(MODELS, "mlp.model"), "rb") as stream:
        from_bytes = C.Function.load(stream.read())
    result = {
        "from_bytes": from_bytes.eval(data),
        "hidden": C.combine([model.hidden]).eval(data),
        "W": model.hidden.W.value,
    }
    result["tuned"] = tune(model, {"features": data})
    model.restore(os.path.join(MODELS, "mlp.model"))
    return dict(result, restored=model.eval(data))


def case_convnet_with_batch_norm_and_dropout():
    model, data = load("convnet.model"), noise(1, 4, 2, 6, 6)
    (dropout,) = C.logging.depth_first_search(
        model,
        lambda node: getattr(node, "op_name", "") == "Dropout" and not node.is_block,
        depth=-1,
    )
    result = {
        "inference": model.eval(data),
        "statistics": statistics(model),
        "rate": dropout.attributes["dropoutRate"],
    }
    dropout.set_attribute("dropoutRate", 0.0)
    return dict(result, tuned=tune(model, {"features": data}, 0.01))


def case_residual_network():
    return tune(load("resnet.model"), {"features": noise(1, 4, 2, 8, 8)})


def case_stacked_lstm():
    return tune(load("lstm.model"), {"features": ragged(1, [5, 2, 3], 2)})


def case_bidirectional_gru_with_embedding():
    return tune(load("bigru.model"), {"words": C.Value.one_hot([[1, 7, 3, 3], [0, 5]], 8)})


def case_sequence_to_sequence_with_attention():
    return tune(
        load("seq2seq.model"),
        {
            "source": [hot([1, 2, 4], 5), hot([3], 5)],
            "history": [hot([0, 4], 5), hot([0, 3, 1], 5)],
        },
    )


def case_nested_blocks_sharing_parameters():
    model = load("nested_blocks.model")
    outer = model.find_by_name("outer")
    inside = C.as_composite(outer.block_root)
    return {
        "outer": [outer.op_name, len(outer.block_arguments_mapping)],
        "inner": [block.op_name for block in inside.find_all_with_name("inner")],
        "tuned": tune(model, {"features": noise(1, 3, 4)}),
    }


def case_double_precision():
    return tune(load("double.model"), {"features": noise(1, 3, 4).astype(np.float64)})


case_double_precision.tolerance = (1e-7, 1e-9)


def case_free_image_size():
    model = load("free_size.model")
    return {
        "shape": model.shape,
        "wide": model.eval(noise(1, 1, 1, 4, 8)),
        "tuned": tune(model, {"features": noise(2, 2, 1, 6, 4)}, 0.01),
    }


def case_several_outputs_with_the_loss_inside():
    model = load("multi_output.model")
    feed = dict(zip(("features", "labels"), labelled(1, 5, (4,), 3)))
    values = {output.name: value for output, value in model.eval(feed).items()}
    scores, _, loss, error = model.outputs
    trainer = C.Trainer(scores, (loss, error), C.sgd(C.combine([loss]).parameters, 0.5))
    return {
        "names": [output.name for output in model.outputs],
        "values": values,
        "losses": curve(trainer, [feed] * 4),
    }


def case_many_operators():
    return {"value": load("operators.model").eval(noise(1, 2, 3, 4))}


def case_optimized_rnnstack_converted_for_the_cpu():
    model = load("rnn_stack.model")
    plain = C.misc.convert_optimized_rnnstack(model)
    return {
        "operator": model.root_function.op_name,
        "attributes": model.root_function.attributes,
        "packed": model.parameters[0].shape,
        "value": plain.eval(ragged(1, [3, 2], 3)),
    }


def case_checkpoint_resumes_adam():
    x, label = C.input_variable(4, name="features"), C.input_variable(3, name="labels")
    model = layers.Sequential([layers.Dense(5, activation=C.tanh), layers.Dense(3)])(x)
    learner = C.adam(
        model.parameters,
        C.learning_parameter_schedule([0.1, 0.05, 0.02], epoch_size=24),
        C.momentum_schedule(0.9),
        variance_momentum=C.momentum_schedule(0.99),
    )
    trainer = C.Trainer(
        model,
        (C.cross_entropy_with_softmax(model, label), C.classification_error(model, label)),
        learner,
    )
    extra = trainer.restore_from_checkpoint(os.path.join(MODELS, "adam.checkpoint"))
    result = {
        "extra": extra,
        "seen": trainer.total_number_of_samples_seen,
        "rate": learner.learning_rate(),
        "restored": weights(model),
        "outputs_in_file": len(load("adam.checkpoint").outputs),
    }
    feeds = [dict(zip((x, label), labelled(step, 8, (4,), 3))) for step in range(4, 8)]
    trainer.save_checkpoint("again")
    result.update(losses=curve(trainer, feeds), weights=weights(model))
    trainer.restore_from_checkpoint("again")
    return dict(result, repeated=curve(trainer, feeds))


def case_onnx_classifier():
    model = load("classifier.onnx", format=C.ModelFormat.ONNX)
    return {"input": model.arguments[0].shape, "value": model.eval(noise(1, 1, 1, 4, 4))}


def case_version_one_file():
    model = load("legacy.dnn")
    (image,) = model.arguments
    return {
        "input": [image.name, image.shape, len(image.dynamic_axes)],
        "parameters": sorted(p.shape for p in model.parameters),
        "value": model.eval({image: noise(1, 2, 1, 4, 4)}),
    }
