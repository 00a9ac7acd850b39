"""What a rule sees of an ONNX node, and the table of rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk import ops
from cntk._onnx.tensors import Dim, Size, Tensor, Unsupported, count, reshaped, sizes_of, typed
from cntk._registry import registrar
from cntk.variables import Constant, Parameter
from regrad.extras import require_extra

Rule = Callable[["Node"], Any]
RULES: dict[str, Rule] = {}


rule = registrar(RULES)  # a rule returns a tensor, an `Item`, or a list of those


def numpy_type(code: int | str) -> np.dtype[Any]:
    onnx = require_extra("onnx", "onnx")
    number = onnx.TensorProto.DataType.Value(code) if isinstance(code, str) else code
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(number))


def storage_type(dtype: np.dtype[Any]) -> Any:
    return dtype.type if dtype in (np.float16, np.float64) else np.float32


@dataclass
class Item:
    """An ONNX value: a tensor, an array that is known now and may hold a `Dim`, or both."""

    whole: bool  # ONNX has it as integers or flags
    tensor: Tensor | None = None
    array: NDArray[Any] | None = None
    name: str = ""
    trainable: bool = False
    hint: Sequence[int | str] | None = None  # its shape, by ONNX's own inference

    def live(self) -> Tensor:
        if self.tensor is None:
            assert self.array is not None
            if self.array.dtype == object:
                parts = [ops.reshape(count(n), (1,)) for n in self.array.ravel()]
                self.tensor = reshaped(ops.splice(*parts), [len(parts)], self.array.shape)
            else:
                kind = Parameter if self.trainable else Constant
                values = self.array.astype(storage_type(self.array.dtype))
                self.tensor = kind._holding(values, self.name)
        return self.tensor


@dataclass
class Node:
    kind: str
    inputs: list[Item | None]
    attributes: dict[str, Any]
    opset: int
    outputs: int
    subgraph: Callable[[Any, Sequence[Item]], list[Item]] = field(repr=False)
    heeded: set[str] = field(default_factory=set)

    def get(self, name: str, default: Any = None) -> Any:
        self.heeded.add(name)
        return self.attributes.get(name, default)

    def item(self, index: int) -> Item:
        found = self.inputs[index] if index < len(self.inputs) else None
        if found is None:
            raise ValueError(f"input {index} is missing")
        return found

    def has(self, index: int) -> bool:
        if index >= len(self.inputs) or self.inputs[index] is None:
            return False
        array = self.item(index).array
        return array is None or array.size > 0

    def __getitem__(self, index: int) -> Tensor:
        return self.item(index).live()

    def operands(self, *indices: int) -> list[Tensor]:
        """Some inputs, or all, in one type, as CNTK's operators want them."""
        items = [self.item(i) for i in indices or range(len(self.inputs))]
        types = [x.live().dtype for x in [x for x in items if not x.whole] or items]
        return [typed(x.live(), np.result_type(*types).type) for x in items]

    def known(self, index: int, attribute: str = "", default: Any = None) -> Any:
        """A setting, as Python numbers. Older opsets gave it as an attribute."""
        if not self.has(index):
            return self.get(attribute, default)
        array = self.item(index).array
        if array is None or array.dtype == object:
            raise Unsupported(f"its input {index} is computed from the data")
        return array.tolist()

    def amounts(self, index: int, attribute: str = "") -> list[Size]:
        """A vector of sizes, which may be computed."""
        if index >= len(self.inputs):
            return list(self.get(attribute))
        item = self.item(index)
        if item.array is not None:
            return [n if isinstance(n, Dim) else int(n) for n in item.array.ravel()]
        vector = typed(ops.reshape(item.live(), -1), np.float32)
        return [Dim(ops.reshape(vector[i], ())) for i in range(vector.shape[0])]

    def sizes(self, index: int = 0) -> list[Size]:
        """The shape of an input."""
        item = self.item(index)
        if item.array is not None:
            return list(item.array.shape)
        x = item.live()
        if item.hint is None or len(item.hint) != len(x.shape):
            return sizes_of(x)
        return [
            n if n >= 0 else hint if isinstance(hint, int) else Dim(x, axis, hint)
            for axis, (n, hint) in enumerate(zip(x.shape, item.hint))
        ]
