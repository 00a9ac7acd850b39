"""Functions, and ways to make them from Python, files and native names."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cntk.ops import _native
from cntk.ops._define import define, map_function_arguments
from cntk.ops._files import ModelFormat
from cntk.ops._function import CloneMethod, Function
from cntk.ops._user_function import UserFunction

__all__ = [
    "BlockFunction",
    "CloneMethod",
    "Function",
    "ModelFormat",
    "UserFunction",
    "load_model",
    "map_function_arguments",
    "native_user_function",
    "register_native_user_function",
]


def BlockFunction(op_name: str, name: str) -> Callable[[Callable[..., Any]], Function]:
    """A decorator like `Function` whose result looks like a single node called `op_name`."""
    return lambda f: define(f, op_name, name)


def load_model(
    model: Any, device: Any = None, format: ModelFormat = ModelFormat.CNTKv2
) -> Function:
    """Read a model from a path, from bytes or from a binary stream. No code in it is run."""
    return Function.load(model, device, format)


def register_native_user_function(op_id: str, module_name: str, factory_method_name: str) -> None:
    """Give a name to one of the native functions that came with CNTK."""
    _native.register(op_id, module_name, factory_method_name)


def native_user_function(
    op_id: str,
    operands: Sequence[Any],
    attributes: Mapping[str, Any] | None = None,
    user_function_instance_name: str = "",
) -> Function:
    """Apply a function that `register_native_user_function` has named."""
    return _native.create(op_id, operands, dict(attributes or {}), user_function_instance_name)
