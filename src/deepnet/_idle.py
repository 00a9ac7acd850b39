"""Settings that the original accepts and never reads, where someone would expect an effect."""

from collections.abc import Iterator
from typing import Any

from deepnet._places import Place
from deepnet.deepnet_pb2 import Hyperparams, Layer, Model

Idle = Iterator[tuple[Place, str]]

_NEVER_READ = {
    "decay_learning_rate_for_last": "Use epsilon_decay.",
    "learn_precision": "Standardise the data with normalize.",
}
_FOR_MODELS = """mf_steps gibbs_steps start_step_up_cd_after step_up_cd_after
    select_model_using_error select_model_using_acc select_model_using_map""".split()
_FOR_LAYERS = "dropout sparsity normalize add_noise shift sample_input".split()
_FOR_EDGES = "apply_l1_decay apply_l2_decay apply_weight_norm".split()


def figures(layer: Any) -> list[str]:
    """What a layer's `performance_stats` can ask for."""
    chances = layer.hyperparams.activation in (Hyperparams.LOGISTIC, Hyperparams.SOFTMAX)
    found = ["error", "sparsity"] + ["MAP", "prec50"] * layer.is_output
    found += ["cross_entropy"] * chances
    return found + ["correct_preds"] * (chances or layer.loss_function == Layer.HINGE_LOSS)


def _in_part(part: Any, model: Any, place: Place, misplaced: list[str]) -> Idle:
    own, common = part.hyperparams, model.hyperparams
    for name, fix in _NEVER_READ.items():
        if getattr(own, name):
            yield place.setting(name), f"the original never implemented this. {fix}"
    for name in _FOR_MODELS:
        if getattr(own, name) != getattr(common, name):
            yield place.setting(name), "this is a setting of the whole model. Move it there."
    for name in misplaced:
        if getattr(own, name) and not getattr(common, name):
            kind = "layers" if name in _FOR_LAYERS else "edges"
            yield place.setting(name), f"this is a setting of {kind}. Move it to one."
    for index, param in enumerate(part.param):
        if param.pretrained_model and not param.HasField("initialization"):
            yield place.at("param", index).at("pretrained_model"), "add initialization: PRETRAINED."


def _in_layer(layer: Any, boltzmann: bool, last: bool, place: Place) -> Idle:
    if layer.file_pattern:
        yield place.at("file_pattern"), "files are named in the data's .pbtxt. Use data_field."
    if layer.data_field.model or layer.data_field.layer_name:
        fix = "Write that layer's states with python -m deepnet.extract_neural_net_representation."
        yield place.at("data_field.model"), f"the original never implemented this. {fix}"
    if boltzmann and layer.loss_weight != 1:
        yield place.at("loss_weight"), "CD and PCD follow no loss. Use base_epsilon or up_factor."
    if last and layer.hyperparams.select_model_using_acc and "correct_preds" not in figures(layer):
        yield place.setting("select_model_using_acc"), "use select_model_using_error for this loss."


def idle_settings(model: Any, root: Place) -> Idle:
    """The place of each, and what to do instead."""
    boltzmann = model.model_type != Model.FEED_FORWARD_NET
    chosen = [x for x in _FOR_MODELS if "select" in x and getattr(model.hyperparams, x)]
    if len(chosen) > 1:
        yield root.setting(chosen[1]), f"there is one best model. Remove this or {chosen[0]}."
    measured = [x.name for x in model.layer if (x.is_input if boltzmann else x.is_output)]
    for index, layer in enumerate(model.layer):
        yield from _in_part(layer, model, root.at("layer", index), _FOR_EDGES)
        yield from _in_layer(layer, boltzmann, layer.name in measured[-1:], root.at("layer", index))
    for index, edge in enumerate(model.edge):
        place = root.at("edge", index)
        yield from _in_part(edge, model, place, _FOR_LAYERS)
        if edge.up_factor != 1 and any(param.conv or param.local for param in edge.param):
            yield place.at("up_factor"), "conv and local edges have none. Scale the first weights."
        if edge.block_gradient and boltzmann:
            yield place.at("block_gradient"), "CD and PCD pass nothing back. Use base_epsilon: 0."
