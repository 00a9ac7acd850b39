"""What each rank runs in test_distributed.py. Run alone, a scenario is its own reference."""

import faulthandler
import os
import pickle
import sys

import numpy as np

import cntk as C
from cntk.train.distributed import (
    Communicator,
    block_momentum_distributed_learner,
    data_parallel_distributed_learner,
)

RANK, SIZE = Communicator.rank(), Communicator.num_workers()
SIZES = [(4, 2), (0, 2), (4, 0), (4, 2)]  # of each step's minibatch, by rank
SHARED = []


def shared(scenario):
    SHARED.append(scenario)
    return scenario


def own(count, step):
    """This rank's part of the step's samples, or all of them for a single process."""
    first = SIZES[step][0]
    return [slice(first), slice(first, count)][RANK] if SIZE > 1 else slice(count)


def weights(*shape, seed=0):
    return C.parameter(init=np.random.RandomState(seed).uniform(-0.5, 0.5, shape).astype("f"))


def fit(z, loss, learners, samples):
    """Train on `samples(random, count)`, a dict of arrays or lists."""
    trainer = C.Trainer(
        z, (loss, loss * 2), [data_parallel_distributed_learner(x) for x in learners]
    )
    random, steps = np.random.RandomState(1), []
    for step, sizes in enumerate(SIZES):
        data = {x: y[own(sum(sizes), step)] for x, y in samples(random, sum(sizes)).items()}
        trainer.train_minibatch({} if (step, RANK) == (2, 1) else data)
        averages = (
            trainer.previous_minibatch_loss_average,
            trainer.previous_minibatch_evaluation_average,
        )
        steps.append([*averages, trainer.previous_minibatch_sample_count])
    assert not trainer.train_minibatch({})
    return [steps, trainer.total_number_of_samples_seen, *(x.value for x in z.parameters)]


@shared
def two_learners_and_unequal_initial_weights():
    x, first, second = C.input_variable(3), weights(3, 4, seed=RANK), weights(4, 2)
    z = C.times(C.tanh(C.times(x, first)), second)
    assert z.eval(np.ones((1, 3), "f")).shape == (1, 2)  # computed before the workers connect
    learners = (
        C.adam([first], 0.1, 0.9),
        C.momentum_sgd([second], 0.1, 0.9, l2_regularization_weight=0.1),
    )
    result = fit(
        z, C.reduce_sum(z * z), learners, lambda random, n: {x: random.rand(n, 3).astype("f")}
    )
    return [*result, z.eval(np.ones((1, 3), "f"))]


@shared
def sparse_sequences():
    x, table = C.sequence.input_variable(30, is_sparse=True), weights(30, 2)
    z = C.times(x, table)

    def samples(random, count):
        from scipy import sparse

        words = [random.randint(30, size=1 + i % 2) for i in range(count)]
        return {x: [sparse.csr_matrix(np.eye(30, dtype="f")[w]) for w in words]}

    return fit(z, C.reduce_sum(z * z), [C.momentum_sgd([table], 0.3, 0.9)], samples)


class Halve(C.UserFunction):
    def infer_outputs(self):
        (x,) = self.inputs
        return [C.output_variable(x.shape, x.dtype, x.dynamic_axes)]

    def forward(self, argument, device=None, outputs_to_retain=None):
        return None, argument / 2

    def backward(self, state, root_gradients):
        return root_gradients / 2


class Descent(C.learners.UserLearner):
    def update(self, gradient_values, training_sample_count, sweep_end):
        for x, gradient in gradient_values.items():
            x.value = x.value - 0.1 * gradient / training_sample_count
        return True


@shared
def python_function_and_learner():
    x, w = C.input_variable(3), weights(3)
    z = C.user_function(Halve([x * w]))
    learner = Descent([w], C.learning_parameter_schedule(0.1))
    return fit(
        z, C.reduce_sum(z * z), [learner], lambda random, n: {x: random.rand(n, 3).astype("f")}
    )


def reader(**options):
    streams = C.io.StreamDefs(x=C.io.StreamDef("x", 2))
    return C.io.MinibatchSource(C.io.CTFDeserializer("data.ctf", streams), **options)


def squares(wrap, noisy=False, writers=None):
    x, w = C.input_variable(2), C.parameter(init=np.float32([1, 2]))
    z = (C.dropout(x, 0.3, seed=1) if noisy else x) * w
    loss = C.reduce_sum(C.square(z))
    local = C.momentum_sgd([w], C.learning_parameter_schedule_per_sample(0.01), 0.5)
    return x, w, C.Trainer(z, (loss, loss), [wrap(local)], writers)


@shared
def session_with_warm_up_and_validation():
    x, w, trainer = squares(lambda local: data_parallel_distributed_learner(local, 8))
    source, found = reader(max_sweeps=3), []
    # 21 samples, so the last minibatch of a validation is empty on rank 1.
    validation = C.CrossValidationConfig(
        reader(max_sweeps=1), (1, C.DataUnit.sweep), 4, lambda *figures: found.append(figures)
    )
    C.training_session(trainer, source, 4, {x: source.streams.x}, cv_config=validation).train()
    return [found, trainer.total_number_of_samples_seen, w.value]


@shared
def evaluation():
    x = C.input_variable(1)
    evaluator = C.eval.Evaluator(x * x)
    data = np.arange(8, dtype="f")[:, None]
    parts = [data[: sum(sizes)][own(sum(sizes), step)] for step, sizes in enumerate(SIZES)]
    return [[evaluator.test_minibatch({x: part}, distributed=True) for part in parts]]


def five_steps(wrap):
    printer = C.logging.ProgressPrinter(log_to_file="log", rank=RANK, distributed_freq=2)
    x, w, trainer = squares(wrap, writers=printer)
    found = []
    for _ in range(5):
        trainer.train_minibatch({x: np.full((2, 2), RANK + 1, "f")})
        found.append(w.value)
    trainer.summarize_training_progress()
    trainer.save_checkpoint("five", {"rank": RANK})
    with open(printer.logfilename) as log:
        return found, w.value, log.read(), trainer.restore_from_checkpoint("five")


def one_bit():
    return five_steps(lambda local: data_parallel_distributed_learner(local, 0, 1))


def default_blocks():
    return five_steps(lambda local: block_momentum_distributed_learner(local, 8))


def uneven_blocks():
    """Rank 0 has seven minibatches of two samples, and rank 1 has four of four."""
    x, w, trainer = squares(
        lambda local: block_momentum_distributed_learner(local, 12, 30, False, False, 0.8)
    )
    for step in range([7, 4][RANK]):
        trainer.train_minibatch({x: np.full((2 + 2 * RANK, 2), 1 + RANK + step / 4, "f")})
    trainer.save_checkpoint("uneven")
    return w.value, trainer.total_number_of_samples_seen


def communication():
    group = Communicator()
    view = C.NDArrayView.from_dense(np.full((2, 2), RANK + 1.0))
    group.aggregate_in_place([view], group.workers())
    cards, joined = [], []
    group.gather({"name": "x" * 300 * RANK}, cards, group.workers()[:1])
    group.concatenate([np.float32([RANK, 5])], joined, group.workers())
    group.barrier()
    return group.is_main(), view.asarray().tolist(), cards, joined[0].asarray().tolist()


def full_disk():
    trainer = squares(data_parallel_distributed_learner)[2]
    try:
        trainer.save_checkpoint("data.ctf/below_a_file")
    except (OSError, RuntimeError) as error:
        return error


def listeners():
    import psutil

    found = psutil.Process().net_connections("inet")
    return sorted({x.laddr.ip.removeprefix("::ffff:") for x in found}), len(found)


WRAPPERS = {
    "gradients": lambda local: data_parallel_distributed_learner(local, 0, 1),
    "blocks": lambda local: block_momentum_distributed_learner(local, 20, 30, True, False),
}


def resumable(kind, name, interrupt=None):
    """Each rank has a folder of its own, as if on another machine."""
    x, w, trainer = squares(WRAPPERS[kind], noisy=True)
    source, steps = reader(), []

    class Session(C.TrainingSession):
        def on_minibatch_end(self):
            steps.append(trainer.total_number_of_samples_seen)
            if interrupt and steps[-1] > 60:
                interrupt()
            return True

    saving = C.CheckpointConfig(f"rank{RANK}/{kind}-{name}", 25)
    Session(trainer, source, 5, {x: source.streams.x}, 100, None, saving, None, None).train()
    return w.value, steps


def uninterrupted():
    return {kind: resumable(kind, "whole") for kind in WRAPPERS}


def killed():
    def stop():
        raise InterruptedError

    try:
        resumable("blocks", "parts", stop)
    except InterruptedError:
        resumable("gradients", "parts", lambda: RANK and os.kill(os.getpid(), 9))


def resumed():
    return {kind: resumable(kind, "parts") for kind in WRAPPERS}


def out_of_step():
    trainer = squares(data_parallel_distributed_learner)[2]
    trainer.train_minibatch({})
    try:
        Communicator().barrier() if RANK else trainer.save_checkpoint("alone")
    except RuntimeError as error:
        return str(error)


def failing():
    try:
        Communicator().barrier()
        if RANK == 0:
            raise KeyError("a mistake in the script")
        Communicator().barrier()
    finally:
        Communicator.finalize()


if __name__ == "__main__":
    faulthandler.dump_traceback_later(900, exit=True)  # so that a deadlock fails the test
    results = {}
    for name in sys.argv[1:]:
        results[name] = globals()[name]()
        with open(f"results{RANK}", "wb") as stream:
            pickle.dump(results, stream)
    Communicator.finalize()
