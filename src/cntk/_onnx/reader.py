"""From an ONNX file to a function. As in the original, its inputs have no dynamic axes."""

import contextlib
import os
from collections import ChainMap
from collections.abc import MutableMapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

import cntk._onnx.rules  # noqa: F401
from cntk import ops
from cntk._base.types import FreeDimension
from cntk._format import files
from cntk._graph import edit
from cntk._onnx.arithmetic import LIMIT, Tensor, require, typed
from cntk._onnx.folding import fold
from cntk._onnx.node import INT64, RULES, Item, OnnxNode, numpy_type, storage_type
from cntk._onnx.results import results_of
from cntk._onnx.tensors import Unsupported
from cntk.ops.functions import Function
from cntk.variables import Variable
from regrad.export.onnx import FROZEN
from regrad.extras import require_extra

onnx = require_extra("onnx", "onnx")
Scope = MutableMapping[str, Item]
# These repeat what shapes tell, guide memory or precision, or belong to a mode that is refused.
_HARMLESS = set(
    "consumed_inputs kernel_shape hidden_size output_sequence num_outputs momentum is_test sorted "
    "broadcast stash_type saturate round_mode storage_order cubic_coeff_a exclude_outside "
    "extrapolation_value nearest_mode coordinate_transformation_mode "
    "then_branch else_branch".split()
)


def load(source: Any) -> Function:
    try:
        model = onnx.ModelProto.FromString(files.read_bytes(source))
    except DecodeError as error:
        raise _damaged(source, error) from None
    if not model.graph.output:
        raise _damaged(source, "it has no outputs")
    try:
        return _Reader(source, model).function()
    except Unsupported as refusal:
        raise NotImplementedError(
            f"{files.label(source)} cannot be loaded, because {refusal}. Run it in onnxruntime."
        ) from None
    except (KeyError, IndexError, TypeError, onnx.checker.ValidationError) as error:
        raise _damaged(source, f"an entry is missing or malformed ({error!r})") from None


def _damaged(source: Any, cause: Any) -> ValueError:
    return ValueError(
        f"{files.label(source)} is damaged, or is not an ONNX file: {cause}. "
        "Copy or download it again, in binary mode."
    )


def _dimensions(info: Any) -> list[int | str] | None:
    kind = info.type.tensor_type
    if not kind.HasField("shape"):
        return None
    # The original wrote the same word for all free sizes.
    return [x.dim_value or ("" if x.dim_param == "None" else x.dim_param) for x in kind.shape.dim]


class _Reader:
    def __init__(self, source: Any, model: Any) -> None:
        self._source, self._model = source, model
        own = [x.version for x in model.opset_import if x.domain in ("", "ai.onnx")]
        self._opset = own[0] if own else 1
        self._hints: dict[str, list[int | str] | None] = {}

    def function(self) -> Function:
        graph, scope = self._model.graph, self._initializers(self._model.graph)
        wanted = [x for x in graph.input if x.name not in scope]
        declared = [_dimensions(x) for x in graph.output]
        self._infer_shapes(scope)
        inputs = [self._input(x) for x in wanted]
        # Arguments are listed in the order in which the graph meets them, so it meets them all.
        arguments = edit.side_by_side(inputs).outputs if inputs[1:] else inputs
        for info, x in zip(wanted, arguments):
            dtype = numpy_type(info.type.tensor_type.elem_type)
            scope[info.name] = Item(dtype, _admitted(x, dtype, info.name), hint=_dimensions(info))
        results = self._graph(graph, scope)
        if any(x.oversized for x in results):
            raise Unsupported("an output has integers of 2**53 or more")
        values = [x.live() for x in results]
        if inputs and not ops.combine(values).arguments:  # the file's inputs stay arguments
            values[0] = ops.reconcile_dynamic_axes(values[0], typed(arguments[0], values[0].dtype))
        outputs = list(map(_output, values, (info.name for info in graph.output), declared))
        return outputs[0] if len(outputs) == 1 else ops.combine(outputs)

    def _array(self, tensor: Any) -> Any:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            if not isinstance(self._source, str | os.PathLike):
                raise ValueError("This ONNX model keeps its weights in other files. Pass its path.")
            folder = os.path.dirname(os.path.abspath(self._source))
            try:  # onnx refuses links, and paths that leave this folder
                onnx.external_data_helper.load_external_data_for_tensor(tensor, folder)
            except (onnx.checker.ValidationError, ValueError, OSError) as error:
                place = {x.key: x.value for x in tensor.external_data}.get("location")
                raise ValueError(
                    f"{files.label(self._source)} keeps {tensor.name!r} in {place!r}, which must "
                    f"be a plain file in its own folder, whole and not a link. {error}"
                ) from None
            tensor.data_location = onnx.TensorProto.DEFAULT
        try:
            return onnx.numpy_helper.to_array(tensor)
        except ValueError as error:
            raise _damaged(self._source, f"{tensor.name!r}: {error}") from None

    def _initializers(self, graph: Any) -> Scope:
        if graph.sparse_initializer:
            raise Unsupported("it has sparse initializers")
        found: Scope = {}
        for tensor in graph.initializer:
            array = self._array(tensor)
            storage_type(array.dtype)  # refuses strings
            item = found[tensor.name] = Item(array.dtype, array=array, name=tensor.name)
            item.trainable = not item.whole and array.ndim > 0 and tensor.doc_string != FROZEN
        return found

    def _infer_shapes(self, scope: Scope) -> None:
        """Find which free sizes are equal. The weights are dropped, so as not to copy them."""
        graph = self._model.graph
        for tensor in graph.initializer:
            if not scope[tensor.name].whole and np.prod(tensor.dims) > 64:
                tensor.ClearField("raw_data")
        del graph.value_info[:]
        for info in graph.output:
            info.type.tensor_type.ClearField("shape")
        try:
            inferred = onnx.shape_inference.infer_shapes(self._model, data_prop=True).graph
        except (onnx.shape_inference.InferenceError, ValueError, RuntimeError):
            return
        self._hints = {x.name: _dimensions(x) for x in (*inferred.value_info, *inferred.output)}

    def _input(self, info: Any) -> Variable:
        sizes = _dimensions(info)
        if sizes is None:
            raise NotImplementedError(
                f"The input {info.name!r} of {files.label(self._source)} is not a tensor of known "
                "rank. Export the model again, with the shapes of its inputs."
            )
        shape = [n if isinstance(n, int) and n > 0 else FreeDimension for n in sizes]
        dtype = storage_type(numpy_type(info.type.tensor_type.elem_type))
        return ops.input_variable(shape, dtype, dynamic_axes=[], name=info.name)

    def _graph(self, graph: Any, scope: Scope) -> list[Item]:
        def subgraph(inner: Any, given: Sequence[Item]) -> list[Item]:
            own = dict(zip((x.name for x in inner.input), given))
            return self._graph(inner, ChainMap(own, self._initializers(inner), scope))

        for proto in graph.node:
            inputs = [scope[name] if name else None for name in proto.input]
            attributes = {x.name: self._attribute(x) for x in proto.attribute}
            title = f"the {proto.op_type} node {proto.name or ''.join(proto.output[:1])!r}"
            node = OnnxNode(
                proto.op_type, title, inputs, attributes, self._opset, len(proto.output), subgraph
            )
            where = f"{files.label(self._source)}: {title}"
            try:
                results = self._apply(proto, node)
            except Unsupported as refusal:
                raise NotImplementedError(
                    f"{where} cannot be loaded, because {refusal}. Run the file in onnxruntime, "
                    "or cut it before this node with onnx.utils.extract_model."
                ) from None
            except NotImplementedError:  # from a node inside this one
                raise
            except (ValueError, RuntimeError, ZeroDivisionError) as error:
                raise ValueError(f"{where} is not valid: {error}") from None
            for name, item in zip(proto.output, results):
                item.hint = self._hints.get(name)
                scope[name] = item
        return [scope[x.name] for x in graph.output]

    def _attribute(self, attribute: Any) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, onnx.TensorProto):
            return self._array(value)
        if attribute.type == onnx.AttributeProto.STRINGS:
            return [text.decode() for text in value]
        return value.decode() if isinstance(value, bytes) else value

    def _apply(self, proto: Any, node: OnnxNode) -> list[Item]:
        if proto.domain not in ("", "ai.onnx") or node.kind not in RULES:
            raise Unsupported("CNTK has no such operator")
        arrays = fold(proto, node)
        # Floats are also built as CNTK nodes, because they may be trained.
        if arrays and all(x.whole for x in node.inputs if x):
            types = (INT64 if x.dtype == object else x.dtype for x in arrays)
            return [Item(dtype, array=x, name=proto.name) for dtype, x in zip(types, arrays)]
        results = results_of(node)
        self._require_heeded(node)
        for item, array in zip(results, arrays or ()):
            item.array = array
        name, first = proto.name or proto.output[0], results[0]
        if first.tensor is not None:
            first.tensor = _named(first.tensor, name)
        return results

    def _require_heeded(self, node: OnnxNode) -> None:
        """A setting that the rule has not read must be one that changes nothing."""
        for name in node.attributes.keys() - node.heeded - _HARMLESS:
            usual: Any = None
            with contextlib.suppress(onnx.defs.SchemaError, KeyError):
                default = onnx.defs.get_schema(node.kind, node.opset).attributes[name].default_value
                usual = self._attribute(default)
            if not np.array_equal(node.attributes[name], usual):
                raise Unsupported(f"its {name} is {node.attributes[name]!r}")


def _admitted(x: Tensor, dtype: np.dtype[Any], name: str) -> Tensor:
    """An input is fed as floats, which must be values of its type in the file."""
    if dtype.kind not in "iub":
        return x
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    low, high = max(low, 1 - LIMIT), min(high, LIMIT - 1)
    x = ops.cast(x, storage_type(dtype))  # also if a float32 variable is put in its place
    x.custom_attributes["wholeNumbers"] = True  # for tools that make up data
    problem = f"The input {name!r} takes whole numbers from {low} to {high}"
    return require(x, ops.equal(x, ops.floor(ops.clip(x, low, high))), problem)


def _named(x: Tensor, name: str) -> Tensor:
    p = x._primitive if isinstance(x, Function) else None
    if p is None or p.name or p.op == "Combine":
        return ops.alias(x, name)
    x.name = x.output._name = name
    return x


def _output(x: Tensor, name: str, declared: list[int | str] | None) -> Function:
    if declared and isinstance(declared[0], str) and x.shape[0] >= 0:
        x = ops.unpack_batch(ops.to_batch(x))
    if isinstance(x, Function) and x.name == name:
        return x
    return ops.alias(x, name)
