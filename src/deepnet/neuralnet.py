"""Feed-forward nets, trained by backpropagation."""

from collections.abc import Mapping, Sequence
from typing import Any

from cudamat import CUDAMatrix
from deepnet._compiled import fused, traceable
from deepnet._names import *  # noqa: F403
from deepnet._net import Net
from deepnet._trace import FLOAT, tracing
from deepnet.datahandler import DataSet
from deepnet.edge import Edge
from deepnet.layer import Layer
from regrad import ops
from regrad.export import Blueprint, Port
from regrad.graph import Node, constant


@traceable
class NeuralNet(Net):
    """Layers joined by directed edges, without a cycle."""

    def Sort(self) -> list[Layer]:
        """The layers, each after those it depends on. This is also the order of the statistics."""
        waiting = {layer: len(layer.incoming_edge) for layer in self.layer}
        ready, order = [layer for layer in self.layer if not waiting[layer]], []
        while ready:
            order.append(ready.pop())
            for edge in order[-1].outgoing_edge:
                waiting[edge.node2] -= 1
                if not waiting[edge.node2]:
                    ready.append(edge.node2)
        if stuck := [layer for layer in self.layer if waiting[layer]]:
            names = ", ".join(layer.name for layer in stuck)
            raise stuck[0]._place.error(f"the edges among {names} have a cycle. Remove one.")
        return order

    @fused
    def ComputeUp(self, layer: Layer, train: bool = False, step: int = 0, maxsteps: int = 0) -> Any:
        """Set the layer's `state`, and clear its `deriv`. A sparse layer returns Metrics."""
        metrics = None
        if layer.is_input or layer.is_initialized:
            layer.GetData()
        else:
            layer._sum_inputs("state")
            layer.ApplyActivation()
            if layer._is_sparse:
                metrics = layer._mean_activity(False)
        if layer.hyperparams.dropout:
            layer._drop(train, step, maxsteps)
        if not layer.is_input:
            layer._fill("deriv")
        return metrics

    @fused
    def ComputeDown(self, layer: Layer, step: int) -> Any:
        """Pass the layer's `deriv` down, and update the edges into it and its bias."""
        if layer.is_input:
            return None
        metrics = None
        # The model's own sparsity is meant for its hidden layers.
        sparse = layer._is_sparse and not (layer.is_output and self.net.hyperparams.sparsity)
        if sparse:
            layer._refresh_sparsity()
            layer._add_sparsity_gradient()
        passed_down = bool(sparse or layer.outgoing_edge or not layer.is_output)
        if passed_down:
            layer.ComputeDeriv()
        if layer.is_output:
            if passed_down:
                layer._copy("passed_down", layer, "deriv")
            metrics = layer.GetLoss(get_deriv=True)
            layer._weigh_loss(passed_down)
        # A script's own methods are given the matrix, as in the original.
        deriv = layer.deriv if self._is_scripted() else None
        for edge in layer.incoming_edge:
            self.AccumulateDeriv(edge.node1, edge, deriv)
            self.UpdateEdgeParams(edge, deriv, step)
        self.UpdateLayerParams(layer, step)
        return metrics

    def AccumulateDeriv(self, layer: Layer, edge: Edge, deriv: CUDAMatrix | None) -> None:
        """Add to the `deriv` of the layer below an edge its share of the one above."""
        if not (layer.is_input or edge.proto.block_gradient):
            edge._send_back(edge._error_slot(deriv))

    def UpdateEdgeParams(self, edge: Edge, deriv: CUDAMatrix | None, step: int) -> None:
        edge._gradient_from_deriv(edge._error_slot(deriv))
        edge._hand_in_gradient(step, no_reg=False)

    def UpdateLayerParams(self, layer: Layer, step: int) -> None:
        layer._gradient_from_deriv()
        layer._hand_in_gradient(step, no_reg=True)

    @fused
    def ForwardPropagate(self, train: bool = False, step: int = 0) -> list[Any]:
        found = [self.ComputeUp(x, train, step, self.train_stop_steps) for x in self.node_list]
        return [metrics for metrics in found if metrics is not None]

    @fused
    def BackwardPropagate(self, step: int) -> list[Any]:
        found = [self.ComputeDown(layer, step) for layer in reversed(self.node_list)]
        return [metrics for metrics in found if metrics is not None]

    @fused
    def TrainOneBatch(self, step: int) -> list[Any]:
        """One step on the layers' `data`. It returns the Metrics of sparse layers, then losses."""
        return self.ForwardPropagate(train=True, step=step) + self.BackwardPropagate(step)

    @fused
    def EvaluateOneBatch(self) -> list[Any]:
        return self.ForwardPropagate() + [layer.GetLoss() for layer in self.output_datalayer]

    def _step_plan(self, step: int) -> tuple[Any, dict[str, Any]]:
        return self.TrainOneBatch, {}

    def WriteRepresentationToDisk(
        self,
        layernames: Sequence[str],
        output_dir: str,
        memory: str = "1G",
        dataset: str = "test",
        drop: bool = False,
    ) -> list[int] | None:
        """Write the states as .npy files, and count their rows. `drop` applies dropout."""
        return self._write_states(
            layernames, lambda: self.ForwardPropagate(train=drop), output_dir, memory, dataset
        )

    def _regrad_blueprint_(self) -> Blueprint:
        """From the input layers' data to the output layers' states, one example in each row."""
        if not self.layer:
            self.LoadModelOnGPU()
        self.ResetBatchsize(self.batchsize or 1)
        if self._is_scripted():
            raise ValueError("A net whose methods a script has replaced cannot be exported.")
        for edge in self.edge:
            if edge._filters and edge._filters.is_random:
                place = edge._filters.place.at("prob")
                raise place.error("random pooling cannot be exported. Set this to false.")
        for part in (*self.layer, *self.edge):
            for slot in part._params.values():
                slot.collect()
        inputs = [x for x in self.layer if x.is_input or x.is_initialized]
        outputs = self.output_datalayer or [x for x in self.layer if not x.outgoing_edge]
        lacking = [x for x in (*inputs, *outputs) if x._standardizes and not x._statistics]
        if lacking and self._op:
            self._find_statistics([DataSet.of(self._op)] * 3, lacking)
        for layer in lacking:
            layer._place.setting("normalize").require(
                layer._statistics,
                "the data's mean and std are not saved here. Keep NAME_train_op_LAST beside the "
                "checkpoint and work in the folder that it was trained from, or use "
                'deepnet.export.load(path, data_proto="data.pbtxt").',
            )

        def standard(layer: Layer, x: Node, undo: bool = False) -> Node:
            if not layer._standardizes:
                return x
            mean, std = map(constant, layer._statistics)
            with layer._scope():
                if undo:
                    return ops.add(ops.multiply(x, std), mean)
                return ops.divide(ops.subtract(x, mean), std)

        def build(given: Mapping[str, Node], marking: bool = False) -> dict[str, Node]:
            with tracing() as trace:
                trace.marking = marking
                for layer in inputs:
                    layer._set("data", standard(layer, given[layer.name]))
                self.ForwardPropagate()
                return {x.name: standard(x, x._get("state"), undo=True) for x in outputs}

        ports = [Port(x.name, ("batch", x._data_width), FLOAT) for x in inputs]
        return Blueprint(ports, build, marked=lambda given: build(given, marking=True))
