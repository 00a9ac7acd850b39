"""Optimizers: functions from a loss to an op that takes one step."""

import logging
from collections.abc import Iterable
from typing import Any

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.common.learning_rate_policies import get_learning_rate_policy_callback
from ngraph.frontends.neon.graph import SubGraph

logger = logging.getLogger(__name__)


def clip_gradient_norm(grad_list: Iterable[Any], clip_norm: Any = None) -> Any:
    """The factor that brings the joint norm of the gradients down to `clip_norm`."""
    if clip_norm is None:
        return 1
    norm = ng.sqrt(sum(ng.squared_L2(grad, out_axes=()) for grad in grad_list))
    return clip_norm / ng.maximum(norm, clip_norm)


def clip_weight_value(weight: Any, clip_value: Any = None, min_value_override: Any = None) -> Any:
    if clip_value is None:
        return weight
    high = abs(clip_value)
    return ng.minimum(
        ng.maximum(weight, -high if min_value_override is None else min_value_override), high
    )


def clip_gradient_value(grad: Any, clip_value: Any = None) -> Any:
    return clip_weight_value(grad, clip_value)


def _state(variable: Any, start: float = 0, suffix: str = "") -> Any:
    """A tensor beside `variable`. Whether it has a name, and which, is part of the file format."""
    state: Any = ng.persistent_tensor(variable.axes, initial_value=start)
    if suffix:
        state.named(variable.name + suffix).named_after = variable, suffix
    return state


class Optimizer(SubGraph):
    def __init__(self, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)

    def update_learning_rate(self) -> None:
        """A hook for subclasses. The rates here follow the op `iteration` by themselves."""


class LearningRateOptimizer(Optimizer):
    """A subclass defines `variable_update(variable, grad, scale_factor)`.

    `learning_rate` is a number, an op, or the dict of a policy that reads the op `iteration`.
    If that is a number, the optimizer counts its steps from there.
    """

    def __init__(
        self,
        learning_rate: Any,
        iteration: Any = 0,
        gradient_clip_norm: Any = None,
        gradient_clip_value: Any = None,
        weight_clip_value: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        policy = get_learning_rate_policy_callback(learning_rate)
        self._tick: list[Any] = []
        if not isinstance(iteration, ng.Op) and policy.name not in ("fixed", "provided"):
            iteration = ng.persistent_tensor((), initial_value=iteration).named(
                f"{self.name}/iteration"
            )
            self._tick = [ng.assign(iteration, iteration + 1)]
        self.lrate = policy(iteration)
        self.gradient_clip_norm, self.gradient_clip_value = gradient_clip_norm, gradient_clip_value
        self.weight_clip_value = weight_clip_value

    def variable_update(self, variable: Any, grad: Any, scale_factor: Any) -> Any:
        """The op that moves one variable. `scale_factor` comes from clipping by norm."""
        raise NotImplementedError(f"{type(self).__name__} must define variable_update.")

    @SubGraph.scope_op_creation
    def __call__(
        self, cost_func: Any, variables: Any = None, subgraph: Any = None, warning: bool = False
    ) -> Any:
        """A step on the loss, summed over its axes and divided by the batch size."""
        if subgraph is not None and variables is not None:
            raise refuse("An optimizer got both variables and a subgraph.", fix="Give one of them.")
        total = ng.sum(cost_func, out_axes=())
        chosen = variables if subgraph is None else subgraph.variables.values()
        variables = list(dict.fromkeys(total.variables() if chosen is None else chosen))
        if warning and (idle := [x.name for x in variables if x not in total.variables()]):
            logger.warning("The cost does not depend on %s.", ", ".join(idle))
        batch = cost_func.axes.batch_axis()
        grads = [ng.deriv(total, x) / (batch.length if batch else 1) for x in variables]
        scale = clip_gradient_norm(grads, self.gradient_clip_norm)
        steps = [ng.doall(grads), *(self.variable_update(*x, scale) for x in zip(variables, grads))]
        if self.weight_clip_value is not None:
            steps += [ng.assign(x, clip_weight_value(x, self.weight_clip_value)) for x in variables]
        return ng.sequential([*steps, *self._tick, 0])


class GradientDescentMomentum(LearningRateOptimizer):
    """v = momentum_coef * v - rate * (grad + wdecay * w), and w += v."""

    def __init__(
        self,
        learning_rate: Any,
        momentum_coef: Any = 0.0,
        wdecay: Any = 0.0,
        gradient_clip_norm: Any = None,
        gradient_clip_value: Any = None,
        weight_clip_value: Any = None,
        nesterov: bool = False,
        **kwargs: Any,
    ) -> None:
        if isinstance(weight_clip_value, bool):
            # Older releases had `nesterov` in this place.
            weight_clip_value, nesterov = None, weight_clip_value or nesterov
        clips = gradient_clip_norm, gradient_clip_value, weight_clip_value
        super().__init__(learning_rate, kwargs.pop("iteration", 0), *clips, **kwargs)
        self.momentum_coef, self.wdecay, self.nesterov = momentum_coef, wdecay, nesterov

    def variable_update(self, variable: Any, grad: Any, scale_factor: Any) -> Any:
        velocity, lost = _state(variable, 0, "_vel"), _state(variable, 0, "_c")
        slope = clip_gradient_value(grad, self.gradient_clip_value) * scale_factor
        push = (slope + variable * self.wdecay) * -self.lrate
        faster = velocity * self.momentum_coef + push
        # Kahan's summation: what rounding takes from one step is given back in the next.
        move = (faster * self.momentum_coef + push if self.nesterov else faster) - lost
        moved = variable + move
        new = {velocity: faster, lost: (moved - variable) - move, variable: moved}
        return ng.sequential([*new.values(), *(ng.assign(*pair) for pair in new.items())])


class RMSProp(LearningRateOptimizer):
    """Divides by the root of a running mean of squared gradients, which starts at one."""

    def __init__(
        self,
        decay_rate: Any = 0.95,
        learning_rate: Any = 2e-3,
        epsilon: Any = 1e-6,
        gradient_clip_norm: Any = None,
        gradient_clip_value: Any = None,
        weight_clip_value: Any = None,
        wdecay: Any = 0.0,
        momentum_coef: Any = 0.0,
        **kwargs: Any,
    ) -> None:
        clips = gradient_clip_norm, gradient_clip_value, weight_clip_value
        super().__init__(learning_rate, kwargs.pop("iteration", 0), *clips, **kwargs)
        self.decay_rate, self.epsilon = decay_rate, epsilon
        self.wdecay, self.momentum = wdecay, momentum_coef

    def variable_update(self, variable: Any, grad: Any, scale_factor: Any) -> Any:
        squares, velocity = _state(variable, 1), _state(variable, 0, "_vel")
        slope = clip_gradient_value(grad, self.gradient_clip_value)
        mean = squares * self.decay_rate + ng.square(slope) * (1 - self.decay_rate)
        push = slope * (self.lrate * scale_factor) / ng.sqrt(mean + self.epsilon)
        move = velocity * self.momentum + push + variable * self.wdecay * self.lrate
        new = {squares: mean, velocity: move, variable: variable - move}
        return ng.sequential([ng.assign(*pair) for pair in new.items()])


class Adam(LearningRateOptimizer):
    def __init__(
        self,
        learning_rate: Any = 1e-3,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: Any = 1e-8,
        gradient_clip_norm: Any = None,
        gradient_clip_value: Any = None,
        weight_clip_value: Any = None,
        **kwargs: Any,
    ) -> None:
        clips = gradient_clip_norm, gradient_clip_value, weight_clip_value
        super().__init__(learning_rate, kwargs.pop("iteration", 0), *clips, **kwargs)
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon
        self.t: Any = None

    @SubGraph.scope_op_creation
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.t is None:
            self.beta_1, self.beta_2 = ng.as_ops((self.beta_1, self.beta_2))
        # Each step has moments of its own, and so needs its own count to correct them.
        count: Any = ng.persistent_tensor((), initial_value=0)
        count.counts_steps = True
        self.t = ng.sequential([ng.assign(count, count + 1), count])
        first, second = (1 - ng.power(beta, self.t) for beta in (self.beta_1, self.beta_2))
        self.ell = self.lrate * ng.sqrt(second) / first
        return super().__call__(*args, **kwargs)

    def variable_update(self, variable: Any, grad: Any, scale_factor: Any) -> Any:
        mean, squares = _state(variable), _state(variable)
        grad = clip_gradient_value(grad, self.gradient_clip_value)
        m = mean * self.beta_1 + grad * (1 - self.beta_1)
        v = squares * self.beta_2 + grad * (1 - self.beta_2) * grad
        move = m * (self.ell * scale_factor) / (ng.sqrt(v) + self.epsilon)
        new = {mean: m, squares: v, variable: variable - move}
        return ng.sequential([ng.assign(*pair) for pair in new.items()])


class Adagrad(LearningRateOptimizer):
    """Divides by the root of the sum of all squared gradients."""

    def __init__(
        self,
        learning_rate: Any = 1e-3,
        epsilon: Any = 1e-8,
        gradient_clip_norm: Any = None,
        gradient_clip_value: Any = None,
        weight_clip_value: Any = None,
        **kwargs: Any,
    ) -> None:
        clips = gradient_clip_norm, gradient_clip_value, weight_clip_value
        super().__init__(learning_rate, kwargs.pop("iteration", 0), *clips, **kwargs)
        self.epsilon = epsilon

    def variable_update(self, variable: Any, grad: Any, scale_factor: Any) -> Any:
        squares, slope = _state(variable), clip_gradient_value(grad, self.gradient_clip_value)
        total = squares + ng.square(slope)
        move = slope * (self.lrate * scale_factor) / ng.sqrt(total + self.epsilon)
        return ng.sequential([ng.assign(squares, total), ng.assign(variable, variable - move)])
