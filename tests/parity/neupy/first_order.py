"""Curves and final weights of the first-order optimizers. A curve has one entry for each batch."""

from neupy_kit import fit, mlp

from neupy import algorithms


def case_gradient_descent():
    return {
        "full": fit(algorithms.GradientDescent(mlp(), batch_size=None)),
        "ragged": fit(algorithms.GradientDescent(mlp(), step=0.05, batch_size=10), epochs=4),
    }


def case_momentum():
    return {
        "nesterov": fit(
            algorithms.Momentum(mlp(), step=0.05, momentum=0.8, nesterov=True, batch_size=12)
        ),
    }


def case_adam():
    return {
        "tuned": fit(
            algorithms.Adam(mlp(), step=0.05, beta1=0.7, beta2=0.9, epsilon=1e-2, batch_size=12)
        ),
    }


def case_adamax():
    return {
        "tuned": fit(
            algorithms.Adamax(mlp(), step=0.05, beta1=0.7, beta2=0.9, epsilon=1e-2, batch_size=12)
        ),
    }


def case_adadelta():
    return {
        "tuned": fit(algorithms.Adadelta(mlp(), step=0.7, rho=0.8, epsilon=1e-3, batch_size=12)),
    }


def case_adagrad():
    return {
        "tuned": fit(algorithms.Adagrad(mlp(), step=0.3, batch_size=12)),
    }


def case_rmsprop():
    return {
        "tuned": fit(
            algorithms.RMSProp(
                mlp(),
                step=0.02,
                decay=0.7,
                momentum=0.5,
                epsilon=1e-2,
                centered=True,
                batch_size=12,
            )
        ),
    }


def case_rprop():
    return {
        "tuned": fit(
            algorithms.RPROP(
                mlp(),
                step=0.05,
                minstep=0.02,
                maxstep=0.1,
                increase_factor=1.5,
                decrease_factor=0.3,
            ),
            epochs=12,
        ),
    }


def case_irprop_plus():
    return {
        "overshooting": fit(algorithms.IRPROPPlus(mlp(), step=0.8), epochs=12),
    }


case_irprop_plus.mended = "The original learns of a rise in the loss one update late."
