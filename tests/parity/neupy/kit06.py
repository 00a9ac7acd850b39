"""Shared by the cases that were recorded with NeuPy 0.6.5, which draws its weights from NumPy."""

import numpy as np

try:  # `use_release` would hold for all other tests of the process
    from neupy.v06 import algorithms, architectures, init, layers, storage
except ImportError:
    from neupy import algorithms, architectures, init, layers, storage

__all__ = ["algorithms", "architectures", "data", "exact", "fit", "init", "layers", "storage"]


def data(*shape):
    return np.random.RandomState(len(shape)).uniform(-1, 1, shape)


def exact(case):
    case.tolerance = (1e-7, 1e-9)
    return case


def fit(kind, build, epochs=4, **options):
    """Train a freshly seeded network towards fixed targets."""
    np.random.seed(3)
    optimizer = getattr(algorithms, kind)(build(), **options)
    x = data(7, *optimizer.connection.input_shape)
    y = (data(7, *optimizer.connection.output_shape)[::-1] + 1) / 2
    optimizer.train(x, y, x[:3], y[:3], epochs=epochs)
    return {
        "errors": [float(error) for error in optimizer.errors],
        "valid": float(optimizer.validation_errors.last()),
        "output": optimizer.predict(x[:2]),
    }
