"""A context runs networks, and keeps the trained model in a folder."""

from __future__ import annotations

import os
import shutil
import uuid
from typing import Any

from cntk.v1 import _actions, _network
from cntk.v1.graph import ComputationNode
from cntk.v1.reader import InputMap
from cntk.v1.sgd import SGDParams

_open: dict[str, LocalExecutionContext] = {}


class LocalExecutionContext:
    """Works in the folder `_cntk_NAME`. With `clean_up`, leaving it removes a folder that it made.

    `precision` is "float" or "double". `device_id` is a hint.
    """

    def __init__(
        self, name: str, device_id: Any = -1, precision: str = "float", clean_up: bool = True
    ) -> None:
        self.name, self.device_id, self.precision = name, device_id, precision
        self.clean_up = clean_up
        self.input_nodes: set[ComputationNode] = set()
        self.directory = os.path.abspath(f"_cntk_{name}")
        self.model_dir = os.path.join(self.directory, "Models")
        self.model_path = os.path.join(self.model_dir, str(name))
        self.output_filename_base = os.path.join(self.directory, "out")
        self._trained: list[ComputationNode] = []
        self._made_folder = not os.path.exists(self.directory)
        os.makedirs(self.directory, exist_ok=True)

    def __enter__(self) -> LocalExecutionContext:
        _open[self.name] = self
        return self

    def __exit__(self, *exception: Any) -> None:
        _open.pop(self.name, None)
        if self.clean_up and self._made_folder:
            shutil.rmtree(self.directory)

    def train(
        self,
        root_nodes: Any,
        training_params: SGDParams,
        input_map: InputMap | None = None,
        override_existing: bool = True,
    ) -> str:
        """Lower the node tagged "criterion", from the first weights. The result is the log."""
        path = os.fspath(training_params.model_path or self.model_path)
        if os.path.exists(path) and not override_existing:
            raise FileExistsError(f"{path} exists. Pass override_existing=True to replace it.")
        log = _actions.train(root_nodes, training_params, input_map, self.precision, path)
        self.model_path, self._trained = path, _network.in_order(_actions._listed(root_nodes))
        return log

    def test(self, root_nodes: Any = None, input_map: InputMap | None = None) -> dict[str, float]:
        """The trained model's criteria by name, as means. A cross entropy adds "Perplexity"."""
        if root_nodes is None and input_map is None:
            raise ValueError("Pass an input_map, or root_nodes whose inputs hold their data.")
        return _actions.test(root_nodes, input_map, self.model_path)

    def write(self, input_map: InputMap | None = None) -> None:
        """Write each node tagged "output" to `output_filename_base.NAME`, a sample to a line."""
        _actions.write(input_map, self._trained, self.model_path, self.output_filename_base)

    def eval(
        self,
        node: ComputationNode,
        input_map: InputMap | None = None,
        backward_pass: bool = False,
        input_name: Any = None,
    ) -> list[Any]:
        """An array for each sequence, or the gradient of their sum for the node `input_name`.

        Parameters have their first values, and not the trained ones.
        """
        if backward_pass and input_name is None:
            raise ValueError("Say which gradient is wanted, with input_name.")
        wrt = input_name if backward_pass else None
        return _actions.evaluate(node, input_map, self.precision, wrt)


def DeferredExecutionContext(*arguments: Any, **keywords: Any) -> Any:
    """It wrote BrainScript for CNTK's own executable."""
    raise NotImplementedError("BrainScript is not written or run. Use LocalExecutionContext.")


def get_context(handle: str) -> LocalExecutionContext:
    """The open context of this name, or else a new one."""
    if handle not in _open:
        _open[handle] = LocalExecutionContext(handle)
    return _open[handle]


def get_new_context() -> LocalExecutionContext:
    """A context with a name of its own."""
    return get_context(uuid.uuid4().hex)
