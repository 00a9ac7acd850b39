"""Activation functions."""

from typing import Any

import ngraph as ng


class Rectlin:
    """x where it is positive, and `slope * x` elsewhere."""

    def __init__(self, slope: float = 0, name: str | None = None) -> None:
        self.slope, self.name = slope, name

    def __call__(self, x: Any) -> Any:
        positive = ng.maximum(x, 0)
        return positive + ng.minimum(x, 0) * self.slope if self.slope else positive


class Rectlinclip(Rectlin):
    """`Rectlin`, and at most `cutoff`."""

    def __init__(self, slope: float = 0, cutoff: float = 20.0, name: str | None = None) -> None:
        super().__init__(slope, name)
        self.cutoff = cutoff

    def __call__(self, x: Any) -> Any:
        return ng.minimum(super().__call__(x), self.cutoff)


class Explin:
    """The exponential linear unit."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def __call__(self, x: Any) -> Any:
        return ng.maximum(x, 0) + (ng.exp(ng.minimum(x, 0)) - 1) * self.alpha


class Normalizer:
    def __init__(self, divisor: float = 128.0) -> None:
        self.divisor = divisor

    def __call__(self, x: Any) -> Any:
        return ng.divide(x, self.divisor)


class Identity:
    def __call__(self, x: Any) -> Any:
        return x


class Softmax:
    def __call__(self, x: Any) -> Any:
        return ng.softmax(x)


class Tanh:
    def __call__(self, x: Any) -> Any:
        return ng.tanh(x)


class Logistic:
    def __call__(self, x: Any) -> Any:
        return ng.sigmoid(x)
