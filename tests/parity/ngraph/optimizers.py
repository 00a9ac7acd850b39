"""Update rules, clipping and learning rate policies, on a small regression."""

import numpy as np
from ngraph_kit import axes, gaussian, opened, sample, training

import ngraph as ng
from ngraph.frontends.neon import Adagrad, Adam, GradientDescentMomentum, RMSProp


def descend(make_optimizer, only_weights=False, **lengths):
    rng = np.random.RandomState(0)
    x = ng.placeholder(axes(**(lengths or {"F": 3, "N": 5})))
    t, iteration = ng.placeholder(x.axes[1:]), ng.placeholder(())
    w = ng.variable(x.axes[:1], initial_value=gaussian(rng, 1.0))
    b = ng.variable((), initial_value=0.8)
    loss = ng.square(ng.dot(w, x) + b - t)
    update = make_optimizer(iteration)(loss, variables=[w] if only_weights else None)
    with opened() as transformer:
        step = transformer.computation(
            ng.sequential([update, ng.mean(loss, out_axes=())]), x, t, iteration
        )
        curve = [float(step(sample(rng, x), sample(rng, t), i)) for i in range(8)]
        return {"costs": curve, "end": [np.array(v) for v in transformer.computation([w, b])()]}


def variants(kind, common, **options):
    return {
        name: descend(lambda _, extra=extra: kind(**dict(common, **extra)))
        for name, extra in dict(
            options,
            plain={},
            norm={"gradient_clip_norm": 0.7},
            value={"gradient_clip_value": 0.3},
            weight={"weight_clip_value": 0.6},
        ).items()
    }


@training
def case_momentum():
    result = variants(
        GradientDescentMomentum,
        {"learning_rate": 0.05, "momentum_coef": 0.8},
        nesterov={"nesterov": True},
        decay={"wdecay": 0.2},
        both_clips={"gradient_clip_norm": 0.7, "gradient_clip_value": 0.3},
    )
    result["summed_over_time"] = descend(lambda _: GradientDescentMomentum(0.02), F=3, REC=4, N=5)
    result["no_batch_axis"] = descend(lambda _: GradientDescentMomentum(0.02, 0.5), F=3, M=5)
    result["chosen"] = descend(lambda _: GradientDescentMomentum(0.05), only_weights=True)
    return result


@training
def case_rmsprop():
    result = variants(
        RMSProp,
        {"learning_rate": 0.05, "decay_rate": 0.9},
        inception={"wdecay": 0.1, "momentum_coef": 0.9, "epsilon": 1.0},
    )
    result["defaults"] = descend(lambda _: RMSProp())
    return result


@training
def case_adam_and_adagrad():
    result = {
        "adam": variants(
            Adam, {"learning_rate": 0.05}, betas={"beta_1": 0.5, "beta_2": 0.9, "epsilon": 0.1}
        ),
        "adagrad": variants(Adagrad, {"learning_rate": 0.2}, epsilon={"epsilon": 1.0}),
    }
    del result["adam"]["value"]  # the next case
    return result


@training
def case_adam_with_clipped_values():
    return descend(lambda _: Adam(learning_rate=0.05, gradient_clip_value=0.3))


case_adam_with_clipped_values.mended = "The original's Adam ignores gradient_clip_value."


@training
def case_learning_rate_policies():
    policies = {
        "schedule": {"name": "schedule", "schedule": [2, 5], "gamma": 0.3},
        "numpy_steps": {"name": "schedule", "schedule": list(np.arange(1, 8, 2)), "gamma": 0.6},
        "gammas": {"name": "schedule", "schedule": [1, 4], "gamma": [0.1, 5.0]},
        "step": {"name": "step", "step": 3, "gamma": 0.5},
        "exp": {"name": "exp", "gamma": 0.8},
        "inv": {"name": "inv", "gamma": 0.5, "power": 0.75},
        "poly": {"name": "poly", "max_iter": 10, "power": 2},
        "sigmoid": {"name": "sigmoid", "gamma": -1.0, "step_size": 4},
    }
    result = {
        name: descend(
            lambda i, policy=policy: GradientDescentMomentum(
                dict(policy, base_lr=0.1), 0.5, iteration=i
            )
        )
        for name, policy in policies.items()
    }
    result["rmsprop"] = descend(
        lambda i: RMSProp(learning_rate=dict(policies["schedule"], base_lr=0.1), iteration=i)
    )
    result["provided"] = descend(lambda i: Adam({"name": "provided", "lr_placeholder": i * 0.01}))
    return result
