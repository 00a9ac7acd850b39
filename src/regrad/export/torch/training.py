"""`train.py`: a trainer that goes on from where the original stood."""

import ast
import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from regrad.export.course import Course, Origin
from regrad.export.interface import Blueprint
from regrad.export.torch.folder import files, source
from regrad.export.torch.model import Module, translate
from regrad.export.torch.optimizers import Optimizer, needs_whole_cells, takes_means
from regrad.export.torch.text import Namespace, global_names, identifier, string, wrapped
from regrad.extras import require_extra

STATE = "optimizer.safetensors"


def training_files(course: Course) -> dict[str, bytes]:
    """The contents of the model's files, `train.py` and the optimizer's state."""
    module = translate(course.model)
    if not _suits(module, course):  # a layer such as nn.GRU joins weights that were apart
        module = translate(course.model, recurrences=())
    if not _suits(module, course):
        raise NotImplementedError(
            "A learner works on the norm or the mean of a parameter that PyTorch holds in pieces, "
            "as it does the weights of an optimized_rnnstack.\n\nUse a learner with "
            "gradient_clipping_with_truncation=True and need_ave_multiplier=False, or port only "
            "the model."
        )
    loss = translate(course.loss, "Loss") if isinstance(course.loss, Blueprint) else None
    trained = {k: x for k, x in module.weights.items() if x.trainable}
    optimizers: list[Optimizer] = []
    for learner in course.learners:
        if own := {k: x for k, x in trained.items() if x.cells[0] in learner.state}:
            optimizers.append(Optimizer(learner, own, str(len(optimizers) + 1) * bool(optimizers)))
    state = {f"{x.name}/{key}": array for x in optimizers for key, array in x.state().items()}
    state |= {f"loss/{key}": x.value for key, x in (loss.weights if loss else {}).items()}

    means = all(takes_means(x.learner) for x in optimizers)
    updating = [line for x in optimizers for line in ("", *x.stepping(means))][1:]
    methods = [
        _method('__init__(self, device="cpu")', _making(course, module, loss, optimizers)),
        _Step(course, module, loss).text(optimizers, means),
        _method("update(self, samples)", [_UPDATE[means], *updating]),
    ]
    definitions = [*(loss.definitions if loss else ()), "class Trainer:\n" + "\n\n".join(methods)]
    constants = ["# isort: split", "from model import load", ""]
    constants += [f'STATE = Path(__file__).with_name("{STATE}")'] * bool(state)
    if tables := [row for x in optimizers for line in x.tables for row in wrapped(line, 0)]:
        constants += [
            "# Each value holds until this many samples, or sweeps, have been seen.",
            *tables,
        ]
    summary = "Goes on training the ported model from where its trainer stood."
    text = source(summary, _with_helpers(definitions), "\n".join(constants).strip().split("\n"))
    others = {"train.py": text.encode()}
    if state:
        others[STATE] = require_extra("safetensors.numpy", "safetensors").save(state)
    return files(module, others)


_UPDATE = {
    True: '"""Apply the gradients, which are means over this many samples."""',
    False: '"""Apply the gradients, which as in CNTK are sums over this many samples."""',
}


def _suits(module: Module, course: Course) -> bool:
    """Whether the learners can treat each parameter as they did the cells that it is made of."""
    made = [set(x.cells) for x in module.weights.values() if x.trainable]
    pieces = Counter(cell for cells in made for cell in cells)
    for learner in course.learners:
        for cells in (x for x in made if not x.isdisjoint(learner.state)):
            kinds = {(x in learner.state, x in learner.unregularised) for x in cells}
            if len(kinds) > 1 or (needs_whole_cells(learner) and sum(pieces[x] for x in cells) > 1):
                return False
    return True


@functools.cache
def _helpers() -> dict[str, str]:
    text = Path(__file__).with_name("learners.py").read_text("utf-8")
    lines, found = text.splitlines(), {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            start = min(x.lineno for x in (node, *node.decorator_list))
            found[node.name] = "\n".join(lines[start - 1 : node.end_lineno])
    return found


def _with_helpers(definitions: Sequence[str]) -> list[str]:
    """After those of learners.py that they call. A helper there calls only earlier ones."""
    found = list(definitions)
    for name, text in reversed(_helpers().items()):
        nodes = ast.walk(ast.parse("\n".join(found)))
        if any(isinstance(x, ast.Call) and getattr(x.func, "id", "") == name for x in nodes):
            found.insert(0, text)
    return found


def _method(head: str, lines: Iterable[str]) -> str:
    rows = wrapped(f"def {head}:", 4)
    for line in lines:
        code = line.lstrip()
        rows += wrapped(code, 8 + len(line) - len(code)) if code else [""]
    return "\n".join(rows)


def _making(
    course: Course, module: Module, loss: Module | None, optimizers: Sequence[Optimizer]
) -> list[str]:
    lines = ["self.model = load().to(device)"]
    if loss:
        lines.append("self.loss = Loss().to(device)")
        lines += ['self.loss.load_state_dict(saved("loss"))'] * bool(loss.weights)
    learners = [x.learner for x in optimizers]
    plain = all(x.rule == "sgd" and x.l2 <= 0 and math.isinf(x.clipping) for x in learners)
    if plain and any(re.search(r"= nn\.Embedding\(", text) for text in module.definitions):
        lines += ["for module in self.model.modules():", "    if isinstance(module, nn.Embedding):"]
        lines.append("        module.sparse = True  # plain descent needs only the rows in use")
    if _needs_zeros(course):
        lines.append("# CNTK also decays the weights that the loss does not reach.")
        lines += [
            "for weight in self.model.parameters():",
            "    weight.grad = torch.zeros_like(weight)",
        ]
    return lines + [line for x in optimizers for line in x.making(len(optimizers) == 1)]


def _needs_zeros(course: Course) -> bool:
    return not course.all_reached and any(x.l2 > 0 for x in course.learners)


class _Step:
    """The method `step`, whose keywords are the model's and then the loss's own."""

    def __init__(self, course: Course, module: Module, loss: Module | None) -> None:
        self.course, self.module, self.loss = course, module, loss
        called = "cross_entropy sequence_cross_entropy count_steps int".split()
        space = Namespace([*global_names(), *called])
        self.keywords = {Origin("input", k): space.new(x) for k, x in module.keywords.items()}
        self.optional = {Origin("input", x.name) for x in course.model.inputs if x.lengths_of}
        ports = course.loss.inputs if isinstance(course.loss, Blueprint) else ()
        self.optional |= {Origin("data", x.name) for x in ports if x.lengths_of}
        for origin in course.operands.values():
            if origin.kind == "data":
                self.keywords[origin] = space.new(identifier(origin.name, "input"))
        wishes = "outputs" if module.outputs[1:] else "output", "loss", "samples", "sums"
        self.result, self.total, self.samples, self.sums = map(space.new, wishes)

    def _value(self, origin: Origin) -> str:
        if origin.kind != "output":
            return self.keywords[origin]
        if origin.name not in self.module.outputs:  # the lengths of sequences without padding
            return "None"
        return f"{self.result}[{string(origin.name)}]" if self.module.outputs[1:] else self.result

    def _loss(self) -> list[str]:
        course, total, samples = self.course, self.total, self.samples
        given = {name: self._value(x) for name, x in course.operands.items()}
        if self.loss:
            call = f"self.loss({_passed({self.loss.keywords[k]: x for k, x in given.items()})})"
            if self.loss.outputs[1:]:
                parts = f'{self.sums}["loss"], int({self.sums}["samples"])'
                return [f"{self.sums} = {call}", f"{total}, {samples} = {parts}"]
        elif course.loss:
            call = f"{'sequence_' * (len(given) > 2)}{course.loss}({', '.join(given.values())})"
        else:
            call = f"{''.join(given.values())}.sum()"
        counted = ", ".join(map(self._value, course.counted))
        count = ("1", f"len({counted})", f"count_steps({counted})")[len(course.counted)]
        return [f"{total} = {call}", f"{samples} = {count}"]

    def text(self, optimizers: Sequence[Optimizer], means: bool) -> str:
        listed = [name + "=None" * (x in self.optional) for x, name in self.keywords.items()]
        listed.sort(key=lambda text: text.endswith("=None"))
        inputs = {x: self.keywords[Origin("input", k)] for k, x in self.module.keywords.items()}
        mean = f"{self.total} / {self.samples}"
        keeping = "set_to_none=False" * _needs_zeros(self.course)
        lines = [
            '"""Train on one minibatch, and return its mean loss."""',
            "if not self.model.training:",
            "    self.model.train()",
            *(f"self.{x.name}.zero_grad({keeping})" for x in optimizers),
            f"{self.result} = self.model({_passed(inputs)})",
            *self._loss(),
            f"({mean}).backward()" if means else f"{self.total}.backward()",
            f"self.update({self.samples})",
            f"return {self.total}.item() / {self.samples}",
        ]
        return _method(f"step({', '.join(['self', *listed])})", lines)


def _passed(values: dict[str, str]) -> str:
    if len(values) == 1:
        return "".join(values.values())
    return ", ".join(f"{key}={x}" for key, x in values.items())
