"""Optimizers that use curvature. Runs are short and damped, as rounding grows with each step."""

from neupy_kit import draw, fit, mlp, regression

from neupy import algorithms, layers

LOOSE = (2e-3, 5e-4)


def case_levenberg_marquardt_keeps_a_bad_step():
    optimizer = algorithms.LevenbergMarquardt(mlp(), mu=1.0, mu_update_factor=4)
    curve = fit(optimizer, regression(40), epochs=6)["curve"]
    assert any(curve[i] > 1.05 * curve[i - 1] for i in range(1, len(curve)))
    return {"curve": curve}


def case_levenberg_marquardt_with_two_outputs():
    x, y = regression()
    optimizer = algorithms.LevenbergMarquardt(mlp(layers.Sigmoid, 2), mu=0.2)
    targets = 0.5 + 0.2 * y * draw(8, 1, 2)
    optimizer.train(x[:16], targets[:16], x[16:], targets[16:], epochs=3)
    result = fit(optimizer, (x[:16], targets[:16]), epochs=3)
    return dict(result, valid=optimizer.errors.valid, last_epoch=optimizer.last_epoch)


def case_hessian():
    x, y = regression()
    return {
        "classifier": fit(
            algorithms.Hessian(
                mlp(layers.Sigmoid), loss="binary_crossentropy", regularizer=algorithms.l2(0.01)
            ),
            (x, y > 0),
            epochs=5,
        ),
    }


def case_hessian_diagonal():
    return {
        "clipped": fit(algorithms.HessianDiagonal(mlp(), step=0.05, min_eigval=0.5), epochs=5),
    }


case_levenberg_marquardt_keeps_a_bad_step.tolerance = (2e-2, 1e-3)
case_levenberg_marquardt_with_two_outputs.tolerance = LOOSE
case_hessian.tolerance = LOOSE
case_hessian_diagonal.tolerance = LOOSE
