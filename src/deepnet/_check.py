"""Completing a model with what its parts inherit, and finding the mistakes in it."""

from typing import Any

from deepnet import util
from deepnet._places import Place, choices
from deepnet.deepnet_pb2 import Hyperparams, Layer, Model, Operation

_UNSUPPORTED = {
    "adapt": "the original never implemented ADAGRAD. Remove this field.",
    "shared_prior": "shared priors are not supported. Use apply_l2_decay alone.",
    "soft_shared_prior": "shared priors are not supported. Use apply_l2_decay alone.",
    "fast_dropout": "fast dropout is not supported. Use dropout.",
}
_WITHOUT_EFFECT = ["decay_learning_rate_for_last", "learn_precision"]


def _inherit(part: Any, source: Any, names: str) -> None:
    for name in names.split():
        if source.HasField(name) and not part.HasField(name):
            setattr(part, name, getattr(source, name))


def _check_hyperparams(part: Any, model: Any, place: Place) -> None:
    h = part.hyperparams
    h.CopyFrom(util.LoadMissing(h, model.hyperparams))
    if model.prefix and not part.prefix:
        part.prefix = model.prefix
    for name, problem in _UNSUPPORTED.items():
        place.setting(name).require(not getattr(h, name), problem)
    for name in _WITHOUT_EFFECT:
        if getattr(h, name):
            place.setting(name).warn("this has no effect, as in the original.")
    rules = {
        "epsilon_decay_half_life": (h.epsilon_decay, h.epsilon_decay_half_life > 0, "positive"),
        "momentum_change_steps": (True, h.momentum_change_steps >= 0, "positive"),
        "dropout_prob": (h.dropout, 0 <= h.dropout_prob <= 1, "from 0 to 1"),
        "weight_norm": (h.apply_weight_norm, h.weight_norm > 0, "positive"),
        "step_up_cd_after": (h.start_step_up_cd_after > 0, h.step_up_cd_after > 0, "positive"),
    }
    for name, (applies, holds, wanted) in rules.items():
        if applies and not holds:
            raise place.setting(name).error(f"it is {getattr(h, name):g}, and must be {wanted}.")


def _find(name: str, known: dict[str, Any], place: Place, what: str = "layer") -> Any:
    if name not in known:
        raise place.error(f'there is no {what} "{name}". {choices(name, known)}')
    return known[name]


def _check_layers(model: Any, root: Place) -> dict[str, Any]:
    root.at("layer").require(model.layer, "a model needs layers.")
    layers: dict[str, Any] = {}
    for index, layer in enumerate(model.layer):
        place = root.at("layer", index)
        place.at("name").require(layer.name, "a layer needs a name.")
        place.at("name").require(layer.name not in layers, "an earlier layer has this name.")
        _check_hyperparams(layer, model, place)
        if layer.tied:
            owner = _find(layer.tied_to, layers, place.at("tied_to"), "earlier layer")
            _inherit(layer, owner, "dimensions numlabels")
            units = [x.dimensions * x.numlabels for x in (layer, owner)]
            place.at("tied_to").require(
                units[0] == units[1], f"that layer has {units[1]} units, and this {units[0]}."
            )
        for name in ("dimensions", "numlabels"):
            place.at(name).require(getattr(layer, name) > 0, "it must be given, and positive.")
        if layer.loss_weight != 1:
            place.at("loss_weight").warn("training does not use this, as in the original.")
        if layer.loss_function == Layer.HINGE_LOSS and layer.is_output:
            place.at("loss_function").warn("HINGE_LOSS trains nothing, as in the original.")
        if layer.hyperparams.activation == Hyperparams.SOFTMAX:
            place.at("numlabels").require(
                layer.numlabels > 1 or not (layer.is_input or layer.is_output),
                "a softmax layer needs the number of classes here, and dimensions: 1.",
            )
        layers[layer.name] = layer
    for index, layer in enumerate(model.layer):
        if layer.data_field.tied:
            sources = {
                name: x
                for name, x in layers.items()
                if (x.is_input or x.is_output) and not x.data_field.tied
            }
            place = root.at("layer", index).at("data_field.tied_to")
            _find(layer.data_field.tied_to, sources, place, "layer with data called")
    return layers


def _check_edges(model: Any, layers: dict[str, Any], root: Place) -> None:
    edges: dict[str, Any] = {}
    for index, edge in enumerate(model.edge):
        place = root.at("edge", index)
        for end in ("node1", "node2"):
            _find(getattr(edge, end), layers, place.at(end))
        _check_hyperparams(edge, model, place)
        owner = edge
        if edge.tied:
            name = f"{edge.tied_to_node1}:{edge.tied_to_node2}"
            owner = _find(name, edges, place.at("tied_to_node1"), "earlier edge")
            _inherit(edge, owner, "directed" + " up_factor down_factor" * (not edge.tied_transpose))
        if model.model_type == Model.FEED_FORWARD_NET:
            place.at("directed").require(
                edge.directed, "a feed-forward net has directed edges. Is model_type meant as DBM?"
            )
        if any(param.conv or param.local for param in owner.param):
            place.require(
                model.model_type == Model.FEED_FORWARD_NET and not edge.tied_transpose,
                "conv and local edges work only upwards, in a FEED_FORWARD_NET.",
            )
            if edge.up_factor != 1:
                place.at("up_factor").warn("this has no effect here, as in the original.")
        edges[f"{edge.node1}:{edge.node2}"] = edge


def complete_model(model: Any, root: Place) -> None:
    """Pass the model's settings down to its layers and edges, and refuse what cannot work."""
    layers = _check_layers(model, root)
    _check_edges(model, layers, root)
    for field in ("positive_phase_order", "negative_phase_order"):
        for index, name in enumerate(getattr(model, field)):
            _find(name, layers, root.at(field, index))


def check_training(net: Any, boltzmann: bool) -> None:
    """Refuse operations that the net cannot be trained with."""
    op, place = net.t_op, net._t_place
    net._place.at("name").require(net.net.name, "a model needs a name, for its checkpoints.")
    for name in ("eval_after", "checkpoint_after"):
        place.at(name).require(getattr(op, name) > 0, "it must be positive.")
    place.at("stopcondition").require(
        op.HasField("stopcondition"), "say when to stop: stopcondition { steps: 1000 }."
    )
    if boltzmann:
        place.at("optimizer").require(
            op.optimizer in (Operation.CD, Operation.PCD), "a DBM or DBN is trained by CD or PCD."
        )
    elif op.optimizer != Operation.GRADIENT_DESCENT:
        place.at("optimizer").warn("a feed-forward net is always trained by GRADIENT_DESCENT.")
