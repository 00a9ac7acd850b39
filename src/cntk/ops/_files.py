"""The methods by which a function is saved, loaded, exported and shown."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar

from cntk._graph.summary import as_html
from cntk._lower.blueprint import Export
from cntk.default_options import default_options

if TYPE_CHECKING:
    from cntk.ops._function import Function
    from regrad.export import Blueprint


class ModelFormat(Enum):
    """The formats of model files."""

    CNTKv2 = 0
    ONNX = 1


class FilesMixin:
    _deserializers: ClassVar[dict[str, Callable[..., Function]]] = {}

    def save(
        self: Any,
        filename: Any,
        format: ModelFormat = ModelFormat.CNTKv2,
        use_external_files_to_store_parameters: bool = False,
    ) -> None:
        """Write the graph and its values. An earlier file stays whole until the new one is."""
        from cntk._format import files

        if ModelFormat(format) is ModelFormat.ONNX:
            from cntk._onnx import save

            return save(self, filename, use_external_files_to_store_parameters)
        if use_external_files_to_store_parameters:
            raise ValueError("External parameter files are for ONNX. Leave that argument out.")
        files.write_dictionary(filename, FilesMixin.serialize(self))

    def _regrad_blueprint_(self: Any) -> Blueprint:
        return Export(self).blueprint

    def _repr_html_(self: Any) -> str:
        return as_html(self)

    def current_version(self) -> int:
        """The version of the dictionary that `serialize` gives."""
        return 3

    def serialize(self: Any) -> Any:
        """The dictionary that `save` writes."""
        from cntk._format import writer

        return writer.model_dictionary(self)

    @staticmethod
    def load(model: Any, device: Any = None, format: ModelFormat = ModelFormat.CNTKv2) -> Function:
        """Read a model from a path, from bytes or from a binary stream. No code in it is run."""
        from cntk._format import reader

        if ModelFormat(format) is ModelFormat.ONNX:
            from cntk._onnx import load

            with default_options(axis_offset=0):  # the importer's indices count static axes
                return load(model)
        return reader.load(model)

    load_from_buffer = load

    def restore(self: Any, filename: Any) -> None:
        """Take the values of parameters and constants from a saved model of the same form."""
        from cntk._format import reader

        reader.restore(self, filename)

    restore_from_checkpoint = restore

    @staticmethod
    def register_udf_deserialize_callback(op_name: str, callback: Callable[..., Function]) -> None:
        """Say how to rebuild saved user functions: `callback(inputs, name, state)`."""
        FilesMixin._deserializers[op_name] = callback
