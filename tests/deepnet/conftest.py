import shutil
from pathlib import Path

import pytest

import cudamat as cm

RUNS = Path(__file__).parents[1] / "parity" / "deepnet" / "runs"


@pytest.fixture(autouse=True)
def _with_the_small_runs(_in_an_empty_folder):
    shutil.copytree(RUNS, ".", dirs_exist_ok=True)


@pytest.fixture
def edit():
    def replace(path, old, new):
        text = Path(path).read_text()
        assert old in text
        Path(path).write_text(text.replace(old, new, 1))

    return replace


@pytest.fixture
def check_descent():
    def check(net, biased, cost, size):
        """A step at the rate 1 must be the gradient of `cost()`, which gets the same noise."""
        matrices = [biased.params["bias"], *(edge.params["weight"] for edge in net.edge)]
        before = [x.copy() for x in matrices]
        cm.CUDAMatrix.init_random(0)
        net.TrainOneBatch(0)
        slopes = [old.copy().subtract(new) for old, new in zip(before, matrices)]
        for matrix, old in zip(matrices, before):
            matrix.assign(old)
        for matrix, old, slope in zip(matrices, before, slopes):
            length, costs = slope.euclid_norm(), []
            for sign in (1, -1, 0):
                matrix.assign(old).add_mult(slope, sign * size / length)
                cm.CUDAMatrix.init_random(0)
                costs.append(cost())
            assert (costs[0] - costs[1]) / (2 * size) == pytest.approx(length, rel=0.01)

    return check
