"""Boltzmann machines, restricted or deep, trained by CD or PCD."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from deepnet._compiled import fused, traceable
from deepnet._files import joined
from deepnet._net import Net
from deepnet._tables import Rows
from deepnet._trace import repeat
from deepnet.deepnet_pb2 import Operation
from deepnet.edge import Edge
from deepnet.layer import Layer
from deepnet.neuralnet import NeuralNet


@traceable
class DBM(Net):
    """Layers joined by undirected edges. With two layers it is an RBM."""

    _boltzmann = True

    def __init__(self, net: Any, t_op: Any = None, e_op: Any = None) -> None:
        super().__init__(net, t_op, e_op)
        self.cd = self._op is None or self._op.optimizer == Operation.CD
        self.initializer_net: NeuralNet | None = None
        self.unclamped_layer: list[str] = []
        self.pos_phase_order: list[Layer] = []
        self.neg_phase_order: list[Layer] = []
        # There is a persistent chain for each batch size that has been seen.
        self._chains: set[int] = set()

    def _settings(self) -> Hashable:
        orders = tuple(self.pos_phase_order), tuple(self.neg_phase_order)
        return super()._settings(), orders, self.cd, self.net.hyperparams.mf_steps

    def _make_parts(self) -> None:
        super()._make_parts()
        if self.net.initializer_net:
            helper = NeuralNet(joined(self.net.initializer_net), self.t_op, self.e_op)
            helper.LoadModelOnGPU(self.batchsize)
            self.initializer_net = helper
            self._join(helper)
        for layer in self.layer:
            layer._place.at("is_initialized").require(
                layer.is_input or not layer.is_initialized or self._initializer(layer),
                "the model's initializer_net needs a layer of this name.",
            )

    def _initializer(self, layer: Layer) -> Layer | None:
        return self.initializer_net.GetLayerByName(layer.name) if self.initializer_net else None

    def _with_ties(self, values: Sequence[Any]) -> list[tuple[Layer, Any]]:
        pairs = super()._with_ties(values)
        twins = [(self._initializer(layer), value) for layer, value in pairs]
        return pairs + [(twin, value) for twin, value in twins if twin and twin.is_input]

    def Sort(self) -> list[Layer]:
        """The inputs, then the other layers. It also sets the orders of the two phases."""
        hidden = [layer for layer in self.layer if not layer.is_input]
        named = list(self.net.positive_phase_order)
        self.pos_phase_order = (
            self._layers_called(named + self.unclamped_layer) if named else hidden
        )
        everything = self.input_datalayer + hidden
        self.neg_phase_order = self._layers_called(self.net.negative_phase_order) or everything
        return everything

    def UnclampLayer(self, layername: str) -> None:
        """Have an input layer inferred like a hidden one. Call this before loading the model."""
        for proto in self.net.layer:
            if proto.name == layername:
                proto.is_input = False
                self.unclamped_layer.append(layername)
                return
        raise ValueError(f'The model has no layer "{layername}".')

    def SetPhase(self, layer: Layer, pos: bool = True) -> None:
        """Point the layer's `state` and `sample` at the data's, or at the persistent chain's."""
        layer._phase = "pos" if pos else "neg"

    def _set_phases(self, pos: bool) -> None:
        for layer in self.layer:
            self.SetPhase(layer, pos=pos)

    @fused
    def ComputeUp(
        self,
        layer: Layer,
        train: bool = False,
        compute_input: bool = False,
        step: int = 0,
        maxsteps: int = 0,
        use_samples: bool = False,
        neg_phase: bool = False,
    ) -> None:
        """Set the layer's `state` from its neighbours, or an input's from its data."""
        if layer.is_input and not compute_input:
            layer.GetData()
        else:
            layer._place.require(layer.incoming_edge, "it needs an edge with directed: false.")
            layer._sum_inputs("sample" if use_samples else "state")
            layer.ApplyActivation()
        if layer.hyperparams.dropout:
            layer._drop(train, step, maxsteps, not neg_phase)

    @fused
    def PositivePhase(
        self, train: bool = False, evaluate: bool = False, step: int = 0
    ) -> list[Any]:
        """Mean-field inference with the inputs clamped. With `train`, it collects statistics.

        With `evaluate`, or under PCD, it then reconstructs the inputs and measures their losses.
        """
        when: dict[str, Any] = {"step": step, "maxsteps": self.train_stop_steps}
        if self.initializer_net:
            self.initializer_net.ForwardPropagate(train=train, step=step)
        for layer in self.node_list:
            if layer.is_input:
                self.ComputeUp(layer, train=train, **when)
            elif layer.is_initialized and (source := self._initializer(layer)):
                layer._copy("state", source, "state")
            else:
                layer.ResetState(rand=False)

        def sweep() -> None:
            for layer in self.pos_phase_order:
                self.ComputeUp(layer, train=train, **when)

        repeat(self.net.hyperparams.mf_steps, sweep)
        found = []
        if train:
            for layer in self.layer:
                layer.CollectSufficientStatistics()
            for edge in self.edge:
                edge.CollectSufficientStatistics()
            found += [layer._mean_activity(True) for layer in self.layer if layer._is_sparse]
        if evaluate or not self.cd:
            for layer in self.input_datalayer:
                self.ComputeUp(layer, compute_input=True, **when)
                found.append(layer.GetLoss())
        return found

    def InitializeNegPhase(self, to_pos: bool = False) -> None:
        """Start the persistent chain, at random or from the positive phase's states."""
        self._set_phases(pos=False)
        for layer in self.layer:
            if to_pos:
                layer._copy("state", layer, "pos_state")
            else:
                layer.ResetState(rand=True)
            layer.Sample()
        self._set_phases(pos=True)
        self._chains.add(self.batchsize)

    def _gibbs_steps(self, step: int) -> int:
        h = self.net.hyperparams
        late = step - h.start_step_up_cd_after
        more = 1 + late // h.step_up_cd_after if h.start_step_up_cd_after > 0 and late > 0 else 0
        return h.gibbs_steps + more

    def NegativePhase(self, step: int = 0, train: bool = True, gibbs_steps: int = -1) -> list[Any]:
        """Gibbs sampling, and with `train` the update. Under CD it measures the inputs' losses."""
        return self._negative(
            step, train, self._gibbs_steps(step) if gibbs_steps < 0 else gibbs_steps
        )

    def _resample(self, layer: Layer, step: int) -> None:
        if layer.is_input and not layer.sample_input:
            layer._copy("sample", layer, "state")
            return
        layer.Sample()
        if layer.is_input and layer.hyperparams.sample_input_after > 0:
            layer._sample_input(step)

    @fused
    def _negative(self, step: int, train: bool, sweeps: int) -> list[Any]:
        found = []
        options: dict[str, Any] = {"train": train, "step": step, "maxsteps": self.train_stop_steps}

        def sweep(measure: bool = False) -> None:
            for layer in self.neg_phase_order:
                self.ComputeUp(
                    layer, compute_input=True, use_samples=True, neg_phase=True, **options
                )
                if measure and layer.is_input:
                    found.append(layer.GetLoss())
                self._resample(layer, step)

        if self.cd:
            for layer in self.node_list:
                if not layer.is_input:
                    layer.Sample()
            if sweeps:
                sweep(measure=True)
            repeat(sweeps - 1, sweep)
        else:
            self._set_phases(pos=False)
            repeat(sweeps, sweep)
        if train:
            for layer in self.layer:
                layer.CollectSufficientStatistics(neg=True)
                self.UpdateLayerParams(layer, step=step)
            for edge in self.edge:
                edge.CollectSufficientStatistics(neg=True)
                self.UpdateEdgeParams(edge, step=step)
        self._set_phases(pos=True)
        return found

    def UpdateLayerParams(self, layer: Layer, step: int = 0) -> None:
        layer._gradient_from_statistics(self.batchsize)
        layer._hand_in_gradient(step, no_reg=True)

    def UpdateEdgeParams(self, edge: Edge, step: int) -> None:
        edge._gradient_from_statistics(self.batchsize)
        edge._hand_in_gradient(step, no_reg=False)

    def _needs_chain(self) -> bool:
        return not self.cd and self.batchsize not in self._chains

    def TrainOneBatch(self, step: int) -> list[Any]:
        """One step on the inputs' `data`. It returns the Metrics of sparse layers, then losses."""
        return self._train(step, self._gibbs_steps(step), self._needs_chain())

    @fused
    def _train(self, step: int, sweeps: int, start_chain: bool = False) -> list[Any]:
        found = self.PositivePhase(train=True, step=step)
        if start_chain:
            self.InitializeNegPhase(to_pos=True)
        return found + self.NegativePhase(step, train=True, gibbs_steps=sweeps)

    def _step_plan(self, step: int) -> tuple[Any, dict[str, Any]] | None:
        return None if self._needs_chain() else (self._train, {"sweeps": self._gibbs_steps(step)})

    def EvaluateOneBatch(self) -> list[Any]:
        return self.PositivePhase(train=False, evaluate=True)

    def WriteRepresentationToDisk(
        self,
        layernames: Sequence[str],
        output_dir: str,
        memory: str = "1G",
        dataset: str = "test",
        input_recon: bool = False,
    ) -> list[int] | None:
        """Write the states as .npy files, and count their rows. `input_recon` is for inputs."""
        return self._write_states(
            layernames,
            lambda: self.PositivePhase(evaluate=input_recon),
            output_dir,
            memory,
            dataset,
        )

    def _settle(self, reconstruct: bool) -> None:
        self.PositivePhase(train=False, evaluate=reconstruct)

    def _gather(
        self, taps: list[tuple[Layer, str]], count: int, validation: bool, evaluate: bool
    ) -> list[Rows]:
        found = []
        for _ in self._batches("validation" if validation else "test", count):
            self._settle(evaluate)
            found.append([layer._slot(name).value for layer, name in taps])
        return [np.concatenate(parts) for parts in zip(*found)]

    def Reconstruct(
        self,
        layername: str,
        numbatches: int,
        inputlayername: Sequence[str] = (),
        validation: bool = True,
    ) -> tuple[Rows, list[Rows]]:
        """A layer's reconstructions over some batches, and the data of the input layers named."""
        taps = [(x, "state") for x in self._layers_called([layername], down=True)]
        taps += [(x, "data") for x in self._layers_called(inputlayername)]
        first, *inputs = self._gather(taps, numbatches, validation, evaluate=True)
        return first, inputs

    def GetRepresentation(
        self,
        layername: str,
        numbatches: int,
        inputlayername: Sequence[str] = (),
        validation: bool = True,
    ) -> tuple[Rows, list[Rows]]:
        """A layer's states over some batches, and the data of the input layers named."""
        layers = self._layers_called([layername, *inputlayername])
        taps = [(x, "data" if x.proto.is_input else "state") for x in layers]
        first, *inputs = self._gather(taps, numbatches, validation, evaluate=False)
        return first, inputs

    def GetAllRepresentations(self, numbatches: int, validation: bool = True) -> dict[str, Rows]:
        """Every layer's states over some batches, by name."""
        taps = [(layer, "state") for layer in self.node_list]
        found = self._gather(taps, numbatches, validation, evaluate=False)
        return {layer.name: rows for layer, rows in zip(self.node_list, found)}

    def _unclamp(self, layer: Layer) -> None:
        layer.is_input = False
        if layer not in self.pos_phase_order:
            self.pos_phase_order.append(layer)

    @fused
    def _infer(self, steps: int, gibbs: bool, from_data: tuple[Layer, ...] = ()) -> None:
        for layer in self.node_list:
            if layer.is_input or layer in from_data:
                layer.GetData()
            else:
                layer.ResetState(rand=False)
            if gibbs:
                layer._copy("sample", layer, "state")

        def sweep() -> None:
            for layer in self.pos_phase_order:
                self.ComputeUp(layer, use_samples=gibbs)
                if gibbs:
                    layer.Sample()

        repeat(steps, sweep)

    def _inference(self, steps: int, unclamped: list[Layer], gibbs: bool) -> Callable[[], None]:
        for layer in unclamped:
            self._unclamp(layer)
        return lambda: self._infer(steps, gibbs)

    def Inference(
        self,
        steps: int,
        layernames: Sequence[str],
        unclamped_layers: Sequence[str],
        output_dir: str,
        memory: str = "1G",
        dataset: str = "test",
        method: str = "gibbs",
    ) -> int | None:
        """Fill in the unclamped layers by "gibbs" or "mf" sweeps, and write the layers' states."""
        if method not in ("gibbs", "mf"):
            raise ValueError(f'The method is "{method}". Pass "gibbs" or "mf".')
        compute = self._inference(steps, self._layers_called(unclamped_layers), method == "gibbs")
        sizes = self._write_states(layernames, compute, output_dir, memory, dataset, down=True)
        return sizes[0] if sizes else None
