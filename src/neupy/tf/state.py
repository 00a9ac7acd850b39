"""Variables, assignments and collections."""

import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from neupy.tf import values
from neupy.tf.shapes import TensorShape
from neupy.tf.tensor import Constant, Placeholder, Tensor, ancestors, convert_to_tensor
from regrad.graph import Cell


class Variable(Tensor):
    """It has its value from the start, so nothing needs initializing."""

    set_before_use = False  # whether a call that updates it reads the new value

    def __init__(
        self, initial_value: Any, trainable: bool = True, name: str | None = None, dtype: Any = None
    ) -> None:
        start = convert_to_tensor(initial_value() if callable(initial_value) else initial_value)
        value = start.value if isinstance(start, Constant | Variable) else start.eval()
        self.cell = Cell(np.asarray(value, dtype), name or "Variable")
        super().__init__(self.cell.read, name=self.cell.name)
        self.declared, self.trainable = TensorShape(self.cell.type.shape), trainable
        self.pending: list[Tensor] = []  # new values that were filed under UPDATE_OPS

    @property
    def value(self) -> np.ndarray:
        return self.cell.value

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.cell.type.dtype

    def load(self, value: Any, session: Any = None) -> None:
        self.cell.value = value

    def assign(self, value: Any) -> Tensor:
        return Assignment(self, value)

    def assign_add(self, delta: Any) -> Tensor:
        return Assignment(self, self + delta)

    def assign_sub(self, delta: Any) -> Tensor:
        return Assignment(self, self - delta)

    def __repr__(self) -> str:
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype}>"

    def __reduce__(self) -> Any:
        return Variable, (self.value, self.trainable, self.cell.name)


class Assignment(Tensor):
    """The new value. A call that computes it also stores it, after everything else is read."""

    def __init__(self, variable: Variable, value: Any, name: str | None = None) -> None:
        if not isinstance(variable, Variable):
            raise TypeError(f"Only a tf.Variable can be updated, and {variable!r} is none.")
        dtype = variable.dtype
        super().__init__(lambda x: values.node(x, dtype), value, name=name)
        self.variable = variable


def as_assignment(update: Any) -> Tensor:
    if isinstance(update, Tensor):
        return update
    if not isinstance(update, list | tuple) or len(update) != 2:
        raise TypeError(f"An update is a pair (variable, new value), not {update!r}.")
    return Assignment(*update)


def assign(ref: Variable, value: Any, name: str | None = None) -> Tensor:
    return Assignment(ref, value, name)


def assign_add(ref: Variable, value: Any, name: str | None = None) -> Tensor:
    return Assignment(ref, ref + value, name)


def assign_sub(ref: Variable, value: Any, name: str | None = None) -> Tensor:
    return Assignment(ref, ref - value, name)


def group(*inputs: Any, name: str | None = None) -> Tensor:
    flat = [x for part in inputs for x in (part if isinstance(part, list | tuple) else [part])]
    return Tensor(lambda *given: True, *flat, name=name)


def global_variables_initializer() -> Tensor:
    return group()


class GraphKeys:
    UPDATE_OPS = "update_ops"


_collections: dict[str, list[Any]] = defaultdict(list)
_updated: weakref.WeakSet[Variable] = weakref.WeakSet()


def add_to_collection(name: str, value: Any) -> None:
    if name != GraphKeys.UPDATE_OPS:
        _collections[name].append(value)
        return
    # An update stays with its variable, so that it reaches no other network's optimizer.
    update = as_assignment(value)
    if not isinstance(update, Assignment):
        raise TypeError("UPDATE_OPS takes a tf.assign, or a pair (variable, new value).")
    update.variable.pending.append(update)
    _updated.add(update.variable)


def get_collection(key: str) -> list[Any]:
    if key == GraphKeys.UPDATE_OPS:
        return sorted((x for v in _updated for x in v.pending), key=lambda x: x.serial)
    return list(_collections[key])


def reset_default_graph() -> None:
    _collections.clear()


def filed_updates(
    used: Sequence[Tensor], owned: Iterable[Variable], inputs: Sequence[Tensor]
) -> list[Tensor]:
    """The UPDATE_OPS that belong with a training step: the latest for each variable.

    Those of a network's `owned` variables must be computed from its inputs. Those of other
    variables that the step uses, such as a schedule's, need no input.
    """
    owned = list(owned)
    found: dict[Variable, Tensor] = {}
    seen = set(owned)
    waiting = owned + [x for x in ancestors(used) if isinstance(x, Variable) and x not in seen]
    needs_input, seen = seen, set(waiting)
    for variable in waiting:
        for update in reversed(variable.pending):
            sources = ancestors([update])
            fed = {x for x in sources if isinstance(x, Placeholder)}
            if fed <= set(inputs) and (fed or variable not in needs_input):
                found[variable] = update
                more = [x for x in sources if isinstance(x, Variable) and x not in seen]
                seen.update(more)
                waiting += more
                break
    return list(found.values())
