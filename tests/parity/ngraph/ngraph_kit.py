"""Small tools that the ngraph cases have in common."""

from contextlib import closing

import numpy as np

import ngraph as ng
import ngraph.transformers as ngt


def training(case):
    """Loosen the tolerance of a case in which rounding adds up over many steps."""
    case.tolerance = (1e-3, 1e-4)
    return case


def axes(**lengths):
    return [ng.make_axis(length=length, name=name) for name, length in lengths.items()]


def gaussian(rng, scale=0.3):
    """An initializer that draws from rng."""
    return lambda weight_axes: rng.normal(0, scale, weight_axes.lengths)


def sample(rng, op):
    return rng.normal(size=op.axes.lengths).astype(np.float32)


def opened():
    """A new transformer, closed on leaving the with block."""
    return closing(ngt.make_transformer())


def evaluate(named_ops, feed):
    """Map each name to the axis names and the value of its op."""
    names = sorted(named_ops)
    with opened() as transformer:
        function = transformer.computation([named_ops[name] for name in names], *feed)
        values = function(*feed.values())
        return {
            name: {"axes": list(named_ops[name].axes.names), "value": np.array(value)}
            for name, value in zip(names, values)
        }


def copied(outputs):
    """Computations and iterators may hand out arrays that they later overwrite."""
    return {name: np.array(value) for name, value in outputs.items() if value is not None}


def costs(step, batches):
    return [float(step(batch)["batch_cost"]) for batch in batches]


def raised(function, *args, **kwargs):
    """The name of the exception that the call raises."""
    try:
        function(*args, **kwargs)
    except Exception as error:
        return type(error).__name__
    return "nothing"


def pictures(rng, count, channels, side, classes):
    """Noisy copies of one random picture for each class, as ArrayIterator takes them."""
    labels = rng.randint(classes, size=count)
    originals = rng.normal(size=(classes, channels, side, side))
    images = originals[labels] + 0.7 * rng.normal(size=(count, channels, side, side))
    return {
        "image": {"data": images.astype(np.float32), "axes": ("N", "C", "H", "W")},
        "label": {"data": labels.astype(np.int32), "axes": ("N",)},
    }
