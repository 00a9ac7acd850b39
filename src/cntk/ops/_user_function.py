"""Operators written in Python."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cntk._base import state
from cntk._graph.attributes import shown
from cntk._graph.infer import infer_new
from cntk._graph.primitive import Primitive
from cntk.ops._build import variables
from cntk.ops._function import Function
from cntk.variables import Variable


class UserFunction(Function):
    """The base of operators written in Python. Wrap an instance in `user_function` to use it.

    A subclass defines `infer_outputs`, `forward` and, to be trained through, `backward`:

    * One output: `forward(arguments, device, outputs_to_retain)` returns `(state, result)`.
    * Several: `forward(arguments, outputs, device, outputs_to_retain)` fills the dictionary
      `outputs` and returns the state.
    * `backward(state, root_gradients, variables)` fills the dictionary `variables`. With one
      input it may leave out that parameter and return the gradient.

    Data comes as NumPy arrays, or as `Value` objects if `as_numpy` is False.
    """

    def __init__(
        self,
        inputs: Iterable[Any],
        as_numpy: bool = True,
        attributes: Mapping[str, Any] | None = None,
        name: str = "",
    ) -> None:
        self.as_numpy = as_numpy
        self._attach(variables(list(inputs)), dict(attributes or {}), name)

    def _attach(self, inputs: list[Variable], attributes: dict[str, Any], name: str) -> None:
        self._node = Primitive(
            "User", inputs, attributes, name, state.new_uid("UserDefinedFunction")
        )
        self._node._function = self
        self._composite, self._name, self._executor, self._typed = False, name, None, False

    @property
    def _primitive(self) -> Primitive:  # type: ignore[override]
        # Outputs are inferred on first use, when the subclass has finished its own constructor.
        if not self._typed:
            self._typed = True
            try:
                infer_new(self._node)
            except BaseException:
                self._typed = False
                raise
        return self._node

    def _inputs(self, file_order: bool = False) -> list[Variable]:
        return self._node.inputs

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and hasattr(Variable, name) and "_node" in vars(self):
            return getattr(self.output, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")

    @property
    def attributes(self) -> dict[str, Any]:
        """The attributes that were given to the constructor."""
        return shown(self._node.attributes)

    @classmethod
    def _op_name(cls) -> str:
        return f"{cls.__module__}.{cls.__name__}"

    @property
    def op_name(self) -> str:
        """The name by which a saved function is recognised. It defaults to the class's."""
        return self._op_name()

    def infer_outputs(self) -> list[Variable]:
        """Return an `output_variable` for each output."""
        raise NotImplementedError(f"{type(self).__name__} must define infer_outputs().")

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs."""
        raise NotImplementedError(f"{type(self).__name__} must define forward().")

    def backward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the gradients of the inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define backward() to be trained.")

    def clone(self, cloned_inputs: Sequence[Variable]) -> Function:  # type: ignore[override]
        """The same function on other inputs. By default it is a shallow copy."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._attach(list(cloned_inputs), copy.copy(self._node.attributes), self._name)
        return twin

    def serialize(self) -> Any:
        """A dictionary of whatever `deserialize` needs."""
        return {}

    @staticmethod
    def deserialize(inputs: Sequence[Variable], name: str, state: dict[str, Any]) -> Function:
        """Rebuild a saved function."""
        raise NotImplementedError(
            f"The user function {name!r} cannot be loaded. Give its class a static "
            "deserialize(inputs, name, state), or use Function.register_udf_deserialize_callback."
        )
