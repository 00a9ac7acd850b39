"""Computations, their arguments, and the order in which assignments take effect."""

import numpy as np
from ngraph_kit import axes, gaussian, opened, raised, sample

import ngraph as ng
import ngraph.transformers as ngt


def twice(build):
    """Results of two calls of build(a, b), each followed by the values of a and b."""
    a, b = ng.variable((), initial_value=1.0), ng.variable((), initial_value=10.0)
    with opened() as transformer:
        function, state = transformer.computation(build(a, b)), transformer.computation([a, b])
        return [[float(function())] + [float(value) for value in state()] for _ in range(2)]


def case_assignment_order():
    def shared_expression(a, b):
        doubled = a * 2
        return ng.sequential([doubled, ng.assign(a, a + 1), doubled + a])

    def expression_first_used_later(a, b):
        doubled = a * 2
        return ng.sequential([ng.assign(a, a + 1), doubled])

    def repeated_assignment(a, b):
        bump = ng.assign(a, a + 1)
        return ng.sequential([bump, bump, a])

    def snapshot(a, b):
        old = ng.value_of(a)
        return ng.sequential([old, ng.assign(a, b), ng.assign(b, old), a - b])

    def unused_assignment(a, b):
        ng.assign(a, 100)
        return a + b

    def chain(a, b):
        return ng.sequential([ng.assign(a, a + b), ng.assign(b, a * 2), a + b])

    def independent(a, b):
        return ng.sequential([ng.doall([ng.assign(a, a * 3), ng.assign(b, b - 1)]), a + b])

    def doall_is_not_simultaneous(a, b):
        return ng.sequential([ng.doall([ng.assign(a, b), ng.assign(b, a)]), a + b])

    def nested(a, b):
        inner = ng.sequential([ng.assign(a, a + 1), a * 1])
        return ng.sequential([ng.assign(b, b + inner), ng.assign(a, a * 10), b + inner])

    return {
        build.__name__: twice(build)
        for build in (
            shared_expression,
            expression_first_used_later,
            repeated_assignment,
            snapshot,
            unused_assignment,
            chain,
            independent,
            doall_is_not_simultaneous,
            nested,
        )
    }


def case_results_beside_an_assignment():
    """A bare variable among the results is read at the end, wherever it stands."""
    a = ng.variable((), initial_value=1.0)
    with opened() as transformer:
        function = transformer.computation([a, a * 1.5, ng.assign(a, a + 1)])
        return {
            "calls": [
                [None if value is None else float(value) for value in function()] for _ in range(2)
            ]
        }


def case_arguments_and_results():
    rng = np.random.RandomState(1)
    F, N = axes(F=3, N=2)
    x, shift = ng.placeholder([F, N]), ng.placeholder(())
    total = ng.persistent_tensor([F], initial_value=0.5)
    y = x * 2 + shift
    add_up = ng.assign(total, total + ng.sum(y, out_axes=[F]))
    value = sample(rng, x)
    with opened() as transformer:
        positional = transformer.computation(y, x, shift)
        by_name = transformer.add_computation(ng.computation([y, add_up], "all"))
        read = transformer.computation(total)
        result = {
            "positional": np.array(positional(value.astype(np.float64), 1)),
            "start": np.array(read()),
        }
        both = by_name(feed_dict={x: value, shift: 3, ng.placeholder(()): 0})
        result.update(fed=np.array(both[0]), kinds=[type(both).__name__, both[1] is None])
        result["shared_state"] = np.array(read())
        result["errors"] = [
            raised(positional, value),
            raised(ng.computation, y, x),
            raised(ng.computation, y, x, shift, y),
        ]
    with opened() as transformer:
        result["fresh_state"] = np.array(transformer.computation(total)())
    return result


def case_network_written_by_hand():
    rng = np.random.RandomState(2)
    layers, N = axes(L0=4, L1=6, L2=5, L3=3), ng.make_axis(8, "N")
    x, t = ng.placeholder((layers[0], N)).named("x"), ng.placeholder((N,)).named("t")
    weights = [
        ng.variable((above, below), initial_value=gaussian(rng, 0.6))
        for below, above in (layers[i : i + 2] for i in range(3))
    ]
    h = x
    for w in weights:
        h = (ng.softmax if w is weights[-1] else ng.tanh)(ng.dot(w, h))
    cost = ng.mean(ng.cross_entropy_multi(h, ng.one_hot(t, layers[-1])), out_axes=())
    slopes = [ng.deriv(cost, w) for w in weights]
    moves = [ng.assign(w, w - 0.4 * slope) for w, slope in zip(weights, slopes)]
    batch = sample(rng, x), rng.randint(3, size=8)
    with opened() as transformer:
        step = transformer.computation(
            ng.sequential([cost, ng.doall(slopes), ng.doall(moves), cost]), x, t
        )
        return {
            "costs": [float(step(*batch)) for _ in range(10)],
            "variables": len(cost.variables()),
            "weights": [np.array(w) for w in transformer.computation(weights)()],
        }


def case_device_hints_change_nothing():
    """The way a timing harness drives a computation: a factory, metadata and feed_dict."""
    rng = np.random.RandomState(3)
    F, N = axes(F=3, N=4)
    x = ng.placeholder([F, N])
    w = ng.variable([F], initial_value=gaussian(rng))
    with ng.metadata(device="cpu", device_id=("0", "1"), parallel=N):
        cost = ng.mean(ng.square(ng.dot(w, x) - 1), out_axes=())
        step = ng.sequential([ng.assign(w, w - 0.1 * ng.deriv(cost, w)), cost])
    transformer = ngt.make_transformer_factory("cpu")()
    function = transformer.add_computation(ng.computation(step, "all"))
    feed = {x: sample(rng, x)}
    curve = [float(function(feed_dict=feed)) for _ in range(4)]
    transformer.close()
    return {
        "costs": curve,
        "device_id": list(cost.metadata["device_id"]),
        "parallel": cost.metadata["parallel"].name,
        "cpu": "cpu" in ngt.transformer_choices(),
    }
