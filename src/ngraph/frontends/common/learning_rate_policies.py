"""Learning rates as ops of the iteration number."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, ClassVar

import ngraph as ng
from ngraph._errors import refuse


class lr_policy:
    """A subclass is made from a dict, and keeps each of its `req_args` as a constant."""

    req_args: ClassVar[tuple[str, ...]] = ("name", "base_lr")
    gamma: Any
    power: Any

    def __init__(self, name: str, base_lr: float) -> None:
        self.name, self.base_lr = name, ng.constant(base_lr)

    def __call__(self, iteration: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(iteration).")


class _FromDict(lr_policy):
    def __init__(self, params: Mapping[str, Any]) -> None:
        super().__init__(params["name"], params["base_lr"])
        for key in self.req_args[2:]:
            setattr(self, key, ng.constant(params[key]))


class lr_policy_fixed(_FromDict):
    def __call__(self, iteration: Any) -> Any:
        return self.base_lr


class lr_policy_step(_FromDict):
    """Multiply by `gamma` after every `step` iterations."""

    req_args = (*lr_policy.req_args, "gamma", "step")
    step: Any

    def __call__(self, iteration: Any) -> Any:
        return self.base_lr * ng.power(self.gamma, ng.floordivide(iteration, self.step))


class lr_policy_schedule(lr_policy):
    """Multiply by `gamma`, or by each of its items in turn, at the iterations in `schedule`."""

    req_args = (*lr_policy.req_args, "gamma", "schedule")

    def __init__(self, params: Mapping[str, Any]) -> None:
        super().__init__(params["name"], params["base_lr"])
        steps, gamma = params["schedule"], params["gamma"]
        if not isinstance(steps, Iterable):
            raise refuse(f"The schedule is {steps!r}.", fix="Give a list of iterations.")
        steps = [int(step) for step in steps]
        factors = list(gamma) if isinstance(gamma, Iterable) else [gamma] * len(steps)
        if len(factors) != len(steps):
            problem = f"The schedule has {len(steps)} steps, and gamma has {len(factors)}."
            raise refuse(problem, fix="Give one gamma for all steps, or one for each.")
        axis = ng.make_axis(len(steps), "schedule")
        self.gamma, self.schedule = ng.constant(factors, axis), ng.constant(steps, axis)

    def __call__(self, iteration: Any) -> Any:
        reached = ng.greater_equal(iteration, self.schedule)
        return self.base_lr * ng.prod(reached * self.gamma + (1 - reached), out_axes=())


class lr_policy_exp(_FromDict):
    req_args = (*lr_policy.req_args, "gamma")

    def __call__(self, iteration: Any) -> Any:
        return self.base_lr * ng.power(self.gamma, iteration)


class lr_policy_inv(_FromDict):
    req_args = (*lr_policy.req_args, "gamma", "power")

    def __call__(self, iteration: Any) -> Any:
        return self.base_lr * ng.power(self.gamma * iteration + 1, -self.power)


class lr_policy_poly(_FromDict):
    """Fall to zero at `max_iter`, and stay there."""

    req_args = (*lr_policy.req_args, "max_iter", "power")
    max_iter: Any

    def __call__(self, iteration: Any) -> Any:
        left = ng.maximum(1 - ng.divide(iteration, self.max_iter), 0)
        return self.base_lr * ng.power(left, self.power)


class lr_policy_sigmoid(_FromDict):
    """Pass half of `base_lr` at the iteration `step_size`."""

    req_args = (*lr_policy.req_args, "gamma", "step_size")
    step_size: Any

    def __call__(self, iteration: Any) -> Any:
        return self.base_lr * ng.sigmoid(self.gamma * ng.subtract(iteration, self.step_size))


class lr_policy_provided:
    """The rate is the op `lr_placeholder`."""

    req_args = ("name", "lr_placeholder")

    def __init__(self, params: Mapping[str, Any]) -> None:
        self.name, self.base_lr = params["name"], params["lr_placeholder"]

    def __call__(self, iteration: Any) -> Any:
        return self.base_lr


_POLICIES: list[Any] = [
    lr_policy_provided,
    lr_policy_fixed,
    lr_policy_step,
    lr_policy_schedule,
    lr_policy_exp,
    lr_policy_inv,
    lr_policy_poly,
    lr_policy_sigmoid,
]
lr_policies = {
    policy.__name__.removeprefix("lr_policy_"): {"args": policy.req_args, "obj": policy}
    for policy in _POLICIES
}


def get_learning_rate_policy_callback(lr_params: Any) -> Any:
    """The policy for a number, an op, or a dict with a policy's name and arguments."""
    if isinstance(lr_params, Real):
        lr_params = {"name": "fixed", "base_lr": lr_params}
    elif isinstance(lr_params, ng.Op):
        lr_params = {"name": "provided", "lr_placeholder": lr_params}
    if (policy := lr_policies.get(lr_params.get("name"))) is None:
        problem = f"There is no learning rate policy {lr_params.get('name')!r}."
        raise refuse(
            problem, fix=f"Choose from {', '.join(lr_policies)}.", kind=NotImplementedError
        )
    if missing := [key for key in policy["args"] if key not in lr_params]:
        raise refuse(f"The policy {lr_params['name']} lacks {', '.join(missing)}.", fix="Add them.")
    if unknown := [key for key in lr_params if key not in policy["args"]]:
        fix = f"It takes {', '.join(policy['args'])}."
        raise refuse(f"The policy {lr_params['name']} has no use for {unknown[0]!r}.", fix=fix)
    return policy["obj"](lr_params)
