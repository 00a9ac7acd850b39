"""First-order rules: (weights, gradient, *state, *settings) -> (weights, *state).

Settings are arrays, so a schedule changes them without a new compilation. `gain` weighs the
newest gradient in a moving average: `1 - beta` for a unit gain, and 1 for the classic form.
"""

from regrad import ops
from regrad.graph import Example, Node, constant, op

_W, _SQUARES = (3,), [0.5, 1.0, 2.0]


def _mean(x: Node, live: Node) -> Node:
    count = ops.total(ops.broadcast(ops.converted(live, x.dtype), shape=x.shape))
    return ops.total(ops.where(live, x, 0)) / count


@op(Example(_W, _W, 0.1))
def sgd(w: Node, g: Node, rate: Node) -> tuple[Node]:
    return (w - rate * g,)


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def momentum(
    w: Node, g: Node, velocity: Node, rate: Node, beta: Node, gain: Node
) -> tuple[Node, Node]:
    """The rate is inside the velocity, so a new rate takes hold gradually."""
    velocity = beta * velocity + (gain * rate) * g
    return w - velocity, velocity


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def late_rate_momentum(
    w: Node, g: Node, mean: Node, rate: Node, beta: Node, gain: Node
) -> tuple[Node, Node]:
    """The rate is applied to the averaged gradient."""
    mean = beta * mean + gain * g
    return w - rate * mean, mean


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def nesterov(
    w: Node, g: Node, velocity: Node, rate: Node, beta: Node, gain: Node
) -> tuple[Node, Node]:
    push = (gain * rate) * g
    velocity = beta * velocity + push
    return w - (beta * velocity + push), velocity


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def late_rate_nesterov(
    w: Node, g: Node, mean: Node, rate: Node, beta: Node, gain: Node
) -> tuple[Node, Node]:
    mean = beta * mean + gain * g
    return w - rate * (beta * mean + gain * g), mean


@op(Example(_W, _W, _SQUARES, 0.1, True, relative=True))
def adagrad(
    w: Node, g: Node, squares: Node, rate: Node, live: Node, *, relative: bool
) -> tuple[Node, Node]:
    """If `relative`, the step sizes are divided by their mean over the `live` elements."""
    squares = squares + g * g
    sizes = ops.rsqrt(squares + 1e-16)
    if relative:
        rate = rate / _mean(sizes, live)
    return w - rate * g * sizes, squares


@op(Example(_W, _W, _SQUARES, _W, 0.1, 0.9, 0.1, 0.99, 2.0))
def fsadagrad(
    w: Node,
    g: Node,
    squares: Node,
    mean: Node,
    rate: Node,
    beta: Node,
    gain: Node,
    beta2: Node,
    target: Node,
) -> tuple[Node, Node, Node]:
    """Each gradient is scaled towards the size `target`, tenfold at most, and then averaged."""
    squares = beta2 * squares + (1 - beta2) * g * g
    scaled = ops.where(ops.equal(squares, 0), g, g * ops.minimum(target * ops.rsqrt(squares), 10))
    mean = beta * mean + gain * scaled
    return w - rate * mean, squares, mean


@op(Example(_W, _W, _SQUARES, _W, 0.1, 0.9, 0.1, 0.99, epsilon=1e-8))
def adam(
    w: Node,
    g: Node,
    squares: Node,
    mean: Node,
    rate: Node,
    beta: Node,
    gain: Node,
    beta2: Node,
    *,
    epsilon: float,
) -> tuple[Node, Node, Node]:
    """`rate` includes the bias correction."""
    squares = beta2 * squares + (1 - beta2) * g * g
    mean = beta * mean + gain * g
    return w - rate * mean / (ops.sqrt(squares) + epsilon), squares, mean


@op(Example(_W, _W, _SQUARES, _W, 0.1, 0.9, 0.1, 0.99, epsilon=1e-8))
def adamax(
    w: Node,
    g: Node,
    peak: Node,
    mean: Node,
    rate: Node,
    beta: Node,
    gain: Node,
    beta2: Node,
    *,
    epsilon: float,
) -> tuple[Node, Node, Node]:
    """`rate` includes the bias correction."""
    peak = ops.maximum(beta2 * peak, ops.absolute(g))
    mean = beta * mean + gain * g
    return w - rate * mean / (peak + epsilon), peak, mean


@op(Example(_W, _W, _SQUARES, _SQUARES, 0.1, rho=0.9, epsilon=1e-3))
def adadelta(
    w: Node, g: Node, squares: Node, moves: Node, rate: Node, *, rho: float, epsilon: float
) -> tuple[Node, Node, Node]:
    squares = rho * squares + (1 - rho) * g * g
    move = g * ops.sqrt((moves + epsilon) / (squares + epsilon))
    return w - rate * move, squares, rho * moves + (1 - rho) * move * move


@op(
    Example(
        *(_W, _W, _SQUARES, [1.0, -1.0, 1.0], [0.2, 0.4, 0.6], 0.1, 0.5),
        gamma=0.9,
        factors=(1.2, 0.7),
        limits=(0.1, 10.0),
        relative=True,
    )
)
def rmsprop(
    w: Node,
    g: Node,
    squares: Node,
    signs: Node,
    steps: Node,
    rate: Node,
    started: Node,
    *,
    gamma: float,
    factors: tuple[float, float],
    limits: tuple[float, float],
    relative: bool,
) -> tuple[Node, Node, Node, Node]:
    """RMSProp with a step for each weight that grows while its gradient keeps its sign.

    While `started` is zero the state is taken from the gradient at hand.
    """
    squares = ops.where(started, gamma * squares + (1 - gamma) * g * g, g * g)
    steps = ops.where(started, steps, 0.02)
    steps = ops.where(
        signs * ops.sign(g) > 0,
        ops.minimum(steps * factors[0], min(limits[1], 1e30)),  # infinity would give NaN
        ops.maximum(steps * factors[1], limits[0]),
    )
    sizes = steps * ops.rsqrt(squares + 1e-6)
    if relative:
        rate = rate / _mean(sizes, constant(True))
    return w - rate * g * sizes, squares, ops.sign(g), steps


@op(Example(_W, _W, [1.0, 2.0, 3.0], _W, _W, 0.1, 0.9, 0.5, centered=True, epsilon=1e-3))
def momentum_rmsprop(
    w: Node,
    g: Node,
    squares: Node,
    mean: Node,
    velocity: Node,
    rate: Node,
    decay: Node,
    beta: Node,
    *,
    centered: bool,
    epsilon: float,
) -> tuple[Node, Node, Node, Node]:
    """If `centered`, the gradient is divided by its running deviation instead of its size."""
    squares = squares + (1 - decay) * (g * g - squares)
    spread = squares
    if centered:
        mean = mean + (1 - decay) * (g - mean)
        spread = ops.maximum(squares - mean * mean, 0)
    velocity = beta * velocity + rate * g * ops.rsqrt(spread + epsilon)
    return w - velocity, squares, mean, velocity


@op(Example(_W, _W, [1.0, -1.0, 1.0], [0.2, 0.4, 0.6], _W, 1.2, 0.5, 0.01, 10.0))
def rprop(
    w: Node,
    g: Node,
    signs: Node,
    steps: Node,
    undo: Node,
    growth: Node,
    shrinkage: Node,
    smallest: Node,
    largest: Node,
) -> tuple[Node, Node, Node, Node]:
    """Where the gradient changes sign, `undo` is subtracted. Also returns the move made."""
    agreement = signs * ops.sign(g)
    steps = steps * ops.where(agreement > 0, growth, ops.where(agreement < 0, shrinkage, 1))
    steps = ops.minimum(ops.maximum(steps, smallest), largest)
    move = -ops.where(agreement < 0, undo, steps * ops.sign(g))
    return w + move, ops.where(agreement < 0, 0, ops.sign(g)), steps, move
