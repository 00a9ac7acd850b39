"""Training, testing, writing and evaluating.

A stored model's outputs are named "tag:name", so that it can be used without its nodes.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from cntk import ops
from cntk.logging import ProgressPrinter
from cntk.train import Trainer
from cntk.v1._network import Network, in_order
from cntk.v1.graph import ComputationNode, Input, Weights
from cntk.v1.reader import Data
from cntk.v1.sgd import SGDParams, _is_on
from regrad.io.files import replacing

_MINIBATCH = 1024  # samples, where the size changes no result


def _listed(roots: Any) -> list[Any]:
    return list(roots) if isinstance(roots, list | tuple) else [] if roots is None else [roots]


def _tagged(network: Network, tag: str, chosen: str | None = None) -> list[ComputationNode]:
    spellings = (tag, "evaluation") if tag == "eval" else (tag,)
    return [network.find(chosen)] if chosen else [x for x in network.nodes if x.tag in spellings]


def _model(network: Network, criteria: list[ComputationNode]) -> ops.Function:
    outputs = []
    for node in dict.fromkeys(criteria):
        tag = "entropy" if getattr(network.rule_of(node), "is_entropy", False) else "criterion"
        outputs.append(ops.alias(network.by_sample(node), f"{tag}:{node.name}"))
    outputs += [ops.alias(network[x], f"output:{x.name}") for x in _tagged(network, "output")]
    return ops.combine(outputs)


class _Log(ProgressPrinter):
    def __init__(self, params: SGDParams) -> None:
        self.lines: list[str] = []
        frequency = 10 if params.num_mbs_to_show_result is None else params.num_mbs_to_show_result
        first = params.first_mbs_to_show_result or 0
        super().__init__(frequency or None, first, "Training", num_epochs=params.max_epochs)

    def log(self, message: Any) -> None:
        self.lines.append(str(message))


def train(roots: Any, params: SGDParams, input_map: Any, precision: str, path: str) -> str:
    params._check()
    network = Network(_listed(roots), precision)
    losses = _tagged(network, "criterion", params.train_criterion_node_name)
    metrics = _tagged(network, "eval", params.eval_criterion_node_name)
    if not losses:
        raise ValueError("No node is the criterion. Set loss.tag = 'criterion'.")
    model = _model(network, [*metrics, *losses])
    criterion = [network.by_sample(x) for x in losses[:1] + metrics[:1]]
    groups, reached = defaultdict(list), set(criterion[0].parameters)
    for node, variable in network.leaves.items():
        if isinstance(node, Weights) and variable in reached:
            groups[node.learningRateMultiplier].append(variable)
    if not groups:
        raise ValueError("The criterion has nothing to train. Use parameter() in the network.")
    data = Data(ops.combine(criterion).arguments, input_map, network.nodes, training=True)
    drops = [network[x].owner for x in network.nodes if x.op_name.lower() == "dropout"]
    log, settings = _Log(params), None
    learners: list[Any] = []
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    for epoch in range(params.max_epochs or 0):
        for drop in drops:
            drop.set_attribute("dropoutRate", params._at("dropout_rate", epoch))
        if settings != (settings := (params._rate(epoch), params._momentum(epoch))):
            states = [learner.create_checkpoint() for learner in learners]
            learners = [params._learner(group, epoch, factor) for factor, group in groups.items()]
            for learner, state in zip(learners, states):
                learner.restore_from_checkpoint(state | _rates(learner))
            trainer = Trainer(None, (*criterion, None)[:2], learners, log)
        for feeds in data.epoch(params._size(epoch), params.epoch_size or 0):
            trainer.train_minibatch(feeds)
        trainer.summarize_training_progress()
        if _is_on(params.keep_check_point_files):
            model.save(f"{path}.{epoch + 1}")
    model.save(path)
    return "\n".join(log.lines)


def _rates(learner: Any) -> dict[str, Any]:
    return {"learnig_rate_schedule": learner._learning_rate_schedule.to_file()}


def _stored(path: str, *tags: str) -> list[Any]:
    if not os.path.exists(path):
        raise FileNotFoundError(f"There is no model at {path}. Call train first.")
    found = [x for x in ops.Function.load(path).outputs if x.name.partition(":")[0] in tags]
    if not found:
        raise ValueError(f"No node of {path} has the tag {tags[0]!r}. Tag one, and train again.")
    return found


def _results(outputs: list[Any], input_map: Any, nodes: Any) -> Iterator[dict[Any, Any]]:
    function = ops.combine(outputs)
    for feeds in Data(function.arguments, input_map, nodes).epoch(_MINIBATCH):
        yield function.forward(feeds, function.outputs)[1]


def test(roots: Any, input_map: Any, path: str) -> dict[str, float]:
    outputs = _stored(path, "criterion", "entropy")
    totals = {x: np.zeros(2) for x in outputs}
    for values in _results(outputs, input_map, in_order(_listed(roots))):
        for x, value in values.items():
            samples = np.concatenate([np.ravel(item) for item in value])
            totals[x] += samples.sum(dtype=np.float64), len(samples)
    result: dict[str, float] = {}
    for x, (total, count) in totals.items():
        tag, _, name = x.name.partition(":")
        result |= {name: float(total / count), "SamplesSeen": int(count)}
        if tag == "entropy":
            result["Perplexity"] = result["perplexity"] = float(np.exp(total / count))
    return result


def write(input_map: Any, nodes: Any, path: str, base: str) -> None:
    for x in _stored(path, "output"):
        with replacing(f"{base}.{x.name.partition(':')[2]}") as out:
            for values in _results([x], input_map, nodes):
                for sequence in _sequences(x, values[x]):
                    np.savetxt(out, sequence.reshape(len(sequence), -1), "%f")


def _sequences(variable: Any, value: Any) -> list[Any]:
    shape = variable.shape or (1,)
    items = value if variable.dynamic_axes else [value]
    return [np.asarray(item, np.float64).reshape(-1, *shape) for item in items]


def evaluate(node: Any, input_map: Any, precision: str, wrt: Any = None) -> list[Any]:
    network = Network([node], precision, wrt)
    if wrt is not None and network.wrt not in network.leaves:
        raise ValueError(f"{wrt!r} is no input or parameter of the node. Name one that is.")
    function = ops.combine([ops.alias(network[node])])
    inputs = function.arguments
    whole = sys.maxsize if not function.dynamic_axes else _MINIBATCH
    batches = Data(inputs, input_map, network.nodes).epoch(whole) if inputs else [{}]
    if wrt is None:
        return [x for feeds in batches for x in _sequences(function, function.eval(feeds))]
    leaf = network.leaves[network.wrt]
    slopes = [x for feeds in batches for x in _sequences(leaf, function.grad(feeds, [leaf]))]
    if isinstance(network.wrt, Input):
        return [x.reshape(-1, *network.wrt.shape) for x in slopes]
    return [sum(slopes)]
