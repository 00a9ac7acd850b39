"""The trainer's other features. The answers are those of deepnet's own Python on regrad's cudamat.

Both get the same fixed pattern in the place of random noise, so that sampling agrees too. For the
recording, these faults of the original were put right: the gradients of `rnorm`, of `up_factor` and
of equal maxima in a pool, the axis of a filter's norm, prec50, and the error in counts of words.
"""

import contextlib
import glob
import io
import math
from pathlib import Path
from unittest import mock

import numpy as np
import scipy.sparse

import cudamat._random
from deepnet import extract_rbm_representation, inference, trainer, util
from regrad import ops
from regrad.graph import constant

BIAS = 'param { name: "bias" initialization: DENSE_UNIFORM sigma: 0.2 }'
WEIGHT = 'param { name: "weight" initialization: DENSE_GAUSSIAN sigma: 0.3 %s }'
ERROR = "performance_stats { compute_error: true }"
CLASS = """layer { name: "class" dimensions: 1 numlabels: 3 %s data_field { train: "train_y"
    validation: "valid_y" } hyperparams { activation: SOFTMAX dropout: false } %s }"""
OUTPUT = CLASS % ("is_output: true loss_function: CROSS_ENTROPY", BIAS)


def pattern(kind, shape):
    uniform = (np.arange(1, math.prod(shape) + 1) * 0.6180339887 % 1).reshape(shape)
    found = {"uniform": uniform, "normal": 2 * uniform - 1, "gumbel": -np.log(-np.log(uniform))}
    return found[kind].astype(np.float32)


@contextlib.contextmanager
def fixed_noise():
    def filler(kind):
        def fill(out):
            out[...] = pattern(kind, out.shape[::-1]).T
            return out

        return fill

    def dropout(x, stream, rate, rescale):
        return ops.where(ops.less(constant(pattern("uniform", x.shape)), rate), 0.0, x)

    with (
        mock.patch.object(cudamat._random, "_uniform", filler("uniform")),
        mock.patch.object(cudamat._random, "_normal", filler("normal")),
        mock.patch.object(
            ops, "draw", lambda _, kind, shape, dtype: constant(pattern(kind, shape))
        ),
        mock.patch.object(ops, "dropout", dropout),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        yield


def write_data():
    rng, entries = np.random.RandomState(0), []
    for split, size in (("train", 26), ("valid", 60)):
        arrays = {
            "x": rng.rand(size, 6) < 0.4,
            "y": rng.randint(3, size=(size, 1)),
            "real": 3 * rng.randn(size, 4) + 1,
            "tags": rng.rand(size, 3) < 0.3,
            "image": rng.randn(size, 2 * 7 * 7) * (np.arange(98) % 49 > 27),
            "words": rng.poisson(1.0, (size, 5)),
        }
        for key, array in arrays.items():
            name, array = split + "_" + key, array.astype(np.float32)
            if key == "words":
                csr = scipy.sparse.csr_matrix(array)
                parts = {"data": csr.data, "indices": csr.indices, "indptr": csr.indptr}
                np.savez(name + "0", shape=csr.shape, **parts)
            else:
                np.save(name + "0", array[:9])
                np.save(name + "1", array[9:])
            entries.append(
                'data { name: "%s" file_pattern: "%s?.np?" size: %d dimensions: %d stats_file: '
                '"stats.npz" }' % (name, name, size, array.shape[1])
            )
    np.savez("stats.npz", mean=np.ones(4), std=np.full(4, 3.0))
    Path("data.pbtxt").write_text('name: "made_up"\n' + "\n".join(entries))


def layer(name, size, more="", activation="LOGISTIC", settings=""):
    return 'layer { name: "%s" dimensions: %d %s %s hyperparams { activation: %s %s } }' % (
        (name, size, BIAS, more, activation, settings)
    )


def given(name, size, more="", role="is_input", **options):
    field = 'data_field { train: "train_%s" validation: "valid_%s" }' % (name, name)
    return layer(name, size, "%s: true %s %s" % (role, field, more), **options)


def edge(start, end, more="", weight=""):
    return 'edge { node1: "%s" node2: "%s" %s %s }' % (start, end, WEIGHT % weight, more)


def both_ways(start, end, more=""):
    return edge(start, end, "directed: false " + more)


def train(kind, optimizer, settings, parts, operation="", saved="net_LAST"):
    write_data()
    Path("model.pbtxt").write_text(
        'name: "net" model_type: %s seed: 3 hyperparams { base_epsilon: 0.05 initial_momentum: 0.3 '
        "final_momentum: 0.7 %s }\n%s" % (kind, settings, "\n".join(parts))
    )
    Path("train.pbtxt").write_text(
        'optimizer: %s stopcondition { steps: 12 } batchsize: 6 data_proto: "data.pbtxt" '
        'eval_after: 6 checkpoint_after: 12 checkpoint_directory: "out" %s' % (optimizer, operation)
    )
    Path("eval.pbtxt").write_text("stopcondition { all_processed: true }")
    with fixed_noise():
        files = "model.pbtxt", "train.pbtxt", "eval.pbtxt"
        trainer.CreateDeepnet(*trainer.LoadExperiment(*files)).Train()
    model = util.ReadModel("out/" + saved)
    found = {
        "%s %s"
        % (getattr(part, "name", "") or part.node1 + part.node2, p.name): util.ParameterAsNumpy(p)
        for part in (*model.layer, *model.edge)
        for p in part.param
        if not p.name.startswith("data_")
    }
    for split in ("train_stats", "validation_stats"):
        found[split] = [
            [s.count, s.error, s.cross_entropy, s.correct_preds, s.sparsity, s.MAP, s.prec50]
            for s in getattr(model, split)
        ]
    return found


def feed_forward(settings, parts, **options):
    return train("FEED_FORWARD_NET", "GRADIENT_DESCENT", settings, parts, **options)


def written(folder):
    paths = sorted(glob.glob(folder + "/validation/*.npy"))
    return {path.replace("\\", "/"): np.load(path) for path in paths}


def case_branches_of_every_unit_with_shuffled_batches():
    kinds = ["TANH", "SIN", "COS", "LINEAR", "RECTIFIED_LINEAR"]
    parts = [
        given("x", 6),
        given("real", 4, activation="LINEAR", settings="normalize: true"),
        OUTPUT,
    ]
    for kind in kinds:
        copy = 'is_output: true data_field { tied: true tied_to: "real" } ' + ERROR
        parts += [layer(kind, 3, activation=kind), edge("x", kind), edge(kind, "class")]
        parts += [edge("real", kind, "up_factor: 0.5")]
        if kind not in ("SIN", "COS"):
            parts += [layer("copy" + kind, 4, copy, kind), edge(kind, "copy" + kind)]
    parts += [edge("SIN", "COS", "block_gradient: true hyperparams { start_learning_after: 4 }")]
    settings = "apply_l1_decay: true apply_l1decay_after: 5"
    return feed_forward(settings, parts, operation="randomize: true")


def case_dropout_tied_edges_and_a_short_last_batch():
    parts = [
        given("x", 6, settings="dropout_prob: 0.2"),
        layer("a", 6, activation="TANH"),
        layer("b", 6, activation="LINEAR", settings="mult_dropout: true"),
        layer("c", 6),
        OUTPUT,
        edge("x", "a"),
        edge("a", "b", 'tied: true tied_to_node1: "x" tied_to_node2: "a"'),
        edge("b", "c"),
        edge("c", "class"),
    ]
    return feed_forward(
        "dropout: true apply_l2_decay: true", parts, operation="get_last_piece: true"
    )


def case_best_model_by_average_precision():
    scored = "loss_function: CROSS_ENTROPY performance_stats { compute_MAP: true }"
    parts = [
        given("real", 4),
        given("tags", 3, scored, "is_output"),
        edge("real", "tags", "up_factor: 0.7"),
    ]
    return feed_forward("select_model_using_map: true", parts, saved="net_BEST")


def case_convolution_pooling_normalisation_and_local_filters():
    first = """conv: true conv_params { size: 3 stride: 1 padding: 1 num_filters: 3 num_colors: 2
        max_pool: true pool_size: 3 pool_stride: 2 rnorm: true norm_size: 2 add_scale: 0.3 }"""
    second = """local: true conv_params { size: 2 stride: 2 padding: 1 num_filters: 2
        num_colors: 3 }"""
    third = """conv: true conv_params { size: 2 stride: 1 padding: 1 num_filters: 4 num_colors: 2
        max_pool: true pool_size: 2 pool_stride: 2 }"""
    parts = [given("image", 98), layer("a", 27, activation="RECTIFIED_LINEAR"), layer("b", 8)]
    parts += [
        layer("c", 4),
        OUTPUT,
        edge("image", "a", weight=first),
        edge("a", "b", weight=second),
    ]
    parts += [edge("b", "c", weight=third), edge("c", "class")]
    return feed_forward("apply_weight_norm: true weight_norm: 0.6", parts)


def case_sparse_rbm_with_a_growing_number_of_gibbs_steps():
    parts = [
        given("x", 6, ERROR, settings="sample_input: true sample_input_after: 3"),
        given("real", 4, ERROR, activation="LINEAR", settings="normalize: true"),
        layer("h", 5, settings="sparsity: true sparsity_cost: 0.1 dropout: true"),
        both_ways("x", "h", "up_factor: 2"),
        both_ways("real", "h", "down_factor: 0.5"),
    ]
    found = train(
        "DBM", "CD", "gibbs_steps: 2 start_step_up_cd_after: 5 step_up_cd_after: 9", parts
    )
    with fixed_noise():
        extract_rbm_representation.ExtractRepresentations(
            "out/net_LAST", "train.pbtxt", ["x", "h"], "states", datasets=["validation"]
        )
    return found | written("states")


def case_deep_machine_with_persistent_chains():
    parts = [
        given("x", 6, ERROR),
        CLASS % ("is_input: true", BIAS + ERROR),
        layer("a", 4, activation="RECTIFIED_LINEAR"),
        layer("b", 5, activation="TANH"),
        layer("c", 3),
        *(both_ways(*ends) for ends in [("x", "a"), ("a", "b"), ("b", "c"), ("class", "c")]),
        *('positive_phase_order: "%s"' % name for name in "acb"),
        *('negative_phase_order: "%s"' % name for name in ["x", "class", "b", "a", "c"]),
    ]
    return train("DBM", "PCD", "mf_steps: 4 gibbs_steps: 3", parts)


def case_replicated_softmax():
    words = given(
        "words", 1, "numlabels: 5 " + ERROR, activation="REPLICATED_SOFTMAX", settings="%s"
    )
    found = {}
    for settings in (
        "adaptive_prior: 7 normalize_error: true",
        "additive_prior: 2 multiplicative_prior: 1",
    ):
        parts = [
            words % settings,
            layer("h", 4, settings="sparsity: true"),
            both_ways("words", "h"),
        ]
        found[settings] = train("DBM", "CD", "", parts)
    return found


def case_belief_net_on_a_pretrained_rbm():
    train("DBM", "CD", "", [given("x", 6), layer("a", 4), both_ways("x", "a")])
    old = 'param { name: "%s" initialization: PRETRAINED pretrained_model: "out/net_LAST" %s }'
    fresh = 'param { name: "%s" constant: 0.1 }'
    parts = [
        given("x", 6).replace(
            BIAS, old % ("bias_generative", 'pretrained_model_param_name: "bias"')
        ),
        layer("a", 4, ERROR).replace(BIAS, old % ("bias", "") + fresh % "bias_generative"),
        layer("b", 3).replace(BIAS, fresh % "bias"),
        'edge { node1: "a" node2: "x" %s }' % (old % ("weight", "transpose_pretrained: true")),
        both_ways("a", "b"),
    ]
    found = train("DBN", "CD", "", parts, saved="net_rbm_LAST")
    with fixed_noise():
        inference.DoInference(
            "model.pbtxt", "train.pbtxt", "inferred", ["x", "a", "b"], ["a"], method="mf", steps=3
        )
    return found | written("inferred")
