"""Loss functions. Unless said otherwise, each gives one value for each sample."""

import math
from typing import Any

import numpy as np

from cntk import ops
from cntk._base.state import AUTO_SEED
from cntk._base.types import InferredDimension
from cntk._graph.shapes import resolve
from cntk.axis import Axis
from cntk.initializer import glorot_normal
from cntk.ops._build import block, call, get_data_type, sanitize_input, shaped_block, variables
from cntk.ops._reduce import reduction
from cntk.ops.functions import Function
from cntk.variables import Constant, Variable

auto_select = AUTO_SEED


def cross_entropy_with_softmax(
    output_vector: Any, target_vector: Any, axis: Any = -1, name: str = ""
) -> Function:
    """`log(sum(exp(output))) - sum(target * output)` along an axis, for unnormalised scores.

    >>> round(C.cross_entropy_with_softmax([0, 0], [1, 0]).eval().item(), 4)
    0.6931
    """

    def loss(scores: Variable, labels: Variable) -> Function:
        if Axis(axis) == Axis(-1) and labels.shape[:-1] in ((), (1,)):
            return ops.reduce_log_sum_exp(scores, axis) - ops.times_transpose(scores, labels)
        return ops.reduce_log_sum_exp(scores, axis) - ops.reduce_sum(labels * scores, axis)

    return shaped_block("CrossEntropyWithSoftmax", loss, output_vector, target_vector, name=name)


def squared_error(output: Any, target: Any, name: str = "") -> Function:
    """The sum of the squared differences."""
    return block(
        "SquaredError", lambda a, b: ops.reduce_sum(ops.square(a - b)), output, target, name=name
    )


def binary_cross_entropy(output: Any, target: Any, name: str = "") -> Function:
    """`-target * log(output) - (1 - target) * log(1 - output)`, for each element.

    Both logarithms are taken of a value that is 1e-6 larger.
    """

    def loss(chance: Variable, label: Variable) -> Function:
        return -(label * ops.log(1e-6 + chance) + (1 - label) * ops.log(1.000001 - chance))

    return block("BinaryCrossEntropy", loss, output, target, name=name)


def weighted_binary_cross_entropy(
    output: Any, target: Any, weight: Any, name: str = ""
) -> Function:
    """The binary cross entropy summed over the minibatch, with weights scaled to average 1."""
    return call("Logistic", output, target, weight, name=name)


def cosine_distance(x: Any, y: Any, name: str = "") -> Function:
    """The cosine of the angle between two samples. Despite the name, 1 means most alike."""
    return call("CosDistance", x, y, name=name)


def cosine_distance_with_negative_samples(
    x: Any, y: Any, shift: int, num_negative_samples: int, name: str = ""
) -> Function:
    """The cosine of each `x` with its own `y`, and then with those `shift` and more samples on."""
    return call("CosDistanceWithNegativeSamples", x, y, shift, num_negative_samples, name=name)


def lambda_rank(output: Any, gain: Any, group: Any, name: str = "") -> Function:
    """100 times the shortfall in NDCG, times the sample count, with LambdaRank's gradient.

    Neighbouring samples with one `group` value form a query, and come in order of falling gain.
    """
    return call("LambdaRank", output, gain, group, name=name)


def fmeasure(output: Any, target: Any, beta: float = 1) -> Function:
    """One minus the F-measure of soft predictions: for each channel of an image, or overall."""
    output, target = variables([output, target])

    def summed(x: Variable) -> Function:
        return reduction("Sum", x, (1, 2) if len(x.shape) == 3 else None, True)

    hits, claimed, present = (
        shaped_block("ReduceElements", summed, x) for x in (output * target, output, target)
    )
    precision, recall = hits / claimed, hits / present
    return 1 - (1 + beta**2) * precision * recall / (beta**2 * precision + recall)


def nce_loss(
    weights: Any,
    biases: Any,
    inputs: Any,
    labels: Any,
    noise_distribution: Any,
    num_samples: int = 32,
    allow_duplicates: bool = True,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """Noise-contrastive estimation: a cheap stand-in for a softmax over very many classes.

    `weights` is (classes, features), `biases` is (classes, 1) and `labels` is sparse. Each pass
    draws `num_samples` classes from the noise distribution, and only those rows and the true
    ones get a gradient.
    """
    operands = variables([weights, biases, inputs, labels])
    dtype, noise = get_data_type(*operands), sanitize_input(noise_distribution)
    if not noise.is_constant:
        raise ValueError("The noise distribution must be an array or a constant.")
    chances = np.ravel(noise._stored().value).astype(np.float64)
    sampling = Constant(chances, dtype=dtype)
    chances /= chances.sum()
    expected = ops.random_sample_inclusion_frequency(
        sampling, num_samples, allow_duplicates, seed
    ).eval()
    with np.errstate(divide="ignore", invalid="ignore"):
        prior = np.log(num_samples * chances)
        importance = np.nan_to_num(chances / expected)
        offset = num_samples * np.nansum(chances * prior)
    log_prior = Constant(prior[:, None], dtype=dtype, name="logNoisePrior")

    def loss(table: Variable, shifts: Variable, x: Variable, truth: Variable) -> Function:
        rows = ops.times(truth, table)
        score = ops.reduce_sum(x * rows) + ops.reshape(ops.times(truth, shifts), ())
        positive = ops.log_add_exp(score, ops.reshape(ops.times(truth, log_prior), ())) - score
        drawn = ops.random_sample(sampling, num_samples, allow_duplicates, seed, "negativeSamples")

        def picked(column: Any) -> Function:
            return ops.reshape(ops.times(drawn, column), InferredDimension)

        scores = ops.times_transpose(x, ops.times(drawn, table)) + picked(shifts)
        terms = picked(importance[:, None]) * ops.log_add_exp(scores, picked(log_prior))
        return positive + (num_samples * ops.reduce_sum(terms) - offset)

    for operand, width in zip(operands, (operands[2].shape[-1], 1)):
        resolve(operand, (len(chances), width))
    return block("NCE", loss, *operands, name=name)


def hierarchical_softmax_layer(
    input_var: Any, label_index: Any, label_dim: int, label_classes: int | None = None
) -> tuple[Function, Function, list[Function]]:
    """A softmax in two levels: first a class of labels, then a label within it.

    Returns the probability of the label `label_index`, those of the classes, and for each class
    those of its labels. There are about `sqrt(label_dim)` classes unless `label_classes` is given.
    """
    if min(input_var.shape, default=0) < 1:
        raise ValueError(
            f"The weights cannot be sized for {input_var.shape}. Apply the layer to an input, "
            "or to a placeholder that has a shape."
        )
    classes = label_classes or math.ceil(math.sqrt(label_dim))
    members, width = math.ceil(label_dim / classes), input_var.shape[0]
    b1, w1, b2, w2 = (
        ops.parameter(shape, glorot_normal(), input_var.dtype, name=f"hsoftmax_{name}")
        for name, shape in (
            ("b1", (classes,)),
            ("w1", (width, classes)),
            ("b2s", (classes, members)),
            ("w2s", (classes, width, members)),
        )
    )
    of_classes = ops.softmax(b1 + ops.times(input_var, w1))

    def within(code: Function) -> tuple[Function, Function]:
        matrix = ops.reshape(ops.times(code, w2, output_rank=2), (width, InferredDimension))
        shift = ops.reshape(ops.times(code, b2), InferredDimension)
        return ops.softmax(shift + ops.times(input_var, matrix)), ops.times_transpose(
            code, of_classes
        )

    group = ops.floor((label_index + 0.5) / members)
    of_members, of_group = within(ops.one_hot(group, classes))
    member = ops.one_hot(ops.round(label_index - group * members), members)
    tables = [
        ops.element_times(*within(ops.one_hot(Constant(i, dtype=w1.dtype), classes)))
        for i in range(classes)
    ]
    return ops.times_transpose(member, of_members) * of_group, of_classes, tables


def lattice_sequence_with_softmax(
    label: Any,
    prediction: Any,
    loglikelihood: Any,
    lattice: Any,
    symListPath: str,
    phonePath: str,
    stateListPath: str,
    transProbPath: str,
    latticeConfigPath: str = "LatticeNode.config",
    hSmoothingWeight: float = 0.95,
    frameDropThresh: float = 1e-10,
    doReferenceAlign: bool = False,
    seqGammarUsesMBR: bool = False,
    seqGammarAMF: float = 14.0,
    seqGammarLMF: float = 14.0,
    seqGammarBMMIFactor: float = 0.0,
    seqGammarWordPen: float = 0.0,
    name: str = "",
) -> Function:
    """Not supported: sequence training on decoder lattices."""
    raise NotImplementedError(
        "Training on lattices is not supported. Use forward_backward (CTC), or "
        "cross_entropy_with_softmax on aligned frames."
    )
