"""Steps that change with the number of updates, `t`."""

from typing import Any

from neupy import tf


def _harmonic(t: Any, first: float, period: float) -> Any:
    return first / (1 + t / period)


def _exponential(t: Any, first: float, period: float, rate: float, staircase: bool) -> Any:
    return first * rate ** (tf.floor((t + 0.5) / period) if staircase else t / period)


def _polynomial(t: Any, first: float, period: float, last: float, power: float, cycle: bool) -> Any:
    end = period * tf.maximum(tf.ceil((t - 0.5) / period), 1) if cycle else period
    return (first - last) * tf.maximum((end - t) / end, 0) ** power + last


_FORMULAS: dict[str, Any] = {
    "harmonic": _harmonic,
    "exponential": _exponential,
    "polynomial": _polynomial,
}


class Schedule(tf.Variable):
    """A variable that each update sets before it uses it."""

    set_before_use = True

    def __init__(self, formula: str, settings: tuple[Any, ...], start: int, name: str) -> None:
        if settings[1] <= 0:
            raise ValueError(f"A schedule's number of updates must be positive, not {settings[1]}.")
        super().__init__(settings[0], trainable=False, name=name, dtype=tf.float32)
        self._recipe = formula, settings
        self.iteration = tf.Variable(start, trainable=False, name="iteration", dtype=tf.int64)
        value = _FORMULAS[formula](tf.cast(self.iteration, tf.float64), *settings)
        tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, (self, value))
        tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, (self.iteration, self.iteration + 1))

    def __reduce__(self) -> Any:
        return Schedule, (*self._recipe, int(self.iteration.value), self.cell.name)


def step_decay(
    initial_value: float, reduction_freq: float, start_iter: int = 0, name: str = "step"
) -> Schedule:
    """initial_value / (1 + t / reduction_freq)"""
    return Schedule("harmonic", (initial_value, reduction_freq), start_iter, name)


def exponential_decay(
    initial_value: float,
    reduction_freq: float,
    reduction_rate: float,
    staircase: bool = False,
    start_iter: int = 0,
    name: str = "step",
) -> Schedule:
    """initial_value * reduction_rate ** (t / reduction_freq), in whole powers if `staircase`."""
    settings = initial_value, reduction_freq, reduction_rate, staircase
    return Schedule("exponential", settings, start_iter, name)


def polynomial_decay(
    initial_value: float,
    decay_iter: int,
    minstep: float = 0.001,
    power: float = 1.0,
    cycle: bool = False,
    start_iter: int = 0,
    name: str = "step",
) -> Schedule:
    """Down to `minstep` in `decay_iter` updates. With `cycle`, that end then moves on each time."""
    settings = initial_value, decay_iter, minstep, power, cycle
    return Schedule("polynomial", settings, start_iter, name)
