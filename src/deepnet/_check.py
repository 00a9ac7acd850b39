"""Completing a model with what its parts inherit, and finding the mistakes in it."""

from typing import Any

from deepnet import _halves, util
from deepnet._idle import figures, idle_settings
from deepnet._places import Place, choices
from deepnet.deepnet_pb2 import Hyperparams, Model, Operation

_UNSUPPORTED = {
    "adapt": "the original never implemented ADAGRAD. Remove this field.",
    "shared_prior": "shared priors are not supported. Use apply_l2_decay alone.",
    "soft_shared_prior": "shared priors are not supported. Use apply_l2_decay alone.",
    "fast_dropout": "fast dropout is not supported. Use dropout.",
}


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
        edges[f"{edge.node1}:{edge.node2}"] = edge


def _is_saved(model: Any) -> bool:
    return any(param.mat for part in (*model.layer, *model.edge) for param in part.param)


def _refuse(place: Place, problem: str, saved: bool) -> None:
    """A checkpoint cannot be edited, and goes on as it was trained: without the setting."""
    if not saved:
        raise place.error(problem)
    place.warn("this had no effect on the checkpoint, and has none now.")


def complete_model(model: Any, root: Place) -> None:
    """Pass the model's settings down to its layers and edges, and refuse what cannot work."""
    layers = _check_layers(model, root)
    _check_edges(model, layers, root)
    for place, problem in idle_settings(model, root):
        _refuse(place, problem, _is_saved(model))
    for field in ("positive_phase_order", "negative_phase_order"):
        for index, name in enumerate(getattr(model, field)):
            _find(name, layers, root.at(field, index))


def drop_missing_figures(layers: list[Any]) -> None:
    """A figure that a layer does not have would be printed as zero."""
    for layer in layers:
        stats, known = layer.proto.performance_stats, figures(layer.proto)
        for field, wanted in stats.ListFields():
            if wanted and field.name.removeprefix("compute_") not in known:
                stats.ClearField(field.name)
                place = layer._place.at(f"performance_stats.{field.name}")
                place.warn(f"this layer has no such figure, only {', '.join(known)}.")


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
        problem = "a feed-forward net is trained by GRADIENT_DESCENT. Write that here."
        _refuse(place.at("optimizer"), problem, op.current_step > 0)
    if op.HasField("train") and not op.train:
        problem = "this operation is used for training. Remove this, or call the net's Evaluate."
        _refuse(place.at("train"), problem, op.current_step > 0)
    if _is_saved(net.net):
        _halves.require_pair(net.net, op)
