"""Deep belief nets: a Boltzmann machine on top of fixed, directed layers."""

from collections.abc import Callable
from typing import Any

from deepnet import _check, _initial, _places, util
from deepnet._compiled import fused, traceable
from deepnet._net import loaded
from deepnet.dbm import DBM
from deepnet.deepnet_pb2 import Model
from deepnet.layer import Layer
from deepnet.neuralnet import NeuralNet


def _part(net: Any, suffix: str, kind: int, edges: list[Any]) -> Any:
    """A model with the net's settings, these edges, and the layers at their ends."""
    part = util.CopyModel(net)
    part.name, part.model_type = f"{net.name}_{suffix}", kind
    ends = {name for edge in edges for name in (edge.node1, edge.node2)}
    del part.layer[:], part.edge[:]
    part.layer.extend(layer for layer in net.layer if layer.name in ends)
    part.edge.extend(edges)
    if kind == Model.FEED_FORWARD_NET:
        del part.positive_phase_order[:], part.negative_phase_order[:]
    return part


def _keep_bias(layer: Any, wanted: str) -> None:
    """Of "bias" and "bias_generative", keep one, under the first name."""
    for index, param in reversed(list(enumerate(layer.param))):
        if param.name == wanted:
            param.name = "bias"
        elif param.name in ("bias", "bias_generative"):
            del layer.param[index]


@traceable
class DBN(DBM):
    """Only the top, `rbm`, is trained and saved, as NAME_rbm. `upward_net` feeds it."""

    def __init__(self, net: Any, t_op: Any = None, e_op: Any = None) -> None:
        net = loaded(net, util.ReadModel)
        place = _places.origin(net)
        _check.complete_model(net, place)
        place.at("edge").require(
            len({edge.directed for edge in net.edge}) == 2,
            "a DBN has directed edges below undirected ones. Is model_type meant as DBM?",
        )
        top, up, down, self.junction_layers = self.SplitDBN(net)
        for model in (top, up, down):
            _places.remember(model, place)
        super().__init__(top, t_op, e_op)
        self.upward_net = NeuralNet(up, self.t_op, self.e_op)
        self.downward_net = NeuralNet(down, self.t_op, self.e_op)

    @property
    def rbm(self) -> DBM:
        """The top. Its layers and edges are this object's `layer` and `edge`."""
        return self

    @staticmethod
    def SplitDBN(net: Any) -> tuple[Any, Any, Any, list[str]]:
        """The Models of the top, the upward net and the downward net, and the layers they share."""
        directed = [edge for edge in net.edge if edge.directed]
        top = _part(net, "rbm", Model.DBM, [edge for edge in net.edge if not edge.directed])
        up = _part(net, "upward_net", Model.FEED_FORWARD_NET, list(map(DBN.ReverseEdge, directed)))
        down = _part(net, "downward_net", Model.FEED_FORWARD_NET, directed)
        below = {layer.name for layer in down.layer}
        junction = [layer.name for layer in top.layer if layer.name in below]
        for layer in up.layer:
            _keep_bias(layer, "bias")
        for layer in (*down.layer, *(x for x in top.layer if x.name in below)):
            layer.is_input = layer.name in junction
            _keep_bias(layer, "bias_generative")
        return top, up, down, junction

    @staticmethod
    def ReverseEdge(e: Any) -> Any:
        """An Edge with the same weights that runs the other way."""
        edge = util.CopyModel(e)
        edge.node1, edge.node2 = e.node2, e.node1
        edge.up_factor, edge.down_factor = e.down_factor, e.up_factor
        edge.tied_to_node1, edge.tied_to_node2 = e.tied_to_node2, e.tied_to_node1
        for param in edge.param:
            _initial.transpose(param)
            param.transpose_pretrained = not param.transpose_pretrained
            ends = param.pretrained_model_node2, param.pretrained_model_node1
            param.pretrained_model_node1, param.pretrained_model_node2 = ends
        return edge

    def _make_parts(self) -> None:
        super()._make_parts()
        for net in (self.upward_net, self.downward_net):
            net.LoadModelOnGPU(self.batchsize)
            self._join(net)
        up, top, down = (
            net._layers_called(self.junction_layers)
            for net in (self.upward_net, self, self.downward_net)
        )
        for source, layer in (*zip(up, top), *zip(top, down)):
            layer._place.setting("activation").require(
                layer._data_width == layer._units, "a softmax layer cannot join a DBN's two parts."
            )
            layer._data_is_state_of = source

    def _layers_with_data(self) -> list[Layer]:
        own = [x for x in super()._layers_with_data() if x.name not in self.junction_layers]
        return self.upward_net._layers_with_data() + own

    def GetLayerByName(self, layername: str, down: bool = False) -> Layer | None:
        below = self.downward_net if down else self.upward_net
        return super().GetLayerByName(layername) or below.GetLayerByName(layername)

    def PrintNetwork(self) -> None:
        print("RBM:")
        super().PrintNetwork()
        for title, net in (("Up:", self.upward_net), ("Down:", self.downward_net)):
            print(title)
            net.PrintNetwork()

    @fused
    def PositivePhase(
        self, train: bool = False, evaluate: bool = False, step: int = 0
    ) -> list[Any]:
        self.upward_net.ForwardPropagate(train=train, step=step)
        return super().PositivePhase(train=train, evaluate=evaluate, step=step)

    def _settle(self, reconstruct: bool) -> None:
        super()._settle(reconstruct)
        if reconstruct:
            self.downward_net.ForwardPropagate()

    @fused
    def _infer_through(self, steps: int, gibbs: bool, unclamped: tuple[Layer, ...]) -> None:
        self.upward_net.ForwardPropagate()
        self._infer(steps, gibbs, tuple(x for x in unclamped if x.name in self.junction_layers))
        self.downward_net.ForwardPropagate()

    def _inference(self, steps: int, unclamped: list[Layer], gibbs: bool) -> Callable[[], None]:
        below = [x for x in unclamped if x not in self.layer]
        for layer in unclamped:
            if layer in below:
                layer.is_initialized = True
            else:
                self._unclamp(layer)

        def compute() -> None:
            for layer in below:
                layer._slot("data").clear()
            self._infer_through(steps, gibbs, tuple(unclamped))

        return compute
