"""What a rule sees of an ONNX node, and the table of rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk import ops
from cntk._base.registry import registrar
from cntk._onnx.arithmetic import LIMIT, Tensor, typed
from cntk._onnx.tensors import Dim, Size, Unsupported, reshaped, scalar, sizes_of
from cntk.variables import Constant, Parameter
from regrad.extras import require_extra

Rule = Callable[["OnnxNode"], Any]
FLAG, INT64 = np.dtype(bool), np.dtype(np.int64)
MOVING = "Identity Gather Slice Concat Squeeze Unsqueeze Reshape Transpose Expand Flatten".split()
# Each is one step in CNTK too, so a float16 model that was exported comes back bit for bit.
_SINGLE_STEPS = (
    "Add Sub Mul Div Neg Abs Exp Log Sqrt Reciprocal Sigmoid Tanh Relu Where MatMul Conv MaxPool "
    "Softmax ReduceSum ReduceMax ReduceMin"
).split()
RULES: dict[str, Rule] = {}


rule = registrar(RULES)  # a rule returns a tensor, an `Item`, or a list of those


def numpy_type(code: int | str) -> np.dtype[Any]:
    onnx = require_extra("onnx", "onnx")
    number = onnx.TensorProto.DataType.Value(code) if isinstance(code, str) else code
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(number))


def is_plain(dtype: np.dtype[Any]) -> bool:
    """Whether it is one of NumPy's own real types. bfloat16, float8 and int4 are not."""
    return dtype.kind in "biuf" and dtype.isbuiltin != 2


def storage_type(dtype: np.dtype[Any]) -> Any:
    """The float that holds this type's values."""
    if dtype.kind in "cOSU":
        raise Unsupported("CNTK has neither strings nor complex numbers")
    if dtype.kind in "iu" and dtype.itemsize > 2:
        return np.float64
    return dtype.type if dtype in (np.float16, np.float64) else np.float32


@dataclass
class Item:
    """An ONNX value: a tensor, an array that is known now and may hold a `Dim`, or both."""

    dtype: np.dtype[Any]  # as ONNX has it
    tensor: Tensor | None = None
    array: NDArray[Any] | None = None
    name: str = ""
    trainable: bool = False
    hint: Sequence[int | str] | None = None  # its shape, by ONNX's own inference

    @property
    def whole(self) -> bool:
        return self.dtype.kind in "iub"

    @property
    def oversized(self) -> bool:
        """Whether it has integers past the limit. Exporters use them as bounds, for infinity."""
        if self.array is None or self.array.dtype.kind not in "iu":
            return False
        return bool(np.any(np.abs(self.array.astype(np.float64)) >= LIMIT))

    def live(self) -> Tensor:
        if self.tensor is None:
            assert self.array is not None
            dtype = storage_type(self.dtype)
            if self.array.dtype == object:
                parts = [ops.reshape(scalar(n), (1,)) for n in self.array.ravel()]
                self.tensor = reshaped(ops.splice(*parts), [len(parts)], self.array.shape)
            elif not self.array.size:
                raise Unsupported("CNTK has no empty tensors")
            else:
                values = self.array.astype(dtype)
                if self.oversized:
                    values = np.where(abs(values) < LIMIT, values, np.copysign(np.inf, values))
                self.tensor = (Parameter if self.trainable else Constant)._holding(
                    values, self.name
                )
        return self.tensor


@dataclass
class OnnxNode:
    kind: str
    title: str  # for errors
    inputs: list[Item | None]
    attributes: dict[str, Any]
    opset: int
    outputs: int
    subgraph: Callable[[Any, Sequence[Item]], list[Item]] = field(repr=False)
    heeded: set[str] = field(default_factory=set)

    def get(self, name: str, default: Any = None) -> Any:
        self.heeded.add(name)
        return self.attributes.get(name, default)

    def choice(self, name: str, *options: Any) -> Any:
        """A setting with few values. The first is its default."""
        value = self.get(name, options[0])
        if value not in options:
            raise Unsupported(f"its {name} is {value!r}")
        return value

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
        """An input to compute with. A narrow type is widened, so only the result is rounded."""
        item = self.item(index)
        single = self.kind in _SINGLE_STEPS and not item.whole
        if single or self.kind in MOVING or item.dtype == FLAG:
            return item.live()
        wide = np.float64 if item.whole else np.promote_types(item.live().dtype, np.float32).type
        return typed(item.live(), wide)

    def operands(self, *indices: int) -> list[Tensor]:
        """Some inputs, or all, in one type, as CNTK's operators want them."""
        found = [(self[i], self.item(i).whole) for i in indices or range(len(self.inputs))]
        types = [x.dtype for x, whole in found if not whole] or [x.dtype for x, _ in found]
        return [typed(x, np.result_type(*types).type) for x, _ in found]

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
        vector = ops.reshape(item.live(), -1)
        if vector.shape[0] < 0:
            raise Unsupported(f"the length of its input {index} is computed from the data")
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
