"""Which engine rule each built-in learner uses, and with which settings."""

import math
from collections.abc import Iterable
from typing import Any

from cntk.learners._compiled import CompiledLearner, Options
from cntk.variables import Parameter
from regrad import optim
from regrad.graph import Node, constant

Parameters = Iterable[Parameter]


class Sgd(CompiledLearner):
    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        return optim.sgd(w, g, *settings)


class _WithMomentum(CompiledLearner):
    def __init__(
        self, parameters: Parameters, lr: Any, options: Options, momentum: Any, unit_gain: bool
    ) -> None:
        super().__init__(parameters, lr, options)
        self._momentum, self._unit_gain = options.schedule(momentum), bool(unit_gain)

    def _rule_settings(self, rate: float, samples: int) -> list[float]:
        beta = self._per_step(self._momentum, samples)
        return [rate, beta, 1 - beta if self._unit_gain else 1]


class Nesterov(_WithMomentum):
    _slots = 1

    def _rule_settings(self, rate: float, samples: int) -> list[float]:
        self._report("Momentum", self._momentum)
        return super()._rule_settings(rate, samples)

    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        return optim.nesterov(w, g, *state, *settings)


class MomentumSgd(Nesterov):
    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        return optim.momentum(w, g, *state, *settings)

    def _row_rule(
        self, w: Node, g: Node, state: list[Node], settings: list[Node], live: Node
    ) -> Node:
        return optim.late_rate_momentum(w, g, *state, *settings)


class _WithVariance(_WithMomentum):
    _slots, _counts = 2, True

    def __init__(
        self,
        parameters: Parameters,
        lr: Any,
        options: Options,
        momentum: Any,
        unit_gain: bool,
        variance: Any,
    ) -> None:
        super().__init__(parameters, lr, options, momentum, unit_gain)
        self._variance = options.schedule(variance)


class FsAdagrad(_WithVariance):
    def _next_count(self, samples: int) -> float:
        beta = self._per_step(self._variance, samples)
        return beta * self._smoothed_count + (1 - beta) * samples

    def _rule_settings(self, rate: float, samples: int) -> list[float]:
        beta = self._per_step(self._variance, samples)
        return [
            *super()._rule_settings(rate, samples),
            beta,
            math.sqrt(self._next_count(samples)),
        ]

    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        return optim.fsadagrad(w, g, *state, *settings)


class Adam(_WithVariance):
    def __init__(self, *arguments: Any, epsilon: float, adamax: bool) -> None:
        if epsilon < 0:
            raise ValueError(f"epsilon is {epsilon}. Pass zero or more.")
        super().__init__(*arguments)
        self._epsilon, self._adamax = float(epsilon), adamax

    def _rule_settings(self, rate: float, samples: int) -> list[float]:
        _, beta, gain = super()._rule_settings(rate, samples)
        beta2, step = self._per_step(self._variance, samples), self._next_count(samples)
        if beta == 1:
            raise ValueError("adam divides by 1 - momentum. Pass a momentum under 1.")
        rate /= 1 - beta**step
        if self._adamax:
            return [rate, beta, gain, beta2]
        return [rate * math.sqrt(1 - beta2**step), beta, gain, beta2]

    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        rule = optim.adamax if self._adamax else optim.adam
        return rule(w, g, *state, *settings, epsilon=self._epsilon)


class Adagrad(CompiledLearner):
    _slots = 1

    def __init__(self, parameters: Parameters, lr: Any, options: Options, relative: bool) -> None:
        super().__init__(parameters, lr, options)
        self._relative = bool(relative)

    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        return self._row_rule(w, g, state, settings, constant(True))

    def _row_rule(
        self, w: Node, g: Node, state: list[Node], settings: list[Node], live: Node
    ) -> Node:
        return optim.adagrad(w, g, *state, *settings, live, relative=self._relative)


class Adadelta(CompiledLearner):
    _slots = 2

    def __init__(
        self, parameters: Parameters, lr: Any, options: Options, **constants: float
    ) -> None:
        super().__init__(parameters, lr, options)
        self._constants = constants

    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        return optim.adadelta(w, g, *state, *settings, **self._constants)


class RmsProp(CompiledLearner):
    _slots, _counts = 3, True

    def __init__(self, parameters: Parameters, lr: Any, options: Options, **constants: Any) -> None:
        super().__init__(parameters, lr, options)
        self._constants = constants

    def _rule_settings(self, rate: float, samples: int) -> list[float]:
        return [rate, self._smoothed_count]

    def _rule(self, w: Node, g: Node, state: list[Node], settings: list[Node]) -> Node:
        return optim.rmsprop(w, g, *state, *settings, **self._constants)
