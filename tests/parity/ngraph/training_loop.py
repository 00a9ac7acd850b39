"""Iterators, initializers, the argument parser and the callback-driven training loop."""

import h5py
import numpy as np
from ngraph_kit import axes, copied, evaluate, gaussian, opened, pictures, raised, training

import ngraph as ng
from ngraph.frontends import neon
from ngraph.frontends.neon import ArrayIterator, ax


def case_array_iterator():
    columns = {
        "x": {"data": np.arange(14.0).reshape(7, 2), "axes": ("batch", "F")},
        "y": {"data": np.arange(7, dtype=np.int32), "axes": ("batch",)},
    }
    data = ArrayIterator(columns, batch_size=3)
    inputs = data.make_placeholders(include_iteration=True)
    result = {
        "axes": {
            key: [list(op.axes.names), list(op.axes.lengths), op.dtype.name]
            for key, op in inputs.items()
        },
        "epoch": list(data),
        "exhausted": list(data),
        "sizes": [data.ndata, data.nbatches],
        "too_few": raised(ArrayIterator, columns, 8),
    }
    data.reset()
    result["after_reset"] = next(data)
    np.random.seed(3)
    result["shuffled"] = [batch["y"] for batch in ArrayIterator(columns, 3, 6, shuffle=True)]
    stream = neon.SequentialArrayIterator(
        {"tgt_txt": np.arange(26, dtype=np.int32)}, 3, 2, get_prev_target=True
    )
    result["stream"] = [copied(batch) for batch in stream]
    return result


def case_initializers_follow_the_global_seed():
    np.random.seed(4)
    x = ng.placeholder(axes(F=3, N=2))
    inits = [
        neon.GaussianInit(),
        neon.UniformInit(-0.1, 0.2),
        neon.ConstantInit(0.5),
        neon.GlorotInit(),
        neon.XavierInit(),
        neon.KaimingInit(),
    ]
    return evaluate(
        {type(init).__name__: neon.Linear(init, axes=axes(out=2))(x) for init in inits},
        {x: np.arange(6).reshape(3, 2)},
    )


@training
def case_loop_train_with_callbacks():
    parser = neon.NgraphArgparser(description="parity", default_config_files=[])
    parser.add_argument("--use_batch_norm", action="store_true")
    args = parser.parse_args(
        "-b cpu -z 5 -t 12 --iter_interval 4 -o log.h5 --no_progress_bar --use_batch_norm".split()
    )
    rng = np.random.RandomState(5)
    columns = pictures(rng, 13, 1, 3, 3)
    train = ArrayIterator(columns, args.batch_size, total_iterations=args.num_iterations)
    valid = ArrayIterator(columns, args.batch_size)
    inputs = train.make_placeholders()
    ax.Y.length = 3
    model = neon.Sequential(
        [
            neon.Affine(
                gaussian(rng), nout=6, activation=neon.Tanh(), batch_norm=args.use_batch_norm
            ),
            neon.Affine(gaussian(rng), axes=ax.Y, activation=neon.Softmax()),
        ]
    )
    target = ng.one_hot(inputs["label"], axis=ax.Y)
    loss = ng.cross_entropy_multi(model(inputs["image"]), target)
    outputs = {
        "batch_cost": ng.mean(loss, out_axes=()),
        "updates": neon.GradientDescentMomentum(0.05, 0.9)(loss),
    }
    with neon.Layer.inference_mode_on():
        guess = model(inputs["image"])
    scores = {
        "cross_ent_loss": ng.cross_entropy_multi(guess, target),
        "misclass_pct": ng.not_equal(ng.argmax(guess, out_axes=[ax.N]), inputs["label"]),
    }
    seen = []

    class Watcher(neon.Callback):
        def __call__(self, transformer, callback_data, phase, data, idx):
            seen.append([phase.name, idx])
            if phase == neon.CallbackPhase.train_post:
                callback_data.flush()

    with opened() as transformer:
        step = neon.make_bound_computation(transformer, outputs, inputs)
        score = neon.make_bound_computation(transformer, scores, inputs)
        callbacks = neon.make_default_callbacks(
            transformer=transformer,
            output_file=args.output_file,
            frequency=args.iter_interval,
            train_computation=step,
            total_iterations=args.num_iterations,
            eval_set=valid,
            loss_computation=score,
            use_progress_bar=args.progress_bar,
        )
        callbacks.append(Watcher())
        neon.loop_train(train, step, callbacks)
        final = neon.loop_eval(valid, score)
    callbacks.callback_data.close()
    with h5py.File(args.output_file, "r") as log:
        return {
            "log": {key: np.array(value) for key, value in log["cost"].items()},
            "final": final,
            "phases": seen,
        }
