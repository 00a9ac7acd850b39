"""Speed workloads written as ordinary CNTK programs.

    python workloads.py NAME [--seconds S] [--steps N]

Runs on Python 3.6 with CNTK 2.7 and on anything else that answers to
``import cntk``. Prints one JSON line:

    first_step_s  building the graph plus the first step (imports excluded)
    total_s       building the graph plus ``steps`` steps, all warm-up included
    step_ms       median step, ignoring the first quarter of the steps taken
    cores_used    CPU time over wall time during those same steps
    loss_first    value read back by the first step
    loss_last     value read back by step number ``steps``
    peak_rss_mb   the process's peak resident memory

``--seconds`` keeps stepping after the fixed count to steady the median; it
changes neither total_s nor loss_last. Every step takes NumPy or SciPy input
and ends with a Python float, so asynchronous engines cannot hide work.
The ``*_eval`` workloads report the mean output in place of a loss.
"""

import argparse
import json
import sys
import time

import numpy as np
import scipy.sparse

STEPS = {
    "tiny_step": 5000,
    "tiny_eval": 10000,
    "mlp": 300,
    "convnet": 30,
    "resnet20": 12,
    "resnet20_eval": 30,
    "lstm_tagger": 40,
    "custom_rnn": 100,
    "big_embedding": 300,
    "transformer": 20,
    "unet": 20,
    "language_model": 20,
    "capsule": 12,
}

TAGGER_VOCAB, TAGGER_TAGS = 10000, 20
BIG_VOCAB = 200000
LANGUAGE_VOCAB = 10000


# Data. RandomState gives one stream on every NumPy.


def one_hot(ids, size):
    return np.eye(size, dtype=np.float32)[ids]


def sparse_one_hot(ids, size):
    count = len(ids)
    return scipy.sparse.csr_matrix(
        (np.ones(count, np.float32), ids, np.arange(count + 1)), shape=(count, size)
    )


def labelled(shape, classes, batch, count):
    """Batches of (features, class ids): noise around one faint pattern per class."""
    rng = np.random.RandomState(0)
    patterns = rng.standard_normal((classes,) + shape)
    result = []
    for _ in range(count):
        ids = rng.randint(classes, size=batch)
        noise = rng.standard_normal((batch,) + shape)
        result.append(((noise + 0.2 * patterns[ids]).astype(np.float32), ids))
    return result


def sentences():
    """Batches of 32 (word ids, tag ids), each sentence 5 to 60 words long."""
    rng = np.random.RandomState(0)
    result = []
    for _ in range(40):
        words = [rng.zipf(1.2, n) % TAGGER_VOCAB for n in rng.randint(5, 61, size=32)]
        result.append((words, [w % TAGGER_TAGS for w in words]))
    return result


def tokens():
    """Batches of 256 (token ids, class ids)."""
    rng = np.random.RandomState(0)
    ids = [rng.zipf(1.1, 256) % BIG_VOCAB for _ in range(64)]
    return [(i, i % 10) for i in ids]


def masks():
    """Batches of 8 (images, which of their pixels are bright)."""
    images = np.random.RandomState(0).standard_normal((4, 8, 1, 64, 64)).astype(np.float32)
    return [(x, (x > 0.5).astype(np.float32)) for x in images]


def passages():
    """Batches of 20 (35 word ids, the ids of the next words)."""
    ids = np.random.RandomState(0).zipf(1.2, (8, 20, 36)) % LANGUAGE_VOCAB
    return [(x[:, :-1].copy(), x[:, 1:].copy()) for x in ids]


DATA = {
    "tiny_step": lambda: labelled((4,), 2, 32, 64),
    "tiny_eval": lambda: labelled((4,), 2, 1, 64),
    "mlp": lambda: labelled((784,), 10, 128, 16),
    "convnet": lambda: labelled((3, 32, 32), 10, 64, 4),
    "resnet20": lambda: labelled((3, 32, 32), 10, 32, 4),
    "resnet20_eval": lambda: labelled((3, 32, 32), 10, 32, 4),
    "lstm_tagger": sentences,
    "custom_rnn": lambda: labelled((100, 32), 10, 32, 8),
    "big_embedding": tokens,
    "transformer": lambda: labelled((64, 128), 10, 32, 4),
    "unet": masks,
    "language_model": passages,
    "capsule": lambda: labelled((1152, 8), 10, 8, 4),
}


def cntk_batch(name, x, y):
    """Turn one batch into what a CNTK script would pass to the trainer."""
    if name == "lstm_tagger":
        return ([sparse_one_hot(w, TAGGER_VOCAB) for w in x], [one_hot(t, TAGGER_TAGS) for t in y])
    if name == "big_embedding":
        return sparse_one_hot(x, BIG_VOCAB), one_hot(y, 10)
    if name == "language_model":
        return tuple([sparse_one_hot(row, LANGUAGE_VOCAB) for row in ids] for ids in (x, y))
    if name == "unet":
        return x, y
    if name == "custom_rnn":
        x = list(x)
    return x, one_hot(y, 2 if name.startswith("tiny") else 10)


# Programs. Each takes the cntk module and returns step(features, labels) -> float.


def training(C, x, y, z, learner, loss=None):
    if loss is None:
        loss = C.cross_entropy_with_softmax(z, y)
    trainer = C.Trainer(z, (loss, None), [learner])

    def step(features, labels):
        trainer.train_minibatch({x: features, y: labels})
        return trainer.previous_minibatch_loss_average

    return step


def evaluation(x, z):
    return lambda features, labels: float(z.eval({x: features}).mean())


def plain(C, z, rate):
    return C.sgd(z.parameters, C.learning_parameter_schedule(rate))


def momentum(C, z, rate):
    return C.momentum_sgd(
        z.parameters, C.learning_parameter_schedule(rate), C.momentum_schedule(0.9), unit_gain=False
    )


def adam(C, z):
    return C.adam(
        z.parameters,
        C.learning_parameter_schedule(0.001),
        C.momentum_schedule(0.9),
        variance_momentum=C.momentum_schedule(0.999),
    )


def perceptron(C, sizes):
    x = z = C.input_variable(sizes[0])
    for size in sizes[1:-1]:
        z = C.layers.Dense(size, activation=C.relu)(z)
    return x, C.layers.Dense(sizes[-1])(z)


def tiny_step(C):
    x, z = perceptron(C, [4, 64, 64, 2])
    return training(C, x, C.input_variable(2), z, adam(C, z))


def tiny_eval(C):
    return evaluation(*perceptron(C, [4, 64, 64, 2]))


def mlp(C):
    x, z = perceptron(C, [784, 512, 512, 10])
    return training(C, x, C.input_variable(10), z, momentum(C, z, 0.001))


def convnet(C):
    x = z = C.input_variable((3, 32, 32))
    for channels in (32, 32, 64):
        z = C.layers.Convolution2D((5, 5), channels, pad=True, activation=C.relu)(z)
        z = C.layers.MaxPooling((3, 3), strides=(2, 2))(z)
    z = C.layers.Dense(10)(C.layers.Dense(64, activation=C.relu)(z))
    return training(C, x, C.input_variable(10), z, momentum(C, z, 0.01))


def residual_network(C):
    def conv_bn(h, size, channels, stride):
        h = C.layers.Convolution2D((size, size), channels, strides=stride, pad=True, bias=False)(h)
        return C.layers.BatchNormalization(map_rank=1)(h)

    x = C.input_variable((3, 32, 32))
    h = C.relu(conv_bn(x, 3, 16, 1))
    for channels in (16, 32, 64):
        for block in range(3):
            stride = 2 if block == 0 and channels > 16 else 1
            branch = conv_bn(C.relu(conv_bn(h, 3, channels, stride)), 3, channels, 1)
            h = C.relu(branch + (conv_bn(h, 1, channels, 2) if stride == 2 else h))
    return x, C.layers.Dense(10)(C.layers.GlobalAveragePooling()(h))


def resnet20(C):
    x, z = residual_network(C)
    return training(C, x, C.input_variable(10), z, momentum(C, z, 0.01))


def resnet20_eval(C):
    x, z = residual_network(C)
    for constant in z.constants:  # a fresh layer's running variance is 0; stand in for training
        if constant.name == "aggregate_variance":
            constant.value = np.ones(constant.shape, np.float32)
    return evaluation(x, z)


def lstm_tagger(C):
    x = C.sequence.input_variable(TAGGER_VOCAB, is_sparse=True)
    e = C.layers.Embedding(150)(x)
    both = C.splice(
        C.layers.Recurrence(C.layers.LSTM(128))(e),
        C.layers.Recurrence(C.layers.LSTM(128), go_backwards=True)(e),
    )
    z = C.layers.Dense(TAGGER_TAGS)(both)
    return training(C, x, C.sequence.input_variable(TAGGER_TAGS), z, plain(C, z, 0.5))


def custom_rnn(C):
    def weight(rows):
        return C.parameter((rows, 64), init=C.glorot_uniform())

    x = C.sequence.input_variable(32)
    state = C.placeholder(shape=(64,), dynamic_axes=x.dynamic_axes)
    before = C.sequence.past_value(state)
    gate = C.sigmoid(C.times(x, weight(32)) + C.times(before, weight(64)) + C.parameter(64, init=0))
    fresh = C.tanh(
        C.times(x, weight(32)) + C.times(gate * before, weight(64)) + C.parameter(64, init=0)
    )
    h = (1 - gate) * before + gate * fresh
    h.replace_placeholders({state: h.output})
    z = C.layers.Dense(10)(C.sequence.last(h))
    return training(C, x, C.input_variable(10), z, plain(C, z, 0.1))


def big_embedding(C):
    x = C.input_variable(BIG_VOCAB, is_sparse=True)
    z = C.layers.Dense(10)(C.layers.Embedding(128)(x))
    return training(C, x, C.input_variable(10), z, plain(C, z, 0.5))


def transformer(C):
    def dense(h, size, activation=None):
        return C.layers.Dense(size, activation=activation, map_rank=1)(h)

    def add_and_norm(h, change):
        h = h + C.dropout(change, 0.1)
        h = h - C.reduce_mean(h, axis=1)
        h = h / C.sqrt(C.reduce_mean(h * h, axis=1) + 1e-5)
        return h * C.parameter(128, init=1) + C.parameter(128, init=0)

    x = h = C.input_variable((64, 128))
    for _ in range(2):
        projected, heads = dense(h, 384), []
        for head in range(0, 128, 32):
            q, k, v = [C.slice(projected, 1, at + head, at + head + 32) for at in (0, 128, 256)]
            weights = C.softmax(C.times(q, C.transpose(k, (1, 0))) * 32**-0.5, axis=1)
            heads.append(C.times(C.dropout(weights, 0.1), v))
        h = add_and_norm(h, dense(C.splice(*heads, axis=1), 128))
        h = add_and_norm(h, dense(C.dropout(dense(h, 512, C.relu), 0.1), 128))
    z = C.layers.Dense(10)(C.reduce_mean(h, axis=0))
    return training(C, x, C.input_variable(10), z, adam(C, z))


def unet(C):
    def twice(h, channels):
        for _ in range(2):
            h = C.layers.Convolution2D((3, 3), channels, pad=True, activation=C.relu)(h)
        return h

    x, y = C.input_variable((1, 64, 64)), C.input_variable((1, 64, 64))
    h, skips = x, []
    for channels in (16, 32):
        skips.append(twice(h, channels))
        h = C.layers.MaxPooling((2, 2), strides=(2, 2))(skips[-1])
    h = twice(h, 64)
    for channels in (32, 16):
        h = C.layers.ConvolutionTranspose2D((2, 2), channels, strides=2)(h)
        h = twice(C.splice(skips.pop(), h, axis=0), channels)
    z = C.layers.Convolution2D((1, 1), 1)(h)
    return training(C, x, y, z, adam(C, z), C.reduce_mean(C.softplus(z) - y * z))


def language_model(C):
    x, y = [C.sequence.input_variable(LANGUAGE_VOCAB, is_sparse=True) for _ in range(2)]
    h = C.layers.Dropout(0.2)(C.layers.Embedding(200)(x))
    for _ in range(2):
        h = C.layers.Dropout(0.2)(C.layers.Recurrence(C.layers.LSTM(200))(h))
    z = C.layers.Dense(LANGUAGE_VOCAB)(h)
    return training(C, x, y, z, plain(C, z, 1.0))


def capsule(C):
    def squash(s):
        norm = C.reduce_sum(C.square(s), axis=-1)
        return s * (norm / (1 + norm) / C.sqrt(norm + 1e-9))

    x, y = C.input_variable((1152, 8)), C.input_variable(10)
    w = C.parameter((1152, 10, 16, 8), init=C.normal(0.01))
    votes = C.reshape(C.reduce_sum(w * C.reshape(x, (1152, 1, 1, 8)), axis=3), (1152, 10, 16))
    frozen = C.stop_gradient(votes)
    logits = C.constant(0, (1152, 10, 1))
    for _ in range(2):
        v = squash(C.reduce_sum(C.softmax(logits, axis=1) * frozen, axis=0))
        logits = logits + C.reduce_sum(frozen * v, axis=2)
    v = squash(C.reduce_sum(C.softmax(logits, axis=1) * votes, axis=0))
    z = C.reshape(C.sqrt(C.reduce_sum(C.square(v), axis=2) + 1e-9), (10,))
    loss = C.reduce_sum(y * C.square(C.relu(0.9 - z)) + 0.5 * (1 - y) * C.square(C.relu(z - 0.1)))
    return training(C, x, y, z, adam(C, z), loss)


# Measurement.


def peak_rss_mb():
    try:
        import resource
    except ImportError:  # Windows
        return None
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / (2**20 if sys.platform == "darwin" else 2**10))


def measure(args, build, batches, **extra):
    steps = args.steps or STEPS[args.name]
    losses, wall, cpu = [], [], []
    start = time.perf_counter()
    step = build()
    while len(wall) < steps or wall[-1] - wall[steps - 1] < args.seconds:
        losses.append(step(*batches[len(wall) % len(batches)]))
        wall.append(time.perf_counter())
        cpu.append(time.process_time())
    warm = len(wall) // 4
    print(
        json.dumps(
            dict(
                name=args.name,
                first_step_s=round(wall[0] - start, 4),
                step_ms=round(1000 * float(np.median(np.diff(wall[warm:]))), 4),
                steps=steps,
                total_s=round(wall[steps - 1] - start, 3),
                cores_used=round((cpu[-1] - cpu[warm]) / (wall[-1] - wall[warm]), 2),
                peak_rss_mb=peak_rss_mb(),
                loss_first=round(losses[0], 5),
                loss_last=round(losses[steps - 1], 5),
                **extra,
            )
        )
    )


def argument_parser(description):
    def step_count(text):
        if int(text) < 2:
            raise argparse.ArgumentTypeError("at least 2 steps are needed")
        return int(text)

    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=sorted(STEPS))
    parser.add_argument("--seconds", type=float, default=1.0, help="extra steady-state time")
    parser.add_argument("--steps", type=step_count, help="replace the fixed step count")
    return parser


def main():
    args = argument_parser(__doc__).parse_args()
    import cntk

    cntk.try_set_default_device(cntk.cpu())
    batches = [cntk_batch(args.name, x, y) for x, y in DATA[args.name]()]
    measure(args, lambda: globals()[args.name](cntk), batches)


if __name__ == "__main__":
    main()
