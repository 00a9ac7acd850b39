"""Stepping through a model, node by node."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cntk._base import state
from cntk._graph import edit
from cntk._graph.primitive import primitives
from cntk._run import timing
from cntk.debugging import profiler
from cntk.ops import combine, output_variable
from cntk.ops.functions import Function, UserFunction
from cntk.variables import Variable

DEBUG_USAGE = """\
  n [COUNT]  go on to the next node, or to the COUNT-th
  u f        go on to the next forward pass
  u b        go on to the next backward pass
  u NAME     go on to the node with this name
  u LAMBDA   go on until, say, lambda arg, node: np.isnan(arg).any()
  c          go on to the end
  p          print the value, or the gradient
  d          open Python's debugger
  q          quit
"""


@dataclass
class _Session:
    source: Any
    target: Any
    leave: Callable[[], Any]
    phase: str = ""
    # Says whether to stop at (phase, data, node). None stops everywhere.
    until: Callable[[str, Any, Any], Any] | None = None

    def say(self, text: str) -> None:
        self.target.write(text)
        self.target.flush()

    def visit(self, phase: str, data: Any, node: Any, prompt: str) -> None:
        if phase != self.phase:
            self.phase = phase
            self.say(f"\n{f' {phase} ':=^70}\n")
        shape = (node.outputs[0] if isinstance(node, Function) else node).shape
        self.say(f"{node} with uid '{node.uid}' shape={shape}\n")
        if self.until and self.until(phase, data, node):
            self.until = None
        while self.until is None:
            self.say(prompt)
            self._obey(self.source.readline() or "c", data)

    def _obey(self, line: str, data: Any) -> None:
        import pdb

        command, _, rest = line.strip().partition(" ")
        if command == "n" and (not rest or rest.isdigit()):
            remaining = iter(range(int(rest or 1) - 1))
            self.until = lambda *_: next(remaining, None) is None
        elif command == "c":
            self.until = lambda *_: False
        elif command == "u" and rest in ("f", "b"):
            self.until = lambda phase, *_: phase[0] == rest
        elif command == "u" and rest.startswith("lambda"):
            test = eval(rest, {"np": np})  # typed by the person who is debugging
            self.until = lambda _, values, node: test(values, node)
        elif command == "u" and rest:
            self.until = lambda *seen: seen[2].name == rest
        elif command == "p":
            self.say(f"{data}\n")
        elif command == "d":
            pdb.set_trace()
        elif command == "q":
            self.leave()
            self.until = lambda *_: False
        else:
            self.say(DEBUG_USAGE)


class _DebugNode(UserFunction):
    PROMPT_FORWARD = "[CNTK forward] >>> "
    PROMPT_BACKWARD = "[CNTK backward] <<< "

    def __init__(self, watched: Variable, session: _Session, label: Any) -> None:
        super().__init__([watched], name="_DebugNode")
        self._session, self._label = session, label

    def infer_outputs(self) -> list[Variable]:
        return [output_variable(x.shape, x.dtype, x.dynamic_axes) for x in self.inputs]

    def forward(self, argument: Any, device: Any = None, outputs_to_retain: Any = None) -> Any:  # type: ignore[override]
        self._session.visit("forward", argument, self._label, self.PROMPT_FORWARD)
        return None, argument

    def backward(self, state: Any, root_gradients: Any) -> Any:  # type: ignore[override]
        self._session.visit("backward", root_gradients, self._label, self.PROMPT_BACKWARD)
        return root_gradients


def debug_model(
    model: Function,
    in_stream: Any = sys.stdin,
    out_stream: Any = sys.stdout,
    exit_func: Callable[[], Any] = sys.exit,
) -> Function:
    """A copy that stops at a prompt after each node, going forward and going back.

    It has the same inputs, and shares the parameters. `DEBUG_USAGE` lists the commands.
    """
    session = _Session(in_stream, out_stream, exit_func)
    twin = model.clone("share", {x: x for x in edit.open_arguments(model._primitive)})
    labels: dict[Variable, Any] = {
        y: old.function
        for old, p in zip(primitives(model._primitive), primitives(twin._primitive))
        for y in p._outputs
    }
    watchers: dict[Variable, Variable] = {}

    def watched(x: Variable) -> Variable:
        if x not in watchers:
            watchers[x] = x if x.is_constant else _DebugNode(x, session, labels.get(x, x)).output
        return watchers[x]

    for p in primitives(twin._primitive):
        fixed = len(p.inputs) - len(p.holes) if p.body else {"Assign": 1}.get(p.op, 0)
        p.inputs = p.inputs[:fixed] + list(map(watched, p.inputs[fixed:]))
    return combine([y if twin._primitive.op == "Combine" else watched(y) for y in twin.outputs])


def save_as_legacy_model(root_op: Function, filename: Any) -> None:
    """Write a version 1 file, which BrainScript reads. It has no blocks, and not every op."""
    from cntk._format.v1 import writer

    writer.save(root_op, filename)


def set_checked_mode(enable: bool) -> None:
    """Raise RuntimeError when a result of `eval` or a training loss holds a NaN.

    A function that has already run keeps its mode. Nodes are fused, so values in between are not
    seen, and the step has updated the parameters by then.
    """
    state.checked = bool(enable)


def set_computation_network_trace_level(level: int) -> None:
    """From level 1, print each compilation and its cause to standard error."""
    timing.tracing = level > 0


def set_node_timing(enable: bool) -> None:
    """Record times for `print_node_timing`. They are of whole programs, as nodes are fused."""
    profiler._want("nodes", enable)
