"""A learner as a PyTorch optimizer: the lines that make it, and those of its step."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regrad.export.course import Learner, Schedule
from regrad.export.torch.text import number, sequence, string
from regrad.export.torch.weights import Array, Weight

Setting = float | str  # a number, or an expression that changes from step to step
_LINEAR = ("sgd", "momentum", "nesterov")
_TABLES = {"rate": "RATES", "momentum": "MOMENTA", "variance": "VARIANCE_MOMENTA", "noise": "NOISE"}
_SIGNED = ("momentum_buffer", "velocity", "exp_avg", "mean", "signs")
_SLOTS = {
    "torch.optim.SGD": ("momentum_buffer",),
    "torch.optim.Adam": ("exp_avg_sq", "exp_avg"),
    "torch.optim.Adagrad": ("sum",),
    "torch.optim.Adadelta": ("square_avg", "acc_delta"),
    "Momentum": ("velocity",),
    "Adam": ("size", "mean"),
    "FSAdagrad": ("size", "mean"),
    "Adagrad": ("sum",),
    "RMSProp": ("squares", "signs", "steps"),
}


def needs_whole_cells(learner: Learner) -> bool:
    """Whether it sums over each cell, which must then be one parameter."""
    clips = learner.clips_norm and math.isfinite(learner.clipping)
    return clips or bool(learner.constants.get("relative"))


def takes_means(learner: Learner) -> bool:
    """A linear rule can take either, and gets the kind of gradient that keeps its rate fixed."""
    linear = learner.rule in _LINEAR and not learner.by_rows
    return learner.averages or (linear and not learner.schedules["rate"].unit)


def _text(x: Any) -> str:
    if isinstance(x, tuple):  # PyTorch wants both betas of one type
        return sequence(re.sub(r"^\d+$", r"\g<0>.0", _text(y)) for y in x)
    return x if isinstance(x, str) else number(x, float)


def _varies(x: Any) -> bool:
    return any(map(_varies, x)) if isinstance(x, tuple) else isinstance(x, str)


def _scaled(x: Setting, times: Setting = 1, over: Setting = 1) -> Setting:
    if not isinstance(x, str) and not isinstance(over, str):
        x, over = x / over, 1
    if not isinstance(x, str) and not isinstance(times, str):
        x, times = x * times, 1
    if x == 0 or (times, over) == (1, 1):
        return x
    return _text(x) + f" * {_text(times)}" * (times != 1) + f" / {_text(over)}" * (over != 1)


class Optimizer:
    """`weights` are the learner's, by name. `suffix` tells its attributes from those of others."""

    def __init__(self, learner: Learner, weights: Mapping[str, Weight], suffix: str) -> None:
        self.learner, self.weights, self.suffix = learner, weights, suffix
        self.name = f"optimizer{suffix}"
        self.tables: list[str] = []  # the schedules, as constants of the file
        self._counters: dict[str, int] = {}
        self._per_sample: Setting = 1 if takes_means(learner) else "samples"
        rates = learner.schedules["rate"]
        self._given_rate = rate = self._value("rate")
        if takes_means(learner):
            rate = _scaled(rate, "samples", rates.unit) if rates.unit else rate
        else:
            rate = _scaled(rate, 1, rates.unit or "samples")
        self._rate, self._noise, self._push = rate, self._value("noise"), 1.0
        self.kind, self.settings = self._chosen(rate)
        if learner.l2 > 0:
            self.settings["weight_decay"] = _scaled(learner.l2, self._per_sample)
        if self.kind in ("torch.optim.SGD", "torch.optim.Adam") and learner.rule != "sgd":
            self.settings["fused"] = True

    def _value(self, name: str) -> Setting:
        schedule: Schedule = self.learner.schedules[name]
        if len(set(schedule.values)) == 1:
            return float(schedule.values[0])
        table, counter = _TABLES[name] + self.suffix, "sweeps" if schedule.by_sweeps else "samples"
        ends = [*schedule.ends[:-1], math.inf]
        # Of equal values in a row, only the last one's end matters.
        kept = zip(ends, schedule.values, [*schedule.values[1:], None])
        pairs = (f"({number(end)}, {_text(x)})" for end, x, later in kept if x != later)
        self.tables.append(f"{table} = [{', '.join(pairs)}]")
        self._counters[counter] = getattr(self.learner, counter)
        return f"scheduled({table}, self.{counter}{self.suffix})"

    def _beta(self, name: str) -> Setting:
        value, unit = self._value(name), self.learner.schedules[name].unit
        if not unit or value == 0:
            return value
        if isinstance(value, float) and 0 < value < 1:
            constant = -unit / math.log(value)
            if math.isclose(constant, round(constant), rel_tol=1e-9):
                return f"math.exp(-samples / {round(constant)})"
        if unit > 1:
            return f"{_text(value)} ** (samples / {unit})"
        return f"{value} ** samples" if isinstance(value, str) else f"{_text(value)}**samples"

    def _chosen(self, rate: Setting) -> tuple[str, dict[str, Any]]:
        learner, own = self.learner, dict(self.learner.constants)
        rule, unit_gain = learner.rule, own.pop("unit_gain", True)
        gain = {} if unit_gain else {"unit_gain": False}
        if rule == "sgd":
            return "torch.optim.SGD", {"lr": rate}
        if rule in _LINEAR:
            beta, early = self._beta("momentum"), {"nesterov": True} if rule == "nesterov" else {}
            if isinstance(rate, float) and isinstance(beta, float) and not learner.by_rows:
                self._push = rate * (1 - beta if unit_gain else 1)
                if self._push > 0 and beta > 0:
                    return "torch.optim.SGD", {
                        "lr": float(f"{self._push:.12g}"),
                        "momentum": beta,
                    } | early
            return "Momentum", {"lr": rate, "momentum": beta} | gain | early
        if rule == "adadelta":
            return "torch.optim.Adadelta", {"lr": rate, "rho": own["rho"], "eps": own["epsilon"]}
        if rule == "adagrad":
            if own["relative"]:
                return "Adagrad", {"lr": rate}
            return "torch.optim.Adagrad", {"lr": rate, "initial_accumulator_value": 1e-16, "eps": 0}
        if rule == "rmsprop":
            return "RMSProp", {"lr": rate, **own, "started": bool(learner.count)}
        settings = {"lr": rate, "betas": (self._beta("momentum"), self._beta("variance"))}
        if rule == "fsadagrad":
            return "FSAdagrad", settings | gain | {
                "samples": "samples",
                "mean_samples": learner.count,
            }
        if rule == "adam" and unit_gain and max(learner.schedules["variance"].values) < 1:
            self._counters["steps"] = int(learner.count)
            correction = f'math.sqrt(1 - group["betas"][1] ** self.steps{self.suffix})'
            return "torch.optim.Adam", settings | {"eps": _scaled(own["epsilon"], 1, correction)}
        peaks = {"adamax": True} if rule == "adamax" else {}
        return "Adam", settings | {"eps": own["epsilon"], "steps": learner.count} | gain | peaks

    def state(self) -> dict[str, Array]:
        """By `<weight>.<slot>`."""
        found: dict[str, Array] = {}
        for name, weight in self.weights.items():
            for index, slot in enumerate(_SLOTS[self.kind] if self.learner.rule != "sgd" else ()):
                arrays = {cell: self.learner.state[cell][index] for cell in weight.cells}
                array = weight.arranged(arrays.__getitem__, slot in _SIGNED)
                if slot == "momentum_buffer":
                    array = array / self._push
                elif self.kind == "torch.optim.Adagrad":
                    array = array + 1e-16
                found[f"{name}.{slot}"] = np.array(array, order="C")
            if self.kind.startswith("torch.optim.Ada"):
                found[f"{name}.step"] = np.array(self.learner.count, np.float32)
        return found

    def _groups(self) -> dict[str, list[str]]:
        """The names of the weights, by the settings of their own that they have."""
        learner, found = self.learner, dict[str, list[str]]({"": []})
        for name, weight in self.weights.items():
            own = ""
            if max(learner.l1, learner.l2) > 0 and weight.cells[0] in learner.unregularised:
                own = '"weight_decay": 0'
            elif weight.cells[0] in learner.by_rows and self.kind in ("Momentum", "Adagrad"):
                own = '"sparse": True'
            found.setdefault(own, []).append(name)
        return found

    def making(self, everything: bool) -> list[str]:
        """Lines of `__init__`. `everything` says that it has all the trainable weights."""
        groups, weights = self._groups(), f"self.weights{self.suffix}"
        if everything:
            lines = [f"{weights} = [x for x in self.model.parameters() if x.requires_grad]"]
        else:
            lines = [f"names = {_listed(list(self.weights))}", f"{weights} = {_NAMED}"]
        if len(groups) > 1:
            (own, names), *_ = list(groups.items())[1:]
            lines += [f"names = {_listed(names)}", f"special = {_NAMED}"]
            lines.append(f"usual = [x for x in {weights} if x not in set(special)]")
            weights = f'[{{"params": usual}}, {{"params": special, {own}}}]'
            lines.append(f"groups = {weights}")
            weights = "groups"
        fixed = (f"{key}={_text(x)}" for key, x in self.settings.items() if not _varies(x))
        if self.kind == "torch.optim.SGD" and self.learner.constants.get("unit_gain"):
            lines.append("# CNTK's unit gain is in the rate, as a factor of 1 - momentum.")
        if changing := [key for key, x in self.settings.items() if _varies(x)]:
            lines.append(f"# `update` sets {', '.join(changing)} for each minibatch.")
        lines.append(f"self.{self.name} = {self.kind}({', '.join([weights, *fixed])})")
        if self.learner.rule != "sgd":
            lines.append(f"restore(self.{self.name}, self.model, saved({string(self.name)}))")
        for name, value in self._counters.items():
            note = "  # add 1 after each pass over the data" * (name == "sweeps")
            lines.append(f"self.{name}{self.suffix} = {value}{note}")
        return lines

    def stepping(self, given_means: bool) -> list[str]:
        """Lines of `update`, which has the number of `samples`."""
        learner, own, weights = self.learner, f"self.{self.name}", f"self.weights{self.suffix}"
        lines, several = [], len(self._groups()) > 1
        if takes_means(learner) and not given_means:
            lines += [f"for weight in {weights}:", "    if weight.grad is not None:"]
            lines.append("        weight.grad /= samples")
        if "steps" in self._counters:
            lines.append(f"self.steps{self.suffix} += 1")
        changing = {key: _text(x) for key, x in self.settings.items() if _varies(x)}
        decay = changing.pop("weight_decay", None) if several else None
        lines += [f"for group in {own}.param_groups:"] * bool(changing)
        for key, text in changing.items():
            lines += ["    # CNTK adds eps before it corrects the bias."] * (key == "eps")
            lines.append(f"    group[{string(key)}] = {text}")
        lines += [f'{own}.param_groups[0]["weight_decay"] = {decay}'] * bool(decay)
        if math.isfinite(learner.clipping):
            limit = _text(_scaled(learner.clipping, self._per_sample))
            if learner.clips_norm:
                lines += [
                    f"for weight in {weights}:",
                    f"    nn.utils.clip_grad_norm_(weight, {limit})",
                ]
            else:
                lines.append(f"nn.utils.clip_grad_value_({weights}, {limit})")
        lines.append(f"{own}.step()")
        if self._noise:
            lines.append(f"add_noise({weights}, {_text(self._noise)})")
        if learner.l1 > 0:
            amount = _text(_scaled(_scaled(self._rate, learner.l1), self._per_sample))
            shrunk = f'{own}.param_groups[0]["params"]' if several else weights
            lines.append(f"shrink({shrunk}, {amount})")
        if "samples" in self._counters:
            lines.append(f"self.samples{self.suffix} += samples")
        if 0 not in learner.schedules["rate"].values:
            return lines
        head = f"if {_text(self._given_rate)}:  # a rate of zero stops the learning"
        return [head, *(f"    {line}" for line in lines)]


_NAMED = "[self.model.get_parameter(name) for name in names]"


def _listed(names: Sequence[str]) -> str:
    return f"[{', '.join(map(string, names))}]"
