"""Two real ranks on loopback. Starting them is slow, so most scenarios share one job."""

import contextlib
import importlib.util
import os
import pickle
import runpy
import time
from pathlib import Path

import numpy as np
import pytest
import typer
from numpy.testing import assert_allclose, assert_array_equal

import cntk as C
from regrad_cli.launch import launch

WORKER = str(Path(__file__).with_name("worker.py"))
ALONE = runpy.run_path(WORKER)
SHARED = [scenario.__name__ for scenario in ALONE["SHARED"]]
OTHERS = "one_bit default_blocks uneven_blocks communication full_disk uninterrupted".split()


def write_data():
    rows = np.random.RandomState(0).uniform(0.5, 1.5, (21, 2))
    Path("data.ctf").write_text("".join(f"|x {a} {b}\n" for a, b in rows))


def run(*scenarios):
    write_data()
    launch([WORKER, *scenarios], 2, bind=False)


def results():
    """What each rank returned, by scenario."""
    ranks = [pickle.loads(Path(f"results{rank}").read_bytes()) for rank in range(2)]
    return {name: [found[name] for found in ranks] for name in ranks[0]}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    sockets = ["listeners"] if importlib.util.find_spec("psutil") else []
    with contextlib.chdir(tmp_path_factory.mktemp("job")), pytest.MonkeyPatch.context() as patch:
        patch.setenv("REGRAD_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
        run(*SHARED, *OTHERS, *sockets, "out_of_step")
        return results()


@pytest.mark.parametrize("name", SHARED)
def test_two_ranks_equal_one_process_on_the_joined_batch(job, name):
    write_data()
    for first, second, expected in zip(*job[name], ALONE[name](), strict=True):
        assert_array_equal(first, second)
        assert_allclose(first, expected, rtol=1e-5, atol=1e-6)


def test_one_bit_gradients_give_the_weights_of_cntk(job):
    # Recorded from CNTK 2.7 under `mpiexec -n 2`, as are those of the next test.
    expected = [[0.85, 1.85], [0.64, 1.64], [0.571, 1.271], [0.4444, 0.9944], [0.30916, 0.78416]]
    for steps, _, log, _ in job["one_bit"]:
        assert_allclose(steps, expected, rtol=1e-5)
        assert log.count("Distributed training: #Syncs elapsed = 2, #Samples elapsed = 8") == 2


def test_block_momentum_gives_the_weights_and_the_summary_of_cntk(job):
    expected = [0.98, 0.81759995, 0.80124795, 0.57726973, 0.5657243]
    assert_allclose(np.array(job["default_blocks"][0][0])[:, 0], expected, rtol=1e-5)
    for rank, (_, saved, log, external) in enumerate(job["default_blocks"]):
        assert_allclose(saved, [0.35500342, 0.71000683], rtol=1e-5)
        assert "loss = 8.6298" in log
        assert external == {"rank": rank}


def test_block_momentum_with_uneven_data_matches_a_numpy_model(job):
    start, smoothed = np.array([1.0, 2.0]), 0
    weights, velocities, block = np.array([start, start]), np.zeros((2, 2)), 0
    for step in range(7):
        for rank in range(2 if step < 4 else 1):
            count, x = 2 + 2 * rank, 1 + rank + step / 4
            velocities[rank] = (
                0.5 * velocities[rank] + 0.5 * 0.01 * count * 2 * x**2 * weights[rank]
            )
            weights[rank] -= velocities[rank]
            block += count
        if block >= 12 or step == 6:
            momentum = np.exp(-block / 30)
            smoothed = momentum * smoothed + (1 - momentum) * 0.8 * (start - weights).sum(0)
            start = start - smoothed
            weights[:], block = start, 0
    for found, samples in job["uneven_blocks"]:
        assert_allclose(found, start, rtol=1e-5)
        assert samples == 30


def test_the_communicator_sums_gathers_and_concatenates(job):
    cards = [{"name": ""}, {"name": "x" * 300}]
    assert job["communication"] == [
        (True, [[3, 3], [3, 3]], cards, [0, 5, 1, 5]),
        (False, [[3, 3], [3, 3]], [], [0, 5, 1, 5]),
    ]


def test_a_checkpoint_that_cannot_be_written_fails_on_every_rank(job):
    first, second = job["full_disk"]
    assert isinstance(first, OSError)
    assert str(second).startswith("Rank 0 has failed. NotADirectoryError")


def test_every_socket_of_a_job_on_one_machine_is_on_loopback(job):
    pytest.importorskip("psutil")
    for addresses, count in job["listeners"]:
        if os.name == "nt" and not count:
            pytest.skip("Wine does not tell which process has a socket")
        assert (addresses, count >= (1 if os.name == "nt" else 3)) == (["127.0.0.1"], True)


def test_ranks_that_are_out_of_step_are_told_so(job):
    first, second = job["out_of_step"]
    assert first.startswith("Rank 1 is waiting at a barrier, while rank 0 is saving a checkpoint.")
    assert second.startswith("Rank 0 is saving a checkpoint, while rank 1 is waiting at a barrier.")


def test_a_killed_job_stops_and_resumes_to_the_weights_of_an_uninterrupted_one(job, capfd):
    with pytest.raises(typer.Exit) as stop:
        run("killed")
    errors = capfd.readouterr().err
    assert stop.value.exit_code == (9 if os.name == "nt" else 128 + 9)
    assert "RuntimeError: Rank 0 has lost contact with the others" in errors
    assert "rank 0 has ended with exit status 1" in errors  # by itself
    assert time.time() - Path("rank0/gradients-parts.ckp").stat().st_mtime < 60
    assert not Path("rank1").exists()

    # The restart ends in an exception on rank 0, which saves starting a job for that.
    with pytest.raises(typer.Exit):
        run("resumed", "failing")
    errors = capfd.readouterr().err
    assert "a mistake in the script" in errors
    assert "Rank 0 has ended, while rank 1 is waiting at a barrier" in errors
    for resumed, whole in zip(results()["resumed"], job["uninterrupted"]):
        for kind, (weights, steps) in resumed.items():
            assert steps[0] > 50
            assert steps == whole[kind][1][-len(steps) :]
            assert_allclose(weights, whole[kind][0], rtol=1e-6)


@pytest.mark.parametrize("writer", ["cntk", "regrad"])
def test_a_stored_checkpoint_of_two_ranks_opens_in_one_process(writer):
    _, w, trainer = ALONE["squares"](lambda local: C.block_momentum_distributed_learner(local, 8))
    path = Path(WORKER).with_name("checkpoints") / f"two_ranks_{writer}.model"
    assert trainer.restore_from_checkpoint(path) == {"rank": 0}
    assert trainer.total_number_of_samples_seen == 20
    assert_allclose(w.value, [0.35500342, 0.71000683], rtol=1e-6)
    (smoothed,) = trainer.parameter_learners[0].create_checkpoint()["blockLevelSmoothedGradient"]
    assert_allclose(smoothed, [0.1302006, 0.2604012], rtol=1e-6)


def test_a_single_process_restores_the_checkpoint_of_a_distributed_learner_and_back():
    blocks = ALONE["WRAPPERS"]["blocks"]
    for writing, reading in [(blocks, lambda local: local), (lambda local: local, blocks)]:
        x, w, trainer = ALONE["squares"](writing)
        trainer.train_minibatch({x: np.ones((2, 2), "f")})
        trainer.save_checkpoint("one", {"epoch": 3})
        _, restored, other = ALONE["squares"](reading)
        assert other.restore_from_checkpoint("one") == {"epoch": 3}
        assert (restored.value.tolist(), other.total_number_of_samples_seen) == (
            w.value.tolist(),
            2,
        )


@pytest.mark.parametrize("renames", range(3))
def test_a_save_that_is_stopped_half_way_leaves_a_whole_checkpoint(renames, monkeypatch):
    _, w, trainer = ALONE["squares"](lambda local: local)
    trainer.save_checkpoint("model", {"first": 1.0})
    replace, left = os.replace, iter(range(renames))

    def dying(source, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        replace(source, target)

    w.value = np.float32([7, 7])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", dying)
        trainer.save_checkpoint("model", {"first": 7.0})
    assert trainer.restore_from_checkpoint("model")["first"] == w.value[0] == [1, 1, 7][renames]


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda x: C.data_parallel_distributed_learner(x, 0, 3), "num_quantization_bits is 3"),
        (lambda x: C.data_parallel_distributed_learner(x, 0, 32, True), "Asynchronous"),
        (lambda x: C.block_momentum_distributed_learner(x, 0), "block_size is 0"),
    ],
)
def test_bad_options_are_refused(wrap, message):
    with pytest.raises((ValueError, NotImplementedError), match=message):
        ALONE["squares"](wrap)


def test_partitions_of_truncated_sequences_hold_each_step_once_and_in_order():
    lengths = [5, 2, 7, 3, 4]
    lines = [f"{i} |x {i} {step}\n" for i, length in enumerate(lengths) for step in range(length)]
    Path("data.ctf").write_text("".join(lines))
    seen = []
    for rank in range(2):
        source, steps = ALONE["reader"](truncation_length=2, max_sweeps=1, randomize=False), []
        for _ in range(12):
            for data in source.next_minibatch(4, None, None, 2, rank).values():
                steps += [tuple(x) for part in data.as_sequences() for x in part.tolist()]
        assert steps
        seen += sorted(steps, key=lambda step: step[0])
    assert sorted(seen, key=lambda step: step[0]) == [
        (i, step) for i, length in enumerate(lengths) for step in range(length)
    ]
    assert [x for x in seen if x[0] == 2] == [(2, step) for step in range(7)]
