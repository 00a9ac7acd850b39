"""What every kind of net does alike: loading, feeding, evaluating and saving."""

import os
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

import cudamat
from deepnet import _check, _places, _scores, _training, util
from deepnet._compiled import Part, traceable
from deepnet._slots import Slot
from deepnet._tables import Rows
from deepnet.datahandler import DataHandler, DataSet, DataWriter, GetDataHandles, evaluation
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.edge import Edge
from deepnet.layer import Layer

SPLITS = ("train", "validation", "test")


def loaded(given: Any, read: Callable[[Any], Any]) -> Any:
    return read(given) if isinstance(given, str | os.PathLike) else given


@traceable
class Net(Part):
    """Each of the three arguments is a message, or the name of a file with one."""

    _boltzmann = False

    def __init__(self, net: Any, t_op: Any = None, e_op: Any = None) -> None:
        super().__init__()
        self.net = loaded(net, util.ReadModel)
        self.t_op, self.e_op = loaded(t_op, util.ReadOperation), loaded(e_op, util.ReadOperation)
        self._place = _places.origin(self.net)
        # The initial weights and the order of the examples come from numpy.random.
        self._seed(0)
        self.verbose = bool(self._op and self._op.verbose)
        self.batchsize = self._op.batchsize if self._op else 0
        self.layer: list[Layer] = []
        self.edge: list[Edge] = []
        self.node_list: list[Layer] = []
        self.input_datalayer: list[Layer] = []
        self.output_datalayer: list[Layer] = []
        self.datalayer: list[Layer] = []
        self.tied_datalayer: list[Layer] = []
        self.train_data_handler: DataHandler | None = None
        self.validation_data_handler: DataHandler | None = None
        self.test_data_handler: DataHandler | None = None
        self.train_stop_steps = sys.maxsize

    def _seed(self, step: int) -> None:
        cudamat.CUDAMatrix.init_random(self.net.seed + (step << 32))
        np.random.seed((self.net.seed + step * 1_000_003) % 2**32)

    @property
    def _op(self) -> Any:
        """The operation that names the data and the batch size."""
        return self.t_op or self.e_op

    @property
    def _t_place(self) -> _places.Place:
        return _places.origin(self._op)

    def _settings(self) -> Hashable:
        return tuple(self.node_list), self.train_stop_steps, self.net.hyperparams.sparsity

    def Sort(self) -> list[Layer]:
        raise NotImplementedError

    def EvaluateOneBatch(self) -> list[Any]:
        raise NotImplementedError

    def TrainOneBatch(self, step: int) -> list[Any]:
        raise NotImplementedError

    def _step_plan(self, step: int) -> tuple[Any, dict[str, Any]] | None:
        """A fused method and arguments that do this training step. Equal plans can be looped."""
        raise NotImplementedError

    def LoadModelOnGPU(self, batchsize: int = -1) -> None:
        """Make the layers and edges, with their parameters, on whatever device there is."""
        if batchsize >= 0:
            self.batchsize = batchsize
        if self._op:
            self._t_place.at("batchsize").require(self.batchsize > 0, "it must be positive.")
        if not self.layer:
            _check.complete_model(self.net, self._place)
            self._make_parts()
        self.ResetBatchsize(self.batchsize)

    def _make_parts(self) -> None:
        layers: dict[str, Layer] = {}
        for proto in self.net.layer:
            owner = layers[proto.tied_to] if proto.tied else None
            _places.remember(proto, self._place.named("layer", proto.name))
            layers[proto.name] = util.CreateLayer(Layer, proto, self.t_op, tied_to=owner)
        edges: list[Edge] = []
        for proto in self.net.edge:
            tie = f"{proto.tied_to_node1}:{proto.tied_to_node2}"
            shared = next((x for x in edges if proto.tied and x.name == tie), None)
            ends = layers[proto.node1], layers[proto.node2]
            _places.remember(proto, self._place.named("edge", proto.node1, proto.node2))
            edges.append(util.CreateEdge(Edge, proto, *ends, self.t_op, tied_to=shared))
        self.layer, self.edge = list(layers.values()), edges
        for layer in self.layer:
            self._join(layer)
            if layer.proto.data_field.tied:
                layer.data_tied_to = layers[layer.proto.data_field.tied_to]
            layer._place.require(
                layer.incoming_edge or layer.is_input or layer.is_initialized,
                "no edge leads to this layer. Add one, or set is_input.",
            )
        self.input_datalayer = [x for x in self.layer if x.is_input]
        self.output_datalayer = [x for x in self.layer if x.is_output]
        self.node_list = self.Sort()

    def GetLayerByName(self, layername: str, down: bool = False) -> Layer | None:
        """`down` chooses between the two copies that a DBN has of its lower layers."""
        return next((layer for layer in self.layer if layer.name == layername), None)

    def _layers_called(self, names: Sequence[str], down: bool = False) -> list[Layer]:
        found = []
        for name in names:
            if (layer := self.GetLayerByName(name, down)) is None:
                known = dict.fromkeys(x.name for x in self._family if isinstance(x, Layer))
                raise ValueError(f'The model has no layer "{name}". {_places.choices(name, known)}')
            found.append(layer)
        return found

    def PrintNetwork(self) -> None:
        for layer in self.layer:
            print(layer.name)
            layer.PrintNeighbours()

    def ExchangeGlobalInfo(self) -> None:
        for part in (*self.layer, *self.edge):
            part.GetGlobalInfo(self)

    def Show(self) -> None:
        for part in (*self.layer, *self.edge):
            part.Show()

    def DeepCopy(self) -> Any:
        return util.CopyModel(self.net)

    def CopyModelToCPU(self) -> None:
        """Store the current parameters in `net`, the Model message."""
        for part in (*self.layer, *self.edge):
            part.SaveParameters()

    def _snapshot(self) -> Any:
        """A Model with the current parameters. A message never frees bytes that it once held."""
        model = self.DeepCopy()
        for part, proto in zip((*self.layer, *self.edge), (*model.layer, *model.edge)):
            part._save_into(proto)
        return model

    def ResetBatchsize(self, batchsize: int) -> None:
        for part in self._family:
            if isinstance(part, Layer):
                part.AllocateBatchsizeDependentMemory(batchsize)
            elif isinstance(part, Net):
                part.batchsize = batchsize
        for part in self._family:
            if isinstance(part, Edge):
                part.AllocateBatchsizeDependentMemory()

    def _layers_with_data(self) -> list[Layer]:
        return [x for x in self.layer if x.is_input or x.is_output]

    def SetUpData(self, skip_outputs: bool = False, skip_layernames: Sequence[str] = ()) -> None:
        """Open the data that the layers name."""
        if self._op is None:
            raise ValueError("This net has no operation to name its data. Pass it a t_op or e_op.")
        layers = [
            x
            for x in self._layers_with_data()
            if x.name not in skip_layernames
            and not (skip_outputs and x.is_output and not x.is_input)
        ]
        self.datalayer = [x for x in layers if not x.proto.data_field.tied]
        self.tied_datalayer = [x for x in layers if x.data_tied_to in self.datalayer]
        eval_op = evaluation(self.t_op, self.e_op)
        sources = [DataSet.of(self._op), *[DataSet.of(eval_op)] * 2]
        names = list(map(self._data_names, SPLITS, sources))
        settings = [layer.hyperparams for layer in self.datalayer]
        handlers = GetDataHandles(self._op, names, settings, self.verbose, eval_op)
        for split, handler in zip(SPLITS, handlers):
            setattr(self, f"{split}_data_handler", handler)
            if handler:
                self._check_data(split, handler)
        if not self._boltzmann:
            self._find_statistics(sources, layers)

    def _find_statistics(self, sources: list[DataSet], layers: list[Layer]) -> None:
        """Note how these layers' data is standardised, for checkpoints and exports."""
        for layer in layers:
            owner = layer.data_tied_to or layer
            named = [(x, getattr(owner.proto.data_field, s)) for x, s in zip(sources, SPLITS)]
            named = [(data, name) for data, name in named if name]
            if named and layer._standardizes:
                layer._statistics = named[0][0].statistics(named[0][1], owner.hyperparams)

    def _data_names(self, split: str, data: DataSet) -> list[str]:
        names = [getattr(layer.proto.data_field, split) for layer in self.datalayer]
        for layer, name in zip(self.datalayer, names if any(names) else ()):
            place = layer._place.at(f"data_field.{split}")
            place.require(name, f"other layers have {split} data, so this one needs some too.")
            data.entry(name, place)
        return names if any(names) else []

    def _check_data(self, split: str, handler: DataHandler) -> None:
        for layer, source in self._with_ties(handler.inputs):
            table, place = source.table, layer._place.at(f"data_field.{split}")
            place.require(
                source.width == layer._data_width,
                f'"{table.name}" has {source.width} values for each example, and the dimensions '
                f"and numlabels of this layer ask for {layer._data_width}.",
            )
            if layer.activation == Hyperparams.SOFTMAX:
                labels = source.rows(np.arange(table.size))
                wrong = np.argwhere(~np.isin(labels, np.arange(layer.numlabels)))
                if len(wrong):
                    raise place.error(
                        f'example {wrong[0, 0]} of "{table.name}" has the label '
                        f"{labels[tuple(wrong[0])]:g}. Labels run from 0 to {layer.numlabels - 1}."
                    )

    def _with_ties(self, values: Sequence[Any]) -> list[tuple[Layer, Any]]:
        """Pair the layers that take data with their entries in a list for `datalayer`."""
        own: dict[Any, Any] = dict(zip(self.datalayer, values))
        return [*own.items(), *((x, own[x.data_tied_to]) for x in self.tied_datalayer)]

    def _feeds(self, arrays: Sequence[Rows]) -> dict[Slot, Rows]:
        if arrays[0].shape[-2] != self.batchsize:
            self.ResetBatchsize(arrays[0].shape[-2])
        return {layer._slot("data"): array for layer, array in self._with_ties(arrays)}

    def GetBatch(self, handler: Any = None) -> None:
        """Give the layers their `data`: the handler's next batch, and what they are tied to."""
        if type(handler) is DataHandler and not self._is_scripted(loop=True):
            for slot, array in self._feeds(handler.GetCPUBatches()).items():
                slot.feed(array)
            return
        matrices = handler.Get() if handler else [layer.data for layer in self.datalayer]
        if matrices and matrices[0].shape[1] != self.batchsize:
            self.ResetBatchsize(matrices[0].shape[1])
        for layer, matrix in self._with_ties(matrices):
            layer.SetData(matrix)

    def GetTrainBatch(self) -> None:
        self.GetBatch(self.train_data_handler)

    def GetValidationBatch(self) -> None:
        self.GetBatch(self.validation_data_handler)

    def GetTestBatch(self) -> None:
        self.GetBatch(self.test_data_handler)

    def _handler(self, split: str) -> DataHandler | None:
        if split not in SPLITS:
            raise ValueError(f'There is no data set "{split}". {_places.choices(split, SPLITS)}')
        return getattr(self, f"{split}_data_handler")

    def _batches(self, split: str, count: int) -> Iterator[None]:
        for _ in range(count):
            getattr(self, f"Get{split.title()}Batch")()
            yield

    def SetUpTrainer(self) -> None:
        """Load the model and the data, and work out when to evaluate, save and stop."""
        if self.t_op is None or self.e_op is None:
            raise ValueError("Training needs both operations. Pass the net a t_op and an e_op.")
        _check.check_training(self, self._boltzmann)
        self.LoadModelOnGPU()
        if self.verbose:
            self.PrintNetwork()
        self.SetUpData()
        _check.drop_missing_figures(
            self.input_datalayer if self._boltzmann else self.output_datalayer
        )

        def steps(op: Any, handler: DataHandler | None) -> int:
            stop = op.stopcondition
            return handler.num_batches if stop.all_processed and handler else stop.steps

        self.train_stop_steps = steps(self.t_op, self.train_data_handler)
        self.validation_stop_steps = steps(self.e_op, self.validation_data_handler)
        self.test_stop_steps = steps(self.e_op, self.test_data_handler)
        self.eval_now_steps = self.t_op.eval_after
        self.save_now_steps = self.t_op.checkpoint_after
        self.show_now_steps = self.t_op.show_after
        self.ExchangeGlobalInfo()

    def TrainStopCondition(self, step: int) -> bool:
        return step >= self.train_stop_steps

    def ValidationStopCondition(self, step: int) -> bool:
        return step >= self.validation_stop_steps

    def TestStopCondition(self, step: int) -> bool:
        return step >= self.test_stop_steps

    def EvalNow(self, step: int) -> bool:
        return step % self.eval_now_steps == 0

    def SaveNow(self, step: int) -> bool:
        return step % self.save_now_steps == 0

    def ShowNow(self, step: int) -> bool:
        return self.show_now_steps > 0 and step % self.show_now_steps == 0

    def Train(self) -> None:
        """Train, print the statistics and write checkpoints, as the two operations say."""
        self.SetUpTrainer()
        _training.train(self)

    def Evaluate(self, validation: bool = True, collect_predictions: bool = False) -> None:
        """Print the statistics of the validation or test set, and add them to the model's."""
        split = "validation" if validation else "test"
        stop = self.ValidationStopCondition if validation else self.TestStopCondition
        if self._handler(split) is None or stop(0):
            return
        stats: list[Any] = []
        outputs = self.output_datalayer if collect_predictions else []
        ranked: dict[Layer, list[Any]] = {
            x: [] for x in outputs if x is outputs[0] or _scores.are_wanted(x.proto)
        }
        for done, _ in enumerate(self._batches(split, sys.maxsize), 1):
            _training.accumulate(stats, self.EvaluateOneBatch())
            for layer, seen in ranked.items():
                seen.append([layer._slot(name).value for name in ("state", "data")])
            if stop(done):
                break
        for layer, seen in ranked.items():
            # The outputs' Metrics come last.
            metrics = stats[outputs.index(layer) - len(outputs)]
            _scores.record(metrics, *map(np.concatenate, zip(*seen)))
        prefix = "V" if validation else "E"
        print(end="".join(util.GetPerformanceStats(stat, prefix) for stat in stats))
        getattr(self.net, f"{split}_stats").extend(stats)

    def ComputeScore(
        self, preds: Any, targets: Any
    ) -> tuple[float, float, list[float], list[float]]:
        """The mean average precision and precision at 50, then those of each column."""
        return _scores.score(preds, targets)

    def ScoreOneLabel(self, preds: Any, targets: Any) -> tuple[float, float]:
        """The average precision and the precision at 50 of one column."""
        return _scores.score(preds.reshape(-1, 1), targets.reshape(-1, 1))[:2]

    def _write_states(
        self,
        layernames: Sequence[str],
        compute: Callable[[], object],
        output_dir: str,
        memory: str,
        dataset: str,
        down: bool = False,
    ) -> list[int] | None:
        """Write the layers' states as .npy files, and return how many rows each has."""
        layers, handler = self._layers_called(layernames, down), self._handler(dataset)
        if handler is None:
            return None
        size = min(handler.num_batches * handler.batchsize, handler.size)
        names, widths = [x.name for x in layers], [x._units for x in layers]
        writer = DataWriter(names, output_dir, memory, widths, size)
        for _ in self._batches(dataset, handler.num_batches):
            compute()
            writer.Submit([layer._slot("state").value for layer in layers])
        return writer.Commit()
