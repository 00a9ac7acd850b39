"""Caffe2 nets as ops. Caffe2 itself is not needed."""

from collections.abc import Mapping, MutableSequence
from typing import Any

from ngraph.frontends.caffe2.c2_importer._ops import RULES, stored
from ngraph.frontends.caffe2.c2_importer.caffe2_pb2 import NetDef
from ngraph.frontends.common._protobuf import read
from ngraph.frontends.common._settings import Settings

# Hints for Caffe2's kernels, and what its model helpers hand to operators that have no use for it.
_HARMLESS = """
    use_cudnn exhaustive_search cudnn_exhaustive_search ws_nbytes_limit shared_buffer cudnn_state
    deterministic enable_tensor_core float16_compute convolution_transform_strategy algo force_algo
    force_algo_fwd force_algo_dgrad force_algo_wgrad no_bias order is_test momentum spatial
""".split()


def _arguments(op: Any) -> Settings:
    found = {}
    for argument in op.arg:
        values = [value for field, value in argument.ListFields() if field.name != "name"] or [()]
        value = values[0].decode("latin1") if isinstance(values[0], bytes) else values[0]
        found[argument.name] = list(value) if isinstance(value, MutableSequence) else value
    return Settings(found)


class C2Importer:
    """An operator that cannot be imported is an error for whoever asks for a blob behind it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.name_op_map: dict[str, Any] = {}
        self._failures: dict[str, Exception] = {}

    def parse_net_def(
        self,
        net_def: Any,
        init_net_def: Any = None,
        c2_workspace: Any = None,
        verbose: bool = False,
    ) -> None:
        """Each net is a NetDef, its bytes, or the path of a binary or text file.

        Blobs that no operator makes come from `c2_workspace`: Caffe2's, or a dict of arrays.
        """
        sources = [source for source in (init_net_def, net_def) if source is not None]
        for op in (op for source in sources for op in read(NetDef, source, "op").op):
            if verbose:
                print(f"{', '.join(op.output)} = {op.type}({', '.join(op.input)})")
            names = [name for name in (op.name, *op.output[:1]) if name]
            try:
                result = self._convert(op, c2_workspace)
            except (NotImplementedError, ValueError) as error:
                self._fail([*names, *op.output], error)
                continue
            self._fail(op.output[1:], _unsupported(op, "only its first output has a rule"))
            for name in names:
                self._failures.pop(name, None)
                self.name_op_map[name] = result

    def _fail(self, names: Any, error: Exception) -> None:
        for name in names:
            self.name_op_map.pop(name, None)
            self._failures[name] = error

    def _blob(self, name: str, workspace: Any) -> Any:
        if name not in self.name_op_map and name not in self._failures:
            is_dict = isinstance(workspace, Mapping)
            if workspace is None or not (name in workspace if is_dict else workspace.HasBlob(name)):
                raise KeyError(
                    f"No operator makes the blob {name!r}. Pass an array of its shape, as "
                    f"c2_workspace={{{name!r}: array}}."
                )
            array = workspace[name] if is_dict else workspace.FetchBlob(name)
            self.name_op_map[name] = stored(array).named(name.replace("/", "_"))
        return self.get_op_handle_by_name(name)

    def _convert(self, op: Any, workspace: Any) -> Any:
        if op.type not in RULES:
            raise _unsupported(op, f"there is no rule for {op.type}")
        inputs = [self._blob(name, workspace) for name in op.input]
        try:
            result = RULES[op.type](arguments := _arguments(op), *inputs)
            arguments.refuse_unread(_HARMLESS)
        except NotImplementedError as error:
            raise _unsupported(op, str(error)) from None
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            raise ValueError(f"{_title(op)} cannot be imported: {error}") from None
        name = op.name or next(iter(op.output), op.type)
        return result if any(result is x for x in inputs) else result.named(name.replace("/", "_"))

    def get_op_handle_by_name(self, name: str) -> Any:
        """The op for the last value of a blob, or for the operator of this name."""
        name = str(name).removesuffix(":0")
        if name in self._failures:
            raise self._failures[name]
        if name not in self.name_op_map:
            raise KeyError(f"The net has no blob {name!r}. verbose=True lists its operators.")
        return self.name_op_map[name]

    def get_op_handle(self, c2_op: Any) -> Any:
        """The op for a blob or its name, or a list for a list."""
        if isinstance(c2_op, list | tuple):
            return [self.get_op_handle_by_name(each) for each in c2_op]
        return self.get_op_handle_by_name(c2_op)


def _title(op: Any) -> str:
    return f"The {op.type} operator that makes {', '.join(op.output)}"


def _unsupported(op: Any, reason: str) -> NotImplementedError:
    return NotImplementedError(
        f"{_title(op)} cannot be imported, because {reason}. Ask for the blobs before it, and "
        "build the rest with the ng functions."
    )
